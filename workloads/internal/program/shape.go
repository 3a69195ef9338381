package program

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/sim"
)

// shape is a record type in any of the schema languages. All its fields are optional, so
// they may come and go as far as the language allows, but none may change its type.
type shape struct {
	language registry.Type
	name     string
	fields   []field // by rising number
}

type field struct {
	number int
	text   bool // or else a long
}

func (f field) name() string { return "f" + strconv.Itoa(f.number) }

func (f field) kind() string { return f.choose("string", "long") }

func (f field) choose(text, long string) string {
	if f.text {
		return text
	}
	return long
}

func newShape(language registry.Type, name string) shape {
	return shape{language, name, []field{{number: 1}}}
}

// changed adds a field, drops one, changes the type of one, or leaves all as it is.
func (s shape) changed(random *sim.Rand) shape {
	s.fields = slices.Clone(s.fields)
	switch roll, i := random.Int(100), random.Int(len(s.fields)); {
	case roll < 50:
		s.fields = append(s.fields, field{s.fields[len(s.fields)-1].number + 1, random.Percent(50)})
	case roll < 70 && i > 0:
		s.fields = slices.Delete(s.fields, i, i+1)
	case roll < 85:
		s.fields[i].text = !s.fields[i].text
	}
	return s
}

// schema has the order in which a registry stores it, so the two differ in white space alone.
func (s shape) schema() registry.Schema {
	schema := registry.Schema{Type: s.language}
	switch s.language {
	case registry.Protobuf:
		schema.Text = fmt.Sprintf(`syntax = "proto3"; message %s { %s }`, s.name, s.list(" ", func(f field) string {
			return fmt.Sprintf("%s %s = %d;", f.choose("string", "int64"), f.name(), f.number)
		}))
	case registry.JSONSchema:
		schema.Text = fmt.Sprintf(`{"title":%q,"type":"object","additionalProperties":false,"properties":{%s}}`, s.name, s.list(",", func(f field) string {
			return fmt.Sprintf(`%q:{"type":%q}`, f.name(), f.choose("string", "integer"))
		}))
	default:
		schema.Text = fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, s.name, s.list(",", func(f field) string {
			return fmt.Sprintf(`{"name":%q,"type":%s}`, f.name(), f.choose(`"string","default":""`, `"long","default":0`))
		}))
	}
	return schema
}

// String is short, and differs between any two shapes.
func (s shape) String() string {
	return fmt.Sprintf("%s %s(%s)", s.language, s.name, s.list(", ", func(f field) string { return f.name() + " " + f.kind() }))
}

func (s shape) list(separator string, declare func(field) string) string {
	declarations := make([]string, len(s.fields))
	for i, f := range s.fields {
		declarations[i] = declare(f)
	}
	return strings.Join(declarations, separator)
}

// types gives that of each field, by its name.
func (s shape) types() map[string]string {
	types := map[string]string{}
	for _, f := range s.fields {
		types[f.name()] = f.kind()
	}
	return types
}

// row is a value of any shape.
type row = map[string]any

func (s shape) draw(random *sim.Rand) row {
	const numberMax = 1_000_000
	r := row{}
	for _, f := range s.fields {
		if number := random.Int(numberMax); f.text {
			r[f.name()] = "text-" + strconv.Itoa(number)
		} else {
			r[f.name()] = int64(number)
		}
	}
	return r
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
