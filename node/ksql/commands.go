package ksql

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func (x *session) create(statement *syntax.Create, text string) []Reply {
	source, query := x.catalog.Create(statement)
	if source == nil {
		return say("%s exists already.", statement.Name.Text)
	}
	if usesRegistry(source) && x.schemas == nil {
		statement.Name.Refuse("its format needs a schema registry, and the cluster has none")
	}
	existing, err := x.partitions(source.Topic)
	if check(statement.Position, err); existing == 0 {
		topic := client.NewTopic{Name: source.Topic, Partitions: int32(source.Partitions), ReplicationFactor: cmp.Or(int16(source.Replicas), x.replicas)}
		if source.Table {
			topic.Settings = map[string]string{"cleanup.policy": "compact"}
		}
		if err := x.admin.CreateTopics(topic); !errors.Is(err, kerr.TopicAlreadyExists) {
			check(statement.Position, err)
		}
	}
	if query == nil {
		x.catalog.Add(source, nil)
		return say("Created the %s %s.", source.Kind(), source.Name)
	}
	return x.persist(statement.Position, source, query, text)
}

// persist starts a query. The source is nil unless the query makes one.
func (x *session) persist(at syntax.Position, source *plan.Source, query *plan.Query, text string) []Reply {
	query.Text = text
	x.willWrite(query.Sink.Topic)
	a := x.launch(at, query, builder.persist, func(problem string) {
		if x.Log != nil {
			x.Log(query.ID + ": " + problem)
		}
	})
	a.owner = source
	x.catalog.Add(source, query)
	return say("Started the query %s, which writes the %s %s.", query.ID, query.Sink.Kind(), query.Sink.Name)
}

func (s *Server) willWrite(topic string) {
	if s.OnWrite != nil {
		s.OnWrite(topic)
	}
}

func (x *session) insert(statement *syntax.InsertValues) {
	source, row := x.catalog.Values(statement)
	record, err := Input{source: source, record: row}.Record(x.schemas)
	check(statement.Position, err)
	x.willWrite(source.Topic)
	if _, err = x.producer.SendAndWait(record); err != nil && client.MaybeWritten(err) {
		err = fmt.Errorf("the row may or may not have been written: %w", err)
	}
	check(statement.Position, err)
}

func (x *session) drop(statement *syntax.Drop) []Reply {
	name := statement.Name
	if statement.IfExists && x.catalog.Find(name.Text) == nil {
		return say("%s does not exist.", name.Text)
	}
	source := x.catalog.Source(name)
	if source.Table != statement.Table {
		name.Refuse("%s is a %s", source.Name, source.Kind())
	}
	for _, a := range x.running {
		if a.owner != source && (a.query.Sink == source || slices.Contains(a.query.Sources, source)) {
			name.Refuse("the query %s uses %s: TERMINATE that first", a.query.ID, source.Name)
		}
	}
	for _, other := range x.catalog.Sources {
		if statement.DeleteTopic && other.Topic == source.Topic && (other != source || source.ReadOnly) {
			name.Refuse("the topic %s must stay, for the %s %s", other.Topic, other.Kind(), other.Name)
		}
	}
	if i := slices.IndexFunc(x.running, func(a *application) bool { return a.owner == source }); i >= 0 {
		x.end(x.running[i])
	}
	if statement.DeleteTopic {
		if err := x.admin.DeleteTopics(source.Topic); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			check(statement.Position, err)
		}
	}
	x.catalog.Sources = slices.DeleteFunc(x.catalog.Sources, func(other *plan.Source) bool { return other == source })
	return say("Dropped the %s %s.", source.Kind(), source.Name)
}

func (x *session) terminate(statement *syntax.Terminate) (replies []Reply) {
	id := statement.Query
	for _, a := range slices.Clone(x.running) {
		if strings.EqualFold(a.query.ID, id.Text) || id.Text == "ALL" && a.query.Sink != nil {
			x.end(a)
			replies = append(replies, say("Terminated the query %s.", a.query.ID)...)
		}
	}
	if replies == nil && id.Text != "ALL" {
		id.Refuse("there is no query %s: see SHOW QUERIES", id.Text)
	}
	return replies
}

// listing is a reply of rows of text.
type listing []Reply

func (l *listing) add(cells ...string) {
	row := make([]json.RawMessage, len(cells))
	for i, cell := range cells {
		row[i] = value.AppendJSON(nil, value.String(cell), value.Of(value.KindString))
	}
	*l = append(*l, Reply{Row: row})
}

func (x *session) show(statement *syntax.Show) (list listing) {
	switch statement.What {
	case "QUERIES":
		list = listing{{Columns: []string{"ID", "STATUS", "SINK", "PROBLEMS", "LAST_PROBLEM", "TEXT"}}}
		for _, a := range x.running {
			sink := ""
			if a.query.Sink != nil {
				sink = a.query.Sink.Name
			}
			list.add(a.query.ID, map[bool]string{false: "RUNNING", true: "ERROR"}[a.ended], sink, fmt.Sprint(a.problems), a.lastProblem, a.query.Text)
		}
	case "TOPICS":
		topics, err := x.admin.DescribeTopics()
		check(statement.Position, err)
		list = listing{{Columns: []string{"TOPIC", "PARTITIONS", "REPLICAS"}}}
		slices.SortFunc(topics, func(a, b client.TopicInfo) int { return cmp.Compare(a.Name, b.Name) })
		for _, topic := range topics {
			if !strings.HasPrefix(topic.Name, "_") && len(topic.Partitions) > 0 {
				list.add(topic.Name, fmt.Sprint(len(topic.Partitions)), fmt.Sprint(len(topic.Partitions[0].Replicas)))
			}
		}
	default:
		list = listing{{Columns: []string{"NAME", "TOPIC", "KEY_FORMAT", "VALUE_FORMAT", "WINDOWED"}}}
		for _, source := range x.catalog.Sources {
			if source.Table == (statement.What == "TABLES") {
				list.add(source.Name, source.Topic, source.Key.Name, source.Value.Name, fmt.Sprint(source.Key.Windowed))
			}
		}
	}
	return list
}

func describe(source *plan.Source) (list listing) {
	list = listing{{Columns: []string{"COLUMN", "TYPE", "PART"}}}
	for i, field := range source.Fields() {
		list.add(field.Name, field.Type.String(), map[bool]string{true: "key", false: "value"}[i < len(source.Key.Fields)])
	}
	return list
}
