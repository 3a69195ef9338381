package quorum

import (
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// Raft draws its election timeouts from a source that no seed reaches, and
// only a tick looks at them. So only the leader is ticked, which sends its
// heartbeats and checks its quorum. The others go by a seeded timer.
const ticksPerFetchTimeout = 4

// role is what raft was last seen to be.
type role struct {
	state  raft.StateType
	term   uint64
	vote   uint64
	leader uint64 // or raft.None
}

// Stop ends the voter and then calls done. A leader first hands over to
// another voter, which spares the quorum its fetch timeout.
func (n *Node) Stop(done func()) {
	n.stopping = n.process.After(0, func() {
		n.end()
		done()
	})
	n.resign()
	if !n.running() || n.role.state != raft.StateLeader || len(n.others) == 0 {
		return
	}
	n.stopping.Reset(n.settings.QuorumElectionTimeout)
	n.raft.TransferLeader(n.successor())
	n.drive()
}

// successor is the voter with the longest log, and of those one that answers.
func (n *Node) successor() (best uint64) {
	var bestMatch uint64
	n.raft.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		m := n.member(id)
		if m != nil && (best == raft.None || progress.Match > bestMatch || progress.Match == bestMatch && m.peer.Connected()) {
			best, bestMatch = id, progress.Match
		}
	})
	return best
}

func (n *Node) step(message *raftpb.Message) {
	if index := n.indexClaimed(message); index > n.store.lastIndex() {
		n.halt(fmt.Sprintf("the log ends at entry %d, but once held entry %d", n.store.lastIndex(), index))
		return
	}
	_ = n.raft.Step(message) // it refuses only what no voter sends
	n.noticeRole()
	if message.GetFrom() == n.role.leader && message.GetTerm() == n.role.term {
		n.heardAt = n.process.Now()
	}
}

// indexClaimed is an entry that a message takes this voter to hold. Raft
// panics if it does not.
func (n *Node) indexClaimed(message *raftpb.Message) uint64 {
	switch kind, term := message.GetType(), message.GetTerm(); {
	case kind == raftpb.MsgHeartbeat && term >= n.role.term:
		return message.GetCommit()
	case kind == raftpb.MsgAppResp && term == n.role.term && n.role.state == raft.StateLeader && !message.GetReject():
		return message.GetIndex()
	default:
		return 0
	}
}

// noticeRole follows every call that may change raft's role.
func (n *Node) noticeRole() {
	status := n.raft.BasicStatus()
	now := role{status.RaftState, status.GetTerm(), status.GetVote(), status.Lead}
	if now == n.role {
		return
	}
	if now.leader != n.role.leader || now.term != n.role.term {
		n.loseTouch()
	}
	n.role = now
	n.resign()
	switch {
	case now.state == raft.StateLeader:
		n.roleTimer.Reset(n.tickInterval())
	case now.leader == raft.None:
		n.awaitElection()
	case n.stopping != nil:
		n.stopping.Reset(0)
	default:
		n.heardAt = n.process.Now()
		n.roleTimer.Reset(n.settings.QuorumFetchTimeout)
	}
}

func (n *Node) roleTimeout() {
	switch silenceEnd := n.heardAt + n.settings.QuorumFetchTimeout; {
	case n.role.state == raft.StateLeader:
		n.roleTimer.Reset(n.tickInterval())
		n.raft.Tick()
	case n.role.leader == raft.None:
		n.awaitElection()
		_ = n.raft.Campaign() // it never fails
	case silenceEnd > n.process.Now():
		n.roleTimer.ResetAt(silenceEnd)
		return
	default:
		// From now on it grants votes, and soon it asks for them.
		_ = n.raft.ForgetLeader() // it never fails
		n.noticeRole()
		n.roleTimer.Reset(n.random.Between(0, n.settings.QuorumElectionTimeout))
	}
	n.noticeRole()
	n.drive()
}

func (n *Node) tickInterval() time.Duration {
	return n.settings.QuorumFetchTimeout / ticksPerFetchTimeout
}

func (n *Node) awaitElection() {
	n.roleTimer.Reset(n.random.Between(n.settings.QuorumElectionTimeout, 2*n.settings.QuorumElectionTimeout))
}

func (n *Node) resign() {
	if n.leading {
		n.leading = false
		n.machine.Resign()
	}
}
