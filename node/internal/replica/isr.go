package replica

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

const longAgo = -sim.Never / 2

// follower is the leader's view of another replica, learned from its fetches.
type follower struct {
	id          int32
	brokerEpoch int64 // of the incarnation that fetched last
	endOffset   int64 // -1 until it fetches in this leader epoch
	startOffset int64 // likewise

	caughtUpAt       time.Duration // when the leader's log last ended where the follower's does now
	fetchedAt        time.Duration
	leaderEndAtFetch int64
}

func newFollower(id int32, inSync bool, now time.Duration) *follower {
	f := &follower{id: id, brokerEpoch: metadata.NoBrokerEpoch, endOffset: -1, startOffset: -1, caughtUpAt: longAgo, fetchedAt: longAgo}
	if inSync {
		f.caughtUpAt = now
	}
	return f
}

// proposal is an ISR that the leader has asked the controller for.
type proposal struct {
	maximal []int32 // the old ISR and the new together
}

// maximalISR holds every replica that may be in the controller's ISR (KIP-497).
func (l *leadership) maximalISR() []int32 {
	if l.proposal != nil {
		return l.proposal.maximal
	}
	return l.isr
}

// followerFetched takes a fetch as proof that the follower holds all below its offset.
func (p *Partition) followerFetched(f *follower, brokerEpoch int64, at Position) {
	offset, now, leaderEnd := at.Offset, p.manager.host.Process.Now(), p.log.EndOffset()
	switch {
	case offset >= leaderEnd:
		f.caughtUpAt = now
	case offset >= f.leaderEndAtFetch:
		f.caughtUpAt = max(f.caughtUpAt, f.fetchedAt)
	}
	moved := offset != f.endOffset
	f.brokerEpoch, f.endOffset, f.fetchedAt, f.leaderEndAtFetch = brokerEpoch, offset, now, leaderEnd
	f.startOffset = at.StartOffset
	p.releaseDeletions()
	p.expandISR(f)
	if moved {
		p.advanceWatermark()
	}
}

func (p *Partition) keepsUp(f *follower) bool {
	host := &p.manager.host
	return f.endOffset == p.log.EndOffset() || host.Process.Now()-f.caughtUpAt <= host.Config.ReplicaLagTimeMax
}

// mayJoin leaves out brokers that are fenced or shutting down (KIP-841), and
// evidence from an earlier incarnation, which may have lost its data (KIP-903).
func (p *Partition) mayJoin(f *follower) bool {
	broker := p.manager.image.Broker(f.id)
	return broker != nil && (broker.Active() || p.has(defect.FencedReplicaJoins)) &&
		(f.brokerEpoch == broker.Epoch || f.brokerEpoch == metadata.NoBrokerEpoch)
}

// expandISR admits a follower that holds all that is committed. A new leader's
// watermark may be out of date, so it must also reach this epoch (KAFKA-7128).
func (p *Partition) expandISR(f *follower) {
	l := p.leading
	if l.proposal != nil || slices.Contains(l.isr, f.id) {
		return
	}
	inEpoch := f.endOffset >= l.epochStart || p.has(defect.JoinBelowEpochStart)
	if f.endOffset < p.log.HighWatermark() || !inEpoch || !p.mayJoin(f) {
		return
	}
	isr := append(slices.Clone(l.isr), f.id)
	if p.has(defect.WatermarkIgnoresPending) {
		p.propose(isr, l.isr)
	} else {
		p.propose(isr, isr)
	}
}

func (p *Partition) shrinkISR() {
	l := p.leading
	if l == nil || l.proposal != nil {
		return
	}
	hasty := len(l.isr) > 1 && rare.HastyShrink.Taken(p.manager.host.Process)
	lags := func(id int32) bool {
		return id != p.leaderID && (!p.keepsUp(l.follower(id)) || hasty && id == l.isr[len(l.isr)-1])
	}
	if slices.ContainsFunc(l.isr, lags) {
		p.propose(slices.DeleteFunc(slices.Clone(l.isr), lags), l.isr)
	}
	p.advanceWatermark() // it may have waited for a follower that never joined
}

func (p *Partition) propose(isr, maximal []int32) {
	l, controller := p.leading, p.manager.host.Controller
	change := control.ISRChange{
		TopicID: p.topic.ID, Partition: p.name.Index, LeaderEpoch: p.leaderEpoch, PartitionEpoch: p.partitionEpoch,
	}
	for _, id := range isr {
		member := control.ISRMember{ID: id, BrokerEpoch: controller.BrokerEpoch()}
		if f := l.follower(id); f != nil {
			member.BrokerEpoch = f.brokerEpoch
		}
		if p.has(defect.StaleBrokerEpoch) {
			member.BrokerEpoch = metadata.NoBrokerEpoch
		}
		change.ISR = append(change.ISR, member)
	}
	for _, f := range l.followers {
		if joins := slices.Contains(isr, f.id); joins != slices.Contains(l.isr, f.id) {
			p.manager.host.Emit(event.ISRProposed{Partition: p.name, Replica: f.id, Joins: joins})
		}
	}
	pending := &proposal{maximal: maximal}
	l.proposal = pending
	controller.AlterPartition(change, func(state control.ISRState, err *kerr.Error) {
		if p.leading == l && l.proposal == pending {
			p.proposalAnswered(state, err)
		}
	})
}

// proposalAnswered keeps the proposal open after most errors: an earlier try
// may have succeeded, and only newer metadata can tell.
func (p *Partition) proposalAnswered(state control.ISRState, err *kerr.Error) {
	l := p.leading
	switch {
	case err == kerr.OperationNotAttempted || err == kerr.IneligibleReplica:
		rare.IneligibleReplica.Reached(p.manager.host.Process)
		l.proposal = nil
	case err == nil && state.LeaderEpoch == p.leaderEpoch && state.PartitionEpoch >= p.partitionEpoch:
		l.isr, l.proposal, p.partitionEpoch = state.ISR, nil, state.PartitionEpoch
	}
	p.advanceWatermark()
	p.notify()
}
