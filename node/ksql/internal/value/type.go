// Package value has KSQL's types and values.
//
// It is the one package of a run that may use floats. Each result is that of a single
// operation of IEEE 754, which no compiler can fuse with another, so it is the same on every CPU.
package value

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. Each number converts implicitly to those after it.
const (
	KindNull Kind = iota // of the literal NULL
	KindBoolean
	KindInteger
	KindBigint
	KindDecimal
	KindDouble
	KindString
	KindTimestamp
	KindArray
	KindMap
	KindStruct
)

func (k Kind) String() string {
	return [...]string{"NULL", "BOOLEAN", "INTEGER", "BIGINT", "DECIMAL", "DOUBLE", "STRING", "TIMESTAMP", "ARRAY", "MAP", "STRUCT"}[k]
}

// Type is the type of a column or an expression.
type Type struct {
	Kind             Kind
	Precision, Scale int     // of a DECIMAL
	Element          *Type   // of an ARRAY, or of a MAP, whose keys are strings
	Fields           []Field // of a STRUCT
}

// Field is a column, or a part of a STRUCT.
type Field struct {
	Name string
	Type Type
}

// Of returns the type of a kind that has no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns a DECIMAL type.
func DecimalOf(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// ArrayOf returns an ARRAY type.
func ArrayOf(element Type) Type { return Type{Kind: KindArray, Element: &element} }

// MapOf returns a MAP type.
func MapOf(element Type) Type { return Type{Kind: KindMap, Element: &element} }

// StructOf returns a STRUCT type.
func StructOf(fields []Field) Type { return Type{Kind: KindStruct, Fields: fields} }

// IsNumber reports whether the type takes part in arithmetic.
func (t Type) IsNumber() bool { return t.Kind >= KindInteger && t.Kind <= KindDouble }

// IsOrdered reports whether one value of the type can be less than another.
func (t Type) IsOrdered() bool { return t.Kind >= KindInteger && t.Kind <= KindTimestamp }

// IsNested reports whether the type is an ARRAY, a MAP or a STRUCT.
func (t Type) IsNested() bool { return t.Kind >= KindArray }

// Holds reports whether the type, or any part of it, is of a kind.
func (t Type) Holds(kind Kind) bool {
	return t.Kind == kind || t.Element != nil && t.Element.Holds(kind) ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Holds(kind) })
}

// Equal reports whether two types are the same.
func (t Type) Equal(other Type) bool { return t.String() == other.String() }

// String spells the type in SQL.
func (t Type) String() string {
	switch t.Kind {
	case KindDecimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case KindArray:
		return "ARRAY<" + t.Element.String() + ">"
	case KindMap:
		return "MAP<STRING, " + t.Element.String() + ">"
	case KindStruct:
		return "STRUCT<" + Describe(t.Fields) + ">"
	default:
		return t.Kind.String()
	}
}

// Describe lists fields with their types.
func Describe(fields []Field) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		parts[i] = field.Name + " " + field.Type.String()
	}
	return strings.Join(parts, ", ")
}

// Find returns the index of the field of that name, or -1.
func Find(fields []Field, name string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
}
