package plan

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
)

// Catalog holds the streams, the tables and the persistent queries, oldest first.
// Planning changes nothing, so a statement that fails later leaves no trace.
type Catalog struct {
	Sources []*Source
	Queries []*Query
	// Partitions says how many a topic has, or 0 if it does not exist.
	Partitions func(topic string) (int, error)
	// UsualPartitions is for a topic that does not exist. If it is 0, such a topic needs PARTITIONS.
	UsualPartitions int
	// Schema returns a subject's latest. It is nil if there is no registry to ask.
	Schema func(subject string) (registry.Schema, error)

	planned int // persistent queries, ever
}

// Add keeps a source and a query, either of which may be nil.
func (c *Catalog) Add(source *Source, query *Query) {
	if source != nil {
		c.Sources = append(c.Sources, source)
	}
	if query != nil {
		c.Queries = append(c.Queries, query)
		c.planned++
	}
}

// Find returns the source of that name, or nil.
func (c *Catalog) Find(name string) *Source {
	if i := slices.IndexFunc(c.Sources, func(s *Source) bool { return s.Name == name }); i >= 0 {
		return c.Sources[i]
	}
	return nil
}

// Source is Find for one that must exist.
func (c *Catalog) Source(name syntax.Name) *Source {
	source := c.Find(name.Text)
	if source == nil {
		var names []string
		for _, other := range c.Sources {
			names = append(names, other.Name)
		}
		name.Refuse("there is no stream or table %s%s", name.Text, expr.Suggest(name.Text, names))
	}
	return source
}

var unfitForID = regexp.MustCompile(`\W`)

// persistent plans a query that has a sink. Its id is also part of the names of its internal topics.
func (c *Catalog) persistent(prefix string, s *syntax.Select) (*Query, relation) {
	if s.Limit != nil {
		s.Limit.Refuse("LIMIT is only for push and pull queries")
	}
	return c.query(fmt.Sprintf("%.60s_%d", unfitForID.ReplaceAllString(prefix, "_"), c.planned), s)
}

// Select plans a push or a pull query.
func (c *Catalog) Select(s *syntax.Select) *Query {
	if s.Emit == nil && (s.Joins != nil || s.GroupBy != nil || s.PartitionBy != nil) {
		s.Refuse("a pull query cannot have JOIN, GROUP BY or PARTITION BY: add EMIT CHANGES to make it a push query")
	}
	query, _ := c.query("", s)
	return query
}

// Insert plans INSERT INTO ... SELECT. Columns go by position.
func (c *Catalog) Insert(s *syntax.InsertSelect) *Query {
	sink := c.writable(s.Into)
	query, rows := c.persistent("INSERTQUERY", s.Select)
	sameType := func(a, b value.Field) bool { return a.Type.Equal(b.Type) }
	switch {
	case sink.Table || query.Table:
		s.Into.Refuse("INSERT INTO ... SELECT is only for adding a stream to a stream")
	case rows.windowed != sink.Key.Windowed:
		s.Into.Refuse("either both %s and the query's source must have windows, or neither", sink.Name)
	case !slices.EqualFunc(query.Key, sink.Key.Fields, sameType):
		s.Select.Refuse("the query's key is (%s), but that of %s is (%s)", value.Describe(query.Key), sink.Name, value.Describe(sink.Key.Fields))
	case !slices.EqualFunc(query.Fields, sink.Value.Fields, sameType):
		s.Select.Refuse("the query's value is (%s), but that of %s is (%s)", value.Describe(query.Fields), sink.Name, value.Describe(sink.Value.Fields))
	}
	c.setSink(s.Into, query, sink)
	return query
}

func (c *Catalog) writable(name syntax.Name) *Source {
	source := c.Source(name)
	if source.ReadOnly {
		name.Refuse("%s was created as a SOURCE, so it is read-only", source.Name)
	}
	return source
}

func (c *Catalog) setSink(name syntax.Name, query *Query, sink *Source) {
	reached := []string{sink.Topic}
	for i := 0; i < len(reached); i++ {
		if query.Reads(reached[i]) {
			name.Refuse("the query would read its own output, through the topic %s", reached[i])
		}
		for _, other := range c.Queries {
			if other.Reads(reached[i]) && !slices.Contains(reached, other.Sink.Topic) {
				reached = append(reached, other.Sink.Topic)
			}
		}
	}
	for _, other := range c.Queries {
		if other.Sink.Topic == sink.Topic && other.Sink != sink {
			name.Refuse("the query %s already writes %s to the topic %s", other.ID, other.Sink.Name, sink.Topic)
		}
	}
	query.Sink = sink
}

// Reads reports whether one of the query's sources has that topic.
func (q *Query) Reads(topic string) bool {
	return slices.ContainsFunc(q.Sources, func(s *Source) bool { return s.Topic == topic })
}

// Values computes the record of INSERT INTO ... VALUES. Its timestamp is negative unless ROWTIME is given.
func (c *Catalog) Values(s *syntax.InsertValues) (*Source, Record) {
	sink, names := c.writable(s.Into), s.Columns
	fields, keys := append(sink.Fields(), value.Field{Name: rowTime, Type: value.Of(value.KindBigint)}), len(sink.Key.Fields)
	var known []string
	for _, field := range fields {
		if known = append(known, field.Name); s.Columns == nil && field.Name != rowTime {
			names = append(names, syntax.Name{Text: field.Name})
		}
	}
	if sink.Key.Windowed {
		s.Into.Refuse("INSERT INTO ... VALUES is not supported for a source with windows")
	} else if len(names) != len(s.Values) {
		s.Refuse("the columns number %d, but the values %d", len(names), len(s.Values))
	}
	row, given := make(value.List, len(fields)), make([]bool, len(fields))
	for i, name := range names {
		at := value.Find(fields, name.Text)
		if at < 0 {
			name.Refuse("%s has no column %s%s", sink.Name, name.Text, expr.Suggest(name.Text, known))
		} else if given[at] {
			name.Refuse("%s is in the list already", name.Text)
		}
		row[at], given[at] = constant(s.Values[i], fields[at].Type), true
	}
	record := Record{Key: row[:keys], Value: row[keys : len(row)-1], Timestamp: -1}
	if millis, isGiven := row[len(row)-1].(value.Int); isGiven {
		if record.Timestamp = int64(millis); millis < 0 {
			s.Refuse("ROWTIME cannot be negative")
		} else if millis > TimeMax {
			s.Refuse("ROWTIME is in Unix milliseconds, and cannot be after the year 9999")
		}
	}
	if sink.Table && record.Key.HasNull() {
		s.Refuse("a row of a table needs its primary key")
	}
	return sink, record
}

func constant(e *syntax.Expr, t value.Type) value.Value {
	v, err := expr.Compile(e, func(part *syntax.Expr) (expr.Expr, bool) {
		if part.Form == syntax.Reference {
			part.Refuse("VALUES cannot refer to a column: a string needs single quotes")
		}
		return expr.Expr{}, false
	}).Assigned(t).Eval(nil)
	if err != nil {
		e.Refuse("%v", err)
	}
	return v
}
