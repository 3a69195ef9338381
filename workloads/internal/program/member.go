package program

import (
	"cmp"
	"errors"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
)

// member is a reader that gets its partitions from a group. Its rebalances,
// commits and the offsets that it starts from go into the history.
type member struct {
	*reader
	cohort     *cohort
	autoCommit bool
	// release, if set, runs before partitions go. Unless they are lost, it can still commit.
	release func(lost bool)

	assignedAt map[client.Partition]history.Instant
	// inDoubt says that a commit may still be on its way to the coordinator.
	inDoubt bool
	// busy says that the application has yet to finish with records that it polled.
	busy bool
}

// join subscribes a new member, which commits only when told to, unless autoCommit is set.
func (c *cohort) join(i *instance, autoCommit bool) *member {
	settings := c.rig.Consumer
	settings.GroupID, settings.AutoCommit = c.name, autoCommit
	if settings.GroupInstanceID != "" {
		settings.GroupInstanceID += "-" + i.application.machine.Name()
	}
	m := &member{reader: newReader(i, settings), cohort: c, autoCommit: autoCommit, assignedAt: map[client.Partition]history.Instant{}}
	c.rig.Recorder.Member(m.id, c.id, settings.GroupInstanceID)
	m.consumer.OnReset(m.noteStart)
	m.consumer.OnCommit(m.noteCommit)
	m.consumer.OnRebalance(client.RebalanceListener{
		Assigned: m.assigned,
		Revoked:  func(partitions []client.Partition) { m.giveUp(partitions, false) },
		Lost:     func(partitions []client.Partition) { m.giveUp(partitions, true) },
	})
	must(m.consumer.Subscribe(c.topics...))
	c.members = append(slices.DeleteFunc(c.members, func(other *member) bool { return !other.process.Alive() }), m)
	return m
}

// active reports whether to poll again. A member that the group refuses for
// good, as when its instance id is taken, can only exit and be started anew.
func (m *member) active() bool {
	m.cohort.failure = cmp.Or(m.failure, m.cohort.failure)
	return !m.stopping && m.failure == nil
}

func (m *member) assigned(partitions []client.Partition) {
	recorder := m.rig.Recorder
	recorder.Assigned(m.id, m.consumer.GroupMetadata().Generation, m.idsOf(partitions...)...)
	for _, partition := range partitions {
		m.assignedAt[partition] = recorder.Now()
	}
}

func (m *member) giveUp(partitions []client.Partition, lost bool) {
	if m.release != nil {
		m.release(lost)
	}
	if !lost && m.autoCommit && len(m.consumer.Positions()) == 0 {
		m.noteEmptyCommit(partitions)
	}
	if lost {
		m.rig.Recorder.Lost(m.id, m.idsOf(partitions...)...)
	} else {
		m.rig.Recorder.Revoked(m.id, m.idsOf(partitions...)...)
	}
}

// noteEmptyCommit records that the last commit had nothing to store.
// As in Java, that leaves out a position that a new leader has yet to confirm.
func (m *member) noteEmptyCommit(partitions []client.Partition) {
	recorder := m.rig.Recorder
	id := m.idOf(partitions[0])
	commit := recorder.CommitOffsets(m.id, m.cohort.id, history.Offset{Partition: id, Offset: m.positions[id]})
	recorder.CommitEnded(commit, history.Fail, "the position was not confirmed")
}

// noteStart records the committed offset, which was asked for after the partition was assigned.
func (m *member) noteStart(reset client.Reset) {
	if reset.Reason == client.ResetCommitted || reset.Reason == client.ResetUncommitted {
		fetched := history.Offset{Partition: m.idOf(reset.Partition), Offset: reset.To}
		if reset.Reason == client.ResetUncommitted {
			fetched.Offset = history.NoOffset
		}
		m.rig.Recorder.FetchOffsets(m.id, m.assignedAt[reset.Partition], m.cohort.id, history.AnyBroker, fetched)
	}
	m.noteReset(reset)
}

func (m *member) noteCommit(commit client.Commit) func(error) {
	recorder := m.rig.Recorder
	begun := recorder.CommitOffsets(m.id, m.cohort.id, m.rig.historyOffsets(commit.Offsets)...)
	return func(err error) {
		switch failure, _ := errors.AsType[*client.CommitError](err); {
		case err == nil:
			recorder.CommitEnded(begun, history.OK, "")
		case failure.MaybeApplied:
			m.inDoubt = true
			recorder.CommitEnded(begun, history.Info, err.Error())
		default:
			recorder.CommitEnded(begun, history.Fail, err.Error())
		}
	}
}

func (r *Rig) historyOffsets(offsets []client.Offset) []history.Offset {
	places := make([]history.Offset, len(offsets))
	for i, offset := range offsets {
		places[i] = history.Offset{Partition: r.Recorder.Partition(offset.Partition), Offset: offset.Offset}
	}
	return places
}
