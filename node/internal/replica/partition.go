package replica

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// Partition is one local replica. It leads, follows, or waits for a leader.
type Partition struct {
	manager *Manager
	topic   *metadata.Topic
	name    event.Partition
	log     *log.Log
	minISR  int // as configured

	leaderID       int32
	leaderEpoch    int32
	partitionEpoch int32 // a leader may know a later one than the image, from the controller's answer

	leading   *leadership // at most one of these two is set
	following *following

	retired  bool
	watchers []Watcher
}

// Watcher is told when a read of a partition might give a new answer: its log
// grew or shrank, its high watermark rose, or its role, ISR or brokers changed.
type Watcher interface{ PartitionChanged() }

// Name is the partition that this is a replica of.
func (p *Partition) Name() event.Partition { return p.name }

// Leading reports whether this replica takes itself for the leader.
func (p *Partition) Leading() bool { return p.leading != nil }

// Retired reports whether the broker has given the replica up.
func (p *Partition) Retired() bool { return p.retired }

// Leader is the leader and its epoch, as far as this replica knows.
func (p *Partition) Leader() (id, epoch int32) { return p.leaderID, p.leaderEpoch }

// Watch adds a watcher, until Unwatch.
func (p *Partition) Watch(w Watcher) { p.watchers = append(p.watchers, w) }

// Unwatch removes a watcher. A watcher may remove itself while it is being told.
func (p *Partition) Unwatch(w Watcher) {
	p.watchers = slices.DeleteFunc(p.watchers, func(other Watcher) bool { return other == w })
}

func (p *Partition) notify() {
	for i := len(p.watchers) - 1; i >= 0; i-- {
		if i < len(p.watchers) {
			p.watchers[i].PartitionChanged()
		}
	}
}

// checkEpoch fences a request by the leader epoch that its sender believes to
// be current (KIP-320). log.NoEpoch skips that part.
func (p *Partition) checkEpoch(epoch int32) *kerr.Error {
	switch {
	case epoch != log.NoEpoch && epoch < p.leaderEpoch:
		rare.FencedEpoch.Reached(p.manager.host.Process)
		return kerr.FencedLeaderEpoch
	case epoch > p.leaderEpoch:
		return kerr.UnknownLeaderEpoch
	case p.retired:
		return kerr.NotLeaderForPartition
	default:
		return nil
	}
}

// checkLeader is checkEpoch for a request that only a leader may answer.
func (p *Partition) checkLeader(epoch int32) *kerr.Error {
	if err := p.checkEpoch(epoch); err != nil || p.leading != nil {
		return err
	}
	return kerr.NotLeaderForPartition
}

func (p *Partition) configure(settings config.Topic) {
	p.log.SetConfig(settings)
	p.minISR = int(settings.MinInsyncReplicas)
	p.advanceWatermark()
}

func (p *Partition) follow(state *metadata.Partition) {
	if state.PartitionEpoch < p.partitionEpoch {
		return
	}
	p.partitionEpoch = state.PartitionEpoch
	if state.LeaderEpoch == p.leaderEpoch {
		return
	}
	p.leaderID, p.leaderEpoch = state.Leader, state.LeaderEpoch
	p.manager.host.Emit(event.BecameFollower{Partition: p.name, Epoch: p.leaderEpoch, Leader: p.leaderID})
	p.stopFollowing()
	p.resign()
	if p.leaderID != metadata.NoLeader {
		p.following = p.manager.fetcherFor(p.leaderID).add(p)
		if p.has(defect.TruncateToWatermark) {
			p.following.check(p.log.TruncateTo(p.log.HighWatermark()))
			p.following.trusting = true
		}
	}
	p.notify()
}

func (p *Partition) stopFollowing() {
	if p.following != nil {
		p.following.fetcher.remove(p.following)
		p.following = nil
	}
}

func (p *Partition) retire() {
	p.retired = true
	p.stopFollowing()
	p.resign()
	p.notify()
}

func (p *Partition) setWatermark(offset int64) {
	before := p.log.HighWatermark()
	p.log.SetHighWatermark(offset)
	if after := p.log.HighWatermark(); after > before {
		p.manager.host.Emit(event.WatermarkAdvanced{Partition: p.name, Offset: after, Epoch: p.leaderEpoch, AsLeader: p.leading != nil})
	}
}

func (p *Partition) has(id defect.ID) bool { return id.In(p.manager.host.Process) }
