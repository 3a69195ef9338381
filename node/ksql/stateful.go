package ksql

import (
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/streams"
)

type table = streams.Table[value.List, value.List]

// columnsOf takes an absent row for a deleted one.
func columnsOf(row *value.List) value.List {
	if row == nil {
		return value.List{}
	}
	return *row
}

func changes(t table) rows {
	return streams.MapValues(streams.Changes(t), func(_ value.List, row *value.List) value.List { return columnsOf(row) })
}

// diff keeps each key's last two rows.
func (b builder) diff(step *plan.Diff) rows {
	name := b.name(step.ID)
	versions := streams.Aggregate(b.build(step.Input).GroupByKey(name, internal(nil)), name,
		func() value.List { return value.List{value.List{}, value.List{}} },
		func(_, row, last value.List) value.List { return value.List{last[1], row} },
		format.Internal{})
	return streams.FlatMapValues(changes(versions), func(_, last value.List) (signed []value.List) {
		for i, version := range last {
			if row := version.(value.List); len(row) > 0 {
				signed = append(signed, append(slices.Clip(row), value.Bool(i == 0)))
			}
		}
		return signed
	})
}

func (b builder) join(step *plan.Join) rows {
	name, stored := b.name(step.ID), internal(step.Key)
	left, right := b.arriving(step.Left, step.ID, false), b.arriving(step.Right, step.ID, true)
	latest := func(side rows, store string) table {
		return streams.Reduce(side.GroupByKey(store, stored), store, func(_, row value.List) value.List { return row })
	}
	combine := func(key value.List, left, right *value.List) value.List {
		l, r := columnsOf(left), columnsOf(right)
		if len(l) > 0 && (len(r) > 0 || step.KeepLeft) || len(r) > 0 && step.KeepRight {
			return step.Combine(key, l, r)
		}
		return value.List{}
	}
	var joined rows
	switch within := (streams.Join[value.List, value.List, value.List]{
		Name: name, Kind: streams.Inner, Before: step.Before, After: step.After, Grace: step.Grace, Key: stored.Key, Left: stored.Value, Right: stored.Value,
	}); {
	case step.LeftTable:
		return changes(streams.JoinTables(latest(left, name+"-left"), latest(right, name+"-right"), streams.Outer, combine))
	case step.RightTable:
		joined = streams.JoinTable(left, latest(right, name+"-right"), streams.Left, name, stored,
			func(key, left value.List, right *value.List) value.List { return combine(key, &left, right) })
	default:
		if step.KeepRight {
			within.Kind = streams.Outer
		} else if step.KeepLeft {
			within.Kind = streams.Left
		}
		joined = streams.JoinStreams(left, right, within, combine)
	}
	return joined.Filter(func(_, columns value.List) bool { return len(columns) > 0 })
}

func (b builder) aggregate(step *plan.Aggregate) rows {
	name := b.name(step.ID)
	groups := b.arriving(step.Input, step.ID, false).GroupByKey(name, internal(nil))
	if w := step.Window; w.Size > 0 {
		windows := streams.WindowedBy(groups, streams.Windows{Size: w.Size, Advance: w.Advance, Grace: w.Grace, Retention: w.Retention})
		return fold(b, step, windows, func(key streams.Windowed[value.List]) value.List {
			return append(slices.Clip(key.Key), value.Int(key.Start))
		})
	}
	return fold(b, step, groups, func(key value.List) value.List { return key })
}

// fold keeps the state of each function for each group.
func fold[Key any](b builder, step *plan.Aggregate, groups streams.Grouped[Key, value.List], keyOf func(Key) value.List) rows {
	states := streams.Aggregate(groups, b.name(step.ID),
		func() value.List { return make(value.List, len(step.Functions)) },
		func(_ Key, row, before value.List) value.List {
			after := slices.Clone(before)
			for i, function := range step.Functions {
				switch argument := row[1+i]; {
				case argument == nil && !function.KeepsNulls:
				case row[0] == value.Bool(true):
					after[i] = function.Remove(before[i], argument)
				default:
					after[i] = function.Add(before[i], argument)
				}
			}
			return after
		}, format.Internal{})
	finished := streams.MapTable(states, func(r streams.Record[Key, value.List]) value.List {
		results := make(value.List, len(r.Value))
		for i, function := range step.Functions {
			results[i] = function.Result(r.Value[i])
		}
		return step.Columns(keyOf(r.Key), results)
	})
	shown := finished.Filter(func(_ Key, columns value.List) bool { return step.Having(columns, b.report) })
	return streams.Map(streams.Changes(shown), func(key Key, row *value.List) (value.List, value.List) { return keyOf(key), columnsOf(row) })
}
