package producer

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
	"github.com/kafsim/kafsim/node/client/internal/member"
)

// offsetCommitVersionByName is the last version that names topics.
const offsetCommitVersionByName = 5

// offsetCommit is one call of SendOffsets.
type offsetCommit struct {
	request  kmsg.TxnOffsetCommitRequest
	added    bool // the group's partition is in the transaction, or its leader will see to that
	finished bool
	err      error
}

// SendOffsets makes a group's offsets part of the open transaction, and waits up to max.block.ms for that.
func (p *Producer) SendOffsets(offsets []consumer.Progress, group member.Metadata) error {
	const call = "send offsets"
	if err := p.cluster.MayBlock(); err != nil {
		return err
	}
	if err := p.allow(call, inTransaction); err != nil {
		return err
	}
	if group.GroupID == "" || group.Generation > 0 && group.MemberID == "" {
		return fmt.Errorf("offsets need a group id, and a member id with a generation: %w", kerr.InvalidGroupID)
	}
	if len(offsets) == 0 {
		return nil
	}
	t := p.transactor
	commit := &offsetCommit{request: p.offsetRequest(offsets, group), added: t.bumpsEpoch}
	t.offsets, t.started = append(t.offsets, commit), t.started || t.bumpsEpoch
	p.wake()
	if err := p.await(call, func() bool { return commit.finished }); err != nil {
		return err
	}
	return commit.err
}

// offsetRequest names the member and its generation, by which the group fences
// a consumer that has lost its partitions (KIP-447).
func (p *Producer) offsetRequest(offsets []consumer.Progress, group member.Metadata) kmsg.TxnOffsetCommitRequest {
	request := kmsg.TxnOffsetCommitRequest{
		Version: offsetCommitVersionOld, TransactionalID: p.settings.TransactionalID, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch,
		Group: group.GroupID, Generation: group.Generation, MemberID: group.MemberID,
	}
	if p.transactor.bumpsEpoch {
		request.Version = offsetCommitVersionByName
	}
	if group.InstanceID != "" {
		request.InstanceID = &group.InstanceID
	}
	for _, o := range offsets {
		topic := entryFor(&request.Topics, func(topic kmsg.TxnOffsetCommitRequestTopic) bool { return topic.Topic == o.Partition.Topic })
		topic.Topic = o.Partition.Topic
		topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
			Partition: o.Partition.Index, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: &o.Metadata,
		})
	}
	return request
}

func (p *Producer) commitOffsets(commit *offsetCommit) {
	if !commit.added {
		p.addOffsets(commit)
		return
	}
	t, name := p.transactor, commit.request.Group
	if t.groups[name] == nil {
		t.groups[name] = coordinator.New(p.cluster, coordinator.Group, name, p.settings.RequestTimeout)
	}
	if !p.reach(t.groups[name]) {
		return
	}
	ask(p, t.groups[name], &commit.request, func(response *kmsg.TxnOffsetCommitResponse) {
		// A rejection fails the commit along with all else that is unsent.
		if p.judge(t.groups[name], offsetError(response), kerr.TransactionAbortable, kerr.GroupAuthorizationFailed, kerr.FencedInstanceID,
			kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.StaleMemberEpoch, kerr.GroupIDNotFound) == accepted && !commit.finished {
			p.finishOffsets(nil)
		}
	})
}

// offsetError picks an error that a retry cannot cure, or else any.
func offsetError(response *kmsg.TxnOffsetCommitResponse) (code int16) {
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode != 0 && (code == 0 || kerr.TypedErrorForCode(code).Retriable) {
				code = partition.ErrorCode
			}
		}
	}
	return code
}

func (p *Producer) addOffsets(commit *offsetCommit) {
	t := p.transactor
	if !p.reach(t.coordinator) {
		return
	}
	request := &kmsg.AddOffsetsToTxnRequest{
		TransactionalID: p.settings.TransactionalID, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch, Group: commit.request.Group,
	}
	ask(p, t.coordinator, request, func(response *kmsg.AddOffsetsToTxnResponse) {
		if p.judge(t.coordinator, response.ErrorCode, kerr.TransactionAbortable, kerr.GroupAuthorizationFailed, kerr.UnknownProducerID) == accepted {
			commit.added, t.started = true, true
		}
	})
}

// finishOffsets ends the oldest commit.
func (p *Producer) finishOffsets(err error) {
	t := p.transactor
	t.offsets[0].finished, t.offsets[0].err = true, err
	t.offsets = t.offsets[1:]
	p.cluster.Changed.Notify()
}
