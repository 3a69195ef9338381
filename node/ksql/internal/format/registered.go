package format

import (
	"encoding/json"
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
)

// registered writes with a schema that is made from the columns, and reads with the writer's.
func (s Spec) registered(schemas *registry.Client) (encoder, decoder) {
	switch {
	case s.Name == JSONSchema:
		return through(s, schemas, s.JSON, func(text json.RawMessage) (value.List, error) { return s.decodeJSON("", text) })
	case s.Bare:
		return through(s, schemas, s.toDocument, s.FromDocument)
	}
	return through(s, schemas,
		func(row value.List) map[string]value.Document { return s.toDocument(row).(map[string]value.Document) },
		func(object map[string]value.Document) (value.List, error) { return s.FromDocument(object) })
}

func (s Spec) toDocument(row value.List) value.Document {
	return value.ToDocument(s.whole(row), s.Type())
}

func through[T any](s Spec, schemas *registry.Client, from func(value.List) T, to func(T) (value.List, error)) (encoder, decoder) {
	schema, _ := s.schema() // Check has passed
	options := registry.SerdeOptions{Key: s.Key}
	writer, reader := registry.NewSerde[T](schemas, schema, options), registry.NewSerde[T](schemas, registry.Schema{}, options)
	encode := func(topic string, row value.List) ([]byte, error) { return writer.Serialize(topic, from(row)) }
	decode := func(topic string, data []byte) (value.List, error) {
		document, err := reader.Deserialize(topic, data)
		if err != nil {
			return nil, err
		}
		return to(document)
	}
	return encode, decode
}

// withDefaults replaces the NULLs that Protobuf cannot hold: all but those of a message that is a field.
func withDefaults(v value.Value, t value.Type, isItem bool) value.Value {
	switch t.Kind {
	case value.KindArray:
		items, _ := v.(value.List)
		items = append(value.List{}, items...)
		for i, item := range items {
			items[i] = withDefaults(item, *t.Element, true)
		}
		return items
	case value.KindMap:
		entries, _ := v.(value.Map)
		filled := value.Map{}
		for _, key := range entries.Keys() {
			filled[key] = withDefaults(entries[key], *t.Element, true)
		}
		return filled
	case value.KindStruct:
		if v == nil && !isItem {
			return nil
		}
		fields, _ := v.(value.List)
		fields = slices.Concat(fields, make(value.List, len(t.Fields)-len(fields)))
		for i, field := range t.Fields {
			fields[i] = withDefaults(fields[i], field.Type, false)
		}
		return fields
	default:
	}
	switch {
	case v != nil || t.Kind == value.KindTimestamp && !isItem:
		return v
	case t.Kind == value.KindString:
		return value.String("")
	case t.Kind == value.KindBoolean:
		return value.Bool(false)
	}
	return value.Zero(t)
}
