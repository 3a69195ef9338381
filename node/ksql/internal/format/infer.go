package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
)

// inferredMax bounds the parts of a type, since a schema may be recursive.
const inferredMax = 2000

// inference keeps the first thing that KSQL has no type for.
type inference struct {
	named map[string]value.Document // Avro's types
	parts int
	err   error
}

// Infer returns the columns of a schema, with their names in upper case.
func (s Spec) Infer(schema registry.Schema) ([]value.Field, error) {
	if wanted := map[string]registry.Type{Avro: registry.Avro, JSONSchema: registry.JSONSchema, Protobuf: registry.Protobuf}[s.Name]; schema.Type.OrAvro() != wanted {
		return nil, fmt.Errorf("its schema is of type %s", schema.Type.OrAvro())
	}
	if len(schema.References) > 0 {
		return nil, errors.New("its schema refers to others")
	}
	in := &inference{named: map[string]value.Document{}}
	var t value.Type
	switch document, _ := value.ReadJSON([]byte(schema.Text)); s.Name { // the registry has checked it
	case Avro:
		t = in.avro(document)
	case JSONSchema:
		t = in.json(document)
	default:
		t = in.protobufFile(schema.Text)
	}
	if len(t.Fields) == 0 {
		in.lacks("a value without fields")
	}
	return t.Fields, in.err
}

func (in *inference) lacks(what value.Document) value.Type {
	in.err = cmp.Or(in.err, fmt.Errorf("there is no SQL type for %.60v", what))
	return value.Type{}
}

func (in *inference) isSpent() bool {
	if in.parts++; in.parts > inferredMax {
		in.lacks("a recursive or huge schema")
	}
	return in.err != nil
}

func (in *inference) addField(t *value.Type, name string, fieldType value.Type) {
	if name = strings.ToUpper(name); value.Find(t.Fields, name) >= 0 {
		in.lacks("two fields called " + name)
	}
	t.Fields = append(t.Fields, value.Field{Name: name, Type: fieldType})
}

// optional reads a union, which may only have null as its other branch.
func (in *inference) optional(branches []value.Document, read func(value.Document) value.Type) (t value.Type) {
	for _, branch := range branches {
		if other := read(branch); t.Kind == value.KindNull {
			t = other
		} else if other.Kind != value.KindNull {
			return in.lacks("a union")
		}
	}
	return t
}

var kindsByName = map[string]value.Kind{
	"null": value.KindNull, "boolean": value.KindBoolean, "bool": value.KindBoolean, "string": value.KindString, "enum": value.KindString,
	"int": value.KindInteger, "int32": value.KindInteger, "sint32": value.KindInteger, "sfixed32": value.KindInteger,
	"long": value.KindBigint, "integer": value.KindBigint, "int64": value.KindBigint, "sint64": value.KindBigint, "sfixed64": value.KindBigint,
	"uint32": value.KindBigint, "uint64": value.KindBigint, "fixed32": value.KindBigint, "fixed64": value.KindBigint,
	"float": value.KindDouble, "double": value.KindDouble, "number": value.KindDouble,
}

func (in *inference) scalar(name string) value.Type {
	kind, known := kindsByName[name]
	if !known {
		return in.lacks(name)
	}
	return value.Of(kind)
}

func textOf(document value.Document) string {
	text, _ := document.(string)
	return text
}

func unqualified(name value.Document) string {
	return textOf(name)[strings.LastIndex(textOf(name), ".")+1:]
}

func (in *inference) avro(document value.Document) value.Type {
	node, isNode := document.(map[string]value.Document)
	switch branches, isUnion := document.([]value.Document); {
	case in.isSpent():
		return value.Type{}
	case isUnion:
		return in.optional(branches, in.avro)
	case !isNode && in.named[unqualified(document)] != nil:
		return in.avro(in.named[unqualified(document)])
	case !isNode:
		return in.scalar(textOf(document))
	case node["name"] != nil:
		in.named[unqualified(node["name"])] = node
	}
	switch logical := textOf(node["logicalType"]); {
	case logical == "decimal":
		whole := func(key string) int {
			number, _ := node[key].(json.Number)
			n, _ := number.Int64()
			return int(min(n, value.PrecisionMax))
		}
		return value.DecimalOf(whole("precision"), whole("scale"))
	case strings.HasPrefix(logical, "timestamp-"):
		return value.Of(value.KindTimestamp)
	case logical != "" && logical != "uuid":
		return in.lacks(logical)
	}
	switch textOf(node["type"]) {
	case "array":
		return value.ArrayOf(in.avro(node["items"]))
	case "map":
		return value.MapOf(in.avro(node["values"]))
	case "record":
		t := value.StructOf(nil)
		fields, _ := node["fields"].([]value.Document)
		for _, field := range fields {
			field, _ := field.(map[string]value.Document)
			in.addField(&t, textOf(field["name"]), in.avro(field["type"]))
		}
		return t
	}
	return in.avro(node["type"])
}

// json sorts an object's properties by name.
func (in *inference) json(document value.Document) value.Type {
	node, _ := document.(map[string]value.Document)
	properties, _ := node["properties"].(map[string]value.Document)
	if in.isSpent() {
		return value.Type{}
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if branches, isUnion := node[keyword].([]value.Document); isUnion {
			return in.optional(branches, in.json)
		}
	}
	names, isUnion := node["type"].([]value.Document)
	if !isUnion {
		names = []value.Document{node["type"]}
	}
	return in.optional(names, func(name value.Document) value.Type {
		switch name := textOf(name); {
		case name == "":
			return in.lacks("a schema without a type of its own")
		case name == "array":
			return value.ArrayOf(in.json(node["items"]))
		case name == "object" && properties == nil:
			return value.MapOf(in.json(node["additionalProperties"]))
		case name == "object":
			t := value.StructOf(nil)
			for _, property := range slices.Sorted(maps.Keys(properties)) {
				in.addField(&t, property, in.json(properties[property]))
			}
			return t
		case textOf(node["connect.type"]) == "int32":
			return value.Of(value.KindInteger)
		default:
			return in.scalar(name)
		}
	})
}

func (in *inference) protobufFile(text string) value.Type {
	file, err := linkProtobuf(text)
	if err != nil || file.Messages().Len() == 0 {
		return in.lacks("a schema without a message, or with imports other than timestamp.proto")
	}
	return in.message(file.Messages().Get(0))
}

func linkProtobuf(text string) (protoreflect.FileDescriptor, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse("schema.proto", strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, err
	}
	timestamps, err := linker.NewFileRecursive(timestamppb.File_google_protobuf_timestamp_proto)
	if err != nil {
		return nil, err
	}
	return linker.Link(parsed, linker.Files{timestamps}, nil, handler)
}

func (in *inference) message(message protoreflect.MessageDescriptor) value.Type {
	if message.FullName() == "google.protobuf.Timestamp" {
		return value.Of(value.KindTimestamp)
	}
	single := func(field protoreflect.FieldDescriptor) value.Type {
		if field.Message() != nil {
			return in.message(field.Message())
		}
		return in.scalar(field.Kind().String())
	}
	t := value.StructOf(nil)
	for i := 0; i < message.Fields().Len() && !in.isSpent(); i++ {
		switch field := message.Fields().Get(i); {
		case field.IsMap():
			in.addField(&t, string(field.Name()), value.MapOf(single(field.MapValue())))
		case field.IsList():
			in.addField(&t, string(field.Name()), value.ArrayOf(single(field)))
		default:
			in.addField(&t, string(field.Name()), single(field))
		}
	}
	return t
}
