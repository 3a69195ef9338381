package group

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/assign"
	"github.com/kafsim/kafsim/internal/record"
)

// keyType begins each key in __consumer_offsets. The group id follows it.
type keyType int16

const (
	keyOffsetLegacy      keyType = 0
	keyOffset            keyType = 1
	keyClassicGroup      keyType = 2
	keyConsumerGroup     keyType = 3
	keyMemberMetadata    keyType = 5
	keyTargetMetadata    keyType = 6
	keyTargetAssignment  keyType = 7
	keyCurrentAssignment keyType = 8
)

const (
	offsetVersionWithExpiry = 1
	offsetVersion           = 4
	classicGroupVersion     = 3

	noTime = -1
)

func groupKey(kind keyType, id string) []byte {
	return kbin.AppendString(kbin.AppendInt16(make([]byte, 0, 64), int16(kind)), id)
}

func offsetKey(id string, partition assign.Partition) []byte {
	return kbin.AppendInt32(kbin.AppendString(groupKey(keyOffset, id), partition.Topic), partition.Index)
}

// Replay treats each key by itself, since compaction removes records out of their batches.
func (s *shard) Replay(batch record.Batch, r record.Record) error {
	if batch.IsControl() {
		if marker, ok := batch.Marker(); ok {
			s.endTransaction(marker.ProducerID, marker.Commit)
		}
		return nil
	}
	key := kbin.Reader{Src: r.Key}
	var err error
	switch kind, id := keyType(key.Int16()), key.String(); kind {
	case keyOffsetLegacy, keyOffset:
		err = s.ensure(id).replayOffset(assign.Partition{Topic: key.String(), Index: key.Int32()}, batch, r.Value)
	case keyClassicGroup:
		err = s.ensure(id).replayClassic(r.Value)
	case keyConsumerGroup, keyTargetMetadata:
		err = s.ensure(id).replayEpoch(kind, r.Value)
	case keyMemberMetadata, keyTargetAssignment, keyCurrentAssignment:
		err = s.ensure(id).replayMember(kind, key.String(), r.Value)
	default:
		return nil // as in Kafka, a later release's records are passed over
	}
	if err = errors.Join(err, key.Complete()); err != nil {
		return fmt.Errorf("record %d of %s: %w", r.Offset, s.log.Partition(), err)
	}
	return nil
}

func (g *group) replayOffset(partition assign.Partition, batch record.Batch, data []byte) error {
	if data == nil {
		g.forgetOffset(partition)
		return nil
	}
	var value kmsg.OffsetCommitValue
	if err := value.ReadFrom(data); err != nil {
		return err
	}
	if value.Version == offsetVersionWithExpiry {
		value.LeaderEpoch = record.NoLeaderEpoch
	}
	producerID := int64(record.NoProducerID)
	if batch.IsTransactional() {
		producerID = batch.ProducerID()
	}
	g.putOffset(partition, value, producerID)
	return nil
}

// record stores the group as it is, with the given assignments.
func (c *classicGroup) record(assignment func(*classicMember) []byte) record.Record {
	value := kmsg.GroupMetadataValue{
		Version: classicGroupVersion, ProtocolType: c.protocolType, Generation: c.generation,
		Protocol: orNull(c.protocol), Leader: orNull(c.leaderID()), CurrentStateTimestamp: c.stateMillis,
	}
	for _, m := range c.members {
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{
			MemberID: m.id, InstanceID: m.instanceID, ClientID: m.clientID, ClientHost: m.clientHost,
			RebalanceTimeoutMillis: m.rebalanceMillis, SessionTimeoutMillis: m.sessionMillis,
			Subscription: m.metadata(c.protocol), Assignment: assignment(m),
		})
	}
	return record.Record{Key: groupKey(keyClassicGroup, c.id), Value: value.AppendTo(nil)}
}

func (g *group) replayClassic(data []byte) error {
	c := newClassicGroup(g)
	if g.classic = c; data == nil {
		return nil
	}
	var value kmsg.GroupMetadataValue
	if err := value.ReadFrom(bytes.Clone(data)); err != nil {
		return err
	}
	c.stored, c.protocolType, c.protocol = true, value.ProtocolType, orEmpty(value.Protocol)
	c.generation, c.stateMillis = value.Generation, value.CurrentStateTimestamp
	for _, stored := range value.Members {
		m := &classicMember{id: stored.MemberID, instanceID: stored.InstanceID, assignment: stored.Assignment}
		m.clientID, m.clientHost = stored.ClientID, stored.ClientHost
		m.rebalanceMillis, m.sessionMillis = stored.RebalanceTimeoutMillis, stored.SessionTimeoutMillis
		m.protocols = []kmsg.JoinGroupRequestProtocol{{Name: c.protocol, Metadata: stored.Subscription}}
		c.members, c.state = append(c.members, m), stateStable
	}
	c.leader = c.member(orEmpty(value.Leader))
	return nil
}
