// Package format parses schemas, judges their compatibility, and encodes data by them.
//
// A schema can use only the imports that it is given: nothing here opens a file or
// a URL. Equal input gives equal bytes and equal errors, since both go into the trace.
package format

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/kafsim/kafsim/node/registry/internal/api"
)

const (
	// nestingMax keeps recursive parsers within their stacks.
	nestingMax = 200
	// importsMax bounds the references of a schema, with theirs.
	importsMax = 1000
	// cacheBytesMax is how much schema text a Cache stands for before it starts afresh.
	cacheBytesMax = 8 << 20
)

// Parsed is a valid schema. A method that takes another needs one of the same type.
type Parsed interface {
	Type() api.Type
	// Canonical is the text without its layout. Normalizing also removes orders that mean nothing.
	Canonical(normalize bool) string
	// Name is the full name of the record or the first message, or the title.
	Name() string
	// Obstacles says why data of the writer's schema cannot be read with this one, if it cannot.
	Obstacles(writer Parsed) []string
	// Encode appends a value.
	Encode(out []byte, value any) ([]byte, error)
	// Decoder returns what reads data of the writer's schema with this one.
	Decoder(writer Parsed) (Decoder, error)
}

// Decoder fills in what target points to.
type Decoder func(data []byte, target any) error

// Import is a schema that another refers to by a name.
type Import struct{ Name, Text string }

// Imports follows a schema's references, and lists each name once, after those that it needs.
func Imports(schema api.Schema, fetch func(api.Reference) (api.Schema, error)) ([]Import, error) {
	var imports []Import
	seen := map[string]bool{}
	var follow func([]api.Reference) error
	follow = func(references []api.Reference) error {
		for _, reference := range references {
			if seen[reference.Name] {
				continue
			}
			if seen[reference.Name] = true; len(seen) > importsMax {
				return fmt.Errorf("it has more than %d references", importsMax)
			}
			other, err := fetch(reference)
			if err != nil {
				return err
			}
			if other.Type.OrAvro() != schema.Type.OrAvro() {
				return fmt.Errorf("the reference %q is of type %s", reference.Name, other.Type.OrAvro())
			}
			if err := follow(other.References); err != nil {
				return err
			}
			imports = append(imports, Import{reference.Name, other.Text})
		}
		return nil
	}
	err := follow(schema.References)
	return imports, err
}

// Parse checks a schema.
func Parse(kind api.Type, text string, imports []Import) (parsed Parsed, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	}
	defer survive(&err)
	switch kind.OrAvro() {
	case api.Avro:
		return parseAvro(text, imports)
	case api.JSONSchema:
		return parseJSONSchema(text, imports)
	case api.Protobuf:
		return parseProtobuf(text, imports)
	}
	return nil, fmt.Errorf("the type %.40q is none of AVRO, JSON and PROTOBUF", kind)
}

// survive turns a library's panic at odd input into an error, so that one request cannot end a server.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("its parser gave up: %v", cause)
	}
}

// Cache spares parsing a schema again. The zero value is ready to use.
type Cache struct {
	parsed map[[sha256.Size]byte]Parsed
	bytes  int
}

// Parse is the function Parse.
func (c *Cache) Parse(kind api.Type, text string, imports []Import) (Parsed, error) {
	source := fmt.Appendf(nil, "%q %d %s", kind.OrAvro(), len(text), text)
	for _, other := range imports {
		source = fmt.Appendf(source, "%q %d %s", other.Name, len(other.Text), other.Text)
	}
	key := sha256.Sum256(source)
	if parsed := c.parsed[key]; parsed != nil {
		return parsed, nil
	}
	parsed, err := Parse(kind, text, imports)
	if err != nil {
		return nil, err
	}
	if c.bytes += len(source); c.parsed == nil || c.bytes > cacheBytesMax {
		c.parsed, c.bytes = map[[sha256.Size]byte]Parsed{}, len(source)
	}
	c.parsed[key] = parsed
	return parsed, nil
}

// obstacle words one reason for an incompatibility as Confluent's registry does.
func obstacle(kind, path, description string) string {
	return fmt.Sprintf("{errorType:'%s', description:'At %s, %s'}", kind, path, description)
}
