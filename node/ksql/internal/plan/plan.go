// Package plan checks statements against a catalog of streams and tables, and
// turns queries into steps. It refuses in the manner of package syntax.
package plan

import (
	"time"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Row is what flows between steps. A null key is nil. That of a window ends with its start.
type Row struct{ Key, Columns value.List }

// Deletion is the row that takes a key out of a table.
func Deletion(key value.List) Row { return Row{Key: key, Columns: value.List{}} }

// Deletes reports whether the row is a Deletion.
func (r Row) Deletes() bool { return len(r.Columns) == 0 }

// Report is told why an expression gave NULL, or a row was dropped.
type Report func(error)

// Query is a tree of steps.
type Query struct {
	ID      string // empty for a push or a pull query, as is Text
	Text    string
	Root    Step
	Sources []*Source
	Sink    *Source // or nil
	// Table is set if each row replaces the last one of its key.
	Table       bool
	Key, Fields []value.Field // of the rows
}

// Step is a pointer to one of Scan, Map, Shuffle, Diff, Join and Aggregate.
type Step interface{ isStep() }

// Scan reads a source. Source.Row makes its rows.
type Scan struct{ Source *Source }

// Map is all that needs no state.
type Map struct {
	Input  Step
	Rekeys bool
	Apply  func(Row, Report) []Row
}

// Shuffle brings the rows of one key to one partition.
type Shuffle struct {
	Input Step
	ID    string
	Key   *format.Spec // that of the topic whose partitions it must agree with, or nil
}

// Diff turns a table into a stream. Each change gives the old row, then the new
// one, with one more column that says whether it is being taken out.
type Diff struct {
	Input Step
	ID    string
}

// Join matches rows of equal keys. Either both sides are tables, or the right one is, or it has Within.
type Join struct {
	ID                    string
	Left, Right           Step
	LeftTable, RightTable bool
	KeepLeft, KeepRight   bool
	Before, After, Grace  time.Duration // of a right row's time, against a left one's
	Key                   *format.Spec  // as for Shuffle

	leftWidth, rightWidth int
}

// Combine makes the columns of a match. A side that has none is nil.
func (j *Join) Combine(key, left, right value.List) value.List {
	columns := make(value.List, j.leftWidth+j.rightWidth+1)
	copy(columns, left)
	copy(columns[j.leftWidth:], right)
	copy(columns[j.leftWidth+j.rightWidth:], key)
	return columns
}

// Aggregate makes a table. Its input's columns are whether the row is being taken out, then each function's argument.
type Aggregate struct {
	Input     Step
	ID        string
	OfTable   bool
	Functions []expr.Aggregate
	Window    Window // zero if it has none
	// Having is given what Columns returns.
	Having func(value.List, Report) bool
}

// Window is a tumbling one if it advances by its size.
type Window struct{ Size, Advance, Grace, Retention time.Duration }

// Columns makes those of a group: the key, the window's start and end, and the functions' results.
func (a *Aggregate) Columns(key, results value.List) value.List {
	columns := append(make(value.List, 0, len(key)+1+len(results)), key...)
	if a.Window.Size > 0 {
		columns = append(columns, key[len(key)-1].(value.Int)+value.Int(a.Window.Size.Milliseconds()))
	}
	return append(columns, results...)
}

func (*Scan) isStep()      {}
func (*Map) isStep()       {}
func (*Shuffle) isStep()   {}
func (*Diff) isStep()      {}
func (*Join) isStep()      {}
func (*Aggregate) isStep() {}

// evaluate gives NULL for an expression that fails, as ksqlDB does.
func evaluate(e expr.Expr, columns value.List, report Report) value.Value {
	v, err := e.Eval(columns)
	if err != nil {
		report(&syntax.Error{Position: e.Position, Reason: err.Error()})
		return nil
	}
	return v
}

func evaluateAll(all []expr.Expr, columns value.List, report Report) value.List {
	values := make(value.List, len(all))
	for i, e := range all {
		values[i] = evaluate(e, columns, report)
	}
	return values
}

// condition compiles WHERE or HAVING, which may be nil.
func condition(e *syntax.Expr, scope expr.Scope) func(value.List, Report) bool {
	if e == nil {
		return func(value.List, Report) bool { return true }
	}
	holds := expr.Compile(e, scope).As(value.Of(value.KindBoolean))
	return func(columns value.List, report Report) bool {
		return evaluate(holds, columns, report) == value.Bool(true)
	}
}
