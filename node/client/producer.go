package client

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/producer"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// Epoch is how a Record asks for the timestamp zero.
const Epoch int64 = math.MinInt64

// PartitionForKey is where the default partitioner puts a key, among a positive number of partitions.
func PartitionForKey(key []byte, partitions int32) int32 {
	return record.PartitionOf(key, int(partitions))
}

// Record is a message to send. A nil key or value is null, which differs from empty.
type Record struct {
	Topic     string
	Partition *int32 // nil leaves the choice to the partitioner
	Timestamp int64  // Unix milliseconds; zero means the machine's clock
	Key       []byte
	Value     []byte
	Headers   []Header
}

// Receipt says where a record went. After a failure only its Partition is known.
type Receipt struct {
	Partition Partition
	Offset    int64 // -1 if unknown, as with acks=0
	Timestamp int64 // the broker's if the topic uses LogAppendTime; otherwise the record's
}

// SendError is the error of every failed send.
type SendError struct {
	Partition Partition // its Index is -1 if none had been chosen
	// MaybeWritten is false only if the record is certain never to be in the
	// log: it was not sent, or each attempt was refused before the append.
	MaybeWritten bool
	Err          error
}

func (e *SendError) Error() string {
	where, outcome := e.Partition.String(), "was not written"
	if e.Partition.Index < 0 {
		where = e.Partition.Topic
	}
	if e.MaybeWritten {
		outcome = "may or may not have been written"
	}
	return fmt.Sprintf("a record for %s %s: %v", where, outcome, e.Err)
}

func (e *SendError) Unwrap() error { return e.Err }

// MaybeWritten reports whether the record of a failed send may be in the log all the same.
func MaybeWritten(err error) bool {
	failure, ok := errors.AsType[*SendError](err)
	return !ok || failure.MaybeWritten
}

// Partitioner places the records that name no partition.
type Partitioner interface {
	// Partition returns the index of one of the partitions, which it must not keep or modify.
	Partition(record Record, partitions []PartitionInfo) int32
}

// Producer sends records in batches, in the background. Several tasks may share one.
type Producer struct {
	// Partitioner, if set, takes the place of partitioner.class.
	Partitioner Partitioner

	cluster  *cluster.Cluster
	core     *producer.Producer
	blockMax time.Duration
}

// NewProducer starts a producer. It does not block.
func NewProducer(host *Host, settings config.Producer) (*Producer, error) {
	view, err := host.connect("producer", settings.Client, producerRules(settings))
	if err != nil {
		return nil, err
	}
	return &Producer{cluster: view, core: producer.New(view, settings), blockMax: settings.BlockMax}, nil
}

// Send copies the record into a batch. It blocks, for up to max.block.ms, only
// while it lacks the topic's metadata or room in buffer.memory.
//
// If Send fails, the record was not written and done is not called. Otherwise
// done, unless nil, is called once, later, and must not block. The records that
// a partition acknowledges are reported in the order of their acknowledgement.
//
// With a transactional.id it needs an open transaction, which a failure dooms.
func (p *Producer) Send(r Record, done func(Receipt, error)) error {
	index, err := p.send(r, done)
	if err != nil {
		return &SendError{Partition: Partition{Topic: r.Topic, Index: index}, Err: err}
	}
	return nil
}

func (p *Producer) send(r Record, done callback) (index int32, err error) {
	index = producer.Sticky
	if r.Partition != nil {
		index = *r.Partition
	}
	if r.Topic == "" || (r.Timestamp < 0 && r.Timestamp != Epoch) || (r.Partition != nil && index < 0) {
		return index, errors.New("a record needs a topic, and its partition and timestamp must not be negative")
	}
	if err := p.core.Accepting(); err != nil {
		return index, err
	}
	if index, err = p.append(r, index, done); err != nil && p.core.Accepting() == nil {
		p.core.SendFailed(err)
	}
	return index, err
}

func (p *Producer) append(r Record, index int32, done callback) (_ int32, err error) {
	topic, deadline := p.core.Topic(r.Topic), p.cluster.Process.Deadline(p.blockMax)
	if err := p.cluster.AwaitPartition(topic.Metadata, max(index, 0), deadline); err != nil {
		return index, err
	}
	if r.Partition == nil {
		if index, err = p.place(r, topic); err != nil {
			return producer.Sticky, err
		}
	}
	switch r.Timestamp {
	case 0:
		r.Timestamp = p.cluster.Process.WallMillis()
	case Epoch:
		r.Timestamp = 0
	}
	return p.core.Append(topic, index, record.Record{Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers}, done, deadline)
}

func (p *Producer) place(r Record, topic *producer.Topic) (int32, error) {
	if p.Partitioner == nil {
		return p.core.Place(topic, r.Key), nil
	}
	partitions := topic.Metadata.Partitions
	index := p.Partitioner.Partition(r, partitions)
	if index < 0 || int(index) >= len(partitions) {
		return index, fmt.Errorf("the partitioner chose partition %d, but the topic has %d", index, len(partitions))
	}
	return index, nil
}

// SendAndWait is Send, but blocks until the outcome is known. It sits out linger.ms.
func (p *Producer) SendAndWait(r Record) (receipt Receipt, err error) {
	if err := p.cluster.MayBlock(); err != nil {
		return Receipt{}, &SendError{Partition: Partition{Topic: r.Topic, Index: producer.Sticky}, Err: err}
	}
	var finished sim.Signal
	refusal := p.Send(r, func(outcome Receipt, failure error) {
		receipt, err = outcome, failure
		finished.Notify()
	})
	if refusal != nil {
		return Receipt{}, refusal
	}
	p.cluster.Process.Wait(&finished, sim.Never)
	return receipt, err
}

// Flush sends the records so far without lingering, and blocks until each has succeeded or failed.
func (p *Producer) Flush() error { return p.core.Flush() }

// PartitionsFor describes a topic from the producer's metadata, and waits up to max.block.ms for that.
func (p *Producer) PartitionsFor(topic string) ([]PartitionInfo, error) {
	return partitionsFor(p.cluster, topic, p.blockMax)
}

// PartitionCount is the length of PartitionsFor, and cheap enough to ask before each send.
func (p *Producer) PartitionCount(topic string) (int, error) {
	partitions, err := awaitPartitions(p.cluster, topic, p.blockMax)
	return len(partitions), err
}

// Close flushes and aborts any open transaction, for up to the timeout, and hangs
// up. Any sends still unfinished then fail with ErrClosed, and Close itself with ErrTimedOut.
func (p *Producer) Close(timeout time.Duration) error { return p.core.Close(timeout) }

// callback is a producer.Listener that costs no allocation.
type callback func(Receipt, error)

func (done callback) Acknowledged(partition Partition, offset, timestamp int64) {
	if done != nil {
		done(Receipt{Partition: partition, Offset: offset, Timestamp: timestamp}, nil)
	}
}

func (done callback) Failed(partition Partition, cause error, maybeWritten bool) {
	if done != nil {
		done(Receipt{Partition: partition, Offset: -1, Timestamp: record.NoTimestamp},
			&SendError{Partition: partition, MaybeWritten: maybeWritten, Err: cause})
	}
}
