package config

import (
	"time"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Producer holds a producer's settings. The comments give their Kafka names.
type Producer struct {
	Client

	Acks Acks // acks
	// Idempotence is the effective enable.idempotence. It implies AcksAll,
	// Retries above 0 and an InFlightMax of at most 5.
	Idempotence           bool
	Retries               int32         // retries
	DeliveryTimeout       time.Duration // delivery.timeout.ms; at least Linger + RequestTimeout
	InFlightMax           int32         // max.in.flight.requests.per.connection
	BatchSize             int32         // batch.size, in bytes; may be 0
	Linger                time.Duration // linger.ms
	BufferMemory          int64         // buffer.memory, in bytes
	BlockMax              time.Duration // max.block.ms
	RequestBytesMax       int32         // max.request.size
	Compression           Compression   // compression.type; never CompressionProducer
	Partitioner           Partitioner   // partitioner.class
	PartitionerIgnoreKeys bool          // partitioner.ignore.keys

	TransactionalID    string        // transactional.id; empty without transactions
	TransactionTimeout time.Duration // transaction.timeout.ms
}

// Acks is whose acknowledgement a producer waits for, numbered as on the wire.
type Acks int16

// The values of acks.
const (
	AcksAll    Acks = -1
	AcksNone   Acks = 0
	AcksLeader Acks = 1
)

// Partitioner is how a producer places a record that names no partition.
type Partitioner int8

// The modelled values of partitioner.class.
const (
	// PartitionerDefault hashes a key with murmur2, and sticks to a partition without one.
	PartitionerDefault Partitioner = iota
	PartitionerRoundRobin
)

const roundRobinClass = "org.apache.kafka.clients.producer.RoundRobinPartitioner"

// DefaultProducer returns Kafka 4.4's defaults.
func DefaultProducer() Producer {
	var p Producer
	setDefaults(p.settings())
	return p
}

func (p *Producer) settings() []setting {
	return append(p.Client.settings(), []setting{
		{name: "acks", safety: safeByDefault, initial: "all",
			value: value.OneOf(&p.Acks, value.Is("all", AcksAll), value.Is("-1", AcksAll), value.Is("0", AcksNone), value.Is("1", AcksLeader)),
			about: "Who must hold a record before it is acknowledged: the whole ISR, nobody or the leader."},
		{name: "enable.idempotence", safety: safeByDefault, initial: "true", value: value.Bool(&p.Idempotence),
			about: "Numbers batches, so that retries neither duplicate nor reorder them."},
		{name: "retries", safety: safeByDefault, initial: "2147483647", value: value.Number(&p.Retries, value.Int(0)),
			about: "How often a failed batch is sent again."},
		{name: "delivery.timeout.ms", initial: "120000", value: value.Millis(&p.DeliveryTimeout, value.Int(0)),
			about: "Time after which a send fails, retries included."},
		{name: "max.in.flight.requests.per.connection", safety: safeIfIdempotent, initial: "5", value: value.Number(&p.InFlightMax, value.Int(1)),
			about: "Unanswered requests to one broker."},
		{name: "batch.size", initial: "16384", value: value.Number(&p.BatchSize, value.Int(0)),
			about: "Bytes at which a batch is full."},
		{name: "linger.ms", initial: "5", value: value.Millis(&p.Linger, value.Long(0)),
			about: "How long a batch that is not full waits for more records."},
		{name: "buffer.memory", initial: "33554432", value: value.Number(&p.BufferMemory, value.Long(0)),
			about: "Bytes of unacknowledged batches at which a send blocks."},
		{name: "max.block.ms", initial: "60000", value: value.Millis(&p.BlockMax, value.Long(0)),
			about: "How long a send waits for metadata or memory."},
		{name: "max.request.size", initial: "1048576", value: value.Number(&p.RequestBytesMax, value.Int(0)),
			about: "Most bytes in one request, and so in one record."},
		{name: "compression.type", initial: "none", value: compression(&p.Compression, value.Is("none", CompressionNone)),
			about: "Codec for batches."},
		{name: "partitioner.class", value: value.Class(&p.Partitioner, value.Is(roundRobinClass, PartitionerRoundRobin)),
			about: "Kafka's RoundRobinPartitioner is modelled; for any other class the default partitioner stands in."},
		{name: "partitioner.ignore.keys", initial: "false", value: value.Bool(&p.PartitionerIgnoreKeys),
			about: "Makes the default partitioner treat every record as if it had no key."},
		{name: "transactional.id", value: value.String(&p.TransactionalID, idBytesMax),
			about: "Makes the producer transactional, and fences earlier producers with the same id."},
		{name: "transaction.timeout.ms", initial: "60000", value: value.Millis(&p.TransactionTimeout, timerInt),
			about: "How long a transaction may stay open before its coordinator aborts it."},
	}...)
}
