// Package sequential evaluates a query by plain loops over all its input. It has
// no topology, task, store or transaction, and computes each aggregate from its definition.
//
// It shares the plan's stateless steps with the real evaluation. From the run it takes
// only the order in which rows reached each join and each grouping, never a row.
package sequential

import (
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Evaluate returns a query's rows. Of a table's, only the last of each key counts.
// Records gives those of a source, with each partition's in order.
func Evaluate(query *plan.Query, records func(*plan.Source) []plan.Record, arrivals []plan.Arrival) (rows []plan.Row) {
	e := evaluation{records: records, arrivals: map[string][]plan.Arrival{}}
	for _, arrival := range arrivals {
		if arrival.Query == query.ID {
			e.arrivals[arrival.Step] = append(e.arrivals[arrival.Step], arrival)
		}
	}
	for _, event := range e.events(query.Root) {
		rows = append(rows, event.Row)
	}
	return rows
}

type evaluation struct {
	records  func(*plan.Source) []plan.Record
	arrivals map[string][]plan.Arrival // by step
}

// event is a row with its time and, once it is in order, its task and its side.
type event = plan.Arrival

func ignore(error) {}

func (e evaluation) events(step plan.Step) (events []event) {
	switch step := step.(type) {
	case *plan.Scan:
		for _, record := range e.records(step.Source) {
			if row, seen := step.Source.Row(record, ignore); seen {
				millis, _ := step.Source.Time(record)
				events = append(events, event{Row: row, Time: millis})
			}
		}
	case *plan.Map:
		for _, input := range e.events(step.Input) {
			for _, row := range step.Apply(input.Row, ignore) {
				events = append(events, event{Row: row, Time: input.Time})
			}
		}
	case *plan.Shuffle:
		return e.events(step.Input)
	case *plan.Diff:
		return diff(e.events(step.Input))
	case *plan.Aggregate:
		return aggregate(step, inOrder(e.arrivals[step.ID], side{e.events(step.Input), step.OfTable}, side{}))
	case *plan.Join:
		inputs := inOrder(e.arrivals[step.ID], side{e.events(step.Left), step.LeftTable}, side{e.events(step.Right), step.RightTable})
		if step.RightTable {
			return joinTable(step, inputs)
		}
		return joinStreams(step, inputs)
	}
	return events
}

// side is one input of a step. The times of rows that come from a table mean nothing.
type side struct {
	events   []event
	timeless bool
}

// inOrder returns every event of the sides once, in the order of the arrivals. It passes
// over an arrival that is of no event, or is one too many. Events that never arrived come last.
func inOrder(arrivals []plan.Arrival, left, right side) (ordered []event) {
	type likeness struct {
		right bool
		row   string
		time  int64
	}
	likenessOf := func(e event) likeness {
		if e.Right && right.timeless || !e.Right && left.timeless {
			e.Time = 0
		}
		return likeness{e.Right, value.Identity(value.List{e.Key, e.Columns}), e.Time}
	}
	events, waiting := slices.Concat(left.events, right.events), map[likeness][]int{}
	for i := range events {
		events[i].Right, events[i].Task = i >= len(left.events), -1
		like := likenessOf(events[i])
		waiting[like] = append(waiting[like], i)
	}
	for _, arrival := range arrivals {
		like := likenessOf(arrival)
		if queue := waiting[like]; len(queue) > 0 {
			events[queue[0]].Task, waiting[like] = arrival.Task, queue[1:]
			ordered = append(ordered, events[queue[0]])
		}
	}
	return append(ordered, slices.DeleteFunc(events, func(e event) bool { return e.Task >= 0 })...)
}

func diff(changes []event) (events []event) {
	table := map[string]value.List{}
	for _, change := range changes {
		key := value.Identity(change.Key)
		for i, columns := range []value.List{table[key], change.Columns} {
			if len(columns) > 0 {
				events = append(events, event{Row: plan.Row{Key: change.Key, Columns: append(slices.Clip(columns), value.Bool(i == 0))}})
			}
		}
		table[key] = change.Columns
	}
	return events
}
