package producer

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
)

// outcome is how one attempt to send a batch ended.
type outcome = kmsg.ProduceResponseTopicPartition

// answered ends the link's oldest request. With acks=0 there is no response.
func (p *Producer) answered(l *link, response kmsg.Response, err error) {
	count := l.counts[0]
	produced, _ := response.(*kmsg.ProduceResponse)
	var batches [8]*batch
	// Learning a broker's new address ends the link's other requests, so leave it in order first.
	answered := append(batches[:0], l.batches[:count]...)
	l.counts, l.batches = slices.Delete(l.counts, 0, 1), slices.Delete(l.batches, 0, count)

	if produced != nil {
		for _, broker := range produced.Brokers {
			p.cluster.LearnBroker(broker.NodeID, broker.Host, broker.Port)
		}
	}
	for _, b := range answered {
		if produced == nil {
			p.settle(b, outcomeWithoutResponse(err))
		} else {
			p.settle(b, outcomeIn(produced, b))
		}
	}
	if p.closing || p.transactor != nil || slices.ContainsFunc(p.active, func(q *queue) bool { return len(q.waiting) > 0 }) {
		p.wake()
	}
}

func outcomeWithoutResponse(err error) *outcome {
	result := &outcome{BaseOffset: -1, LogAppendTime: record.NoTimestamp}
	switch {
	case err == nil:
	case errors.Is(err, wire.ErrUnsupported):
		result.ErrorCode = kerr.UnsupportedVersion.Code
	case errors.Is(err, wire.ErrTimedOut):
		result.ErrorCode = kerr.RequestTimedOut.Code
	default:
		result.ErrorCode = kerr.NetworkException.Code
	}
	return result
}

func outcomeIn(response *kmsg.ProduceResponse, b *batch) *outcome {
	for i := range response.Topics {
		topic := &response.Topics[i]
		if topic.Topic != b.queue.partition.Topic && (topic.Topic != "" || topic.TopicID != b.topicID) {
			continue
		}
		for j := range topic.Partitions {
			if topic.Partitions[j].Partition == b.queue.partition.Index {
				return &topic.Partitions[j]
			}
		}
	}
	return &outcome{ErrorCode: kerr.UnknownServerError.Code}
}

func (p *Producer) settle(b *batch, result *outcome) {
	q := b.queue
	b.inFlight, q.muted = false, false
	if result.ErrorCode != 0 && result.ErrorCode != kerr.DuplicateSequenceNumber.Code {
		p.settleError(b, result)
		return
	}
	if b.hasSequence() {
		q.acknowledged(b)
	}
	if !b.finished {
		p.acknowledge(b, result.BaseOffset, result.LogAppendTime)
	}
}

func (p *Producer) settleError(b *batch, result *outcome) {
	p.wake()
	cause := kerr.TypedErrorForCode(result.ErrorCode)
	b.maybeWritten = b.maybeWritten || !refusedBeforeAppend(cause)
	if suggestsStaleMetadata(cause) {
		p.cluster.LearnLeader(b.queue.topic.Metadata, b.queue.partition.Index, result.CurrentLeader.LeaderID, result.CurrentLeader.LeaderEpoch)
		p.cluster.Refresh()
	}
	hasRetries := b.retries < int(p.settings.Retries)
	switch {
	case b.finished:
	case cause == kerr.MessageTooLarge && len(b.entries) > 1:
		parts := p.splitBatch(b)
		p.retire(b)
		b.queue.replace(b, parts)
		for _, part := range slices.Backward(parts) {
			b.queue.requeue(part)
		}
	case hasRetries && p.process.Now() < p.expiry(b) && p.retriable(b, cause, result.LogStartOffset):
		b.retries++
		b.retryAt = p.cluster.RetryAt(b.retries)
		b.queue.sent = without(b.queue.sent, b)
		b.queue.requeue(b)
	default:
		if b.hasSequence() {
			p.repairSequences(b.queue, cause, hasRetries)
		}
		p.fail(b, cluster.Refusal(result.ErrorCode, result.ErrorMessage))
	}
}

func (p *Producer) retriable(b *batch, cause *kerr.Error, logStartOffset int64) bool {
	if p.transactor != nil {
		return b.queue.retriableInTransaction(b, cause, logStartOffset)
	}
	if cause == kerr.UnknownProducerID && defect.ProducerDiesWithLog.In(p.process) {
		b.queue.restart(b.queue.identity)
		return true
	}
	return b.queue.retriable(b, cause, logStartOffset)
}

// requeue puts a batch at the front, but behind any with a lower sequence.
// Without sequences, retries thus overtake one another, as they do in Java.
func (q *queue) requeue(b *batch) {
	i := 0
	for i < len(q.waiting) && q.waiting[i].hasSequence() && q.waiting[i].bytes.BaseSequence() < b.bytes.BaseSequence() {
		i++
	}
	q.waiting = slices.Insert(q.waiting, i, b)
}

// refusedBeforeAppend lists the errors that a leader never gives once it has
// written the batch. Those about leadership or an unknown topic are not among
// them: they also end the wait for replication.
func refusedBeforeAppend(cause *kerr.Error) bool {
	switch cause {
	case kerr.NotEnoughReplicas, kerr.MessageTooLarge, kerr.RecordListTooLarge,
		kerr.CorruptMessage, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidRequiredAcks, kerr.InvalidTopicException,
		kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID, kerr.InvalidProducerEpoch,
		kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.ConcurrentTransactions, kerr.InvalidProducerIDMapping,
		kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed,
		kerr.UnsupportedVersion, kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat:
		return true
	}
	return false
}

func suggestsStaleMetadata(cause *kerr.Error) bool {
	switch cause {
	case kerr.NotLeaderForPartition, kerr.FencedLeaderEpoch, kerr.LeaderNotAvailable, kerr.ReplicaNotAvailable,
		kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID,
		kerr.KafkaStorageError, kerr.NetworkException:
		return true
	}
	return false
}
