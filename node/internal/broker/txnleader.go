package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/coordinator"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/replica"
	"github.com/kafsim/kafsim/node/internal/txn"
)

// verifyTransaction is verifyClaim for a coordinator's write, which has no sequence.
func (b *Broker) verifyTransaction(transactionalID string, producerID int64, producerEpoch int16, partition *replica.Partition, add bool, done func(log.Guard, *kerr.Error)) {
	claim := txn.Claim{TransactionalID: transactionalID, Producer: txn.Producer{ID: producerID, Epoch: producerEpoch}, Add: add}
	b.verifyClaim(claim, partition, record.NoSequence, done)
}

// verifyClaim gets the guard to append a transactional batch with, perhaps at
// once. Before a transaction's first write the coordinator must know of the
// partition, or no marker would ever follow (KIP-890 part 1, KAFKA-14561).
//
// Beside the partition's own errors, it gives those of the coordinator, with
// INVALID_PRODUCER_EPOCH for PRODUCER_FENCED, and NETWORK_EXCEPTION for none.
func (b *Broker) verifyClaim(claim txn.Claim, partition *replica.Partition, sequence int32, done func(log.Guard, *kerr.Error)) {
	settings := &b.options.Config.Transactions
	if !claim.Add && (!settings.PartitionVerification || defect.UnverifiedTxnProduce.In(b.process)) {
		done(log.Unguarded, nil)
		return
	}
	guard, err := partition.StartVerification(claim.Producer.ID, claim.Producer.Epoch, sequence, claim.Add)
	if err != nil || guard == log.NoGuard {
		done(guard, err)
		return
	}
	b.askCoordinator(claim, partition.Name(), b.process.Deadline(settings.AddPartitionsBackoffMax), func(err *kerr.Error) {
		if err != nil && !err.Retriable && err != kerr.ConcurrentTransactions {
			rare.VerificationRefused.Reached(b.process)
		}
		b.files.WhenReady(func() { done(guard, err) })
	})
}

// askCoordinator waits out the end of the producer's previous transaction for a
// while, which is quicker than a retry by the client.
func (b *Broker) askCoordinator(claim txn.Claim, partition event.Partition, deadline time.Duration, done func(*kerr.Error)) {
	topic := b.image.Topic(event.TransactionsTopic)
	if topic == nil {
		done(kerr.CoordinatorNotAvailable)
		return
	}
	b.transactions.verifier.Verify(coordinator.PartitionFor(claim.TransactionalID, len(topic.Partitions)), claim, partition, func(err *kerr.Error) {
		if err != kerr.ConcurrentTransactions || !claim.Add || b.process.Now() >= deadline {
			done(err)
			return
		}
		b.process.After(b.options.Config.Transactions.AddPartitionsBackoff, func() { b.askCoordinator(claim, partition, deadline, done) })
	})
}

// writeTxnMarkers answers when each marker is committed or refused, or after request.timeout.ms.
func (b *Broker) writeTxnMarkers(call *wire.Call, request *kmsg.WriteTxnMarkersRequest) {
	response := &kmsg.WriteTxnMarkersResponse{Markers: make([]kmsg.WriteTxnMarkersResponseMarker, len(request.Markers))}
	var writes []markerWrite
	for i := range request.Markers {
		writes = planMarker(writes, &request.Markers[i], &response.Markers[i])
	}
	timeout := b.process.After(b.options.Config.RequestTimeout, func() { call.Reply(response) })
	done := countdown(len(writes), func() {
		if timeout.Pending() {
			timeout.Stop()
			call.Reply(response)
		}
	})
	for _, w := range writes {
		b.writeMarker(w, func(err *kerr.Error) {
			w.answer.ErrorCode = codeOf(err)
			done()
		})
	}
}

type markerWrite struct {
	*kmsg.WriteTxnMarkersRequestMarker
	topic  string
	answer *kmsg.WriteTxnMarkersResponseMarkerTopicPartition
}

func planMarker(writes []markerWrite, marker *kmsg.WriteTxnMarkersRequestMarker, answers *kmsg.WriteTxnMarkersResponseMarker) []markerWrite {
	answers.ProducerID = marker.ProducerID
	for _, topic := range marker.Topics {
		partitions := make([]kmsg.WriteTxnMarkersResponseMarkerTopicPartition, len(topic.Partitions))
		for i, index := range topic.Partitions {
			partitions[i].Partition, partitions[i].ErrorCode = index, kerr.RequestTimedOut.Code
			writes = append(writes, markerWrite{marker, topic.Topic, &partitions[i]})
		}
		answers.Topics = append(answers.Topics, kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: topic.Topic, Partitions: partitions})
	}
	return writes
}

func (b *Broker) writeMarker(w markerWrite, done func(*kerr.Error)) {
	partition, err := b.replicas.Find(b.image.Topic(w.topic), w.answer.Partition)
	if err != nil {
		done(err)
		return
	}
	if w.topic == event.OffsetsTopic {
		b.groups.completeTransaction(partition, w.ProducerID, w.ProducerEpoch, w.Committed, w.CoordinatorEpoch, w.TransactionVersion, done)
		return
	}
	appended, err := partition.AppendMarker(w.ProducerID, w.ProducerEpoch, w.Committed, w.CoordinatorEpoch, w.TransactionVersion)
	if err != nil {
		done(err)
		return
	}
	partition.Publish()
	partition.AwaitCommit(appended.LastOffset+1, done)
}
