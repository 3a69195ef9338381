package expr

import (
	"maps"
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// CollectedMax bounds what COLLECT_LIST, COLLECT_SET, TOPK and HISTOGRAM hold, as in ksqlDB.
const CollectedMax = 1000

// Aggregate folds the values of an argument into a state, which is NULL at first.
type Aggregate struct {
	Name     string
	Argument Expr
	Type     value.Type // of the result

	KeepsNulls bool // otherwise they are not added or removed
	Limit      int  // the K of TOPK

	Add    func(state, v value.Value) value.Value
	Remove func(state, v value.Value) value.Value // nil if it cannot aggregate a table
	Result func(state value.Value) value.Value
}

func aggregates() map[string]func(call, *Aggregate) {
	return map[string]func(call, *Aggregate){
		"COUNT": count, "SUM": sum, "AVG": average, "MIN": extreme, "MAX": extreme, "EARLIEST_BY_OFFSET": byOffset, "LATEST_BY_OFFSET": byOffset,
		"COUNT_DISTINCT": countDistinct, "COLLECT_LIST": collect, "COLLECT_SET": collect, "TOPK": top, "TOPKDISTINCT": top, "HISTOGRAM": histogram,
	}
}

// Aggregates names them, sorted.
func Aggregates() []string { return slices.Sorted(maps.Keys(aggregates())) }

// IsAggregate reports whether there is one of that name.
func IsAggregate(name string) bool { return aggregates()[name] != nil }

// CompileAggregate is Compile for the call of one.
func CompileAggregate(e *syntax.Expr, scope Scope) Aggregate {
	c := call{Position: e.Position, name: e.Text}
	for _, arg := range e.Args {
		c.args = append(c.args, Compile(arg, scope))
	}
	if c.name == "COUNT" && len(c.args) == 0 {
		c.args = []Expr{constant(c.Position, value.Bool(true), boolean)}
	}
	c.count(1, 2)
	a := Aggregate{Name: c.name, Argument: c.args[0], Type: c.args[0].Type, Result: func(state value.Value) value.Value { return state }}
	aggregates()[c.name](c, &a)
	return a
}

// startingAt has Result give a value for the state NULL.
func (a *Aggregate) startingAt(initial value.Value) {
	a.Result = func(state value.Value) value.Value {
		if state == nil {
			return initial
		}
		return state
	}
}

func intOf(state value.Value) value.Int {
	number, _ := state.(value.Int)
	return number
}

// listOf may be appended to.
func listOf(state value.Value) value.List {
	list, _ := state.(value.List)
	return slices.Clip(list)
}

func count(c call, a *Aggregate) {
	c.count(1, 1)
	a.Type = bigint
	a.Add = func(state, _ value.Value) value.Value { return intOf(state) + 1 }
	a.Remove = func(state, _ value.Value) value.Value { return intOf(state) - 1 }
	a.startingAt(value.Int(0))
}

// total never fails: like an integer's, the sum of a DECIMAL keeps its type, but it may outgrow that for a while.
func total(operator byte, t value.Type) func(state, v value.Value) value.Value {
	roomy := t
	roomy.Precision += 19
	return func(state, v value.Value) value.Value {
		if state == nil {
			state = value.Zero(t)
		}
		state, _ = value.Calculate(operator, state, v, roomy)
		return state
	}
}

func sum(c call, a *Aggregate) {
	t := c.count(1, 1).first("a number", value.Type.IsNumber)
	a.Add, a.Remove = total('+', t), total('-', t)
	a.Result = func(state value.Value) value.Value {
		if state == nil {
			return value.Zero(t)
		}
		fitted, _ := value.Convert(state, t, t) // NULL if it does not fit
		return fitted
	}
}

func average(c call, a *Aggregate) {
	c.count(1, 1).first("a number", value.Type.IsNumber)
	a.Type, a.Argument = double, a.Argument.cast(double)
	step := func(operator byte, change value.Int) func(state, v value.Value) value.Value {
		sum := total(operator, double)
		return func(state, v value.Value) value.Value {
			before := append(listOf(state), nil, nil)
			return value.List{sum(before[0], v), intOf(before[1]) + change}
		}
	}
	a.Add, a.Remove = step('+', 1), step('-', -1)
	a.Result = func(state value.Value) value.Value {
		parts := append(listOf(state), nil, nil)
		if intOf(parts[1]) == 0 {
			return value.Zero(double)
		}
		divisor, _ := value.Convert(parts[1], bigint, double)
		mean, _ := value.Calculate('/', parts[0], divisor, double)
		return mean
	}
}

func extreme(c call, a *Aggregate) {
	c.count(1, 1).first("what has an order", value.Type.IsOrdered)
	better := map[string]int{"MIN": -1, "MAX": 1}[c.name]
	a.Add = func(state, v value.Value) value.Value {
		if state == nil || value.Compare(v, state) == better {
			return v
		}
		return state
	}
}

// byOffset keeps its value in a list, to tell a NULL from none.
func byOffset(c call, a *Aggregate) {
	a.KeepsNulls = c.setting(1, boolean, value.Bool(true)) == value.Bool(false)
	a.Add = func(state, v value.Value) value.Value {
		if state == nil || c.name == "LATEST_BY_OFFSET" {
			return value.List{v}
		}
		return state
	}
	a.Result = func(state value.Value) value.Value { return append(listOf(state), nil)[0] }
}

// countDistinct is exact, where ksqlDB estimates.
func countDistinct(c call, a *Aggregate) {
	c.count(1, 1)
	a.Type = bigint
	a.Add = func(state, v value.Value) value.Value {
		if at, found := slices.BinarySearchFunc(listOf(state), v, value.Compare); !found {
			return slices.Insert(listOf(state), at, v)
		}
		return state
	}
	a.Result = func(state value.Value) value.Value { return value.Int(len(listOf(state))) }
}

func collect(c call, a *Aggregate) {
	c.count(1, 1)
	a.Type, a.KeepsNulls = value.ArrayOf(a.Type), true
	a.Add = func(state, v value.Value) value.Value {
		if all := listOf(state); len(all) < CollectedMax && (c.name == "COLLECT_LIST" || !all.Has(v)) {
			return append(all, v)
		}
		return state
	}
	a.startingAt(value.List{})
}

func top(c call, a *Aggregate) {
	a.Type = value.ArrayOf(c.count(2, 2).first("what has an order", value.Type.IsOrdered))
	if a.Limit = num(c.setting(1, integer, nil)); a.Limit < 1 || a.Limit > CollectedMax {
		c.args[1].Refuse("%s keeps from 1 to %d values", c.name, CollectedMax)
	}
	a.Add = func(state, v value.Value) value.Value {
		best := listOf(state)
		at, found := slices.BinarySearchFunc(best, v, func(a, b value.Value) int { return value.Compare(b, a) })
		if found && c.name == "TOPKDISTINCT" {
			return state
		}
		return slices.Insert(best, at, v)[:min(len(best)+1, a.Limit)]
	}
	a.startingAt(value.List{})
}

func histogram(c call, a *Aggregate) {
	a.Type, a.Argument = value.MapOf(bigint), c.takes(0, text).args[0]
	a.Add = func(state, v value.Value) value.Value {
		before, _ := state.(value.Map)
		if len(before) == CollectedMax && before[str(v)] == nil {
			return state
		}
		after := make(value.Map, len(before)+1)
		maps.Copy(after, before)
		after[str(v)] = intOf(before[str(v)]) + 1
		return after
	}
	a.startingAt(value.Map{})
}
