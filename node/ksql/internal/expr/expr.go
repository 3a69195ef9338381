// Package expr checks the types of expressions, and compiles them to functions of a row.
package expr

import (
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Expr is a compiled expression. Evaluating it fails on such things as a division by zero.
type Expr struct {
	syntax.Position
	Type value.Type
	Eval func(row value.List) (value.Value, error)

	literal value.Value // if it is one
	millis  bool        // it is a BIGINT that stands for a time
}

// Scope gives columns their meaning. It is asked about every part of an expression, outermost
// first, so that it can stand in for an aggregate or a grouping expression. It must answer for a reference.
type Scope func(*syntax.Expr) (Expr, bool)

// Column reads one of the row.
func Column(at syntax.Position, index int, t value.Type) Expr {
	return Expr{Position: at, Type: t, Eval: func(row value.List) (value.Value, error) { return row[index], nil }}
}

// AsMillis lets a BIGINT, such as ROWTIME, be compared with a date in a string.
func (e Expr) AsMillis() Expr {
	e.millis = true
	return e
}

func constant(at syntax.Position, v value.Value, t value.Type) Expr {
	return Expr{Position: at, Type: t, literal: v, Eval: func(value.List) (value.Value, error) { return v, nil }}
}

// Compile refuses, in the manner of package syntax, an expression that makes no sense.
func Compile(e *syntax.Expr, scope Scope) Expr {
	if known, ok := scope(e); ok {
		return known
	}
	if e.Form == syntax.Literal {
		return constant(e.Position, e.Value, e.Type)
	}
	c := call{Position: e.Position, name: e.Text, args: make([]Expr, len(e.Args))}
	for i, arg := range e.Args {
		c.args[i] = Compile(arg, scope)
	}
	switch e.Form {
	case syntax.Operator:
		return c.operator()
	case syntax.Cast:
		if !value.Castable(c.args[0].Type, e.Type) {
			e.Refuse("%v cannot be cast to %v", c.args[0].Type, e.Type)
		}
		return c.args[0].cast(e.Type)
	case syntax.Field:
		return c.field()
	case syntax.Case:
		return c.choice()
	case syntax.Construct:
		return c.construct()
	default:
		return c.function()
	}
}

// As converts the expression to a type that needs no cast. A string literal may be a TIMESTAMP.
func (e Expr) As(t value.Type) Expr {
	if text, isText := e.literal.(value.String); isText && t.Kind == value.KindTimestamp {
		v, err := value.Parse(string(text), t)
		if err != nil {
			e.Refuse("%v", err)
		}
		return constant(e.Position, v, t)
	}
	if common, found := value.Common(e.Type, t); !found || !common.Equal(t) {
		e.Refuse("expected %v, but this is %v", t, e.Type)
	}
	return e.cast(t)
}

// Assigned is As for a value to be stored. It is rounded to fit a DECIMAL, and a STRUCT's fields go by name.
func (e Expr) Assigned(t value.Type) Expr {
	if isAssignable(e.Type, t) {
		return e.cast(t)
	}
	return e.As(t)
}

func isAssignable(from, to value.Type) bool {
	switch {
	case from.Kind == value.KindNull, from.IsNumber() && to.Kind == value.KindDecimal:
		return true
	case from.Kind != to.Kind:
		return from.IsNumber() && to.IsNumber() && from.Kind < to.Kind
	case from.Element != nil:
		return isAssignable(*from.Element, *to.Element)
	}
	return !slices.ContainsFunc(from.Fields, func(field value.Field) bool {
		i := value.Find(to.Fields, field.Name)
		return i < 0 || !isAssignable(field.Type, to.Fields[i].Type)
	})
}

func (e Expr) cast(t value.Type) Expr {
	if e.Type.Equal(t) {
		return e
	}
	return Expr{Position: e.Position, Type: t, Eval: func(row value.List) (value.Value, error) {
		v, err := e.Eval(row)
		if err != nil {
			return nil, err
		}
		return value.Convert(v, e.Type, t)
	}}
}

// Unify converts expressions, in place, to the type that they have in common.
func Unify(all []Expr) (common value.Type) {
	isTime := slices.ContainsFunc(all, func(e Expr) bool { return e.millis || e.Type.Kind == value.KindTimestamp })
	for i, e := range all {
		if _, isText := e.literal.(value.String); isText && isTime {
			if all[i] = e.As(timestamp); slices.ContainsFunc(all, func(e Expr) bool { return e.millis }) {
				all[i].Type = bigint
			}
		}
		wider, found := value.Common(common, all[i].Type)
		if !found {
			e.Refuse("%v does not go with %v: use CAST", e.Type, common)
		}
		common = wider
	}
	for i, e := range all {
		all[i] = e.cast(common)
	}
	return common
}

// The types without parameters.
var (
	boolean   = value.Of(value.KindBoolean)
	integer   = value.Of(value.KindInteger)
	bigint    = value.Of(value.KindBigint)
	double    = value.Of(value.KindDouble)
	text      = value.Of(value.KindString)
	timestamp = value.Of(value.KindTimestamp)
)

// call is an operator or a function with its compiled arguments.
type call struct {
	syntax.Position
	name string
	args []Expr
}

// lenient computes a result from the arguments' values.
func (c call) lenient(result value.Type, compute func(args value.List) (value.Value, error)) Expr {
	return Expr{Position: c.Position, Type: result, Eval: func(row value.List) (_ value.Value, err error) {
		args := make(value.List, len(c.args))
		for i, arg := range c.args {
			if args[i], err = arg.Eval(row); err != nil {
				return nil, err
			}
		}
		return compute(args)
	}}
}

// strict is lenient, except that a NULL argument gives NULL.
func (c call) strict(result value.Type, compute func(args value.List) (value.Value, error)) Expr {
	return c.lenient(result, func(args value.List) (value.Value, error) {
		if args.HasNull() {
			return nil, nil
		}
		return compute(args)
	})
}

// total is strict, for what cannot fail.
func (c call) total(result value.Type, compute func(args value.List) value.Value) Expr {
	return c.strict(result, func(args value.List) (value.Value, error) { return compute(args), nil })
}

// count demands a number of arguments.
func (c call) count(least, most int) call {
	switch given := len(c.args); {
	case given != least && least == most:
		c.Refuse("%s takes %s, not %d", c.name, arguments(least), given)
	case given < least:
		c.Refuse("%s takes at least %s", c.name, arguments(least))
	case given > most:
		c.Refuse("%s takes at most %s", c.name, arguments(most))
	}
	return c
}

// takes demands arguments of these types, of which the last few are optional.
func (c call) takes(optional int, types ...value.Type) call {
	for i, arg := range c.count(len(types)-optional, len(types)).args {
		c.args[i] = arg.As(types[i])
	}
	return c
}

// first returns the type of the first argument, which must be fit.
func (c call) first(what string, fit func(value.Type) bool) value.Type {
	if arg := c.args[0]; !fit(arg.Type) {
		arg.Refuse("%s takes %s, but this is %v", c.name, what, arg.Type)
	}
	return c.args[0].Type
}

// setting returns an argument that must be a literal of a type, or else its default.
func (c call) setting(index int, t value.Type, usual value.Value) value.Value {
	if index >= len(c.args) {
		return usual
	}
	arg := c.args[index]
	if arg.literal == nil || !arg.Type.Equal(t) {
		arg.Refuse("%s needs a literal of type %v here", c.name, t)
	}
	return arg.literal
}
