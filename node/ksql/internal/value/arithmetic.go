package value

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/shopspring/decimal"
)

// ErrDivision is the error of dividing anything but a DOUBLE by zero.
var ErrDivision = errors.New("division by zero")

// Calculate applies one of + - * / % to numbers of the result's kind. Integers wrap around, as Java's do.
func Calculate(operator byte, left, right Value, result Type) (Value, error) {
	switch a := left.(type) {
	case Double:
		b := right.(Double)
		if operator == '%' {
			return Double(math.Mod(float64(a), float64(b))), nil
		}
		return calculate(operator, a, b), nil
	case Decimal:
		return calculateDecimal(operator, a.Decimal, right.(Decimal).Decimal, result)
	}
	switch a, b := left.(Int), right.(Int); {
	case b == 0 && (operator == '/' || operator == '%'):
		return nil, ErrDivision
	case operator == '%':
		return a % b, nil
	default:
		return wrap(calculate(operator, a, b), result), nil
	}
}

func calculate[Number Int | Double](operator byte, a, b Number) Number {
	switch operator {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	}
	return a / b
}

func calculateDecimal(operator byte, a, b decimal.Decimal, result Type) (Value, error) {
	switch {
	case operator == '+':
		return Fit(a.Add(b), result)
	case operator == '-':
		return Fit(a.Sub(b), result)
	case operator == '*':
		return Fit(a.Mul(b), result)
	case b.IsZero():
		return nil, ErrDivision
	case operator == '/':
		return Fit(a.DivRound(b, int32(result.Scale)), result)
	}
	return Fit(a.Mod(b), result)
}

func wrap(number Int, t Type) Int {
	if t.Kind == KindInteger {
		return Int(int32(number))
	}
	return number
}

// Negate changes the sign of a number.
func Negate(v Value, t Type) Value {
	switch v := v.(type) {
	case Double:
		return -v
	case Decimal:
		return Decimal{v.Neg()}
	}
	return wrap(-v.(Int), t)
}

// Zero is that of a type of number.
func Zero(t Type) Value {
	zero, _ := Convert(Int(0), Of(KindInteger), t) // it fits any
	return zero
}

// Rounding is a way to drop digits.
type Rounding uint8

// The ways.
const (
	Down    Rounding = iota // towards minus infinity
	Up                      // towards infinity
	Nearest                 // a half goes up
)

// Round keeps that many digits after the point.
func Round(v Value, t Type, how Rounding, digits int32) (Value, error) {
	number, finite := exact(v)
	if !finite {
		return v, nil
	}
	switch number = number.Shift(digits); how {
	case Down:
		number = number.Floor()
	case Up:
		number = number.Ceil()
	case Nearest:
		number = number.Add(decimal.New(5, -1)).Floor()
	}
	return fromExact(number.Shift(-digits), t)
}

// Root is the square root of a DOUBLE, which IEEE 754 defines to the last bit.
func Root(double Value) Value { return Double(math.Sqrt(float64(double.(Double)))) }

// Compare orders two values of one ordered type, or booleans. NULL is the least.
func Compare(left, right Value) int {
	if left == nil || right == nil {
		return compareBools(left != nil, right != nil)
	}
	switch a := left.(type) {
	case Bool:
		return compareBools(bool(a), bool(right.(Bool)))
	case Int:
		return cmp.Compare(a, right.(Int))
	case Double:
		return cmp.Compare(a, right.(Double))
	case Decimal:
		return a.Cmp(right.(Decimal).Decimal)
	case String:
		return cmp.Compare(a, right.(String))
	}
	return cmp.Compare(Identity(left), Identity(right))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Equal reports whether two values of one type are the same. Two NULLs are.
func Equal(a, b Value) bool { return Compare(a, b) == 0 }

// Has reports whether an item is equal to v.
func (l List) Has(v Value) bool {
	return slices.ContainsFunc(l, func(item Value) bool { return Equal(item, v) })
}
