package plan

import (
	"errors"
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

var errNullGroup = errors.New("dropped a row whose GROUP BY has a NULL")

// group makes the relation a table of groups, and returns the scope of its rows.
// The step gains a function for each aggregate that the scope meets.
func (r *relation) group(id string, s *syntax.Select) (*Aggregate, expr.Scope) {
	input, step := *r, &Aggregate{ID: id, OfTable: r.table}
	switch {
	case r.windowed:
		s.GroupBy[0].Refuse("GROUP BY on a windowed source is not supported")
	case s.PartitionBy != nil:
		s.PartitionBy[0].Refuse("a query cannot have both GROUP BY and PARTITION BY")
	case s.Window != nil && r.table:
		s.Window.Refuse("only a stream can be grouped into windows")
	case s.Window != nil:
		step.Window = windowOf(s.Window)
	case r.table:
		r.step = &Diff{Input: r.step, ID: id + "-diff"}
	}
	parts, key := r.compileKey(s.GroupBy)
	where, moves := condition(s.Where, r.scope), r.table || !r.isKeyedBy(s.GroupBy...) || !r.isSteady()
	r.then(moves, func(row Row, report Report) []Row {
		if !where(row.Columns, report) {
			return nil
		}
		group := Row{evaluateAll(parts, row.Columns, report), make(value.List, 1, 1+len(step.Functions))}
		if group.Key.HasNull() {
			report(errNullGroup)
			return nil
		}
		group.Columns[0] = value.Bool(input.table && row.Columns[len(input.columns)] == value.Bool(true))
		for _, function := range step.Functions {
			group.Columns = append(group.Columns, evaluate(function.Argument, row.Columns, report))
		}
		return []Row{group}
	})
	if moves {
		r.shuffle(id, nil)
	}
	step.Input, r.step, r.key, r.table, r.windowed = r.step, step, key, true, s.Window != nil
	scope := input.groupScope(s, key, step)
	step.Having = condition(s.Having, scope)
	return step, scope
}

func windowOf(w *syntax.Window) Window {
	window := Window{Size: w.Size, Advance: w.Advance, Grace: graceOf(w.Grace, w.Size)}
	if w.Retention != nil {
		if window.Retention = *w.Retention; window.Retention < window.Size+window.Grace {
			w.Refuse("RETENTION must be at least the size plus the grace period, which is %v", window.Size+window.Grace)
		}
	}
	return window
}

// groupScope reads what Aggregate.Columns makes.
func (r relation) groupScope(s *syntax.Select, key []keyColumn, step *Aggregate) expr.Scope {
	var bounds []string
	if s.Window != nil {
		bounds = []string{windowStart, windowEnd}
	}
	var calls []*syntax.Expr
	return func(e *syntax.Expr) (expr.Expr, bool) {
		isThis := func(other *syntax.Expr) bool { return r.same(e, other) }
		if i := slices.IndexFunc(s.GroupBy, isThis); i >= 0 {
			return expr.Column(e.Position, i, key[i].Type), true
		}
		switch {
		case e.Form == syntax.Reference && slices.Contains(bounds, e.Text):
			return expr.Column(e.Position, len(key)+slices.Index(bounds, e.Text), value.Of(value.KindBigint)).AsMillis(), true
		case e.Form == syntax.Reference:
			r.resolve(e)
			e.Refuse("%s is neither in GROUP BY nor inside an aggregate, such as LATEST_BY_OFFSET(%[1]s)", e.Text)
		case e.Form != syntax.Call || !expr.IsAggregate(e.Text):
			return expr.Expr{}, false
		case !slices.ContainsFunc(calls, isThis):
			function := expr.CompileAggregate(e, r.scope)
			if r.table && function.Remove == nil {
				e.Refuse("%s cannot forget a row, as it must for a table: only COUNT, SUM and AVG can", e.Text)
			}
			calls, step.Functions = append(calls, e), append(step.Functions, function)
		}
		i := slices.IndexFunc(calls, isThis)
		return expr.Column(e.Position, len(key)+len(bounds)+i, step.Functions[i].Type), true
	}
}
