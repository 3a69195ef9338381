// Package api holds the values that a registry and its clients exchange, under Confluent's JSON names.
package api

import (
	"cmp"
	"encoding/json"
	"strings"
)

// Type is the language of a schema.
type Type string

// The languages.
const (
	Avro       Type = "AVRO"
	JSONSchema Type = "JSON"
	Protobuf   Type = "PROTOBUF"
)

// OrAvro resolves the empty type.
func (t Type) OrAvro() Type { return cmp.Or(t, Avro) }

// Latest stands for a subject's newest version.
const Latest int32 = -1

// Reference lets a schema use a registered one under a name.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

// Schema is what an id stands for.
type Schema struct {
	Type       Type        `json:"schemaType,omitempty"` // empty means Avro
	References []Reference `json:"references,omitempty"`
	// Metadata and RuleSet are part of a schema's identity. They are kept, but not interpreted.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	RuleSet  json.RawMessage `json:"ruleSet,omitempty"`
	Text     string          `json:"schema"`
}

// Version is a schema's place in a subject.
type Version struct {
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version,omitempty"`
	ID      int32  `json:"id,omitempty"`
	GUID    string `json:"guid,omitempty"` // a hash of the schema
	Schema
	Deleted bool `json:"deleted,omitempty"` // softly: its id still resolves
}

// Level says which earlier versions a new one must be compatible with, and in which direction.
type Level string

// The levels. A transitive one looks at every earlier version, the others at the latest.
const (
	None               Level = "NONE"
	Backward           Level = "BACKWARD"
	BackwardTransitive Level = "BACKWARD_TRANSITIVE"
	Forward            Level = "FORWARD"
	ForwardTransitive  Level = "FORWARD_TRANSITIVE"
	Full               Level = "FULL"
	FullTransitive     Level = "FULL_TRANSITIVE"
)

// Levels lists them all.
func Levels() []Level {
	return []Level{None, Backward, BackwardTransitive, Forward, ForwardTransitive, Full, FullTransitive}
}

// Demands says whether the new schema must read old data, whether old schemas must
// read new data, and whether that holds for all earlier versions.
func (l Level) Demands() (backward, forward, transitive bool) {
	name, transitive := strings.CutSuffix(string(l), "_TRANSITIVE")
	direction := Level(name)
	return direction == Backward || direction == Full, direction == Forward || direction == Full, transitive
}

// Verdict is the answer to a test of compatibility.
type Verdict struct {
	Compatible bool     `json:"is_compatible"`
	Messages   []string `json:"messages,omitzero"`
}

// Marshal is the JSON of a value that is certain to have one, with <, > and & left as they are.
func Marshal[T any](value T) []byte {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return []byte(strings.TrimSuffix(text.String(), "\n"))
}
