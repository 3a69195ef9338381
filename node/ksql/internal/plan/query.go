package plan

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// query plans a SELECT. One with an id is persistent: its key's columns go to the key, and not to the value.
func (c *Catalog) query(id string, s *syntax.Select) (*Query, relation) {
	q := &Query{ID: id}
	read := func(named syntax.Relation) relation {
		q.Sources = append(q.Sources, c.Source(named.Source))
		return scan(q.Sources[len(q.Sources)-1], named)
	}
	r := read(s.From)
	for i, j := range s.Joins {
		r = join(fmt.Sprint("join", i+1), r, read(j.Relation), j)
	}
	items := r.expand(s.Items, id != "")
	var scope expr.Scope
	var groups *Aggregate
	var tables *explosion
	switch {
	case s.GroupBy != nil:
		groups, scope = r.group("groups", s)
	case s.Window != nil:
		s.Window.Refuse("WINDOW needs GROUP BY")
	case s.Having != nil:
		s.Having.Refuse("HAVING needs GROUP BY")
	default:
		r.filter(s.Where)
		r.partitionBy(s.PartitionBy)
		tables = &explosion{relation: r}
		scope = tables.scope
	}
	if id != "" {
		q.Key, items = r.takeKey(s, items, scope)
	}
	var columns []expr.Expr
	for _, item := range items {
		columns = append(columns, expr.Compile(item.Expr, scope))
		q.Fields = append(q.Fields, value.Field{Name: item.Name, Type: columns[len(columns)-1].Type})
	}
	if groups != nil && len(groups.Functions) == 0 {
		s.GroupBy[0].Refuse("GROUP BY needs an aggregate, such as COUNT(*), in SELECT or HAVING")
	}
	if tables != nil && len(tables.arrays) > 0 {
		r.then(false, tables.apply)
	}
	r.then(false, func(row Row, report Report) []Row {
		if !row.Deletes() {
			row.Columns = evaluateAll(columns, row.Columns, report)
		}
		return []Row{row}
	})
	q.Root, q.Table = r.step, r.table
	return q, r
}

// expand spells out *, and names every item as ksqlDB does.
func (r relation) expand(given []syntax.Item, persistent bool) (items []syntax.Item) {
	unnamed := 0
	for _, item := range given {
		switch e := item.Expr; {
		case e == nil:
			items = append(items, r.star(item, persistent)...)
			continue
		case item.Name != "":
		case e.Form == syntax.Reference && len(r.find(&syntax.Expr{Text: e.Text})) > 1:
			item.Name = e.Qualifier + "_" + e.Text
		case e.Form == syntax.Reference || e.Form == syntax.Field:
			item.Name = e.Text
		default:
			item.Name = fmt.Sprint("KSQL_COL_", unnamed)
			unnamed++
		}
		items = append(items, item)
	}
	taken := map[string]bool{}
	for _, item := range items {
		if persistent && isSystemColumn(item.Name) {
			item.Refuse("a stream or a table cannot have a column of its own called %s: rename it with AS", item.Name)
		} else if taken[item.Name] {
			item.Refuse("there is already a column %s: rename this one with AS", item.Name)
		}
		taken[item.Name] = true
	}
	return items
}

func (r relation) star(star syntax.Item, persistent bool) (items []syntax.Item) {
	for _, c := range r.columns {
		if c.hidden || star.Name != "" && star.Name != c.source || persistent && isSystemColumn(c.Name) {
			continue
		}
		item := syntax.Item{Position: star.Position, Expr: c.reference(star.Position), Name: c.Name}
		if r.joined && c.source != "" {
			item.Name = c.source + "_" + c.Name
		}
		items = append(items, item)
	}
	if len(items) == 0 {
		star.Refuse("%s is no source of this query", star.Name)
	}
	return items
}

// filter deletes from a table the rows that it does not pass.
func (r *relation) filter(where *syntax.Expr) {
	if where == nil {
		return
	}
	holds, table := condition(where, r.scope), r.table
	r.then(false, func(row Row, report Report) []Row {
		switch {
		case !row.Deletes() && holds(row.Columns, report):
			return []Row{row}
		case table:
			return []Row{Deletion(row.Key)}
		}
		return nil
	})
}

func (r *relation) partitionBy(list []*syntax.Expr) {
	switch {
	case list == nil:
	case r.table || r.windowed:
		list[0].Refuse("PARTITION BY is only for a stream without windows")
	case len(list) == 1 && list[0].Form == syntax.Literal && list[0].Value == nil:
		r.rekey(nil)
	default:
		r.rekey(list)
	}
}

// takeKey finds the items that name the key's columns, and returns the others.
func (r relation) takeKey(s *syntax.Select, items []syntax.Item, scope expr.Scope) (key []value.Field, rest []syntax.Item) {
	for _, item := range items {
		expr.Compile(item.Expr, scope) // a misspelt key is not a missing one
	}
	rest = slices.Clone(items)
	for _, column := range r.key {
		at := -1
		for _, wanted := range slices.Concat(column.equal, column.matched) {
			isWanted := func(item syntax.Item) bool { return r.same(item.Expr, wanted) }
			if at = slices.IndexFunc(rest, isWanted); at < 0 {
				continue
			}
			if again := slices.IndexFunc(rest[at+1:], isWanted); again >= 0 {
				rest[at+1+again].Refuse("this is the key already: AS_VALUE(...) copies it to the value")
			}
			break
		}
		if first := column.equal[0]; at < 0 && first.Form == syntax.Reference {
			s.Refuse("SELECT must include the key, %s", first.Text)
		} else if at < 0 {
			first.Refuse("SELECT must include this, since it is the key")
		}
		key, rest = append(key, value.Field{Name: rest[at].Name, Type: column.Type}), slices.Delete(rest, at, at+1)
	}
	if len(rest) == 0 {
		s.Refuse("SELECT needs a column besides the key: AS_VALUE(...) copies the key to the value")
	}
	return key, rest
}

// explosion gives a row for each item of the arrays that EXPLODE is applied to. Several go side by side.
type explosion struct {
	relation
	calls  []*syntax.Expr
	arrays []expr.Expr
}

func (x *explosion) scope(e *syntax.Expr) (expr.Expr, bool) {
	if e.Form != syntax.Call || e.Text != expr.Explode || x.table {
		return x.relation.scope(e)
	}
	if !slices.Contains(x.calls, e) {
		if len(e.Args) != 1 {
			e.Refuse("%s takes one argument", e.Text)
		}
		x.calls, x.arrays = append(x.calls, e), append(x.arrays, expr.Compile(e.Args[0], x.relation.scope))
	}
	i := slices.Index(x.calls, e)
	if t := x.arrays[i].Type; t.Kind != value.KindArray {
		e.Args[0].Refuse("%s takes an ARRAY, but this is %v", e.Text, t)
	}
	return expr.Column(e.Position, len(x.columns)+i, *x.arrays[i].Type.Element), true
}

func (x *explosion) apply(row Row, report Report) (rows []Row) {
	for i, array := range evaluateAll(x.arrays, row.Columns, report) {
		items, _ := array.(value.List)
		for at, item := range items {
			if at == len(rows) {
				rows = append(rows, Row{row.Key, slices.Concat(row.Columns, make(value.List, len(x.arrays)))})
			}
			rows[at].Columns[len(row.Columns)+i] = item
		}
	}
	return rows
}
