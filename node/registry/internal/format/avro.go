package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/kafsim/kafsim/node/registry/internal/api"
)

type avroSchema struct {
	schema   *avro.Schema
	document any
	sorter   *mapSorter // nil until the first value is encoded
}

func parseAvro(text string, imports []Import) (Parsed, error) {
	document, err := readDocument([]byte(text))
	if err != nil {
		return nil, err
	}
	var named avro.SchemaCache
	for _, other := range imports {
		if _, err := named.Parse(other.Text); err != nil {
			return nil, fmt.Errorf("in the reference %q: %w", other.Name, err)
		}
	}
	schema, err := named.Parse(text)
	if err != nil {
		return nil, err
	}
	return &avroSchema{schema: schema, document: respellAvro(document, "")}, nil
}

func (*avroSchema) Type() api.Type { return api.Avro }

func (s *avroSchema) Name() string { return fullName(s.schema.Root()) }

func fullName(node *avro.SchemaNode) string {
	if node.Namespace == "" || strings.Contains(node.Name, ".") {
		return cmp.Or(node.Name, node.Type)
	}
	return node.Namespace + "." + node.Name
}

// The order in which Java's Avro writes the attributes of a type and of a field. Others follow by name.
var (
	avroTypeKeys  = []string{"type", "name", "namespace", "doc", "fields", "symbols", "items", "values", "size", "default"}
	avroFieldKeys = []string{"name", "type", "doc", "default", "order"}
)

func (s *avroSchema) Canonical(bool) string { return string(appendAvro(nil, s.document, avroTypeKeys)) }

// appendAvro writes a type or a field, or a list of them.
func appendAvro(out []byte, value any, order []string) []byte {
	switch value := value.(type) {
	case []any:
		out = append(out, '[')
		for i, element := range value {
			out = appendAvro(appendComma(out, i), element, order)
		}
		return append(out, ']')
	case map[string]any:
		if name, plain := value["type"].(string); plain && len(value) == 1 {
			return append(out, api.Marshal(name)...)
		}
		return appendAttributes(out, value, order)
	}
	return append(out, api.Marshal(value)...)
}

func appendAttributes(out []byte, attributes map[string]any, order []string) []byte {
	rank := func(key string) uint { return uint(slices.Index(order, key)) } // the unlisted come last
	out = append(out, '{')
	for i, key := range slices.SortedFunc(maps.Keys(attributes), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }) {
		out = append(append(appendComma(out, i), api.Marshal(key)...), ':')
		switch key {
		case "type", "items", "values":
			out = appendAvro(out, attributes[key], avroTypeKeys)
		case "fields":
			out = appendAvro(out, attributes[key], avroFieldKeys)
		default:
			out = append(out, api.Marshal(attributes[key])...)
		}
	}
	return append(out, '}')
}

func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func (s *avroSchema) Obstacles(writer Parsed) []string {
	err := avro.CheckCompatibility(writer.(*avroSchema).schema, s.schema)
	mismatch, ok := errors.AsType[*avro.CompatibilityError](err)
	if !ok {
		return nil
	}
	kind := "TYPE_MISMATCH"
	for _, known := range [][2]string{
		{"reader field has no default", "READER_FIELD_MISSING_DEFAULT_VALUE"}, {"names do not match", "NAME_MISMATCH"},
		{"fixed sizes", "FIXED_SIZE_MISMATCH"}, {"enum symbol", "MISSING_ENUM_SYMBOLS"}, {"union branch", "MISSING_UNION_BRANCH"},
	} {
		if strings.Contains(mismatch.Detail, known[0]) {
			kind = known[1]
		}
	}
	description := mismatch.Detail
	if mismatch.WriterType != "" {
		description += fmt.Sprintf(": the reader has %s and the writer %s", mismatch.ReaderType, mismatch.WriterType)
	}
	return []string{obstacle(kind, mismatch.Path, description)}
}

func (s *avroSchema) Encode(out []byte, value any) ([]byte, error) {
	if s.sorter == nil {
		s.sorter = newMapSorter(s.schema.Root())
	}
	start := len(out)
	out, err := s.schema.AppendEncode(out, value)
	if err == nil {
		s.sorter.sort(out[start:])
	}
	return out, err
}

func (s *avroSchema) Decoder(writer Parsed) (Decoder, error) {
	resolved, err := avro.Resolve(writer.(*avroSchema).schema, s.schema)
	return func(data []byte, target any) error {
		rest, err := resolved.Decode(data, target, avro.SkipUnknown())
		if err == nil && len(rest) > 0 {
			return fmt.Errorf("%d bytes follow the value", len(rest))
		}
		return err
	}, err
}
