package registry

import (
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/registry/internal/format"
)

// Confluent's wire format begins with a zero, and the schema's id in four bytes.
const (
	magicByte   = 0
	headerBytes = 5
)

// ErrNotFramed means that data is not in Confluent's wire format.
var ErrNotFramed = errors.New("it does not begin with the magic byte and a schema id")

// SchemaID returns the id of the schema that data was written with.
func SchemaID(data []byte) (int32, error) {
	if len(data) < headerBytes || data[0] != magicByte {
		return 0, ErrNotFramed
	}
	return int32(binary.BigEndian.Uint32(data[1:])), nil
}

// Naming is how a serializer derives the subject.
type Naming int8

// The strategies. The name is that of the record or message, or a JSON Schema's title.
const (
	ByTopic        Naming = iota // TOPIC-key or TOPIC-value
	ByName                       // NAME
	ByTopicAndName               // TOPIC-NAME
)

// SerdeOptions are Confluent's defaults when zero.
type SerdeOptions struct {
	Key    bool // it is for keys, not values
	Naming Naming
	// LookupOnly is auto.register.schemas=false: the subject must have the schema already.
	LookupOnly bool
}

// Serde is a serde.Serde in Confluent's wire format. It blocks, to ask the registry, when it
// first meets a subject or an id. An error that wraps ErrUnavailable says nothing about the data.
//
// T is a struct with avro or json tags, a proto.Message, or map[string]any for rows in any
// of the languages. Equal values give equal bytes, whatever the order of their maps.
type Serde[T any] struct {
	client   *Client
	schema   Schema
	options  SerdeOptions
	parsed   format.Parsed // nil until it is needed
	encoders map[destination]encoder
	decoders map[int32]format.Decoder
}

// destination is a topic and, for a proto.Message, its type.
type destination struct {
	topic   string
	message protoreflect.FullName
}

type encoder struct {
	id     int32
	schema format.Parsed
}

// NewSerde writes values with a schema, and reads them as that schema sees them. If its Text
// is empty, it writes with the subject's latest version, and reads with the writer's. It does not block.
func NewSerde[T any](client *Client, schema Schema, options SerdeOptions) *Serde[T] {
	return &Serde[T]{client: client, schema: schema, options: options, encoders: map[destination]encoder{}, decoders: map[int32]format.Decoder{}}
}

// Serialize implements serde.Serializer.
func (s *Serde[T]) Serialize(topic string, value T) (data []byte, err error) {
	to := destination{topic: topic}
	if message, ok := any(value).(proto.Message); ok {
		to.message = message.ProtoReflect().Descriptor().FullName()
	}
	e, known := s.encoders[to]
	if !known {
		if e, err = s.newEncoder(to); err != nil {
			return nil, err
		}
		s.encoders[to] = e
	}
	const usualSize = 256
	data, err = e.schema.Encode(binary.BigEndian.AppendUint32(append(make([]byte, 0, usualSize), magicByte), uint32(e.id)), value)
	if err != nil {
		return nil, fmt.Errorf("it does not fit schema %d: %w", e.id, err)
	}
	return data, nil
}

func (s *Serde[T]) newEncoder(to destination) (e encoder, err error) {
	if e.schema, err = s.own(); err != nil {
		return e, err
	}
	subject, err := s.subjectFor(to, e.schema)
	if err != nil {
		return e, err
	}
	var version Version
	switch {
	case e.schema == nil:
		if version, err = s.client.Version(subject, Latest); err == nil {
			e.schema, err = s.client.parse(version.Schema)
		}
	case s.options.LookupOnly:
		version, err = s.client.Lookup(subject, s.schema)
	default:
		version, err = s.client.Register(subject, s.schema)
	}
	if e.id = version.ID; err != nil {
		return e, fmt.Errorf("subject %s: %w", subject, err)
	}
	return e, nil
}

func (s *Serde[T]) subjectFor(to destination, schema format.Parsed) (string, error) {
	name := string(to.message)
	if name == "" && schema != nil {
		name = schema.Name()
	}
	switch {
	case s.options.Naming == ByTopic && s.options.Key:
		return to.topic + "-key", nil
	case s.options.Naming == ByTopic:
		return to.topic + "-value", nil
	case name == "":
		return "", errors.New("the subject is to be named after the schema, which has no name or title")
	case s.options.Naming == ByName:
		return name, nil
	}
	return to.topic + "-" + name, nil
}

// own is nil if the serde has no schema.
func (s *Serde[T]) own() (format.Parsed, error) {
	if s.parsed == nil && s.schema.Text != "" {
		parsed, err := s.client.parse(s.schema)
		if err != nil {
			return nil, fmt.Errorf("the serde's schema: %w", err)
		}
		s.parsed = parsed
	}
	return s.parsed, nil
}

// Deserialize implements serde.Deserializer.
func (s *Serde[T]) Deserialize(_ string, data []byte) (value T, err error) {
	if data == nil {
		return value, serde.ErrNull
	}
	id, err := SchemaID(data)
	if err != nil {
		return value, err
	}
	decode, err := s.decoderFor(id)
	if err == nil {
		err = decode(data[headerBytes:], &value)
	}
	if err != nil {
		return value, fmt.Errorf("with schema %d: %w", id, err)
	}
	return value, nil
}

func (s *Serde[T]) decoderFor(id int32) (format.Decoder, error) {
	if decode := s.decoders[id]; decode != nil {
		return decode, nil
	}
	schema, err := s.client.Schema(id)
	if err != nil {
		return nil, err
	}
	writer, err := s.client.parse(schema)
	if err != nil {
		return nil, err
	}
	reader, err := s.own()
	switch {
	case err != nil:
		return nil, err
	case reader == nil:
		reader = writer
	case reader.Type() != writer.Type():
		return nil, fmt.Errorf("it is of type %s, not %s", writer.Type(), reader.Type())
	}
	decode, err := reader.Decoder(writer)
	if err == nil {
		s.decoders[id] = decode
	}
	return decode, err
}

// ProtobufSchema returns the schema of a compiled .proto file. It first registers
// the files that this imports, each under its path, as Confluent's serializers do.
func (c *Client) ProtobufSchema(file protoreflect.FileDescriptor) (schema Schema, err error) {
	schema.Type = Protobuf
	for i := range file.Imports().Len() {
		imported := file.Imports().Get(i)
		if format.IsStandardImport(imported.Path()) {
			continue
		}
		other, err := c.ProtobufSchema(imported.FileDescriptor)
		if err != nil {
			return schema, err
		}
		version, err := c.Register(imported.Path(), other)
		if err != nil {
			return schema, err
		}
		schema.References = append(schema.References, Reference{Name: imported.Path(), Subject: version.Subject, Version: version.Version})
	}
	schema.Text, err = format.PrintProto(file)
	return schema, err
}
