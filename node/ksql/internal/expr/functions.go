package expr

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Explode is the one function that makes several rows of one.
const Explode = "EXPLODE"

type functions map[string]func(call) Expr

func scalars() functions {
	all := generalFunctions()
	maps.Copy(all, collectionFunctions())
	maps.Copy(all, textFunctions())
	maps.Copy(all, timeFunctions())
	return all
}

// Scalars names the functions of one row, sorted.
func Scalars() []string { return slices.Sorted(maps.Keys(scalars())) }

func (c call) function() Expr {
	compile := scalars()[c.name]
	switch {
	case IsAggregate(c.name):
		c.Refuse("%s is an aggregate: it needs GROUP BY, and belongs in SELECT or HAVING, outside any other aggregate", c.name)
	case c.name == Explode:
		c.Refuse("%s belongs in the SELECT of a query on a stream without GROUP BY, outside any other %[1]s", c.name)
	case compile == nil:
		c.Refuse("the function %s is not supported%s", c.name, Suggest(c.name, slices.Concat(Scalars(), Aggregates())))
	}
	return compile(c)
}

func str(v value.Value) string { return string(v.(value.String)) }

func num(v value.Value) int { return int(v.(value.Int)) }

func arguments(count int) string {
	if count == 1 {
		return "one argument"
	}
	return strconv.Itoa(count) + " arguments"
}

func generalFunctions() functions {
	return functions{
		"ABS": func(c call) Expr {
			t := c.count(1, 1).first("a number", value.Type.IsNumber)
			return c.total(t, func(a value.List) value.Value {
				if value.Compare(a[0], value.Zero(t)) < 0 {
					return value.Negate(a[0], t)
				}
				return a[0]
			})
		},
		"SIGN": func(c call) Expr {
			zero := value.Zero(c.count(1, 1).first("a number", value.Type.IsNumber))
			return c.total(integer, func(a value.List) value.Value { return value.Int(value.Compare(a[0], zero)) })
		},
		"SQRT": func(c call) Expr {
			return c.takes(0, double).total(double, func(a value.List) value.Value { return value.Root(a[0]) })
		},
		"CEIL":     func(c call) Expr { return c.count(1, 1).round(value.Up) },
		"FLOOR":    func(c call) Expr { return c.count(1, 1).round(value.Down) },
		"ROUND":    func(c call) Expr { return c.count(1, 2).round(value.Nearest) },
		"GREATEST": func(c call) Expr { return c.pick(greatest) },
		"LEAST":    func(c call) Expr { return c.pick(least) },
		"COALESCE": func(c call) Expr { return c.pick(earliest) },
		"IFNULL":   func(c call) Expr { return c.count(2, 2).pick(earliest) },
		"NULLIF": func(c call) Expr {
			return c.lenient(Unify(c.count(2, 2).args), func(a value.List) (value.Value, error) {
				if value.Equal(a[0], a[1]) {
					return nil, nil
				}
				return a[0], nil
			})
		},
		"AS_VALUE": func(c call) Expr { return c.count(1, 1).args[0] },
	}
}

func (c call) round(how value.Rounding) Expr {
	t, digits := c.first("a number", value.Type.IsNumber), num(c.setting(1, integer, value.Int(0)))
	if digits < -value.PrecisionMax || digits > value.PrecisionMax {
		c.args[1].Refuse("a number has at most %d digits", value.PrecisionMax)
	}
	result, whole := t, how == value.Nearest && len(c.args) == 1
	switch {
	case whole && t.Kind == value.KindDecimal:
		result = value.DecimalOf(t.Precision, 0)
	case whole:
		result = bigint
	case t.Kind == value.KindDecimal: // 9.5 may become 10.0
		result = value.DecimalOf(min(t.Precision+1, value.PrecisionMax), t.Scale)
	}
	return c.strict(result, func(a value.List) (value.Value, error) {
		rounded, err := value.Round(a[0], result, how, int32(digits))
		if err == nil && result.Kind == value.KindBigint {
			return value.Convert(rounded, t, result) // what is not finite has stayed a DOUBLE
		}
		return rounded, err
	})
}

// pick chooses among the arguments that are not NULL.
func (c call) pick(choose func(value.List) value.Value) Expr {
	return c.lenient(Unify(c.count(1, math.MaxInt).args), func(a value.List) (value.Value, error) { return among(a, choose), nil })
}

func among(all value.List, choose func(value.List) value.Value) value.Value {
	if present := withoutNulls(all); len(present) > 0 {
		return choose(present)
	}
	return nil
}

func withoutNulls(all value.List) value.List {
	return slices.DeleteFunc(slices.Clone(all), value.IsNull)
}

func greatest(all value.List) value.Value { return slices.MaxFunc(all, value.Compare) }
func least(all value.List) value.Value    { return slices.MinFunc(all, value.Compare) }
func earliest(all value.List) value.Value { return all[0] }

func distinct(all value.List) value.List {
	kept, seen := value.List{}, map[string]bool{}
	for _, item := range all {
		if identity := value.Identity(item); !seen[identity] {
			kept, seen[identity] = append(kept, item), true
		}
	}
	return kept
}

func (c call) array() value.Type {
	return c.first("an ARRAY", func(t value.Type) bool { return t.Kind == value.KindArray })
}

func collectionFunctions() functions {
	extreme := func(choose func(value.List) value.Value) func(call) Expr {
		return func(c call) Expr {
			return c.total(*c.count(1, 1).array().Element, func(a value.List) value.Value { return among(a[0].(value.List), choose) })
		}
	}
	entries := func(c call) Expr {
		t := *c.count(1, 1).first("a MAP", func(t value.Type) bool { return t.Kind == value.KindMap }).Element
		if c.name == "MAP_KEYS" {
			t = text
		}
		return c.total(value.ArrayOf(t), func(a value.List) value.Value {
			items, all := value.List{}, a[0].(value.Map)
			for i, key := range all.Keys() {
				if items = append(items, all[key]); c.name == "MAP_KEYS" {
					items[i] = value.String(key)
				}
			}
			return items
		})
	}
	return functions{
		"ARRAY_LENGTH": func(c call) Expr {
			c.count(1, 1).array()
			return c.total(integer, func(a value.List) value.Value { return value.Int(len(a[0].(value.List))) })
		},
		"ARRAY_CONTAINS": func(c call) Expr {
			t := c.count(2, 2).array()
			return c.takes(0, t, *t.Element).lenient(boolean, func(a value.List) (value.Value, error) {
				items, _ := a[0].(value.List)
				return value.Bool(items.Has(a[1])), nil
			})
		},
		"ARRAY_DISTINCT": func(c call) Expr {
			return c.total(c.count(1, 1).array(), func(a value.List) value.Value { return distinct(a[0].(value.List)) })
		},
		"ARRAY_JOIN": func(c call) Expr {
			t, separator := c.count(1, 2).array(), str(c.setting(1, text, value.String(",")))
			return c.strict(text, func(a value.List) (value.Value, error) {
				var texts value.List
				for _, item := range a[0].(value.List) {
					texts = append(texts, value.String(value.Text(item, *t.Element)))
				}
				return joined(texts, separator)
			})
		},
		"ARRAY_MAX": extreme(greatest), "ARRAY_MIN": extreme(least), "MAP_KEYS": entries, "MAP_VALUES": entries,
	}
}
