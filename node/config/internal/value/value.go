// Package value parses the values of Kafka's settings into typed fields.
package value

import (
	"errors"
	"fmt"
	"strings"
)

// Value is a field together with the rules for its text.
type Value struct {
	// Type is Kafka's name for the type: int, long, double, boolean, string, list or class.
	Type string
	// Range says in words what Set accepts, if Type does not say it all.
	Range string
	// Set parses trimmed text into the field, which an error leaves as it
	// was. An error never quotes the text.
	Set func(text string) error
	// Get spells the field so that Set reads the same value back.
	Get func() string
}

// Bool binds a field to true or false, in any case.
func Bool(field *bool) Value {
	v := AnyCase(OneOf(field, Is("true", true), Is("false", false)))
	v.Type, v.Range = "boolean", ""
	return v
}

// String binds a field to any text of at most sizeMax bytes.
func String(field *string, sizeMax int) Value {
	return Value{
		Type: "string",
		Set: func(text string) error {
			if len(text) > sizeMax {
				return fmt.Errorf("must be at most %d bytes long", sizeMax)
			}
			*field = text
			return nil
		},
		Get: func() string { return *field },
	}
}

// Choice is one spelling of an enumerated value.
type Choice[T comparable] struct {
	text  string
	value T
}

// Is says that text stands for value.
func Is[T comparable](text string, value T) Choice[T] {
	return Choice[T]{text, value}
}

// OneOf binds a field to an enumeration. The first spelling of a value is its canonical one.
func OneOf[T comparable](field *T, choices ...Choice[T]) Value {
	texts := make([]string, len(choices))
	for i, choice := range choices {
		texts[i] = choice.text
	}
	allowed := strings.Join(texts[:len(texts)-1], ", ") + " or " + texts[len(texts)-1]
	return Value{
		Type:  "string",
		Range: allowed,
		Set: func(text string) error {
			for _, choice := range choices {
				if choice.text == text {
					*field = choice.value
					return nil
				}
			}
			return errors.New("must be " + allowed)
		},
		Get: func() string {
			for _, choice := range choices {
				if choice.value == *field {
					return choice.text
				}
			}
			return ""
		},
	}
}

// AnyCase lets a value whose spellings are in lower case be given in any case.
func AnyCase(v Value) Value {
	set := v.Set
	v.Set = func(text string) error { return set(strings.ToLower(text)) }
	return v
}

// Class binds a field to the one Java class that is modelled. Any other class, or none, is the zero value.
func Class[T comparable](field *T, modelled Choice[T]) Value {
	v := OneOf(field, Choice[T]{}, modelled)
	set := v.Set
	v.Type, v.Range = "class", ""
	v.Set = func(class string) error {
		if class != modelled.text {
			class = ""
		}
		return set(class)
	}
	return v
}

// DeclaredAs gives the type that Kafka reports, where that is not the natural one.
func (v Value) DeclaredAs(kind string) Value {
	v.Type = kind
	return v
}
