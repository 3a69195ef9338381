package streams

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
)

// Record is one event of a stream, or one row of a table.
type Record[K, V any] struct {
	Key       K
	Value     V
	Timestamp int64 // event time, in Unix milliseconds
}

// Format says how records are kept in a topic or a store. A serde may block. An
// error of its that wraps client.ErrTimedOut is retried, and says nothing about the record.
type Format[K, V any] struct {
	Key   serde.Serde[K]
	Value serde.Serde[V]
	// EventTime, if set, replaces the timestamp of each record that From or TableFrom
	// reads, but for a table's deletions. A record whose time is negative is dropped.
	EventTime func(Record[K, V]) int64
}

// As returns the format with those serdes.
func As[K, V any](key serde.Serde[K], value serde.Serde[V]) Format[K, V] {
	return Format[K, V]{Key: key, Value: value}
}

func (f Format[K, V]) check(t *Topology, name string) {
	t.require(name != "", "a topic or a store has no name")
	t.require(f.Key != nil && f.Value != nil, "%s needs a serde for its keys and one for its values", name)
}

// UndecodableError is about an input record that is not in its topic's format.
type UndecodableError struct {
	client.DeserializationError
}

func (e *UndecodableError) Error() string {
	half := "value"
	if e.InKey {
		half = "key"
	}
	return fmt.Sprintf("the %s at offset %d of %s cannot be decoded: %v", half, e.Record.Offset, e.Record.Partition, e.Err)
}

// decoder prepares a record for one of the streams that read its topic.
type decoder func(raw client.ConsumerRecord) (decoded, error)

// decoded is a record that awaits its turn.
type decoded struct {
	timestamp int64
	process   func(*task) error
}

func (f Format[K, V]) decode(raw client.ConsumerRecord) (r Record[K, V], err error) {
	r.Timestamp = raw.Timestamp
	if r.Key, err = f.Key.Deserialize(raw.Partition.Topic, raw.Key); err != nil {
		return r, undecodable(raw, true, err)
	}
	if r.Value, err = f.Value.Deserialize(raw.Partition.Topic, raw.Value); err != nil {
		return r, undecodable(raw, false, err)
	}
	if f.EventTime != nil {
		r.Timestamp = f.EventTime(r)
	}
	return r, nil
}

func undecodable(raw client.ConsumerRecord, inKey bool, err error) error {
	if errors.Is(err, client.ErrTimedOut) {
		return err
	}
	return &UndecodableError{client.DeserializationError{Record: raw, InKey: inKey, Err: err}}
}

// encode is for all that a topology writes, to a topic or to its store.
func encode[T any](s serde.Serializer[T], topic string, value T) ([]byte, error) {
	data, err := s.Serialize(topic, value)
	return data, serdeFailed("encode for", topic, err)
}

// decodeStored is for what a topology has written itself.
func decodeStored[T any](s serde.Deserializer[T], topic string, data []byte) (T, error) {
	value, err := s.Deserialize(topic, data)
	return value, serdeFailed("decode state of", topic, err)
}

func serdeFailed(verb, topic string, err error) error {
	if err == nil || errors.Is(err, client.ErrTimedOut) {
		return err
	}
	return fatal{fmt.Errorf("cannot %s %s: %w", verb, topic, err)}
}

func isNull[T any](value T) bool {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		return reflect.ValueOf(new(value)).Elem().IsNil()
	default:
		return false
	}
}

// unlessNull points to the value, or is nil if that is null.
func unlessNull[T any](value T) *T {
	if isNull(value) {
		return nil
	}
	return &value
}
