package clients

import (
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/sim"
)

// workTimeMax bounds how long a member takes over one poll, unless it is behind.
const workTimeMax = 200 * time.Millisecond

// group has consumer groups process what the producers offer. Each group processes everything.
type group struct {
	*feed
	promise history.Promise
	members int // how many of the consumers
	// run is one consumer's life in its group.
	run func(c *cohort, application string)
}

func newGroup(rig *Rig) *group {
	return &group{feed: newFeed(rig, rig.Scenario.Topics), promise: history.AtLeastOnce, members: rig.Scenario.Workload.Consumers, run: process}
}

// Prepare deals the consumers into the groups, and waits until each group has processed the first records.
func (g *group) Prepare(deadline time.Duration) error {
	for _, name := range g.rig.Groups() {
		g.rig.cohorts = append(g.rig.cohorts, newCohort(g.rig, name, g.promise, g.topics))
	}
	for number := range g.members {
		g.rig.tasks.Go(func() { g.run(g.rig.cohorts[number%len(g.rig.cohorts)], consumerName(number)) })
	}
	if err := g.feed.Prepare(deadline); err != nil {
		return err
	}
	var firsts []history.Offset
	for _, id := range g.partitions {
		firsts = append(firsts, history.Offset{Partition: id, Offset: 1})
	}
	for _, c := range g.rig.cohorts {
		if !c.awaitOffsets(firsts, deadline) {
			return g.rig.unready("the group " + c.name + " did not get to work")
		}
	}
	return nil
}

func (g *group) Offer(end time.Duration) {
	g.feed.Offer(end)
	for _, c := range g.rig.cohorts {
		g.rig.keepAsking(c.name, end, func(*sim.Rand) { c.committed() })
	}
}

func (g *group) ReadAll(deadline time.Duration) {
	g.seal(deadline)
	var followers []follower
	for _, c := range g.rig.cohorts {
		followers = append(followers, c)
	}
	g.rig.readAll(deadline, followers...)
}

// process acts on each record and then commits, while rebalances wait.
func process(c *cohort, application string) {
	m, random := c.join(application), sim.NewRand(c.rig.Seed, application)
	for ; c.rig.ctx.Err() == nil; m.AllowRebalance() {
		records := m.poll(pollTimeout)
		m.takeTime(random, records)
		reads := make([]history.Read, len(records))
		for i, record := range records {
			reads[i] = record.read
		}
		m.record(func(r *history.Recorder) { r.Processed(m.id, reads...) })
		m.commit()
	}
}

func (m *member) takeTime(random *sim.Rand, records []polled) {
	if 0 < len(records) && len(records) < m.recordsMax {
		Sleep(m.rig.ctx, random.Between(0, workTimeMax))
	}
}
