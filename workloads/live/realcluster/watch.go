package realcluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/live/realcluster/internal/clients"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	surveyGap     = 200 * time.Millisecond
	surveyTimeMax = 2 * time.Second
	noLeader      = -1
)

// placement is what a broker says of a partition.
type placement = kmsg.MetadataResponseTopicPartition

// election is a change of leader, or of its epoch.
type election struct {
	seen          time.Duration // which is after it happened
	partition     event.Partition
	before, after placement
}

// watcher follows the leaders of the run's partitions. It asks each of their brokers, since any one may be behind.
type watcher struct {
	admin      *admin
	journal    *clients.Journal
	topics     []kmsg.MetadataRequestTopic
	partitions []event.Partition
	ctx        context.Context
	stop       func()

	mutex      sync.Mutex
	placements map[event.Partition]placement // of the highest epoch
	brokers    map[int32]kmsg.MetadataResponseBroker
	elections  []election
	// wholeAt is when the latest survey began in which all brokers answered, and agreed on leaders with full ISRs.
	wholeAt time.Duration
}

func startWatcher(ctx context.Context, a *admin, journal *clients.Journal, s *scenario.Scenario) *watcher {
	w := &watcher{
		admin: a, journal: journal, partitions: s.Stage().Partitions,
		placements: map[event.Partition]placement{}, brokers: map[int32]kmsg.MetadataResponseBroker{},
	}
	for _, topic := range s.Topics {
		w.topics = append(w.topics, kmsg.MetadataRequestTopic{Topic: &topic.Name})
	}
	var surveys sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	w.ctx, w.stop = ctx, func() {
		cancel()
		surveys.Wait()
	}
	surveys.Go(func() {
		for w.survey(); clients.Sleep(ctx, surveyGap); {
			w.survey()
		}
	})
	return w
}

func (w *watcher) survey() {
	ctx, cancel := context.WithTimeout(w.ctx, surveyTimeMax)
	defer cancel()
	began, holders := w.journal.Elapsed(), w.holders()
	asked := []kmsg.Requestor{w.admin.raw} // this also keeps the client's list of brokers fresh
	for _, id := range holders {
		asked = append(asked, w.admin.raw.Broker(int(id)))
	}
	views := make([]map[event.Partition]placement, len(asked))
	var questions sync.WaitGroup
	for i, broker := range asked {
		questions.Go(func() {
			if answer, err := (&kmsg.MetadataRequest{Topics: slices.Clone(w.topics)}).RequestWith(ctx, broker); err == nil {
				views[i] = w.learn(answer)
			}
		})
	}
	questions.Wait()
	if slices.Equal(holders, w.holders()) && !slices.ContainsFunc(views, w.fallsShort) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.wholeAt = began
	}
}

// holders lists the brokers that have a replica.
func (w *watcher) holders() (ids []int32) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, p := range w.placements {
		ids = append(ids, p.Replicas...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (w *watcher) learn(answer *kmsg.MetadataResponse) map[event.Partition]placement {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, broker := range answer.Brokers {
		w.brokers[broker.NodeID] = broker
	}
	view := map[event.Partition]placement{}
	for _, topic := range answer.Topics {
		for _, now := range topic.Partitions {
			if topic.Topic == nil {
				continue
			}
			partition := event.Partition{Topic: *topic.Topic, Index: now.Partition}
			view[partition] = now
			before, known := w.placements[partition]
			if known && now.LeaderEpoch < before.LeaderEpoch {
				continue
			}
			if known && (now.LeaderEpoch > before.LeaderEpoch || now.Leader != before.Leader) {
				w.elections = append(w.elections, election{w.journal.Elapsed(), partition, before, now})
			}
			w.placements[partition] = now
		}
	}
	return view
}

func (w *watcher) fallsShort(view map[event.Partition]placement) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.ContainsFunc(w.partitions, func(partition event.Partition) bool {
		p, told := view[partition]
		return !told || p.Leader == noLeader || len(p.ISR) < len(p.Replicas) || p.LeaderEpoch != w.placements[partition].LeaderEpoch
	})
}

// awaitWhole reports whether the cluster was found whole between now and the deadline.
func (w *watcher) awaitWhole(deadline time.Duration) bool {
	for since := w.journal.Elapsed(); w.journal.Elapsed() < deadline && clients.Sleep(w.ctx, surveyGap/4); {
		w.mutex.Lock()
		whole := w.wholeAt >= since
		w.mutex.Unlock()
		if whole {
			return true
		}
	}
	return false
}

// aimAt finds the brokers of a partition.
func (w *watcher) aimAt(partition event.Partition) Aim {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	p := w.placements[partition]
	return Aim{
		Partition: partition, Leader: p.Leader, Host: w.brokers[p.Leader].Host, Port: w.brokers[p.Leader].Port,
		Followers: slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return id == p.Leader }),
	}
}
