package program

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect/mirror"
	"github.com/kafsim/kafsim/sim"
)

// translationTimeout bounds one attempt to read the checkpoints.
const translationTimeout = 5 * time.Second

// failover loses the first site when two thirds of the faults' time have passed, and
// moves its group to the second. To all others the site is gone. It runs on unseen, so
// that what it held can be counted.
type failover struct {
	*mirroring
	flow          *mirror.Flow
	lost, standby *site
	heirs         *cohort // the group at the standby site
	lostAt        time.Duration
	moved         bool
}

func newFailover(home *Rig) (*failover, error) {
	m, err := newMirroring(home)
	if err != nil {
		return nil, err
	}
	f := &failover{mirroring: m, lost: m.sites[0], standby: m.sites[1]}
	f.flow = m.config.Flow(f.lost.Site, f.standby.Site)
	f.heirs = newCohort(f.standby.Rig, f.lost.group.cohorts[0].name, history.AtLeastOnce, f.standby.Consumers, f.standby.Scenario.Topics...)
	return f, nil
}

func (f *failover) Offer(end time.Duration) {
	operator := f.standby.Operator.Process
	operator.Go(func() {
		operator.Sleep((end - operator.Now()) * 2 / 3)
		f.lost.CutOff()
		f.lostAt = operator.Now()
		operator.Sleep(time.Duration(f.scenario.Workload.FailoverDelay))
		f.move()
	})
	f.mirroring.Offer(end)
}

// move commits the translated offsets at the standby site, and then starts the consumers there.
func (f *failover) move() {
	rig := f.standby.Rig
	admin, err := client.NewAdmin(rig.Operator, rig.Consumer.Client, translationTimeout)
	must(err)
	defer admin.Close()
	rig.retry(sim.Never, func() bool {
		if f.flow.CheckpointInterval() == 0 {
			return true
		}
		offsets, err := f.flow.TranslateOffsets(rig.Operator, f.heirs.name, translationTimeout)
		if err != nil { // the site may have been lost before the flow had created the topic
			_, err = admin.DescribeTopics(f.flow.Checkpoints.Name)
			return errors.Is(err, kerr.UnknownTopicOrPartition)
		}
		return len(offsets) == 0 || admin.AlterGroupOffsets(f.heirs.name, offsets...) == nil
	})
	effects := map[history.RecordID]bool{}
	for _, application := range rig.Consumers {
		application.launch(func(i *instance) { newProcessor(f.heirs, i, effects).run() })
	}
	f.moved = true
	rig.announce()
}

func (f *failover) ReadAll(deadline time.Duration) {
	f.eachGroup(func(g *group) { g.ReadAll(deadline) })
	f.openInventories()
	f.conclude()
	f.everywhere(func(s *site) {
		if s != f.standby {
			return
		}
		operator := s.Operator.Process
		deadline = max(deadline, operator.Deadline(refreshTime)) + time.Duration(f.scenario.Workload.FailoverDelay)
		ends := newAudit(s.Rig).findEnds(s.Partitions(), deadline)
		if !s.await(operator, deadline, func() bool { return f.moved }) || !f.heirs.catchUp(ends, deadline) {
			f.stuckAt = deadline
		}
	})
}

// Routes leaves out the other flows, which the loss has cut short.
func (f *failover) Routes() (routes []*transfer.Route) {
	before, after := f.lost.Recorder.Finish(), f.standby.Recorder.Finish()
	var movedAt time.Duration
	if i := slices.IndexFunc(after.Ops, func(op history.Op) bool { return op.Function == history.OpAssigned }); i >= 0 {
		movedAt = after.Ops[i].Completed.Time
	}
	for _, c := range f.dueChannels() {
		if c.flow != f.flow || !f.lost.hasTopic(c.origin.Topic) {
			continue
		}
		route := f.routeOf(c)
		route.StuckAt = f.stuckAt
		route.Failover = &transfer.Failover{
			LostAt: f.lostAt, MovedAt: movedAt, Acknowledged: f.lost.acknowledged(before, c.origin),
			Before: f.lost.processed(before, c.origin), After: f.standby.processed(after, c.copy),
		}
		routes = append(routes, route)
	}
	return routes
}

func (s *site) noteOf(h *history.History, op int32, partition client.Partition, offset int64) transfer.Note {
	return transfer.Note{Place: transfer.Place{Stream: s.streamOf(partition), Position: offset}, By: h.Clients[h.Ops[op].Process].Name, Time: h.Ops[op].Completed.Time}
}

func (s *site) acknowledged(h *history.History, partition client.Partition) (notes []transfer.Note) {
	for _, send := range h.Sends {
		if h.Ops[send.Op].Outcome == history.OK && h.Partitions[send.Partition] == partition {
			notes = append(notes, s.noteOf(h, send.Op, partition, send.Offset))
		}
	}
	return notes
}

func (s *site) processed(h *history.History, partition client.Partition) (notes []transfer.Note) {
	for _, effect := range h.Effects {
		if h.Partitions[effect.Partition] == partition {
			notes = append(notes, s.noteOf(h, effect.Op, partition, effect.Offset))
		}
	}
	return notes
}
