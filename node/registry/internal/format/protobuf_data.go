package format

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

var errMessageIndexes = errors.New("its message indexes name no message of the schema")

// declared leaves out the messages that stand for the entries of maps. As in Java, they have no index.
func declared(messages protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	return slices.DeleteFunc(elements(messages), protoreflect.MessageDescriptor.IsMapEntry)
}

// find returns the message of a name within the package, and the indexes that lead to it.
func (s *protobufSchema) find(name string) (message protoreflect.MessageDescriptor, indexes []int, err error) {
	messages := s.file.Messages()
	for part := range strings.SplitSeq(name, ".") {
		candidates := declared(messages)
		index := slices.IndexFunc(candidates, func(m protoreflect.MessageDescriptor) bool { return string(m.Name()) == part })
		if index < 0 {
			return nil, nil, fmt.Errorf("the schema has no message %s", name)
		}
		message, messages, indexes = candidates[index], candidates[index].Messages(), append(indexes, index)
	}
	return message, indexes, nil
}

// Encode writes a proto.Message as itself, and anything else, by way of its JSON, as the first message.
func (s *protobufSchema) Encode(out []byte, value any) ([]byte, error) {
	message, err := s.asMessage(value)
	if err != nil {
		return nil, err
	}
	_, indexes, err := s.find(localName(message.ProtoReflect().Descriptor()))
	if err != nil {
		return nil, err
	}
	if slices.Equal(indexes, []int{0}) {
		indexes = nil // the usual case takes one byte
	}
	out = binary.AppendVarint(out, int64(len(indexes)))
	for _, index := range indexes {
		out = binary.AppendVarint(out, int64(index))
	}
	out, err = proto.MarshalOptions{Deterministic: true}.MarshalAppend(out, message)
	return out, steady(err)
}

func (s *protobufSchema) asMessage(value any) (proto.Message, error) {
	if message, ok := value.(proto.Message); ok {
		return message, nil
	}
	if s.message == nil {
		return nil, errors.New("the schema has no message")
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(s.message)
	return message, steady(protojson.Unmarshal(text, message))
}

// cutMessage reads the indexes at the start of data.
func (s *protobufSchema) cutMessage(data []byte) (message protoreflect.MessageDescriptor, rest []byte, err error) {
	count, size := binary.Varint(data)
	if size <= 0 || count < 0 || s.message == nil {
		return nil, nil, errMessageIndexes
	}
	message, messages, data := s.message, s.file.Messages(), data[size:]
	for range count {
		index, size := binary.Varint(data)
		candidates := declared(messages)
		if size <= 0 || index < 0 || index >= int64(len(candidates)) {
			return nil, nil, errMessageIndexes
		}
		message, messages, data = candidates[index], candidates[index].Messages(), data[size:]
	}
	return message, data, nil
}

func (s *protobufSchema) Decoder(writer Parsed) (Decoder, error) {
	return func(data []byte, target any) error {
		written, data, err := writer.(*protobufSchema).cutMessage(data)
		if err != nil {
			return err
		}
		slot := reflect.ValueOf(target).Elem()
		if generated, ok := slot.Interface().(proto.Message); ok && slot.Type() != reflect.TypeFor[*dynamicpb.Message]() {
			message := generated.ProtoReflect().Type().New()
			if wanted := localName(message.Descriptor()); wanted != localName(written) {
				return fmt.Errorf("its message is %s, not %s", localName(written), wanted)
			}
			slot.Set(reflect.ValueOf(message.Interface()))
			return steady(proto.Unmarshal(data, message.Interface()))
		}
		descriptor, _, err := s.find(localName(written))
		if err != nil {
			return err
		}
		return decodeDynamic(descriptor, data, target)
	}, nil
}

func decodeDynamic(descriptor protoreflect.MessageDescriptor, data []byte, target any) error {
	message := dynamicpb.NewMessage(descriptor)
	if err := proto.Unmarshal(data, message); err != nil {
		return steady(err)
	}
	switch target := target.(type) {
	case **dynamicpb.Message:
		*target = message
	case *proto.Message:
		*target = message
	case *map[string]any:
		*target = rowOf(message)
	default:
		text, err := json.Marshal(rowOf(message))
		if err != nil {
			return err
		}
		return json.Unmarshal(text, target)
	}
	return nil
}

// rowOf gives every field by its name. One that can be absent is then nil.
func rowOf(message protoreflect.Message) map[string]any {
	row := map[string]any{}
	for _, field := range elements(message.Descriptor().Fields()) {
		switch name, value := string(field.Name()), message.Get(field); {
		case field.HasPresence() && !message.Has(field):
			row[name] = nil
		case field.IsMap():
			entries := map[string]any{}
			value.Map().Range(func(key protoreflect.MapKey, entry protoreflect.Value) bool {
				entries[key.String()] = plain(field.MapValue(), entry)
				return true
			})
			row[name] = entries
		case field.IsList():
			items := make([]any, value.List().Len())
			for i := range items {
				items[i] = plain(field, value.List().Get(i))
			}
			row[name] = items
		default:
			row[name] = plain(field, value)
		}
	}
	return row
}

// plain gives one value in a form that Encode takes back.
func plain(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	if field.Enum() != nil {
		if symbol := field.Enum().Values().ByNumber(value.Enum()); symbol != nil {
			return string(symbol.Name())
		}
		return int32(value.Enum())
	}
	if field.Message() == nil {
		return value.Interface()
	}
	row := rowOf(value.Message())
	switch field.Message().ParentFile().Path() {
	case "google/protobuf/wrappers.proto":
		return row["value"]
	case "google/protobuf/timestamp.proto":
		seconds, _ := row["seconds"].(int64)
		nanos, _ := row["nanos"].(int32)
		return (&timestamppb.Timestamp{Seconds: seconds, Nanos: nanos}).AsTime()
	case "google/protobuf/duration.proto", "google/protobuf/struct.proto", "google/protobuf/field_mask.proto":
		if text, err := protojson.Marshal(value.Message().Interface()); err == nil {
			document, _ := readDocument(text)
			return document
		}
	}
	return row
}
