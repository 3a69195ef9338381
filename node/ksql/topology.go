package ksql

import (
	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/node/streams"
)

// Environment is what one instance of a script runs with.
type Environment struct {
	// Schemas may be nil, unless the script UsesRegistry.
	Schemas *registry.Client
	// Trail, if set, names a topic of one partition, which is told in which order rows reach each join and each grouping. Evaluate needs that.
	Trail string
	// Log, if set, is ksqlDB's processing log: it hears why an expression gave NULL, or a row was dropped.
	Log func(query string, problem error)
}

// Topology returns one that runs all the script's queries.
func (s *Script) Topology(environment Environment) *streams.Topology {
	topology := streams.NewTopology()
	for _, query := range s.catalog.Queries {
		builder{Environment: environment, topology: topology, query: query}.persist()
	}
	return topology
}

// rows is a step's output. A table's is its changes, in which a deletion has no columns.
type rows = streams.Stream[value.List, value.List]

type (
	record = streams.Record[value.List, value.List]
	pair   = streams.Pair[value.List, value.List]
)

// builder adds a query's steps to a topology.
type builder struct {
	Environment
	topology *streams.Topology
	query    *plan.Query
	starts   offsets // below which a stream's records are passed over
}

func (b builder) report(problem error) {
	if b.Log != nil {
		b.Log(b.query.ID, problem)
	}
}

func (b builder) name(step string) string { return b.query.ID + "-" + step }

func (b builder) persist() {
	sink := b.query.Sink
	b.build(b.query.Root).To(sink.Topic, streams.As(sink.Key.Serde(b.Schemas), sink.Value.Serde(b.Schemas)))
}

// internal is the format of a repartition topic or a store. Its key is that of another topic, if one is given.
func internal(key *format.Spec) streams.Format[value.List, value.List] {
	if key == nil {
		return streams.As[value.List, value.List](format.Internal{}, format.Internal{})
	}
	return streams.As[value.List, value.List](key.Serde(nil), format.Internal{})
}

func (b builder) build(step plan.Step) rows {
	switch step := step.(type) {
	case *plan.Scan:
		return b.scan(step.Source)
	case *plan.Map:
		return b.apply(step)
	case *plan.Shuffle:
		return b.build(step.Input).Repartition(b.name(step.ID), internal(step.Key))
	case *plan.Diff:
		return b.diff(step)
	case *plan.Join:
		return b.join(step)
	default:
		return b.aggregate(step.(*plan.Aggregate))
	}
}

func (b builder) scan(source *plan.Source) rows {
	stored := streams.As(source.Key.Serde(b.Schemas), source.Value.Serde(b.Schemas))
	stored.EventTime = func(r record) int64 {
		millis, _ := source.Time(plan.Record{Key: r.Key, Value: r.Value, Timestamp: r.Timestamp}) // Row drops a record that has none
		return millis
	}
	return streams.Process(streams.From(b.topology, source.Topic, stored), func(r record, at streams.Origin) ([]value.List, error) {
		if at.Offset < b.starts[at.Partition] && !source.Table {
			return nil, nil
		}
		if row, seen := source.Row(plan.Record{Key: r.Key, Value: r.Value, Timestamp: r.Timestamp, Partition: at.Partition.Index, Offset: at.Offset}, b.report); seen {
			return []value.List{row.Columns}, nil
		}
		return nil, nil
	})
}

func (b builder) apply(step *plan.Map) rows {
	if step.Rekeys {
		return streams.FlatMap(b.build(step.Input), func(key, columns value.List) (pairs []pair) {
			for _, row := range step.Apply(plan.Row{Key: key, Columns: columns}, b.report) {
				pairs = append(pairs, pair{Key: row.Key, Value: row.Columns})
			}
			return pairs
		})
	}
	return streams.FlatMapValues(b.build(step.Input), func(key, columns value.List) (all []value.List) {
		for _, row := range step.Apply(plan.Row{Key: key, Columns: columns}, b.report) {
			all = append(all, row.Columns)
		}
		return all
	})
}

// arriving builds the input of a step that has state. What it writes to the trail commits with that state.
func (b builder) arriving(input plan.Step, id string, right bool) rows {
	arrivals := b.build(input)
	if b.Trail != "" {
		streams.Process(arrivals, func(r record, at streams.Origin) ([][]byte, error) {
			row := plan.Row{Key: r.Key, Columns: r.Value}
			return [][]byte{plan.Arrival{Query: b.query.ID, Step: id, Task: at.Partition.Index, Right: right, Time: r.Timestamp, Row: row}.Encode()}, nil
		}).To(b.Trail, streams.As[value.List, []byte](format.Internal{}, serde.Bytes{}))
	}
	return arrivals
}
