package ksql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/sequential"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// Result is what a topic that queries write must hold.
type Result struct {
	Topic string
	// Table is set if Rows has one for each key, which its last record must be. Otherwise every record counts, in any order.
	Table bool
	Rows  []Row
	// Show spells one of the topic's records as a row. It may block, in a format that needs the registry.
	Show func(key, value []byte) Row
}

// Row is a key and a value as JSON. The value of a deletion is empty.
type Row struct{ Key, Value string }

// Evaluate computes each query's results sequentially, from the committed records of its own
// sources. It needs those of the topics that queries read and of the trail, with each partition's in order.
// It passes over records that cannot be decoded, and may block in a format that needs the registry.
func (s *Script) Evaluate(committed []client.ConsumerRecord, environment Environment) (results []Result, err error) {
	var arrivals []plan.Arrival
	records := map[*plan.Source][]plan.Record{}
	for _, source := range s.catalog.Sources {
		decode := decoder(source, environment)
		for _, r := range committed {
			if r.Partition.Topic != source.Topic {
				continue
			}
			if record, err := decode(r); err == nil {
				records[source] = append(records[source], record)
			} else if errors.Is(err, client.ErrTimedOut) {
				return nil, err
			}
		}
	}
	for _, r := range committed {
		if r.Partition.Topic == environment.Trail {
			arrival, err := plan.DecodeArrival(r.Value)
			if err != nil {
				return nil, err
			}
			arrivals = append(arrivals, arrival)
		}
	}
	for _, query := range s.catalog.Queries {
		sink := query.Sink
		i := slices.IndexFunc(results, func(r Result) bool { return r.Topic == sink.Topic })
		if i < 0 {
			i, results = len(results), append(results, Result{Topic: sink.Topic, Table: sink.Table, Show: shower(sink, environment)})
		}
		for _, row := range sequential.Evaluate(query, func(source *plan.Source) []plan.Record { return records[source] }, arrivals) {
			results[i].Rows = append(results[i].Rows, Row{spell(sink.Key, sink.Key.Stored(row.Key)), spell(sink.Value, sink.Value.Stored(row.Columns))})
		}
		if sink.Table {
			results[i].Rows = lastOfEach(results[i].Rows)
		}
	}
	return results, nil
}

// lastOfEach is what a table's changes leave.
func lastOfEach(changes []Row) (rows []Row) {
	seen := map[string]bool{}
	for _, row := range slices.Backward(changes) {
		if !seen[row.Key] && row.Value != "" {
			rows = append(rows, row)
		}
		seen[row.Key] = true
	}
	return rows
}

func decoder(source *plan.Source, environment Environment) func(client.ConsumerRecord) (plan.Record, error) {
	keys, values := source.Key.Serde(environment.Schemas), source.Value.Serde(environment.Schemas)
	return func(r client.ConsumerRecord) (record plan.Record, err error) {
		record = plan.Record{Timestamp: r.Timestamp, Partition: r.Partition.Index, Offset: r.Offset}
		part := "key"
		if record.Key, err = keys.Deserialize(source.Topic, r.Key); err == nil {
			part = "value"
			record.Value, err = values.Deserialize(source.Topic, r.Value)
		}
		if err != nil {
			err = fmt.Errorf("the %s at offset %d of %v cannot be decoded: %w", part, r.Offset, r.Partition, err)
		}
		return record, err
	}
}

func shower(sink *plan.Source, environment Environment) func(key, value []byte) Row {
	decode := decoder(sink, environment)
	return func(key, val []byte) Row {
		record, err := decode(client.ConsumerRecord{Key: key, Value: val})
		if err != nil {
			return Row{fmt.Sprintf("%q", key), fmt.Sprintf("%q (%v)", val, errors.Unwrap(err))}
		}
		return Row{spell(sink.Key, record.Key), spell(sink.Value, record.Value)}
	}
}

func spell(spec format.Spec, row value.List) string {
	switch {
	case row == nil && spec.Key:
		return "null"
	case row == nil:
		return ""
	}
	text := string(spec.JSON(row))
	if spec.Windowed {
		text += fmt.Sprint(" in the window from ", row[len(spec.Fields)])
	}
	return text
}
