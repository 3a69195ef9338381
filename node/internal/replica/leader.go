package replica

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// leadership is what a replica knows only while it leads.
type leadership struct {
	epochStart int64 // the end offset when this leader epoch began
	followers  []*follower
	isr        []int32   // as the controller has confirmed it; includes the leader
	proposal   *proposal // a change of isr whose fate is unknown
	waiters    []commitWaiter
	deletions  []deletion
}

// commitWaiter is an acks=all write in purgatory.
type commitWaiter struct {
	endOffset int64
	done      func(*kerr.Error)
}

func (p *Partition) lead(state *metadata.Partition) {
	// The controller's answer may have brought this very state already. Taking it again
	// would forget a proposal made since, which the controller may have accepted.
	if state.PartitionEpoch < p.partitionEpoch || state.PartitionEpoch == p.partitionEpoch && p.leading != nil && p.leading.proposal != nil {
		return
	}
	p.partitionEpoch = state.PartitionEpoch
	if state.LeaderEpoch != p.leaderEpoch {
		p.beginEpoch(state.LeaderEpoch)
		defer p.manager.host.RoleChanged(p)
	}
	l := p.leading
	l.isr, l.proposal = state.ISR, nil
	l.followers = slices.DeleteFunc(l.followers, func(f *follower) bool { return !slices.Contains(state.Replicas, f.id) })
	for _, id := range state.Replicas {
		if id != p.leaderID && l.follower(id) == nil {
			l.followers = append(l.followers, newFollower(id, slices.Contains(l.isr, id), p.manager.host.Process.Now()))
		}
	}
	p.reconsider()
}

// reconsider follows a change of the replicas or their brokers, for any of which something may have waited.
func (p *Partition) reconsider() {
	p.advanceWatermark()
	p.releaseDeletions()
	p.notify()
}

// beginEpoch forgets the followers' progress even if this replica led before:
// another may have led in between, and had them truncate.
func (p *Partition) beginEpoch(epoch int32) {
	host := &p.manager.host
	p.stopFollowing()
	p.leaderID, p.leaderEpoch = host.ID, epoch
	if p.leading == nil {
		p.leading = &leadership{}
	}
	p.leading.epochStart, p.leading.followers = p.log.EndOffset(), nil
	if err := p.log.AssignEpoch(epoch); err != nil {
		host.DiskFailed(err)
	}
	host.Emit(event.BecameLeader{Partition: p.name, Epoch: epoch, EndOffset: p.log.EndOffset()})
	p.advanceWhenSettled()
}

// resign fails the waiting writes, although they are in the log and may yet commit.
func (p *Partition) resign() {
	if l := p.leading; l != nil {
		p.leading = nil
		for _, waiter := range l.waiters {
			waiter.done(kerr.NotLeaderForPartition)
		}
		for _, waiter := range l.deletions {
			waiter.done(-1, kerr.NotLeaderForPartition)
		}
		p.manager.host.RoleChanged(p)
	}
}

// Publish lets followers and consumers know of the appends so far.
func (p *Partition) Publish() {
	p.advanceWhenSettled()
	p.advanceWatermark()
	p.notify()
}

func (p *Partition) advanceWhenSettled() {
	if p.log.Busy() {
		p.log.WhenSettled(p.advanceWatermark)
	}
}

// AwaitWritten calls done when the appends so far are as durable on this
// replica as flush.messages demands, which is usually at once.
func (p *Partition) AwaitWritten(done func()) { p.log.WhenSettled(done) }

// AwaitCommit calls done when the high watermark reaches endOffset, perhaps at
// once, or when this replica stops leading.
func (p *Partition) AwaitCommit(endOffset int64, done func(*kerr.Error)) {
	l := p.leading
	if l == nil {
		done(kerr.NotLeaderForPartition)
		return
	}
	// A retry waits for an older offset than the writes ahead of it.
	position := len(l.waiters)
	for position > 0 && l.waiters[position-1].endOffset > endOffset {
		position--
	}
	l.waiters = slices.Insert(l.waiters, position, commitWaiter{endOffset, done})
	p.releaseWaiters()
}

func (p *Partition) releaseWaiters() {
	l := p.leading
	for len(l.waiters) > 0 && l.waiters[0].endOffset <= p.log.HighWatermark() {
		waiter := l.waiters[0]
		l.waiters = slices.Delete(l.waiters, 0, 1)
		if len(l.maximalISR()) < p.effectiveMinISR() {
			waiter.done(kerr.NotEnoughReplicasAfterAppend)
		} else {
			waiter.done(nil)
		}
	}
}

// advanceWatermark commits what every replica that the controller might count
// as in sync holds. Below the minimum ISR nothing commits, whatever acks says:
// that is what keeps the eligible leader replicas complete (KIP-966).
func (p *Partition) advanceWatermark() {
	l := p.leading
	if l == nil || len(l.isr) < p.effectiveMinISR() {
		return
	}
	watermark, isr := p.log.SettledOffset(), l.maximalISR()
	for _, f := range l.followers {
		// Waiting for a follower that is about to join lets it catch the watermark.
		if f.endOffset < watermark && (slices.Contains(isr, f.id) || p.keepsUp(f) && p.mayJoin(f)) {
			watermark = f.endOffset
		}
	}
	if watermark > p.log.HighWatermark() {
		p.setWatermark(watermark)
		p.releaseWaiters()
		p.notify()
	}
}

func (p *Partition) effectiveMinISR() int { return min(p.minISR, len(p.leading.followers)+1) }

func (l *leadership) follower(id int32) *follower {
	for _, f := range l.followers {
		if f.id == id {
			return f
		}
	}
	return nil
}
