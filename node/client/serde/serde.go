// Package serde turns keys and values into bytes and back, as Java's
// serializers of the same names do. Any type with the methods of Serializer or
// Deserializer can take the place of one.
package serde

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Serializer encodes the keys or the values of a topic. Nil bytes are null.
type Serializer[T any] interface {
	Serialize(topic string, value T) ([]byte, error)
}

// Deserializer decodes the keys or the values of a topic. It must not modify data, or call its consumer.
// If it blocks, as a schema registry's may, so does the poll.
type Deserializer[T any] interface {
	Deserialize(topic string, data []byte) (T, error)
}

// Serde does both.
type Serde[T any] interface {
	Serializer[T]
	Deserializer[T]
}

// ErrNull is the error of a null that the type cannot tell from a value.
var ErrNull = errors.New("it is null, which takes serde.Nullable or serde.Bytes")

// Bytes passes bytes through, and null as nil.
type Bytes struct{}

// Serialize implements Serializer.
func (Bytes) Serialize(_ string, value []byte) ([]byte, error) { return value, nil }

// Deserialize implements Deserializer.
func (Bytes) Deserialize(_ string, data []byte) ([]byte, error) { return data, nil }

// String is text in UTF-8. Where Java would replace invalid bytes, it fails.
type String struct{}

var errNotText = errors.New("it is not text in UTF-8")

// Serialize implements Serializer.
func (String) Serialize(_, value string) ([]byte, error) {
	if !utf8.ValidString(value) {
		return nil, errNotText
	}
	return append([]byte{}, value...), nil
}

// Deserialize implements Deserializer.
func (String) Deserialize(_ string, data []byte) (string, error) {
	switch {
	case data == nil:
		return "", ErrNull
	case !utf8.Valid(data):
		return "", errNotText
	default:
		return string(data), nil
	}
}

// Integer is big-endian: Java's Short, Integer or Long, by its size.
type Integer[T ~int16 | ~int32 | ~int64] struct{}

// Serialize implements Serializer.
func (Integer[T]) Serialize(_ string, value T) ([]byte, error) {
	return binary.Append(nil, binary.BigEndian, value)
}

// Deserialize implements Deserializer.
func (Integer[T]) Deserialize(_ string, data []byte) (value T, err error) {
	switch size := binary.Size(value); {
	case data == nil:
		return 0, ErrNull
	case len(data) != size:
		return 0, fmt.Errorf("it has %d bytes, but an %T has %d", len(data), value, size)
	}
	_, err = binary.Decode(data, binary.BigEndian, &value)
	return value, err
}

// JSON is whatever encoding/json makes of a T.
type JSON[T any] struct{}

// Serialize implements Serializer.
func (JSON[T]) Serialize(_ string, value T) ([]byte, error) { return json.Marshal(value) }

// Deserialize implements Deserializer.
func (JSON[T]) Deserialize(_ string, data []byte) (value T, err error) {
	if data == nil {
		return value, ErrNull
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("it is not the JSON of a %T: %w", value, err)
	}
	return value, nil
}

// Nullable has a nil pointer stand for null, as in a record without a key, or a tombstone.
func Nullable[T any](others Serde[T]) Serde[*T] { return nullable[T]{others} }

type nullable[T any] struct{ others Serde[T] }

func (n nullable[T]) Serialize(topic string, value *T) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	return n.others.Serialize(topic, *value)
}

func (n nullable[T]) Deserialize(topic string, data []byte) (value *T, err error) {
	if data != nil {
		value = new(T)
		*value, err = n.others.Deserialize(topic, data)
	}
	return value, err
}
