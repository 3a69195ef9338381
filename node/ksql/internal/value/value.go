package value

import (
	"maps"
	"slices"

	"github.com/shopspring/decimal"
)

// Value is one of the types below, or nil for NULL. Nothing changes a value once it is made.
type Value interface{ isValue() }

// The values.
type (
	// Bool is a BOOLEAN.
	Bool bool
	// Int is an INTEGER, a BIGINT, or a TIMESTAMP in Unix milliseconds.
	Int int64
	// Decimal is a DECIMAL. Its exponent is always minus the scale of its type.
	Decimal struct{ decimal.Decimal }
	// Double is a DOUBLE.
	Double float64
	// String is a STRING.
	String string
	// List is an ARRAY, or the fields of a STRUCT or a row in their order.
	List []Value
	// Map is a MAP.
	Map map[string]Value
)

func (Bool) isValue()    {}
func (Int) isValue()     {}
func (Decimal) isValue() {}
func (Double) isValue()  {}
func (String) isValue()  {}
func (List) isValue()    {}
func (Map) isValue()     {}

// Keys returns the keys, sorted.
func (m Map) Keys() []string { return slices.Sorted(maps.Keys(m)) }

// HasNull reports whether any item is NULL.
func (l List) HasNull() bool { return slices.ContainsFunc(l, IsNull) }

// IsNull reports whether v is NULL.
func IsNull(v Value) bool { return v == nil }
