// Package ksql runs ksqlDB's SQL on simulated machines, as topologies of package streams.
//
// A Script is a file of statements that instances run as one application, as
// ksqlDB's headless mode does. A Server takes statements one at a time, and answers queries.
package ksql

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
)

// Error says where a text is wrong or unsupported, and why: a Line, a Column and a Reason.
type Error = syntax.Error

// Script is compiled statements. It belongs to one world.
type Script struct {
	catalog  plan.Catalog
	inserted []Input
	sought   sought
}

// Topic is one that a script uses.
type Topic struct {
	Name       string
	Partitions int
	Replicas   int  // 0 if the script does not say
	Written    bool // by a query; the others are the script's input
}

// Compile takes CREATE, INSERT and SET statements. The partitions are those of topics that exist;
// any other has the usual number, unless the script gives one. An error is an *Error.
func Compile(text string, partitions map[string]int, usual int) (_ *Script, err error) {
	statements, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	defer syntax.Catch(&err)
	s := &Script{}
	s.catalog = plan.Catalog{UsualPartitions: usual, Partitions: func(topic string) (int, error) {
		if sources := s.sourcesOf(topic); len(sources) > 0 {
			return sources[0].Partitions, nil
		}
		return partitions[topic], nil
	}}
	for _, statement := range statements {
		s.add(statement.Statement)
	}
	if len(s.catalog.Queries) == 0 {
		syntax.Position{Line: 1, Column: 1}.Refuse("there is no query to run: it needs CREATE ... AS SELECT or INSERT INTO ... SELECT")
	}
	for _, input := range s.inserted {
		if err := s.checkInput(input.source.Topic); err != nil {
			input.at.Refuse("%v", err)
		}
	}
	return s, nil
}

func (s *Script) add(statement syntax.Statement) {
	switch statement := statement.(type) {
	case *syntax.Create:
		if s.catalog.Add(s.catalog.Create(statement)); statement.As != nil {
			s.sought.note(statement.As.Where)
		}
	case *syntax.InsertSelect:
		s.catalog.Add(nil, s.catalog.Insert(statement))
		s.sought.note(statement.Select.Where)
	case *syntax.InsertValues:
		source, record := s.catalog.Values(statement)
		s.inserted = append(s.inserted, Input{at: statement.Position, source: source, record: record})
	case *syntax.Set:
		if propertyName(statement) != offsetReset { // which changes nothing, since the queries start before their input
			statement.Property.Refuse("a script can set only %s: the rest is for the scenario to say", offsetReset)
		}
	case *syntax.Select:
		statement.Refuse("a script has nowhere to show a query's rows: put CREATE STREAM name AS or CREATE TABLE name AS before it")
	default:
		statement.At().Refuse("a script takes only CREATE, INSERT and SET")
	}
}

func (s *Script) sourcesOf(topic string) []*plan.Source {
	return slices.DeleteFunc(slices.Clone(s.catalog.Sources), func(source *plan.Source) bool { return source.Topic != topic })
}

func (s *Script) writes(topic string) bool {
	return slices.ContainsFunc(s.catalog.Queries, func(query *plan.Query) bool { return query.Sink.Topic == topic })
}

func (s *Script) checkInput(topic string) error {
	if s.writes(topic) {
		return fmt.Errorf("a query writes the topic %s, so it cannot take input too", topic)
	}
	return nil
}

// Topics lists them in the order of the script. They must exist before it runs.
func (s *Script) Topics() (topics []Topic) {
	for _, source := range s.catalog.Sources {
		if s.sourcesOf(source.Topic)[0] == source {
			topics = append(topics, Topic{source.Topic, source.Partitions, source.Replicas, s.writes(source.Topic)})
		}
	}
	return topics
}

// UsesRegistry reports whether any format needs a schema registry.
func (s *Script) UsesRegistry() bool { return slices.ContainsFunc(s.catalog.Sources, usesRegistry) }

func usesRegistry(source *plan.Source) bool {
	return source.Key.UsesRegistry() || source.Value.UsesRegistry()
}
