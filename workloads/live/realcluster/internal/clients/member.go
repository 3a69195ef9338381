package clients

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
)

// member is a reader that gets its partitions from a group. Its rebalances, commits and the
// offsets that it starts from go into the history. After each poll it must AllowRebalance.
type member struct {
	*reader
	cohort *cohort
	// assignedAt holds the partitions that it owns. The journal's lock guards it.
	assignedAt  map[history.PartitionID]history.Instant
	commitsSent commitCounter
}

func (c *cohort) join(name string) *member {
	m := &member{cohort: c, assignedAt: map[history.PartitionID]history.Instant{}}
	settings := c.rig.consumer
	settings.GroupID = c.name
	newReader(c.rig, name, settings, func(r *reader) []kgo.Opt {
		m.reader = r
		m.record(func(recorder *history.Recorder) {
			recorder.Member(m.id, c.id, "")
			c.members = append(c.members, m)
		})
		return []kgo.Opt{
			kgo.ConsumeTopics(c.topics...), kgo.BlockRebalanceOnPoll(), kgo.WithHooks(&m.commitsSent),
			kgo.OnPartitionsAssigned(m.assigned), kgo.OnOffsetsFetched(m.fetched),
			kgo.OnPartitionsRevoked(m.giveUp((*history.Recorder).Revoked)), kgo.OnPartitionsLost(m.giveUp((*history.Recorder).Lost)),
		}
	})
	return m
}

func (m *member) assigned(_ context.Context, consumer *kgo.Client, partitions map[string][]int32) {
	_, generation := consumer.GroupMetadata()
	m.record(func(r *history.Recorder) {
		ids := idsOf(r, partitions)
		r.Assigned(m.id, generation, ids...)
		for _, id := range ids {
			m.assignedAt[id] = r.Now()
		}
	})
}

func (m *member) giveUp(record func(*history.Recorder, history.Process, ...history.PartitionID)) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		m.record(func(r *history.Recorder) {
			for _, id := range idsOf(r, partitions) {
				record(r, m.id, id)
				delete(m.assignedAt, id)
			}
		})
	}
}

// fetched records the committed offsets, which were asked for after the partitions were assigned.
func (m *member) fetched(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	m.record(func(r *history.Recorder) {
		for _, offset := range answered(r, response) {
			if invoked, owned := m.assignedAt[offset.Partition]; owned {
				r.FetchOffsets(m.id, invoked, m.cohort.id, history.AnyBroker, offset)
				r.Seek(m.id, offset.Partition, max(offset.Offset, 0))
			}
		}
	})
	return nil
}

// commit stores the consumer's positions, unless it has already.
func (m *member) commit() {
	offsets := m.UncommittedOffsets()
	if len(offsets) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(m.rig.ctx, m.rig.consumer.APITimeout)
	defer cancel()
	begun := m.cohort.beginCommit(m.client, offsets)
	m.commitsSent.Store(0)
	m.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if err == nil {
			for _, topic := range response.Topics {
				for _, answer := range topic.Partitions {
					err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
				}
			}
		}
		if m.commitsSent.Load() > 1 {
			m.record(func(r *history.Recorder) { r.CommitRetried(begun) })
		}
		m.endCommit(begun, err)
	})
}

func (c *cohort) beginCommit(by *client, offsets map[string]map[int32]kgo.EpochOffset) (begun history.Commit) {
	by.record(func(r *history.Recorder) {
		var places []history.Offset
		for _, topic := range slices.Sorted(maps.Keys(offsets)) {
			for _, index := range slices.Sorted(maps.Keys(offsets[topic])) {
				places = append(places, history.Offset{Partition: idOf(r, topic, index), Offset: offsets[topic][index].Offset})
			}
		}
		begun = r.CommitOffsets(by.id, c.id, places...)
	})
	return begun
}

// endCommit takes no error for certain, since it may be about one partition or one attempt.
func (c *client) endCommit(begun history.Commit, err error) {
	c.rig.note(err)
	c.record(func(r *history.Recorder) {
		if err != nil {
			r.CommitEnded(begun, history.Info, err.Error())
		} else {
			r.CommitEnded(begun, history.OK, "")
		}
	})
}

// commitCounter sees the retries that franz-go makes by itself.
type commitCounter struct{ atomic.Int64 }

func (c *commitCounter) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.OffsetCommit.Int16() {
		c.Add(1)
	}
}

func idsOf(r *history.Recorder, partitions map[string][]int32) (ids []history.PartitionID) {
	for topic, indexes := range partitions {
		for _, index := range indexes {
			ids = append(ids, idOf(r, topic, index))
		}
	}
	slices.Sort(ids)
	return ids
}
