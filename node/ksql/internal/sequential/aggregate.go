package sequential

import (
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

type group struct {
	key  value.List
	rows []value.List
}

// aggregate sorts the rows into groups, and returns the final row of each.
func aggregate(step *plan.Aggregate, inputs []event) (events []event) {
	var groups []*group
	byKey, clocks := map[string]*group{}, map[int32]int64{}
	for _, input := range inputs {
		clocks[input.Task] = max(clocks[input.Task], input.Time)
		for _, key := range keysOf(step.Window, input, clocks[input.Task]) {
			identity := value.Identity(key)
			if byKey[identity] == nil {
				byKey[identity] = &group{key: key}
				groups = append(groups, byKey[identity])
			}
			byKey[identity].rows = append(byKey[identity].rows, input.Columns)
		}
	}
	for _, g := range groups {
		var results value.List
		for i, function := range step.Functions {
			results = append(results, resultOf(function, g.rows, i+1))
		}
		if columns := step.Columns(g.key, results); step.Having(columns, ignore) {
			events = append(events, event{Row: plan.Row{Key: g.key, Columns: columns}})
		}
	}
	return events
}

// keysOf lists a row's groups: one for each window that holds it, and is still open by the task's clock.
func keysOf(window plan.Window, input event, clock int64) (keys []value.List) {
	if window.Size == 0 {
		return []value.List{input.Key}
	}
	size, advance := window.Size.Milliseconds(), window.Advance.Milliseconds()
	for start := input.Time / advance * advance; start >= 0 && start+size > input.Time; start -= advance {
		if start+size+window.Grace.Milliseconds() > clock {
			keys = append(keys, append(slices.Clip(input.Key), value.Int(start)))
		}
	}
	return keys
}

func resultOf(f expr.Aggregate, rows []value.List, column int) value.Value {
	values, count, sum := value.List{}, 0, value.Value(nil)
	roomy := f.Argument.Type
	if roomy.Precision = value.PrecisionMax + 19; roomy.IsNumber() {
		sum = value.Zero(roomy)
	}
	for _, row := range rows {
		if row[column] == nil && !f.KeepsNulls {
			continue
		}
		operator, change := byte('+'), 1
		if row[0] == value.Bool(true) {
			operator, change = '-', -1
		}
		if values, count = append(values, row[column]), count+change; f.Name == "SUM" || f.Name == "AVG" {
			sum, _ = value.Calculate(operator, sum, row[column], roomy)
		}
	}
	switch f.Name {
	case "COUNT":
		return value.Int(count)
	case "SUM":
		sum, _ = value.Convert(sum, f.Type, f.Type)
		return sum
	case "AVG":
		if count == 0 {
			return value.Zero(f.Type)
		}
		divisor, _ := value.Convert(value.Int(count), value.Of(value.KindBigint), f.Type)
		mean, _ := value.Calculate('/', sum, divisor, f.Type)
		return mean
	}
	return selectionOf(f, values)
}

// selectionOf is for the functions that only ever see a stream.
func selectionOf(f expr.Aggregate, values value.List) value.Value {
	first := func(list value.List, count int) value.List { return list[:min(len(list), count)] }
	descending := slices.Clone(values)
	slices.SortStableFunc(descending, func(a, b value.Value) int { return value.Compare(b, a) })
	switch f.Name {
	case "COUNT_DISTINCT":
		return value.Int(len(slices.CompactFunc(descending, value.Equal)))
	case "COLLECT_LIST":
		return first(values, expr.CollectedMax)
	case "COLLECT_SET":
		return firstDistinct(values)
	case "TOPK":
		return first(descending, f.Limit)
	case "TOPKDISTINCT":
		return first(slices.CompactFunc(descending, value.Equal), f.Limit)
	case "HISTOGRAM":
		counts := value.Map{}
		for _, v := range firstDistinct(values) {
			others := slices.DeleteFunc(slices.Clone(values), func(other value.Value) bool { return other == v })
			counts[string(v.(value.String))] = value.Int(len(values) - len(others))
		}
		return counts
	}
	switch {
	case len(values) == 0:
		return nil
	case f.Name == "MIN":
		return slices.MinFunc(values, value.Compare)
	case f.Name == "MAX":
		return descending[0]
	case f.Name == "EARLIEST_BY_OFFSET":
		return values[0]
	}
	return values[len(values)-1]
}

func firstDistinct(values value.List) value.List {
	distinct := value.List{}
	for _, v := range values {
		if len(distinct) < expr.CollectedMax && !distinct.Has(v) {
			distinct = append(distinct, v)
		}
	}
	return distinct
}
