package group

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/assign"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

type offset struct {
	kmsg.OffsetCommitValue
	rank int64 // higher for a later record
}

// pendingOffset is part of a transaction that has no marker yet.
type pendingOffset struct {
	offset
	partition  assign.Partition
	producerID int64
}

// putOffset applies a record of the log. It is pending if it has a producer.
func (g *group) putOffset(partition assign.Partition, value kmsg.OffsetCommitValue, producerID int64) {
	s := g.shard
	s.commits++
	g.classic.stored = g.consumer == nil // the group now outlives its offsets, until a sweep
	if producerID == record.NoProducerID {
		g.offsets[partition] = offset{value, s.commits}
		return
	}
	g.pending = append(g.pending, pendingOffset{offset{value, s.commits}, partition, producerID})
	if !slices.Contains(s.transactions[producerID], g) {
		s.transactions[producerID] = append(s.transactions[producerID], g)
	}
}

// endTransaction applies a marker. The record that is later in the log wins,
// wherever the marker is, because that is the one that compaction keeps.
func (s *shard) endTransaction(producerID int64, commit bool) {
	for _, g := range s.transactions[producerID] {
		for _, p := range g.pending {
			if commit && p.producerID == producerID && p.rank > g.offsets[p.partition].rank {
				g.offsets[p.partition] = p.offset
			}
		}
		g.pending = slices.DeleteFunc(g.pending, func(p pendingOffset) bool { return p.producerID == producerID })
		g.dropIfBlank()
	}
	delete(s.transactions, producerID)
}

// forgetOffset applies a tombstone, which also overrides the pending records before it.
func (g *group) forgetOffset(partition assign.Partition) {
	delete(g.offsets, partition)
	g.pending = slices.DeleteFunc(g.pending, func(p pendingOffset) bool { return p.partition == partition })
}

func (g *group) undecided(partition assign.Partition) bool {
	return slices.ContainsFunc(g.pending, func(p pendingOffset) bool { return p.partition == partition })
}

func (g *group) committedPartitions() []assign.Partition {
	return slices.SortedFunc(maps.Keys(g.offsets), assign.Compare)
}

// partitions lists those with a committed or a pending offset.
func (g *group) partitions() []assign.Partition {
	partitions := g.committedPartitions()
	for _, p := range g.pending {
		partitions = append(partitions, p.partition)
	}
	slices.SortFunc(partitions, assign.Compare)
	return slices.Compact(partitions)
}

// deleteOffsets writes the partitions' tombstones, and more records in the same batch.
func (g *group) deleteOffsets(partitions []assign.Partition, more ...record.Record) *kerr.Error {
	var tombstones []record.Record
	for _, partition := range partitions {
		tombstones = append(tombstones, record.Record{Key: offsetKey(g.id, partition)})
	}
	if err := g.shard.write(append(tombstones, more...)...); err != nil {
		return err
	}
	for _, partition := range partitions {
		g.forgetOffset(partition)
	}
	g.dropIfBlank()
	return nil
}

func (s *shard) forgetTopic(topic metadata.DeletedTopic) {
	for _, g := range s.sortedGroups() {
		others := func(p assign.Partition) bool { return p.Topic != topic.Name }
		_ = g.deleteOffsets(slices.DeleteFunc(g.partitions(), others)) // as in Kafka, what is missed is left to expire
	}
}

func (s *shard) scheduleSweep() {
	if len(s.groups) > 0 && !s.sweep.Pending() {
		s.sweep.Reset(s.host.Config.RetentionCheckInterval)
	}
}

// expireOffsets also removes the groups that are left with nothing. A write that
// fails is tried again by the next sweep.
func (s *shard) expireOffsets() {
	for _, g := range s.sortedGroups() {
		expired := slices.DeleteFunc(g.committedPartitions(), func(p assign.Partition) bool { return !g.expired(p) })
		if len(expired) > 0 && g.deleteOffsets(expired) == nil {
			report := event.OffsetsExpired{Group: g.id}
			for _, p := range expired {
				report.Partitions = append(report.Partitions, event.Partition(p))
			}
			s.host.Emit(report)
		}
		if g.empty() && len(g.offsets) == 0 && len(g.pending) == 0 {
			_ = g.remove()
		}
	}
	s.scheduleSweep()
}

// expired follows KIP-211 and KIP-496: an offset ages while no member reads its topic.
func (g *group) expired(partition assign.Partition) bool {
	o, now := g.offsets[partition], g.shard.host.Process.WallMillis()
	since := o.CommitTimestamp
	switch c := g.classic; {
	case g.undecided(partition) || g.subscribes(partition.Topic):
		return false
	case c.state != stateEmpty && (c.state != stateStable || c.protocolType != consumerProtocolType):
		return false
	case o.Version == offsetVersionWithExpiry:
		return now >= o.ExpireTimestamp
	case c.state == stateEmpty && c.protocolType != "" && c.stateMillis != noTime:
		since = c.stateMillis
	}
	return now-since >= g.shard.host.Config.Retention.Milliseconds()
}

func (g *group) subscribes(topic string) bool {
	if g.consumer != nil {
		return slices.ContainsFunc(g.consumer.members, func(m *consumerMember) bool { return m.subscribes(topic) })
	}
	return g.classic.subscribes(topic)
}

// OffsetDelete deletes offsets of topics that no member reads (KIP-496).
func (c *Coordinator) OffsetDelete(caller Caller, request *kmsg.OffsetDeleteRequest) {
	response := &kmsg.OffsetDeleteResponse{}
	decide(c.findNamed, request.Group, func(s *shard) *kerr.Error {
		g := s.groups[request.Group]
		if g == nil {
			return kerr.GroupIDNotFound
		}
		if g.classic.state != stateEmpty && g.classic.protocolType != consumerProtocolType {
			return kerr.NonEmptyGroup
		}
		var doomed []assign.Partition
		for _, topic := range request.Topics {
			answers := kmsg.OffsetDeleteResponseTopic{Topic: topic.Topic}
			for _, wanted := range topic.Partitions {
				answer, partition := kmsg.OffsetDeleteResponseTopicPartition{Partition: wanted.Partition}, assign.Partition{Topic: topic.Topic, Index: wanted.Partition}
				switch _, committed := g.offsets[partition]; {
				case c.host.Image.Topic(topic.Topic).Partition(wanted.Partition) == nil:
					answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
				case g.subscribes(topic.Topic):
					answer.ErrorCode = kerr.GroupSubscribedToTopic.Code
				case committed || g.undecided(partition):
					doomed = append(doomed, partition)
				}
				answers.Partitions = append(answers.Partitions, answer)
			}
			response.Topics = append(response.Topics, answers)
		}
		return g.deleteOffsets(doomed)
	}, func(err *kerr.Error) {
		if err != nil {
			response = &kmsg.OffsetDeleteResponse{ErrorCode: err.Code}
		}
		caller.Reply(response)
	})
}
