package format

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
)

var namePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// speller writes a schema. Each field may be NULL, and the outermost record has the name that ksqlDB gives it.
type speller struct {
	format  string
	records int
	err     error
}

func (s Spec) schema() (schema registry.Schema, err error) {
	w := &speller{format: s.Name}
	switch {
	case len(s.Fields) == 0:
	case s.Name == Avro && s.Bare:
		schema = registry.Schema{Type: registry.Avro, Text: w.nullableAvro(s.Type())}
	case s.Name == Avro:
		schema = registry.Schema{Type: registry.Avro, Text: w.avro(s.Type())}
	case s.Name == JSONSchema:
		schema = registry.Schema{Type: registry.JSONSchema, Text: w.json(s.Type())}
	case s.Name == Protobuf:
		schema = registry.Schema{Type: registry.Protobuf, Text: `syntax = "proto3";` + "\n"}
		if s.Type().Holds(value.KindTimestamp) {
			schema.Text += `import "google/protobuf/timestamp.proto";` + "\n"
		}
		_, message := w.protobuf(s.Type())
		schema.Text += message
	}
	return schema, w.err
}

func (w *speller) name(field value.Field) string {
	if !namePattern.MatchString(field.Name) {
		w.err = fmt.Errorf("the format %s cannot have a field named %.40q", w.format, field.Name)
	}
	return field.Name
}

func (w *speller) nullableAvro(t value.Type) string { return `["null",` + w.avro(t) + `]` }

func (w *speller) avro(t value.Type) string {
	switch t.Kind {
	case value.KindDecimal:
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, t.Precision, t.Scale)
	case value.KindTimestamp:
		return `{"type":"long","logicalType":"timestamp-millis"}`
	case value.KindArray:
		return `{"type":"array","items":` + w.nullableAvro(*t.Element) + `}`
	case value.KindMap:
		return `{"type":"map","values":` + w.nullableAvro(*t.Element) + `}`
	case value.KindStruct:
		name, fields := "KsqlDataSourceSchema", make([]string, len(t.Fields))
		if w.records++; w.records > 1 {
			name += "_" + strconv.Itoa(w.records)
		}
		for i, field := range t.Fields {
			fields[i] = fmt.Sprintf(`{"name":"%s","type":%s,"default":null}`, w.name(field), w.nullableAvro(field.Type))
		}
		return fmt.Sprintf(`{"type":"record","name":"%s","namespace":"io.confluent.ksql.avro_schemas","fields":[%s]}`, name, strings.Join(fields, ","))
	default:
		return strconv.Quote(scalars[t.Kind].avro)
	}
}

var scalars = [...]struct{ avro, json, protobuf string }{
	value.KindBoolean:   {"boolean", `"boolean"`, "bool"},
	value.KindInteger:   {"int", `"integer","connect.type":"int32"`, "int32"},
	value.KindBigint:    {"long", `"integer","connect.type":"int64"`, "int64"},
	value.KindDecimal:   {json: `"number"`},
	value.KindDouble:    {"double", `"number","connect.type":"float64"`, "double"},
	value.KindString:    {"string", `"string"`, "string"},
	value.KindTimestamp: {json: `"integer","connect.type":"int64"`, protobuf: "google.protobuf.Timestamp"},
}

func (w *speller) json(t value.Type) string {
	nullable := func(t value.Type) string { return `{"oneOf":[{"type":"null"},` + w.json(t) + `]}` }
	switch t.Kind {
	case value.KindArray:
		return `{"type":"array","items":` + nullable(*t.Element) + `}`
	case value.KindMap:
		return `{"type":"object","additionalProperties":` + nullable(*t.Element) + `}`
	case value.KindStruct:
		properties := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			properties[i] = string(value.AppendJSON(nil, value.String(field.Name), value.Type{})) + ":" + nullable(field.Type)
		}
		return `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
	default:
		return `{"type":` + scalars[t.Kind].json + `}`
	}
}

// protobuf returns a type's name, and the declaration of its message if it needs one.
func (w *speller) protobuf(t value.Type) (name, declaration string) {
	switch t.Kind {
	case value.KindDecimal:
		w.err = errors.New("DECIMAL is not supported in the format PROTOBUF")
		return "", ""
	case value.KindArray, value.KindMap:
		if t.Element.Element != nil {
			w.err = fmt.Errorf("the format PROTOBUF cannot hold %v: put a STRUCT between the two", t)
		}
		if name, declaration = w.protobuf(*t.Element); t.Kind == value.KindMap {
			return "map<string, " + name + ">", declaration
		}
		return "repeated " + name, declaration
	case value.KindStruct:
		w.records++
		name = "ConnectDefault" + strconv.Itoa(w.records)
		declaration = "message " + name + " {\n"
		for i, field := range t.Fields {
			fieldType, nested := w.protobuf(field.Type)
			declaration += fmt.Sprintf("%s%s %s = %d;\n", nested, fieldType, w.name(field), i+1)
		}
		return name, declaration + "}\n"
	default:
		return scalars[t.Kind].protobuf, ""
	}
}
