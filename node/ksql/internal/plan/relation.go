package plan

import (
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

type column struct {
	value.Field
	source string // its alias
	hidden bool   // from *
}

func (c column) reference(at syntax.Position) *syntax.Expr {
	return &syntax.Expr{Position: at, Form: syntax.Reference, Qualifier: c.source, Text: c.Name}
}

// relation is what is known of a step's rows.
type relation struct {
	step     Step
	columns  []column
	table    bool
	joined   bool
	windowed bool
	key      []keyColumn

	// spread is the format by whose bytes the rows are partitioned, or nil if that is the internal one.
	spread     *format.Spec
	partitions int // or 0 after a Shuffle, which takes as many as a join needs
}

// keyColumn lists the expressions that stand for one column of the key.
type keyColumn struct {
	Type  value.Type
	equal []*syntax.Expr
	// matched are equal only in the rows that an outer join has found a match for.
	matched []*syntax.Expr
}

func scan(source *Source, named syntax.Relation) relation {
	r := relation{
		step: &Scan{source}, columns: source.columnsOf(named.Alias), table: source.Table, windowed: source.Key.Windowed,
		spread: &source.Key, partitions: source.Partitions,
	}
	for _, c := range r.columns[:len(source.Key.Fields)] {
		r.key = append(r.key, keyColumn{Type: c.Type, equal: []*syntax.Expr{c.reference(named.Source.Position)}})
	}
	return r
}

// find returns the indexes of the columns that a reference may mean.
func (r relation) find(e *syntax.Expr) (found []int) {
	for i, c := range r.columns {
		if c.Name == e.Text && (e.Qualifier == "" || e.Qualifier == c.source) {
			found = append(found, i)
		}
	}
	return found
}

func (r relation) resolve(e *syntax.Expr) int {
	found := r.find(e)
	if len(found) == 1 {
		return found[0]
	}
	var names []string
	for _, c := range r.columns {
		if e.Qualifier == "" || e.Qualifier == c.source {
			names = append(names, c.Name)
		}
	}
	switch {
	case len(found) > 1:
		e.Refuse("%s is ambiguous: write %s.%[1]s or %[3]s.%[1]s", e.Text, r.columns[found[0]].source, r.columns[found[1]].source)
	case len(names) == 0:
		e.Refuse("%s is no source of this query; the field of a STRUCT is written %[1]s->%s", e.Qualifier, e.Text)
	case e.Text == windowStart || e.Text == windowEnd:
		e.Refuse("%s needs a windowed source, or else WINDOW, and then belongs in SELECT or HAVING, outside any aggregate", e.Text)
	}
	e.Refuse("there is no column %s%s", e.Text, expr.Suggest(e.Text, names))
	return 0
}

// scope implements expr.Scope.
func (r relation) scope(e *syntax.Expr) (expr.Expr, bool) {
	if e.Form != syntax.Reference {
		return expr.Expr{}, false
	}
	index := r.resolve(e)
	read := expr.Column(e.Position, index, r.columns[index].Type)
	if e.Text == rowTime || e.Text == windowStart || e.Text == windowEnd {
		read = read.AsMillis()
	}
	return read, true
}

// same reports whether two expressions are, however their columns are spelt.
func (r relation) same(a, b *syntax.Expr) bool {
	if a.Form != b.Form || a.Text != b.Text {
		return false
	}
	if a.Form == syntax.Reference {
		return slices.Equal(r.find(a), r.find(b))
	}
	return a.Type.Equal(b.Type) && value.Equal(a.Value, b.Value) && slices.EqualFunc(a.Args, b.Args, r.same)
}

func (r relation) isAmong(e *syntax.Expr, others []*syntax.Expr) bool {
	return slices.ContainsFunc(others, func(other *syntax.Expr) bool { return r.same(e, other) })
}

func (r relation) isKeyedBy(key ...*syntax.Expr) bool {
	return slices.EqualFunc(key, r.key, func(e *syntax.Expr, k keyColumn) bool { return r.isAmong(e, k.equal) })
}

// compileKey returns the expressions of a new key, and its columns.
func (r relation) compileKey(list []*syntax.Expr) (parts []expr.Expr, key []keyColumn) {
	for i, e := range list {
		part := expr.Compile(e, r.scope)
		if part.Type.Holds(value.KindMap) {
			e.Refuse("a key cannot hold a MAP")
		} else if r.isAmong(e, list[:i]) {
			e.Refuse("this is in the list already")
		}
		parts, key = append(parts, part), append(key, keyColumn{Type: part.Type, equal: []*syntax.Expr{e}})
	}
	return parts, key
}

// then adds a step that needs no state.
func (r *relation) then(rekeys bool, apply func(Row, Report) []Row) {
	r.step = &Map{Input: r.step, Rekeys: rekeys, Apply: apply}
}

// rekey gives the rows of a stream a new key, which is null if its only column is.
func (r *relation) rekey(list []*syntax.Expr) {
	var parts []expr.Expr
	parts, r.key = r.compileKey(list)
	r.then(true, func(row Row, report Report) []Row {
		if row.Key = evaluateAll(parts, row.Columns, report); len(parts) == 0 || len(parts) == 1 && row.Key[0] == nil {
			row.Key = nil
		}
		return []Row{row}
	})
}

// shuffle partitions the rows by the bytes of their keys in a format.
func (r *relation) shuffle(id string, spread *format.Spec) {
	r.step, r.spread, r.partitions = &Shuffle{Input: r.step, ID: id, Key: spread}, spread, 0
}

// isSteady reports whether equal keys have equal bytes, whoever wrote them, and the other way round.
func (r relation) isSteady() bool { return r.spread == nil || r.spread.Name == format.Kafka }
