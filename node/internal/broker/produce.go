package broker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/replica"
	"github.com/kafsim/kafsim/node/internal/txn"
	"github.com/kafsim/kafsim/sim"
)

const (
	acksAll    = -1
	acksNone   = 0
	acksLeader = 1

	produceVersionZstd      = 7
	produceVersionRedirect  = 10
	produceVersionAbortable = 11 // knows TRANSACTION_ABORTABLE
	produceVersionAdding    = 12 // leaves it to the broker to add partitions to its transaction
	produceVersionByID      = 13

	// adminClientID is the one client that Kafka lets write to internal topics.
	adminClientID = "__admin_client"
)

// production is a Produce request whose batches are not yet acknowledged.
type production struct {
	broker     *Broker
	call       *wire.Call           // nil once answered
	request    *kmsg.ProduceRequest // valid until then
	acks       int16
	byID       bool
	redirects  bool // its version can name the leader
	response   kmsg.ProduceResponse
	unappended int // batches that await verification, plus one while the request is being read
	waiting    int // appended batches, plus one while any is unappended
	failed     bool

	// These outlast the request, since a production that has ended serves another.
	timeout *sim.Timer
	written func() // partitionDone
}

// commitWait is a write with acks=all in purgatory.
type commitWait struct {
	production *production
	topic      *metadata.Topic
	answer     *kmsg.ProduceResponseTopicPartition
	done       func(*kerr.Error) // end
}

// write is one partition's share of a production.
type write struct {
	topic     *metadata.Topic
	partition *replica.Partition
	records   []byte
	batch     record.Batch // the first in records; nil if that is damaged
	answer    *kmsg.ProduceResponseTopicPartition
}

func (b *Broker) produce(call *wire.Call, request *kmsg.ProduceRequest) {
	p, fresh := b.productions.take()
	if fresh {
		p.broker, p.timeout, p.written = b, b.process.NewTimer(p.answer), p.partitionDone
	}
	p.call, p.request, p.acks, p.unappended, p.waiting, p.failed = call, request, request.Acks, 1, 1, false
	p.byID, p.redirects = request.Version >= produceVersionByID, request.Version >= produceVersionRedirect
	p.response = kmsg.ProduceResponse{Topics: resized(p.response.Topics, len(request.Topics))}
	for i := range request.Topics {
		batches, answers := &request.Topics[i], &p.response.Topics[i]
		answers.Topic, answers.TopicID = batches.Topic, batches.TopicID
		answers.Partitions = resized(answers.Partitions, len(batches.Partitions))
		topic := b.findTopic(batches.Topic, batches.TopicID, p.byID)
		for j := range batches.Partitions {
			p.admit(topic, &batches.Partitions[j], &answers.Partitions[j])
		}
	}
	p.appendDone()
}

func (p *production) admit(topic *metadata.Topic, asked *kmsg.ProduceRequestTopicPartition, answer *kmsg.ProduceResponseTopicPartition) {
	*answer = kmsg.NewProduceResponseTopicPartition()
	answer.Partition, answer.BaseOffset = asked.Partition, -1
	partition, err := p.broker.findReplica(topic, asked.Partition, p.byID)
	w := write{topic: topic, partition: partition, records: asked.Records, answer: answer}
	var malformed *kerr.Error
	w.batch, malformed = log.OnlyBatch(asked.Records)
	switch transactional := w.batch != nil && w.batch.IsTransactional(); {
	case transactional && p.request.TransactionID == nil:
		err = kerr.TransactionalIDAuthorizationFailed
	case isUnknown(err):
	case malformed != nil:
		err = malformed
	case w.batch.Codec() == record.Zstd && p.request.Version < produceVersionZstd:
		err = kerr.UnsupportedCompressionType
	case p.acks < acksAll || p.acks > acksLeader:
		err = kerr.InvalidRequiredAcks
	case (topic.Name == event.OffsetsTopic || topic.Name == event.TransactionsTopic) && p.call.ClientID != adminClientID:
		err = kerr.InvalidTopicException
	case transactional && err == nil && w.batch.ProducerID() > record.NoProducerID:
		p.verify(w)
		return
	}
	p.append(w, log.NoGuard, err)
}

func (p *production) verify(w write) {
	claim := txn.Claim{
		TransactionalID: *p.request.TransactionID, Producer: txn.Producer{ID: w.batch.ProducerID(), Epoch: w.batch.ProducerEpoch()},
		Add: p.request.Version >= produceVersionAdding,
	}
	p.unappended++
	p.broker.verifyClaim(claim, w.partition, w.batch.BaseSequence(), func(guard log.Guard, err *kerr.Error) {
		p.append(w, guard, verificationError(err, p.request.Version))
		p.appendDone()
	})
}

// verificationError makes of a coordinator's error one that the client will
// understand, and retry without looking for a coordinator.
func verificationError(err *kerr.Error, version int16) *kerr.Error {
	switch {
	case err == kerr.TransactionAbortable && version < produceVersionAbortable:
		return kerr.InvalidTxnState
	case err == kerr.ConcurrentTransactions && version < produceVersionAdding,
		err == kerr.NotCoordinator, err == kerr.CoordinatorNotAvailable, err == kerr.CoordinatorLoadInProgress, err == kerr.NetworkException:
		return kerr.NotEnoughReplicas
	default:
		return err
	}
}

// append writes the batch, unless it has met an error already.
func (p *production) append(w write, guard log.Guard, err *kerr.Error) {
	topic, partition, answer := w.topic, w.partition, w.answer
	var appended log.Append
	if err == nil {
		appended, err = partition.AppendGuarded(w.records, p.acks == acksAll, guard)
		w.explain(err)
	}
	if topic != nil {
		p.report(event.Partition{Topic: topic.Name, Index: answer.Partition}, w.batch, appended, err)
	}
	if err != nil {
		p.settle(topic, answer, err)
		return
	}
	answer.BaseOffset, answer.LogAppendTime = appended.BaseOffset, appended.LogAppendTime
	partition.Publish()
	p.waiting++
	if p.acks != acksAll {
		partition.AwaitWritten(p.written)
		return
	}
	answer.ErrorCode = kerr.RequestTimedOut.Code // unless the partition is heard from in time
	wait, fresh := p.broker.commitWaits.take()
	if fresh {
		wait.done = wait.end
	}
	wait.production, wait.topic, wait.answer = p, topic, answer
	partition.AwaitCommit(appended.LastOffset+1, wait.done)
}

func (w *commitWait) end(err *kerr.Error) {
	p := w.production
	p.settle(w.topic, w.answer, err)
	p.broker.commitWaits = append(p.broker.commitWaits, w)
	p.partitionDone()
}

// explain adds what the partition has to say about an append, by which a producer tells lost state from deleted records.
func (w *write) explain(err *kerr.Error) {
	switch err {
	case kerr.NotLeaderForPartition, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.CorruptMessage, kerr.KafkaStorageError:
		return
	case kerr.InvalidRecord, kerr.InvalidTimestamp:
		for _, index := range w.partition.Culprits(w.batch) {
			w.answer.ErrorRecords = append(w.answer.ErrorRecords,
				kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: index, ErrorMessage: new("The topic refuses this record's time, or its lack of a key.")})
		}
	}
	w.answer.LogStartOffset = w.partition.StartOffset()
}

// appendDone starts the request's timeout after the last append, as Kafka does.
func (p *production) appendDone() {
	if p.unappended--; p.unappended > 0 {
		return
	}
	if p.acks == acksAll && p.waiting > 1 {
		patience := millis(p.request.TimeoutMillis)
		if rare.ProduceTimeout.Taken(p.broker.process) {
			patience = 0
		}
		p.timeout.Reset(patience)
	}
	p.partitionDone()
}

func (p *production) report(partition event.Partition, batch record.Batch, appended log.Append, err *kerr.Error) {
	produced := event.Produced{
		Partition: partition, Client: p.call.ClientID, CorrelationID: p.call.CorrelationID, Acks: p.acks,
		ProducerID: -1, Offset: -1, ErrorCode: codeOf(err),
	}
	if batch != nil {
		produced.ProducerID, produced.ProducerEpoch = batch.ProducerID(), batch.ProducerEpoch()
		produced.Sequence, produced.Records, produced.CRC = batch.BaseSequence(), batch.Count(), batch.CRC()
	}
	if err == nil {
		produced.Offset, produced.Duplicate = appended.BaseOffset, appended.Duplicate
	}
	p.broker.options.Emit(produced)
}

func (p *production) settle(topic *metadata.Topic, answer *kmsg.ProduceResponseTopicPartition, err *kerr.Error) {
	answer.ErrorCode = codeOf(err)
	if err == nil {
		return
	}
	p.failed = true
	leader, epoch := p.broker.redirect(err, topic, answer.Partition)
	if !p.redirects {
		return
	}
	if answer.CurrentLeader.LeaderEpoch = epoch; leader == nil {
		return
	}
	answer.CurrentLeader.LeaderID = leader.ID
	if !slices.ContainsFunc(p.response.Brokers, func(listed kmsg.ProduceResponseBroker) bool { return listed.NodeID == leader.ID }) {
		p.response.Brokers = append(p.response.Brokers, kmsg.ProduceResponseBroker{
			NodeID: leader.ID, Host: leader.Address.Host, Port: int32(leader.Address.Port), Rack: rackOf(leader),
		})
	}
}

func (p *production) partitionDone() {
	if p.waiting--; p.waiting == 0 {
		p.answer()
		p.broker.productions = append(p.broker.productions, p)
	}
}

func (p *production) answer() {
	call := p.call
	p.call = nil
	switch {
	case call == nil:
	case p.acks != acksNone:
		call.Reply(&p.response)
	case p.failed:
		call.Hangup() // the only way to tell a producer that asked for no answer
	default:
		call.Finish()
	}
	p.timeout.Stop()
}
