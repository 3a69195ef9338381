package expr

import (
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func (c call) operator() Expr {
	switch c.name {
	case "AND", "OR":
		return c.takes(0, boolean, boolean).connective(value.Bool(c.name == "OR"))
	case "NOT":
		return c.takes(0, boolean).total(boolean, func(a value.List) value.Value { return !a[0].(value.Bool) })
	case "IS NULL":
		return c.lenient(boolean, func(a value.List) (value.Value, error) { return value.Bool(a[0] == nil), nil })
	case "IS DISTINCT FROM":
		Unify(c.args)
		return c.lenient(boolean, func(a value.List) (value.Value, error) { return value.Bool(!value.Equal(a[0], a[1])), nil })
	case "=", "<>", "<", "<=", ">", ">=":
		return c.comparison()
	case "[]":
		return c.subscript()
	case "||":
		return c.concat()
	}
	return c.arithmetic()
}

// connective stops at the first operand that decides.
func (c call) connective(decisive value.Value) Expr {
	return Expr{Position: c.Position, Type: boolean, Eval: func(row value.List) (value.Value, error) {
		left, err := c.args[0].Eval(row)
		if err != nil || left == decisive {
			return left, err
		}
		right, err := c.args[1].Eval(row)
		if left == nil && right != decisive {
			return nil, err
		}
		return right, err
	}}
}

// comparison with NULL is false, as in ksqlDB.
func (c call) comparison() Expr {
	if t := Unify(c.args); !t.IsOrdered() && c.name != "=" && c.name != "<>" {
		c.Refuse("values of type %v have no order", t)
	}
	holds := [...]bool{strings.Contains(c.name, "<"), strings.Contains(c.name, "="), strings.Contains(c.name, ">")}
	return c.lenient(boolean, func(a value.List) (value.Value, error) {
		return value.Bool(!a.HasNull() && holds[value.Compare(a[0], a[1])+1]), nil
	})
}

func (c call) arithmetic() Expr {
	if len(c.args) == 1 {
		t := c.first("a number", value.Type.IsNumber)
		if c.name == "+" {
			return c.args[0]
		}
		return c.total(t, func(a value.List) value.Value { return value.Negate(a[0], t) })
	}
	left, right, operator := c.args[0].Type, c.args[1].Type, c.name[0]
	if operator == '+' && left.Kind == value.KindString && right.Kind == value.KindString {
		return c.strict(text, func(a value.List) (value.Value, error) { return joined(a, "") })
	}
	if !left.IsNumber() || !right.IsNumber() {
		c.Refuse("%s takes two numbers, not %v and %v", c.name, left, right)
	}
	result := Unify(c.args)
	if result.Kind == value.KindDecimal {
		if result = decimalResult(operator, left.AsDecimal(), right.AsDecimal(), result); result.Precision > value.PrecisionMax {
			c.Refuse("the result would have more than %d digits: use CAST", value.PrecisionMax)
		}
	}
	return c.strict(result, func(a value.List) (value.Value, error) { return value.Calculate(operator, a[0], a[1], result) })
}

func decimalResult(operator byte, a, b, common value.Type) value.Type {
	switch operator {
	case '*':
		return value.DecimalOf(a.Precision+b.Precision+1, a.Scale+b.Scale)
	case '/':
		scale := max(6, a.Scale+b.Precision+1)
		return value.DecimalOf(a.Precision-a.Scale+b.Scale+scale, scale)
	case '%':
		return value.DecimalOf(min(a.Precision-a.Scale, b.Precision-b.Scale)+common.Scale, common.Scale)
	}
	return value.DecimalOf(common.Precision+1, common.Scale)
}

// subscript counts an array's items from 1, or back from -1.
func (c call) subscript() Expr {
	t := c.first("an ARRAY or a MAP", func(t value.Type) bool { return t.Element != nil })
	if t.Kind == value.KindMap {
		return c.takes(0, t, text).total(*t.Element, func(a value.List) value.Value { return a[0].(value.Map)[str(a[1])] })
	}
	return c.takes(0, t, bigint).total(*t.Element, func(a value.List) value.Value {
		items, index := a[0].(value.List), num(a[1])
		if index < 0 {
			index += len(items) + 1
		}
		if index < 1 || index > len(items) {
			return nil
		}
		return items[index-1]
	})
}

func (c call) field() Expr {
	t := c.args[0].Type
	index := value.Find(t.Fields, c.name)
	if index < 0 {
		c.Refuse("%v has no field %s", t, c.name)
	}
	return c.total(t.Fields[index].Type, func(a value.List) value.Value { return a[0].(value.List)[index] })
}

// choice is CASE.
func (c call) choice() Expr {
	var conditions, results []Expr
	for branch := range slices.Chunk(c.args, 2) {
		if results = append(results, branch[len(branch)-1]); len(branch) == 2 {
			conditions = append(conditions, branch[0].As(boolean))
		}
	}
	results = append(results, constant(c.Position, nil, value.Type{})) // for want of an ELSE
	return Expr{Position: c.Position, Type: Unify(results), Eval: func(row value.List) (value.Value, error) {
		for i, condition := range conditions {
			if holds, err := condition.Eval(row); err != nil {
				return nil, err
			} else if holds == value.Bool(true) {
				return results[i].Eval(row)
			}
		}
		return results[len(conditions)].Eval(row)
	}}
}

func (c call) construct() Expr {
	asList := func(a value.List) (value.Value, error) { return a, nil }
	if c.name == "ARRAY" {
		return c.lenient(value.ArrayOf(Unify(c.args)), asList)
	}
	var keys, items []Expr
	for pair := range slices.Chunk(c.args, 2) {
		keys, items = append(keys, pair[0].As(text)), append(items, pair[1])
	}
	if c.name == "MAP" {
		t := value.MapOf(Unify(items))
		c.args = slices.Concat(keys, items)
		return c.lenient(t, func(a value.List) (value.Value, error) {
			entries := value.Map{}
			for i, key := range a[:len(keys)] {
				if key != nil {
					entries[str(key)] = a[len(keys)+i]
				}
			}
			return entries, nil
		})
	}
	var fields []value.Field
	for i, key := range keys {
		if value.Find(fields, str(key.literal)) >= 0 {
			key.Refuse("there is already a field %s", key.literal)
		}
		fields = append(fields, value.Field{Name: str(key.literal), Type: items[i].Type})
	}
	c.args = items
	return c.lenient(value.StructOf(fields), asList)
}
