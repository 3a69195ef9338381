package member

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

// offsetsVersion is the last in which OffsetCommit and OffsetFetch name their topics.
const offsetsVersion = 9

// errOmitted is retriable, and leaves the outcome open.
var errOmitted = fmt.Errorf("the coordinator's response leaves out a partition: %w", kerr.NetworkException)

// NewOffsetCommit is a member's request to commit offsets, of which those of one topic are adjacent.
func NewOffsetCommit(group string, self Metadata, offsets []consumer.Progress) *kmsg.OffsetCommitRequest {
	request := &kmsg.OffsetCommitRequest{
		Version: offsetsVersion, Group: group, RetentionTimeMillis: -1,
		Generation: self.Generation, MemberID: self.MemberID, InstanceID: nullable(self.InstanceID),
	}
	for i, o := range offsets {
		if i == 0 || o.Partition.Topic != offsets[i-1].Partition.Topic {
			request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: o.Partition.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
			Partition: o.Partition.Index, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: &offsets[i].Metadata,
		})
	}
	return request
}

func (m *Member) sendCommit(a *attempt) {
	request := NewOffsetCommit(m.settings.GroupID, a.credentials, a.Offsets)
	a.sent = true
	coordinator.Send(m.coordinator, request, m.settings.RequestTimeout, func(response *kmsg.OffsetCommitResponse, err error) {
		if err != nil {
			m.end(a, &CommitError{MaybeApplied: !errors.Is(err, wire.ErrNotSent) && !errors.Is(err, wire.ErrUnsupported), Err: err})
			return
		}
		m.end(a, m.commitOutcome(a, response))
	})
}

func (m *Member) commitOutcome(a *attempt, response *kmsg.OffsetCommitResponse) *CommitError {
	var refusal *kerr.Error
	answers, maybeApplied := 0, false
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			err := kerr.TypedErrorForCode(p.ErrorCode)
			refusal, maybeApplied = cmp.Or(refusal, err), maybeApplied || !refusedBeforeAppend(err)
			answers++
		}
	}
	if answers < len(a.Offsets) {
		return &CommitError{MaybeApplied: true, Err: errOmitted}
	}
	if refusal == nil {
		return nil
	}
	m.coordinator.Moved(refusal.Code)
	failure := &CommitError{MaybeApplied: maybeApplied, Err: refusal}
	switch refusal {
	case kerr.RequestTimedOut:
		m.coordinator.Forget()
	case kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.StaleMemberEpoch, kerr.GroupIDNotFound, kerr.RebalanceInProgress, kerr.FencedInstanceID:
		failure.Err = m.protocol.commitRefused(a.credentials, refusal)
	}
	return failure
}

// refusedBeforeAppend reports whether a coordinator gives the error only for offsets that it did not write.
func refusedBeforeAppend(refusal *kerr.Error) bool {
	switch refusal {
	case kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.StaleMemberEpoch, kerr.GroupIDNotFound, kerr.RebalanceInProgress,
		kerr.FencedInstanceID, kerr.CoordinatorLoadInProgress, kerr.InvalidGroupID, kerr.UnknownTopicOrPartition,
		kerr.OffsetMetadataTooLarge, kerr.InvalidCommitOffsetSize, kerr.GroupAuthorizationFailed, kerr.TopicAuthorizationFailed:
		return true
	default:
		return false
	}
}

func commitFailed(refusal *kerr.Error) error { return fmt.Errorf("%w: %w", ErrCommitFailed, refusal) }

// Retriable reports whether the same request may succeed later.
func Retriable(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, wire.ErrNotSent) || errors.Is(err, wire.ErrDisconnected) || errors.Is(err, wire.ErrTimedOut)
}

// FetchCommitted is for consumer.Group.
func (m *Member) FetchCommitted(ids []event.Partition, done func([]consumer.Progress, error)) bool {
	if !m.coordinator.Ready() {
		refusal := m.coordinator.Refusal()
		if refusal != nil {
			m.process.After(0, func() { done(nil, refusal) })
		}
		return refusal != nil
	}
	coordinator.Send(m.coordinator, m.newOffsetFetch(ids), m.settings.RequestTimeout, func(response *kmsg.OffsetFetchResponse, err error) {
		switch {
		case err != nil:
			done(nil, err)
		case len(response.Groups) == 0:
			done(nil, errOmitted)
		default:
			done(m.readCommitted(ids, &response.Groups[0]))
		}
	})
	return true
}

func (m *Member) newOffsetFetch(ids []event.Partition) *kmsg.OffsetFetchRequest {
	group := kmsg.OffsetFetchRequestGroup{Group: m.settings.GroupID, MemberEpoch: NoGeneration}
	if self, err := m.credentials(); err == nil && m.settings.GroupProtocol == config.ProtocolConsumer {
		group.MemberID, group.MemberEpoch = nullable(self.MemberID), self.Generation
	}
	return NewOffsetFetch(group, ids)
}

// NewOffsetFetch asks for a group's offsets in the partitions.
func NewOffsetFetch(group kmsg.OffsetFetchRequestGroup, ids []event.Partition) *kmsg.OffsetFetchRequest {
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(ids), consumer.Compare)) {
		if len(group.Topics) == 0 || group.Topics[len(group.Topics)-1].Topic != id.Topic {
			group.Topics = append(group.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: id.Topic})
		}
		topic := &group.Topics[len(group.Topics)-1]
		topic.Partitions = append(topic.Partitions, id.Index)
	}
	// An offset that an open transaction is about to replace is not one to start from (KIP-447).
	return &kmsg.OffsetFetchRequest{Version: offsetsVersion, RequireStable: true, Groups: []kmsg.OffsetFetchRequestGroup{group}}
}

func (m *Member) readCommitted(ids []event.Partition, group *kmsg.OffsetFetchResponseGroup) ([]consumer.Progress, error) {
	m.coordinator.Moved(group.ErrorCode)
	switch refusal := kerr.TypedErrorForCode(group.ErrorCode); refusal {
	case nil:
	case kerr.StaleMemberEpoch, kerr.UnknownMemberID:
		return nil, errors.New("the next heartbeat will bring the member up to date")
	default:
		return nil, refusal
	}
	return ReadOffsets(ids, group)
}

// ReadOffsets returns the offset of each partition, in the order given.
func ReadOffsets(ids []event.Partition, group *kmsg.OffsetFetchResponseGroup) ([]consumer.Progress, error) {
	answers := map[event.Partition]consumer.Progress{}
	for _, topic := range group.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, err
			}
			progress := consumer.Progress{Partition: event.Partition{Topic: topic.Topic, Index: p.Partition}, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch}
			if p.Metadata != nil {
				progress.Metadata = *p.Metadata
			}
			answers[progress.Partition] = progress
		}
	}
	found := make([]consumer.Progress, len(ids))
	for i, id := range ids {
		var answered bool
		if found[i], answered = answers[id]; !answered {
			return nil, errOmitted
		}
	}
	return found, nil
}
