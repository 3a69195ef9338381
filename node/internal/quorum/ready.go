package quorum

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// drive does all that raft now asks for.
func (n *Node) drive() {
	n.work()
	n.flush()
}

// work is drive, but leaves the messages in their outboxes. While the disk is
// awaited raft still takes messages and ticks, so a stalled leader steps down.
func (n *Node) work() {
	for n.running() && !n.busy {
		switch {
		case n.snapshotDue:
			n.useDisk(n.takeSnapshot, func() error { return nil })
		case n.raft.HasReady():
			n.handle(n.raft.Ready())
		default:
			return
		}
	}
}

func (n *Node) handle(ready raft.Ready) {
	if !raft.IsEmptyHardState(ready.HardState) {
		n.store.state = ready.HardState
	}
	if ready.MustSync || !raft.IsEmptySnap(ready.Snapshot) {
		n.saveAndFinish(ready)
		return
	}
	n.busy = true
	n.release(n.finish(&ready))
}

func (n *Node) saveAndFinish(ready raft.Ready) {
	n.useDisk(func() error { return n.store.save(&ready) }, func() error { return n.finish(&ready) })
}

// useDisk keeps the node busy while it writes, waits for the syncs that this
// queued, and runs synced.
func (n *Node) useDisk(write, synced func() error) {
	n.busy = true
	n.fs.WhenReady(func() {
		if n.ended {
			return
		}
		if err := write(); err != nil {
			n.release(err)
			return
		}
		n.fs.AfterSync(func() {
			if n.ended {
				return
			}
			err := n.store.seal()
			if err == nil {
				err = synced()
			}
			n.release(err)
			n.drive()
		})
	})
}

func (n *Node) release(err error) {
	n.busy = false
	if err != nil {
		n.halt(err.Error())
	}
}

// finish acts on a Ready whose state is safe on the disk.
func (n *Node) finish(ready *raft.Ready) error {
	if err := n.restore(ready.Snapshot); err != nil {
		return err
	}
	for _, entry := range ready.CommittedEntries {
		if err := n.apply(entry); err != nil {
			return err
		}
	}
	n.raft.Advance(*ready)
	for _, message := range ready.Messages {
		n.post(message)
		if message.GetType() == raftpb.MsgSnap {
			// Should it be lost, the next append is rejected and raft sends it again.
			n.raft.ReportSnapshot(message.GetTo(), raft.SnapshotFinish)
		}
	}
	if n.role.state != raft.StateFollower {
		n.noticeRole() // its own vote counts only now
	}
	return nil
}

func (n *Node) apply(entry *raftpb.Entry) error {
	n.applied = entry.GetIndex()
	if len(entry.Data) == 0 {
		// Each leader begins its term with an empty entry.
		if n.role.state == raft.StateLeader && n.role.term == entry.GetTerm() && n.stopping == nil {
			n.leading = true
			n.machine.Lead(n.role.term)
		}
		return nil
	}
	n.unsnapped += int64(len(entry.Data))
	n.snapshotDue = n.snapshotDue || n.unsnapped >= n.settings.SnapshotBytesMax
	n.snapshotTimer.FireBy(n.process.Deadline(n.settings.SnapshotIntervalMax))
	return n.machine.Apply(entry.Data)
}

func (n *Node) restore(snapshot *raftpb.Snapshot) error {
	if raft.IsEmptySnap(snapshot) {
		return nil
	}
	n.applied = snapshot.GetMetadata().GetIndex()
	n.resetSnapshotTriggers()
	return n.machine.Restore(snapshot.Data)
}

func (n *Node) takeSnapshot() error {
	n.resetSnapshotTriggers()
	return n.store.compact(n.applied, n.machine.Snapshot())
}

func (n *Node) resetSnapshotTriggers() {
	n.unsnapped, n.snapshotDue = 0, false
	n.snapshotTimer.Stop()
}
