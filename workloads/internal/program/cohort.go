package program

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// cohort is one consumer group: its members, and the operator's view of its offsets.
type cohort struct {
	rig          *Rig
	name         string
	id           history.GroupID
	topics       []string
	applications []*Application
	members      []*member // some of which may have died
	monitor      *reader
	seat         seat
	failure      error // the latest that made a member exit
}

// newCohort declares a group that reads the topics on the applications' machines. It starts none of them.
func newCohort(rig *Rig, name string, promise history.Promise, applications []*Application, topics ...scenario.Topic) *cohort {
	c := &cohort{rig: rig, name: name, applications: applications}
	for _, topic := range topics {
		c.topics = append(c.topics, topic.Name)
	}
	c.id = rig.Recorder.Group(name, promise, c.topics...)
	settings := config.DefaultConsumer()
	settings.GroupID, settings.AutoCommit, settings.APITimeout = name, false, time.Second
	c.monitor = newReader(rig.operatorInstance("monitor of "+name), settings)
	rig.cohorts = append(rig.cohorts, c)
	return c
}

func (c *cohort) partitions() []client.Partition {
	return slices.DeleteFunc(slices.Clone(c.rig.Partitions()), func(p client.Partition) bool { return !slices.Contains(c.topics, p.Topic) })
}

// committed asks for the group's offsets. It returns nil if it gets no answer soon.
func (c *cohort) committed() []client.Offset {
	recorder := c.rig.Recorder
	invoked := recorder.Now()
	offsets, err := c.monitor.consumer.Committed(c.partitions()...)
	if err == nil {
		recorder.FetchOffsets(c.monitor.id, invoked, c.id, history.AnyBroker, c.rig.historyOffsets(offsets)...)
	}
	return offsets
}

// watch asks for the offsets at random until the end. It does not block.
func (c *cohort) watch(end time.Duration) {
	operator := c.monitor.process
	operator.Go(func() {
		for random := operator.Rand(c.monitor.name); operator.Now() < end; operator.Sleep(random.Between(0, 4*monitorGap)) {
			c.committed()
		}
	})
}

// awaitOffsets reports whether, by the deadline, the group was at rest with offsets that will all do.
func (c *cohort) awaitOffsets(deadline time.Duration, wanting func(client.Offset) bool) bool {
	for operator := c.monitor.process; operator.Now() < deadline; operator.Sleep(monitorGap) {
		if offsets := c.committed(); offsets != nil && !slices.ContainsFunc(offsets, wanting) && c.atRest() {
			return true
		}
	}
	return false
}

// atRest reports whether each partition has one owner, and no member has work left.
func (c *cohort) atRest() bool {
	owners := map[client.Partition]int{}
	for _, m := range c.members {
		if !m.process.Alive() {
			continue
		}
		if m.busy {
			return false
		}
		for _, partition := range m.consumer.Assignment() {
			owners[partition]++
		}
	}
	return allCalm(c.applications) && !slices.ContainsFunc(c.partitions(), func(p client.Partition) bool { return owners[p] != 1 })
}

// catchUp expects the group to become stable and to commit the ends of its topics, and reports whether it did.
func (c *cohort) catchUp(ends []logEnd, deadline time.Duration) bool {
	recorder, wanted := c.rig.Recorder, map[client.Partition]int64{}
	deadline += timeToExpel(c.rig)
	recorder.ExpectOwners(c.id, deadline, c.rig.partitionIDs(c.partitions())...)
	for _, end := range ends {
		if slices.Contains(c.topics, end.partition.Topic) {
			wanted[end.partition] = end.offset
			recorder.ExpectCommitted(c.id, recorder.Partition(end.partition), end.offset, deadline)
		}
	}
	return c.awaitOffsets(deadline, func(o client.Offset) bool { return max(o.Offset, 0) < wanted[o.Partition] })
}

// timeToExpel is how long dead members can hold a group up: one may have joined a rebalance that waits for another.
func timeToExpel(rig *Rig) time.Duration {
	if rig.Consumer.GroupProtocol == config.ProtocolConsumer {
		return min(rig.Scenario.Broker.Groups.ConsumerSessionTimeout, WaitMax)
	}
	return 2 * min(rig.Consumer.SessionTimeout, WaitMax)
}
