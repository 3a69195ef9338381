package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"
)

// AsDecimal is the smallest DECIMAL that holds an integer type or a DECIMAL.
func (t Type) AsDecimal() Type {
	switch t.Kind {
	case KindInteger:
		return DecimalOf(10, 0)
	case KindBigint:
		return DecimalOf(19, 0)
	default:
		return t
	}
}

// Common returns the type that two convert to without a cast, if there is one.
func Common(a, b Type) (common Type, found bool) {
	if a.Kind < b.Kind {
		a, b = b, a
	}
	switch {
	case b.Kind == KindNull:
		return a, true
	case a.Kind == KindDecimal && b.IsNumber():
		b = b.AsDecimal()
		scale := max(a.Scale, b.Scale)
		return DecimalOf(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale), true
	case a.Kind != b.Kind:
		return a, a.IsNumber() && b.IsNumber()
	case a.Element != nil:
		element, found := Common(*a.Element, *b.Element)
		return Type{Kind: a.Kind, Element: &element}, found
	}
	common = Type{Kind: a.Kind, Fields: slices.Clone(a.Fields)}
	return common, slices.EqualFunc(a.Fields, b.Fields, func(x, y Field) bool {
		field := &common.Fields[Find(a.Fields, x.Name)]
		field.Type, found = Common(x.Type, y.Type)
		return found && x.Name == y.Name
	})
}

// Castable reports whether Convert takes the types.
func Castable(from, to Type) bool {
	switch {
	case from.Kind == KindNull, to.Kind == KindString, from.IsNumber() && to.IsNumber():
		return true
	case from.Kind == KindString:
		return !to.IsNested()
	case from.Kind != to.Kind:
		return false
	case from.Element != nil:
		return Castable(*from.Element, *to.Element)
	}
	return !slices.ContainsFunc(to.Fields, func(field Field) bool {
		i := Find(from.Fields, field.Name)
		return i >= 0 && !Castable(from.Fields[i].Type, field.Type)
	})
}

// Convert is CAST. Fields of a STRUCT go by name.
func Convert(v Value, from, to Type) (converted Value, err error) {
	if v == nil {
		return nil, nil
	}
	if to.Kind == KindString {
		return String(Text(v, from)), nil
	}
	switch v := v.(type) {
	case String:
		return Parse(string(v), to)
	case Bool:
		return v, nil
	case List:
		return convertList(v, from, to)
	case Map:
		entries := make(Map, len(v))
		for _, key := range v.Keys() {
			if entries[key], err = Convert(v[key], *from.Element, *to.Element); err != nil {
				return nil, err
			}
		}
		return entries, nil
	case Int:
		if to.Kind == KindDouble {
			return Double(v), nil
		} else if to.Kind != KindDecimal {
			return wrap(v, to), nil
		}
	case Double:
		if to.Kind != KindDecimal {
			return v.narrow(to), nil
		}
	}
	number, finite := exact(v)
	if !finite {
		return nil, fmt.Errorf("%v does not fit %v", v, to)
	}
	return fromExact(number, to)
}

func convertList(list List, from, to Type) (_ Value, err error) {
	if to.Kind == KindArray {
		items := make(List, len(list))
		for i := 0; i < len(list) && err == nil; i++ {
			items[i], err = Convert(list[i], *from.Element, *to.Element)
		}
		return items, err
	}
	fields := make(List, len(to.Fields))
	for i, field := range to.Fields {
		if at := Find(from.Fields, field.Name); at >= 0 && err == nil {
			fields[i], err = Convert(list[at], from.Fields[at].Type, field.Type)
		}
	}
	return fields, err
}

// narrow saturates as Java does, where Go's result would depend on the CPU.
func (d Double) narrow(to Type) Value {
	greatest := Int(math.MaxInt64)
	if to.Kind == KindInteger {
		greatest = math.MaxInt32
	}
	switch {
	case to.Kind == KindDouble:
		return d
	case math.IsNaN(float64(d)):
		return Int(0)
	case d >= Double(greatest):
		return greatest
	case d < -Double(greatest):
		return -greatest - 1
	}
	return Int(d)
}

// exact takes a DOUBLE to be the number that it is spelt as.
func exact(v Value) (number decimal.Decimal, finite bool) {
	switch v := v.(type) {
	case Int:
		return decimal.NewFromInt(int64(v)), true
	case Decimal:
		return v.Decimal, true
	}
	number, err := decimal.NewFromString(strconv.FormatFloat(float64(v.(Double)), 'e', -1, 64))
	return number, err == nil
}

func fromExact(number decimal.Decimal, to Type) (Value, error) {
	switch to.Kind {
	case KindDecimal:
		return Fit(number, to)
	case KindDouble:
		return Double(number.InexactFloat64()), nil
	default:
		return wrap(Int(number.IntPart()), to), nil
	}
}
