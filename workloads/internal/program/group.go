package program

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// group has consumer groups process what the producers offer. Each group processes everything.
type group struct {
	rig     *Rig
	feed    *feed
	audit   *audit
	cohorts []*cohort
}

func newGroup(rig *Rig) *group {
	promise := map[scenario.Promise]history.Promise{
		scenario.AtLeastOnce: history.AtLeastOnce, scenario.AtMostOnce: history.AtMostOnce, scenario.Once: history.ExactlyOnce,
	}[rig.Scenario.Workload.Promise]
	if handsOver(rig) {
		promise |= history.HandsOver
	}
	topics := rig.Scenario.Topics
	return &group{rig: rig, feed: newFeed(rig, topics), audit: newAudit(rig), cohorts: dealCohorts(rig, promise, rig.Consumers, topics...)}
}

// handsOver reports whether the members keep history.HandsOver. Under the
// classic protocol a cooperative member revokes without an automatic one.
func handsOver(rig *Rig) bool {
	cooperative := rig.Consumer.GroupProtocol == config.ProtocolClassic && slices.Contains(rig.Consumer.Assignors.List(), config.AssignorCooperativeSticky)
	w := rig.Scenario.Workload
	return w.Commit == scenario.CommitAfter || w.Commit == scenario.CommitAuto && !w.Workers && !cooperative
}

// dealCohorts deals the applications into the workload's groups, in turn.
func dealCohorts(rig *Rig, promise history.Promise, applications []*Application, topics ...scenario.Topic) []*cohort {
	cohorts := make([]*cohort, rig.Scenario.Workload.Groups)
	for number := range cohorts {
		name := cmp.Or(rig.Consumer.GroupID, "billing")
		if len(cohorts) > 1 {
			name += "-" + strconv.Itoa(number+1)
		}
		var dealt []*Application
		for i := number; i < len(applications); i += len(cohorts) {
			dealt = append(dealt, applications[i])
		}
		cohorts[number] = newCohort(rig, name, promise, dealt, topics...)
	}
	return cohorts
}

func (g *group) Prepare(deadline time.Duration) error {
	for _, c := range g.cohorts {
		effects := map[history.RecordID]bool{}
		for _, application := range c.applications {
			application.launch(func(i *instance) { newProcessor(c, i, effects).run() })
		}
	}
	return g.start(deadline)
}

// start holds the producers back until each group has committed where it begins,
// so that it owes every record whatever auto.offset.reset says.
func (g *group) start(deadline time.Duration) error {
	for _, c := range g.cohorts {
		if !c.awaitOffsets(deadline, func(o client.Offset) bool { return o.Offset < 0 }) {
			return fmt.Errorf("the group %s did not form, even without faults: %w", c.name, cmp.Or(c.failure, client.ErrTimedOut))
		}
	}
	return g.feed.prepare(deadline)
}

func (g *group) Offer(end time.Duration) {
	g.feed.begin(end)
	for _, c := range g.cohorts {
		c.watch(end)
	}
	g.audit.watch(end)
}

func (g *group) Settle(deadline time.Duration) { g.feed.settle(deadline) }

func (g *group) ReadAll(deadline time.Duration) {
	g.feed.seal(deadline)
	ends, complete := g.audit.readAll(deadline)
	for _, c := range g.cohorts {
		complete = c.catchUp(ends, deadline) && complete
	}
	if !complete {
		g.audit.sitOut(deadline)
	}
}
