package plan

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Create plans a source, and the query that fills it if it has one. Both are nil if IF NOT EXISTS finds that it does.
func (c *Catalog) Create(s *syntax.Create) (source *Source, query *Query) {
	if other := c.Find(s.Name.Text); other != nil && s.IfNotExists {
		return nil, nil
	} else if other != nil {
		s.Name.Refuse("there is already a %s %s", other.Kind(), other.Name)
	}
	source = &Source{Name: s.Name.Text, Table: s.Table, ReadOnly: s.ReadOnly}
	with, usualPartitions := readProperties(s), c.UsualPartitions
	if s.As == nil {
		with.demand(kafkaTopic, "'"+source.Name+"'")
		with.setFormats(source, format.Spec{Name: format.Kafka}, format.Spec{})
		with.setWindow(source)
		source.Topic = with.topic(source.Name)
		c.declare(s, source)
	} else {
		query = c.derive(s, source, with)
		usualPartitions = query.Sources[0].Partitions
	}
	with.setWrapping(source)
	with.setTime(source)
	for _, spec := range []format.Spec{source.Key, source.Value} {
		if err := spec.Check(); err != nil {
			s.Name.Refuse("in the %s: %v", partOf(spec), err)
		}
	}
	existing, err := c.Partitions(source.Topic)
	if err != nil {
		s.Name.Refuse("%v", err)
	}
	wanted := with.number(partitions, partitionsMax)
	source.Partitions, source.Replicas = cmp.Or(existing, wanted, usualPartitions), with.number(replicas, replicasMax)
	if source.Partitions == 0 {
		with.given[kafkaTopic].Refuse("the topic %s does not exist: give PARTITIONS to create it", source.Topic)
	} else if wanted != 0 && wanted != source.Partitions {
		with.given[partitions].Refuse("the topic %s exists, with %d partitions", source.Topic, existing)
	}
	return source, query
}

func partOf(spec format.Spec) string {
	if spec.Key {
		return "key"
	}
	return "value"
}

func (c *Catalog) declare(s *syntax.Create, source *Source) {
	for _, column := range s.Columns {
		switch name := column.Name; {
		case isSystemColumn(name.Text):
			name.Refuse("%s is a column that KSQL supplies", name.Text)
		case value.Find(source.Fields(), name.Text) >= 0:
			name.Refuse("there is already a column %s", name.Text)
		case column.Key && column.Primary != s.Table:
			name.Refuse("a table's key is marked PRIMARY KEY, and a stream's KEY")
		case column.Key:
			source.Key.Fields = append(source.Key.Fields, value.Field{Name: name.Text, Type: column.Type})
		default:
			source.Value.Fields = append(source.Value.Fields, value.Field{Name: name.Text, Type: column.Type})
		}
	}
	switch {
	case s.Table && len(source.Key.Fields) == 0:
		s.Name.Refuse("a table needs a PRIMARY KEY")
	case source.Key.Windowed && len(source.Key.Fields) == 0:
		s.Name.Refuse("a stream with windows needs a KEY")
	case len(source.Value.Fields) > 0:
	case !source.Value.UsesRegistry() || c.Schema == nil:
		s.Name.Refuse("%s needs a column besides its key; columns are inferred only from a schema that a registry has already", source.Name)
	default:
		c.infer(s.Name, source)
	}
}

// infer takes the value's columns from the topic's latest schema.
func (c *Catalog) infer(name syntax.Name, source *Source) {
	subject := source.Topic + "-value"
	schema, err := c.Schema(subject)
	if err == nil {
		source.Value.Fields, err = source.Value.Infer(schema)
	}
	if err != nil {
		name.Refuse("its columns cannot be inferred from the subject %s, so declare them: %v", subject, err)
	}
	for _, field := range source.Value.Fields {
		if isSystemColumn(field.Name) || value.Find(source.Key.Fields, field.Name) >= 0 {
			name.Refuse("the subject %s has a field %s, but that name is taken: declare the columns", subject, field.Name)
		}
	}
}

func (c *Catalog) derive(s *syntax.Create, source *Source, with properties) *Query {
	prefix := map[bool]string{false: "CSAS_", true: "CTAS_"}[s.Table]
	query, rows := c.persistent(prefix+source.Name, s.As)
	if query.Table != s.Table {
		s.Refuse("the query makes a %s, not a %s", kindOf(query.Table), source.Kind())
	}
	first := query.Sources[0]
	key := first.Key
	if key.Name == format.None && len(query.Key) > 0 {
		key.Name = format.Kafka
	}
	with.setFormats(source, key, first.Value)
	source.Topic, source.Key.Fields, source.Value.Fields = with.topic(source.Name), query.Key, query.Fields
	if source.Key.Windowed, source.WindowSize = rows.windowed, first.WindowSize; s.As.Window != nil {
		source.WindowSize = s.As.Window.Size
	}
	if i := slices.IndexFunc(s.With, func(p syntax.Property) bool { return p.Name.Text == windowType || p.Name.Text == windowSize }); i >= 0 {
		s.With[i].Name.Refuse("a query's windows come from WINDOW or from its source")
	}
	c.setSink(s.Name, query, source)
	return query
}
