package member

import (
	"slices"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/node/event"
)

// Listener is told when a group changes a member's partitions. Any of its functions may be nil.
type Listener struct {
	// Assigned gets the new partitions, which may be none, at the end of each
	// rebalance and before any of their records are returned.
	Assigned func([]event.Partition)
	// Revoked gets partitions that are about to be handed over. It is the last chance to commit their offsets.
	Revoked func([]event.Partition)
	// Lost gets partitions that others may own already. If it is nil, Revoked gets them.
	Lost func([]event.Partition)
}

func (m *Member) tell(listener func([]event.Partition), ids []event.Partition) {
	if listener == nil || m.cluster.Usable() != nil {
		return
	}
	m.woken = m.cluster.Wakeup
	listener(slices.Clone(ids))
	m.cluster.Wakeup = m.woken // if it ended a call in the listener, it ends the poll too
}

// stopReading keeps the records of partitions that are about to be revoked from
// the application, which would process them after the last commit (KAFKA-14196).
func (m *Member) stopReading(ids []event.Partition) {
	m.revoking = ids
	m.holdBack()
}

func (m *Member) holdBack() {
	m.reader.Hold(func(id event.Partition) bool {
		return slices.Contains(m.revoking, id) && !defect.FetchWhileRevoking.In(m.process) || !m.subscription.covers(id.Topic)
	})
}

// revoke hands partitions back.
func (m *Member) revoke(ids []event.Partition) { m.release(m.Listener.Revoked, ids) }

// loseAll gives up partitions that are no longer the member's to hand back.
func (m *Member) loseAll() {
	listener := m.Listener.Lost
	if listener == nil {
		listener = m.Listener.Revoked
	}
	m.release(listener, m.reader.Assignment())
}

func (m *Member) release(listener func([]event.Partition), ids []event.Partition) {
	if len(ids) > 0 {
		m.tell(listener, ids)
		m.reader.Assign(without(m.reader.Assignment(), ids))
	}
	m.stopReading(nil)
}

// adopt takes an assignment that includes all partitions that the member still has.
func (m *Member) adopt(assignment []event.Partition) {
	added := without(assignment, m.reader.Assignment())
	m.reader.Assign(assignment)
	m.holdBack()
	m.commits.autoAt = m.process.Deadline(m.settings.AutoCommitInterval)
	m.tell(m.Listener.Assigned, added)
}

// resign gives up the partitions and the membership, if there is one.
func (m *Member) resign(reason string) {
	if !m.subscription.active() {
		return
	}
	if m.protocol.inGoodStanding() {
		m.revoke(m.reader.Assignment())
	} else {
		m.loseAll()
	}
	m.protocol.leave(reason)
}

func without(ids, excluded []event.Partition) []event.Partition {
	return slices.DeleteFunc(slices.Clone(ids), func(id event.Partition) bool { return slices.Contains(excluded, id) })
}
