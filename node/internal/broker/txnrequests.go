package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/coordinator"
	"github.com/kafsim/kafsim/node/internal/txn"
)

const (
	// The first versions that know PRODUCER_FENCED.
	initVersionFenced = 4
	txnVersionFenced  = 2

	addVersionBatched = 4 // which only brokers send
	endVersionBumping = 5
)

func fencingCode(err *kerr.Error, knowsFenced bool) int16 {
	if err == kerr.ProducerFenced && !knowsFenced {
		return kerr.InvalidProducerEpoch.Code
	}
	return codeOf(err)
}

func transactionRequest(call *wire.Call, transactionalID string, producer txn.Producer, bumpsEpoch bool) txn.Request {
	return txn.Request{
		TransactionalID: transactionalID, Producer: producer, Version: versionOf(bumpsEpoch),
		Origin: txn.Origin{Client: call.ClientID, CorrelationID: call.CorrelationID},
	}
}

func (b *Broker) addPartitionsToTxn(call *wire.Call, request *kmsg.AddPartitionsToTxnRequest) {
	if request.Version >= addVersionBatched {
		b.answerClaims(call, request)
		return
	}
	var partitions []event.Partition
	for _, topic := range request.Topics {
		partitions = txn.AppendPartitions(partitions, topic.Topic, topic.Partitions)
	}
	r := transactionRequest(call, request.TransactionalID, txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch}, false)
	b.addPartitions(r, partitions, func(result partitionResult) {
		call.Reply(&kmsg.AddPartitionsToTxnResponse{Topics: txn.ByTopic(partitions, func(topic string, indexes []int32) kmsg.AddPartitionsToTxnResponseTopic {
			answers := kmsg.AddPartitionsToTxnResponseTopic{Topic: topic}
			for _, index := range indexes {
				code := fencingCode(result(event.Partition{Topic: topic, Index: index}), request.Version >= txnVersionFenced)
				answers.Partitions = append(answers.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: index, ErrorCode: code})
			}
			return answers
		})})
	})
}

// answerClaims serves a leader that asks on behalf of several producers (KIP-890).
func (b *Broker) answerClaims(call *wire.Call, request *kmsg.AddPartitionsToTxnRequest) {
	response := &kmsg.AddPartitionsToTxnResponse{Transactions: make([]kmsg.AddPartitionsToTxnResponseTransaction, len(request.Transactions))}
	done := countdown(len(request.Transactions), func() { call.Reply(response) })
	for i, claim := range request.Transactions {
		var partitions []event.Partition
		for _, topic := range claim.Topics {
			partitions = txn.AppendPartitions(partitions, topic.Topic, topic.Partitions)
		}
		answer := func(result partitionResult) {
			response.Transactions[i].TransactionalID = claim.TransactionalID
			response.Transactions[i].Topics = txn.ByTopic(partitions, result.ofClaimed)
			done()
		}
		r := transactionRequest(call, claim.TransactionalID, txn.Producer{ID: claim.ProducerID, Epoch: claim.ProducerEpoch}, true)
		if !claim.VerifyOnly {
			b.addPartitions(r, partitions, answer)
		} else if shard, err := b.transactions.find(r.TransactionalID); err != nil {
			answer(alike(err))
		} else {
			answer(func(partition event.Partition) *kerr.Error { return shard.Verify(r, partition) })
		}
	}
}

// countdown returns a function whose count-th call runs done. If count is zero, done runs now.
func countdown(count int, done func()) func() {
	if count == 0 {
		done()
	}
	return func() {
		if count--; count == 0 {
			done()
		}
	}
}

// partitionResult is the outcome for each partition that a request named.
type partitionResult func(event.Partition) *kerr.Error

func alike(err *kerr.Error) partitionResult { return func(event.Partition) *kerr.Error { return err } }

func (result partitionResult) ofClaimed(topic string, indexes []int32) kmsg.AddPartitionsToTxnResponseTransactionTopic {
	answers := kmsg.AddPartitionsToTxnResponseTransactionTopic{Topic: topic}
	for _, index := range indexes {
		answers.Partitions = append(answers.Partitions, kmsg.AddPartitionsToTxnResponseTransactionTopicPartition{
			Partition: index, ErrorCode: codeOf(result(event.Partition{Topic: topic, Index: index})),
		})
	}
	return answers
}

// addPartitions adds all of the partitions, or none.
func (b *Broker) addPartitions(r txn.Request, partitions []event.Partition, done func(partitionResult)) {
	unknown := func(partition event.Partition) bool {
		return b.image.Topic(partition.Topic).Partition(partition.Index) == nil
	}
	if slices.ContainsFunc(partitions, unknown) {
		done(func(partition event.Partition) *kerr.Error {
			if unknown(partition) {
				return kerr.UnknownTopicOrPartition
			}
			return kerr.OperationNotAttempted
		})
	} else if shard, err := b.transactions.find(r.TransactionalID); err != nil {
		done(alike(err))
	} else {
		shard.AddPartitions(r, partitions, func(err *kerr.Error) { done(alike(err)) })
	}
}

func (b *Broker) addOffsetsToTxn(call *wire.Call, request *kmsg.AddOffsetsToTxnRequest) {
	reply := func(err *kerr.Error) {
		call.Reply(&kmsg.AddOffsetsToTxnResponse{ErrorCode: fencingCode(err, request.Version >= txnVersionFenced)})
	}
	shard, err := b.transactions.find(request.TransactionalID)
	if err != nil {
		reply(err)
		return
	}
	count := int(b.options.Config.Groups.TopicPartitions)
	if topic := b.image.Topic(event.OffsetsTopic); topic != nil {
		count = len(topic.Partitions)
	}
	r := transactionRequest(call, request.TransactionalID, txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch}, false)
	shard.AddPartitions(r, []event.Partition{{Topic: event.OffsetsTopic, Index: coordinator.PartitionFor(request.Group, count)}}, reply)
}

func (b *Broker) endTxn(call *wire.Call, request *kmsg.EndTxnRequest) {
	reply := func(next txn.Producer, err *kerr.Error) {
		call.Reply(&kmsg.EndTxnResponse{ProducerID: next.ID, ProducerEpoch: next.Epoch, ErrorCode: fencingCode(err, request.Version >= txnVersionFenced)})
	}
	shard, err := b.transactions.find(request.TransactionalID)
	if err != nil {
		reply(txn.NoProducer(), err)
		return
	}
	producer := txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch}
	shard.End(transactionRequest(call, request.TransactionalID, producer, request.Version >= endVersionBumping), request.Commit, reply)
}
