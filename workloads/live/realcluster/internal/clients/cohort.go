package clients

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// cohort is one consumer group: its members, and the operator's view of its offsets.
type cohort struct {
	rig        *Rig
	name       string
	id         history.GroupID
	topics     []string
	partitions []history.PartitionID
	members    []*member // guarded by the journal's lock
}

func newCohort(rig *Rig, name string, promise history.Promise, topics []scenario.Topic) *cohort {
	c := &cohort{rig: rig, name: name, partitions: rig.partitionsOf(topics...)}
	for _, topic := range topics {
		c.topics = append(c.topics, topic.Name)
	}
	rig.Record(func(r *history.Recorder) { c.id = r.Group(name, promise, c.topics...) })
	return c
}

// committed asks for the group's stable offsets, by partition. It leaves out those that it is not told.
func (c *cohort) committed() map[history.PartitionID]int64 {
	ctx, cancel := context.WithTimeout(c.rig.ctx, answerTimeMax)
	defer cancel()
	// Asked for all of a group's offsets, Kafka leaves out a partition whose first is pending. So each is named.
	question := kmsg.NewOffsetFetchRequestGroup()
	question.Group = c.name
	for _, id := range c.partitions {
		partition := c.rig.partitions[id]
		if partition.Index == 0 {
			question.Topics = append(question.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: partition.Topic})
		}
		topic := &question.Topics[len(question.Topics)-1]
		topic.Partitions = append(topic.Partitions, partition.Index)
	}
	invoked := c.rig.now()
	response, err := (&kmsg.OffsetFetchRequest{RequireStable: true, Groups: []kmsg.OffsetFetchRequestGroup{question}}).RequestWith(ctx, c.rig.monitor)
	if c.rig.note(err); err != nil || len(response.Groups) != 1 || response.Groups[0].ErrorCode != 0 {
		return nil
	}
	committed := map[history.PartitionID]int64{}
	c.rig.Record(func(r *history.Recorder) {
		offsets := answered(r, response)
		for _, offset := range offsets {
			committed[offset.Partition] = offset.Offset
		}
		if len(offsets) > 0 {
			r.FetchOffsets(c.rig.monitor.id, invoked, c.id, history.AnyBroker, offsets...)
		}
	})
	return committed
}

// answered lists the offsets that a response gives without an error.
func answered(r *history.Recorder, response *kmsg.OffsetFetchResponse) (offsets []history.Offset) {
	for _, topic := range response.Groups[0].Topics {
		for _, answer := range topic.Partitions {
			if answer.ErrorCode == 0 {
				offsets = append(offsets, history.Offset{Partition: idOf(r, topic.Topic, answer.Partition), Offset: answer.Offset})
			}
		}
	}
	return offsets
}

// awaitOffsets reports whether, by the deadline, the group had committed at least the offsets, and each partition had one owner.
func (c *cohort) awaitOffsets(wanted []history.Offset, deadline time.Duration) bool {
	return c.rig.await(deadline, func() bool {
		committed := c.committed()
		return c.rig.holds(c.stable) &&
			!slices.ContainsFunc(wanted, func(o history.Offset) bool { return max(committed[o.Partition], 0) < o.Offset })
	})
}

func (c *cohort) stable() bool {
	owners := map[history.PartitionID]int{}
	for _, m := range c.members {
		for id := range m.assignedAt {
			if !m.abandoned {
				owners[id]++
			}
		}
	}
	return !slices.ContainsFunc(c.partitions, func(id history.PartitionID) bool { return owners[id] != 1 })
}

func (c *cohort) catchUp(ends []history.Offset, deadline time.Duration) bool {
	ends = within(ends, c.partitions)
	c.rig.Record(func(r *history.Recorder) {
		r.ExpectOwners(c.id, deadline, c.partitions...)
		for _, end := range ends {
			r.ExpectCommitted(c.id, end.Partition, end.Offset, deadline)
		}
	})
	return c.awaitOffsets(ends, deadline)
}

// DoubtCoordinators records that, until the end is called, a broker may answer for
// a group that is no longer its own. Only the brokers could tell whether one does.
func (r *Rig) DoubtCoordinators() (end func()) {
	var doubts []history.Deposition
	r.Record(func(recorder *history.Recorder) {
		for _, c := range r.cohorts {
			doubts = append(doubts, recorder.Deposed(c.id, history.AnyBroker))
		}
	})
	return func() {
		r.Record(func(recorder *history.Recorder) {
			for _, doubt := range doubts {
				recorder.DeposedEnded(doubt)
			}
		})
	}
}
