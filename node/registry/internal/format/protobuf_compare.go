package format

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoComparison gathers the changes after which Protobuf would misread or drop a writer's data.
type protoComparison struct {
	compared  map[[2]protoreflect.FullName]bool
	obstacles []string
}

func (s *protobufSchema) Obstacles(writer Parsed) []string {
	c, other := protoComparison{compared: map[[2]protoreflect.FullName]bool{}}, writer.(*protobufSchema).file
	if s.file.Package() != other.Package() {
		c.add("PACKAGE_CHANGED", "the top", "the reader's package is %q and the writer's %q", s.file.Package(), other.Package())
	}
	c.declarations(s.file.Messages(), other.Messages())
	return c.obstacles
}

func (c *protoComparison) add(kind string, at protoreflect.FullName, format string, arguments ...any) {
	c.obstacles = append(c.obstacles, obstacle(kind, string(at), fmt.Sprintf(format, arguments...)))
}

// elements lists one of protoreflect's collections.
func elements[T any](list interface {
	Len() int
	Get(int) T
}) []T {
	all := make([]T, list.Len())
	for i := range all {
		all[i] = list.Get(i)
	}
	return all
}

func (c *protoComparison) declarations(readers, writers protoreflect.MessageDescriptors) {
	for _, writer := range declared(writers) {
		if reader := readers.ByName(writer.Name()); reader != nil {
			c.messages(reader, writer)
		} else {
			c.add("MESSAGE_REMOVED", writer.FullName(), "the reader lacks the writer's message")
		}
	}
}

func (c *protoComparison) messages(reader, writer protoreflect.MessageDescriptor) {
	pair := [2]protoreflect.FullName{reader.FullName(), writer.FullName()}
	if c.compared[pair] {
		return
	}
	c.compared[pair] = true
	for _, field := range elements(reader.Fields()) {
		if written := writer.Fields().ByNumber(field.Number()); written != nil {
			c.fields(field, written)
		} else if field.Cardinality() == protoreflect.Required {
			c.add("REQUIRED_FIELD_ADDED", field.FullName(), "the reader requires field %d, which the writer lacks", field.Number())
		}
	}
	for _, written := range elements(writer.Fields()) {
		switch oneof := written.ContainingOneof(); {
		case reader.Fields().ByNumber(written.Number()) != nil:
		case written.Cardinality() == protoreflect.Required:
			c.add("REQUIRED_FIELD_REMOVED", written.FullName(), "the writer requires field %d, which the reader lacks", written.Number())
		case oneof != nil && !oneof.IsSynthetic() && (reader.Oneofs().ByName(oneof.Name()) != nil || len(origins(oneof, reader)) > 0):
			c.add("ONEOF_FIELD_REMOVED", written.FullName(), "the reader lacks alternative %d of the oneof", written.Number())
		}
	}
	for _, oneof := range elements(reader.Oneofs()) {
		if len(origins(oneof, writer)) > 1 {
			c.add("MULTIPLE_FIELDS_MOVED_TO_ONEOF", oneof.FullName(), "the writer may set several fields of which the reader keeps one")
		}
	}
	c.declarations(reader.Messages(), writer.Messages())
}

// origins are the fields and oneofs of another message that hold a oneof's numbers.
func origins(oneof protoreflect.OneofDescriptor, other protoreflect.MessageDescriptor) map[protoreflect.Name]bool {
	found := map[protoreflect.Name]bool{}
	for _, member := range elements(oneof.Fields()) {
		switch field := other.Fields().ByNumber(member.Number()); {
		case field == nil:
		case field.ContainingOneof() != nil:
			found[field.ContainingOneof().Name()] = true
		default:
			found[field.Name()] = true
		}
	}
	return found
}

func (c *protoComparison) fields(reader, writer protoreflect.FieldDescriptor) {
	at, isMessage := reader.FullName(), reader.Message() != nil
	switch {
	case reader.IsMap() != writer.IsMap() || isMessage != (writer.Message() != nil):
		c.add("FIELD_KIND_CHANGED", at, "the field is a scalar, a map or a message for only one of reader and writer")
	case reader.IsMap():
		c.fields(reader.MapKey(), writer.MapKey())
		c.fields(reader.MapValue(), writer.MapValue())
	case encodingOf(reader.Kind()) != encodingOf(writer.Kind()):
		c.add("FIELD_SCALAR_KIND_CHANGED", at, "the reader has %v and the writer %v", reader.Kind(), writer.Kind())
	case reader.Cardinality() == protoreflect.Required && writer.Cardinality() != protoreflect.Required:
		c.add("REQUIRED_FIELD_ADDED", at, "the reader requires a field that the writer does not")
	case isMessage && localName(reader.Message()) != localName(writer.Message()):
		c.add("FIELD_NAMED_TYPE_CHANGED", at, "the reader has %s and the writer %s", reader.Message().FullName(), writer.Message().FullName())
	case isMessage:
		c.messages(reader.Message(), writer.Message())
	case reader.IsList() != writer.IsList() && encodingOf(reader.Kind()) != protoreflect.BytesKind:
		c.add("FIELD_NUMERIC_LABEL_CHANGED", at, "the numbers are repeated for only one of reader and writer")
	}
}

// localName is a message's name within its package.
func localName(message protoreflect.MessageDescriptor) string {
	if outer, nested := message.Parent().(protoreflect.MessageDescriptor); nested {
		return localName(outer) + "." + string(message.Name())
	}
	return string(message.Name())
}

// encodingOf gives one kind for all that can read each other.
func encodingOf(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind, protoreflect.EnumKind:
		return protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		return protoreflect.Sint64Kind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	}
	return kind
}
