// Package format turns rows into keys and values on a topic, and back.
package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
)

// The formats, under ksqlDB's names.
const (
	None       = "NONE"
	Kafka      = "KAFKA"
	Delimited  = "DELIMITED"
	JSON       = "JSON"
	JSONSchema = "JSON_SR"
	Avro       = "AVRO"
	Protobuf   = "PROTOBUF"
)

// Names lists the formats.
func Names() []string { return []string{None, Kafka, Delimited, JSON, JSONSchema, Avro, Protobuf} }

// Spec says how the keys or the values of a topic are written.
type Spec struct {
	Name      string
	Fields    []value.Field
	Key       bool
	Bare      bool // the only field stands by itself, not in an object or a record
	Delimiter rune
	// Windowed keys have one more item than fields: the start of the window, which follows in eight bytes.
	Windowed bool
}

// Serde reads and writes rows. A nil row is null.
type Serde = serde.Serde[value.List]

// UsesRegistry reports whether the format has schemas.
func (s Spec) UsesRegistry() bool {
	return s.Name == JSONSchema || s.Name == Avro || s.Name == Protobuf
}

// Type is that of a whole key or value.
func (s Spec) Type() value.Type {
	if s.Bare {
		return s.Fields[0].Type
	}
	return value.StructOf(s.Fields)
}

// Check says why the format cannot hold the fields, if it cannot.
func (s Spec) Check() error {
	switch {
	case s.Name == None && len(s.Fields) > 0:
		return errors.New("the format NONE holds no column")
	case s.Name == Kafka && len(s.Fields) > 1:
		return fmt.Errorf("the format KAFKA holds one column, not %d: use another, such as JSON", len(s.Fields))
	}
	for _, field := range s.Fields {
		switch t := field.Type; {
		case t.Holds(value.KindNull):
			return fmt.Errorf("the type of %s is unknown: CAST its NULL", field.Name)
		case s.Key && t.Holds(value.KindMap):
			return fmt.Errorf("%s holds a MAP, which a key cannot", field.Name)
		case s.Name == Delimited && t.IsNested(),
			s.Name == Kafka && (t.IsNested() || t.Kind == value.KindBoolean || t.Kind == value.KindDecimal):
			return fmt.Errorf("the format %s cannot hold %s, which is %v: use another, such as JSON", s.Name, field.Name, t)
		}
	}
	_, err := s.schema()
	return err
}

// Serde returns one. Only a format that uses the registry needs its client.
func (s Spec) Serde(schemas *registry.Client) Serde {
	c := codec{Spec: s}
	switch s.Name {
	case Kafka:
		c.encode, c.decode = s.encodeKafka, s.decodeKafka
	case Delimited:
		c.encode, c.decode = s.encodeDelimited, s.decodeDelimited
	case JSON:
		c.encode, c.decode = s.encodeJSON, s.decodeJSON
	case JSONSchema, Avro, Protobuf:
		c.encode, c.decode = s.registered(schemas)
	}
	return c
}

type (
	encoder func(topic string, row value.List) ([]byte, error)
	decoder func(topic string, data []byte) (value.List, error)
)

// codec deals with nulls and windows, for any format.
type codec struct {
	Spec
	encode encoder
	decode decoder
}

const windowBytes = 8

func (c codec) Serialize(topic string, row value.List) ([]byte, error) {
	if row = c.Stored(row); row == nil {
		return nil, nil
	}
	data, err := c.encode(topic, row[:len(c.Fields)])
	if c.Windowed && err == nil {
		data = binary.BigEndian.AppendUint64(data, uint64(row[len(c.Fields)].(value.Int)))
	}
	return data, err
}

func (c codec) Deserialize(topic string, data []byte) (value.List, error) {
	if data == nil || len(c.Fields) == 0 {
		return nil, nil
	}
	if !c.Windowed {
		return c.decode(topic, data)
	}
	end := len(data) - windowBytes
	if end < 0 {
		return nil, errors.New("it is too short to end with the start of a window")
	}
	row, err := c.decode(topic, data[:end])
	if row == nil || err != nil {
		return nil, err
	}
	return append(row, value.Int(binary.BigEndian.Uint64(data[end:]))), nil
}

// Stored returns a row as it reads back, since not every format can tell NULL from everything else.
func (s Spec) Stored(row value.List) value.List {
	if len(row) == 0 || len(s.Fields) == 0 || s.Bare && row[0] == nil {
		return nil
	}
	if s.Name != Protobuf && s.Name != Delimited {
		return row
	}
	row = slices.Clone(row)
	for i, field := range s.Fields {
		if s.Name == Protobuf {
			row[i] = withDefaults(row[i], field.Type, false)
		} else if row[i] == value.String("") {
			row[i] = nil
		}
	}
	return row
}

// FromDocument reads a whole key or value.
func (s Spec) FromDocument(document value.Document) (value.List, error) {
	v, err := value.FromDocument(document, s.Type())
	switch {
	case v == nil || err != nil:
		return nil, err
	case s.Bare:
		return value.List{v}, nil
	}
	return v.(value.List), nil
}

// whole is a row as a value of the spec's type.
func (s Spec) whole(row value.List) value.Value {
	if s.Bare {
		return row[0]
	}
	return row
}

// Internal is the form of rows in state stores and repartition topics.
type Internal struct{}

// Serialize implements serde.Serializer.
func (Internal) Serialize(_ string, row value.List) ([]byte, error) {
	if row == nil {
		return nil, nil
	}
	return value.Append(make([]byte, 0, 64), row), nil
}

// Deserialize implements serde.Deserializer.
func (Internal) Deserialize(_ string, data []byte) (value.List, error) {
	if data == nil {
		return nil, nil
	}
	return value.Read(data)
}
