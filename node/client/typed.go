package client

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client/serde"
)

// TypedRecord is a Record whose key and value are yet to be serialized.
type TypedRecord[K, V any] struct {
	Topic     string
	Partition *int32
	Timestamp int64
	Key       K
	Value     V
	Headers   []Header
}

// TypedProducer is a Producer that serializes keys and values. Several, of
// different types, may share a Producer, and so a transaction.
type TypedProducer[K, V any] struct {
	*Producer
	keys   serde.Serializer[K]
	values serde.Serializer[V]
}

// WithSerializers gives a producer the types of its keys and values.
func WithSerializers[K, V any](producer *Producer, keys serde.Serializer[K], values serde.Serializer[V]) *TypedProducer[K, V] {
	return &TypedProducer[K, V]{producer, keys, values}
}

// Send is Producer.Send. If a serializer fails nothing is sent, and a transaction is not doomed.
func (p *TypedProducer[K, V]) Send(r TypedRecord[K, V], done func(Receipt, error)) error {
	raw, err := p.serialize(r)
	if err != nil {
		return err
	}
	return p.Producer.Send(raw, done)
}

// SendAndWait is Send, but blocks until the outcome is known.
func (p *TypedProducer[K, V]) SendAndWait(r TypedRecord[K, V]) (Receipt, error) {
	raw, err := p.serialize(r)
	if err != nil {
		return Receipt{}, err
	}
	return p.Producer.SendAndWait(raw)
}

func (p *TypedProducer[K, V]) serialize(r TypedRecord[K, V]) (raw Record, err error) {
	raw = Record{Topic: r.Topic, Partition: r.Partition, Timestamp: r.Timestamp, Headers: r.Headers}
	part := "key"
	if raw.Key, err = p.keys.Serialize(r.Topic, r.Key); err == nil {
		part = "value"
		raw.Value, err = p.values.Serialize(r.Topic, r.Value)
	}
	if err != nil {
		return raw, &SendError{Partition: Partition{Topic: r.Topic, Index: -1}, Err: fmt.Errorf("cannot serialize its %s: %w", part, err)}
	}
	return raw, nil
}

// TypedConsumerRecord is a ConsumerRecord with its key and value deserialized.
type TypedConsumerRecord[K, V any] struct {
	ConsumerRecord
	Key   K
	Value V
}

// DeserializationError is the Err of a PartitionError about a record of the wrong type.
type DeserializationError struct {
	Record ConsumerRecord // as it is, for a dead-letter topic
	InKey  bool           // or else in the value
	Err    error
}

func (e *DeserializationError) Error() string {
	part := "value"
	if e.InKey {
		part = "key"
	}
	return fmt.Sprintf("cannot deserialize the record's %s: %v; seek to offset %d to skip it", part, e.Err, e.Record.Offset+1)
}

func (e *DeserializationError) Unwrap() error { return e.Err }

// TypedConsumer is a Consumer that deserializes keys and values.
type TypedConsumer[K, V any] struct {
	*Consumer
	keys   serde.Deserializer[K]
	values serde.Deserializer[V]
}

// WithDeserializers gives a consumer the types of its keys and values.
func WithDeserializers[K, V any](consumer *Consumer, keys serde.Deserializer[K], values serde.Deserializer[V]) *TypedConsumer[K, V] {
	return &TypedConsumer[K, V]{consumer, keys, values}
}

// Poll is Consumer.Poll. It stops before a record that it cannot deserialize, so
// that no commit passes it. Later polls fail with a PartitionError that wraps a
// DeserializationError, until the application seeks past the record.
func (c *TypedConsumer[K, V]) Poll(timeout time.Duration) (records []TypedConsumerRecord[K, V], err error) {
	err = c.member.Poll(timeout, func(partition Partition, leaderEpoch int32, r *record.Record) (err error) {
		typed := TypedConsumerRecord[K, V]{ConsumerRecord: consumerRecord(partition, leaderEpoch, r)}
		if typed.Key, err = c.keys.Deserialize(partition.Topic, r.Key); err != nil {
			return &DeserializationError{Record: typed.ConsumerRecord, InKey: true, Err: err}
		}
		if typed.Value, err = c.values.Deserialize(partition.Topic, r.Value); err != nil {
			return &DeserializationError{Record: typed.ConsumerRecord, Err: err}
		}
		records = append(records, typed)
		return nil
	})
	return records, err
}
