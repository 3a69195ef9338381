package ksql

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// answer is the rows of a push or a pull query, on their way out.
type answer struct {
	*session
	at    syntax.Position
	query *plan.Query
	left  int // rows, until the limit
}

func (x *session) query(statement *syntax.Select) {
	a := &answer{session: x, at: statement.Position, query: x.catalog.Select(statement), left: math.MaxInt}
	if statement.Limit != nil {
		a.left = statement.Limit.Rows
	}
	if statement.Emit != nil {
		a.push()
	} else {
		a.pull()
	}
}

func (a *answer) begin(push bool) {
	var names []string
	for _, field := range a.query.Fields {
		names = append(names, field.Name)
	}
	a.Reply(Reply{Columns: names, Push: push})
}

func (a *answer) isOver() bool { return a.left <= 0 || a.Cancelled() }

func (a *answer) warn(problem string) { a.Reply(Reply{Warning: problem}) }

func (a *answer) cells(columns value.List) []json.RawMessage {
	cells := make([]json.RawMessage, len(columns))
	for i, v := range columns {
		t := a.query.Fields[i].Type
		if v != nil && t.Kind == value.KindTimestamp {
			v = value.String(value.Text(v, t))
		}
		cells[i] = value.AppendJSON(nil, v, t)
	}
	return cells
}

func (a *answer) give(reply Reply) {
	if !a.isOver() {
		a.Reply(reply)
		a.left-- // only now, or the query could end while its last row waits for the reader
	}
}

func (a *answer) push() {
	a.pushed++
	a.query.ID = fmt.Sprint("TRANSIENT_", a.pushed)
	shown := map[string][]json.RawMessage{} // a table's rows, by key
	show := func(key, columns value.List) bool {
		switch identity := value.Identity(key); {
		case !a.query.Table:
			a.give(Reply{Row: a.cells(columns)})
		case len(columns) > 0:
			shown[identity] = a.cells(columns)
			a.give(Reply{Row: shown[identity]})
		case shown[identity] != nil:
			a.give(Reply{Deleted: shown[identity]})
			delete(shown, identity)
		}
		return false
	}
	over := false
	running := a.launch(a.at, a.query, func(b builder) { b.build(a.query.Root).Filter(show) }, func(problem string) {
		if !over {
			a.warn(problem)
		}
	})
	for a.begin(true); !a.isOver() && !running.ended; {
		a.host.Process.Sleep(glance)
	}
	over, a.left = true, 0 // the instance may work on for a moment
	a.end(running)
	check(a.at, running.failure)
}

// pull reads the source's topic to its end, once the queries that write it have caught up.
func (a *answer) pull() {
	source, reader := a.query.Sources[0], a.newReader(a.at)
	defer reader.Close()
	a.awaitWriters(reader, source.Topic, a.host.Process.Deadline(patience))
	a.begin(false)
	report := func(problem error) { a.warn(problem.Error()) }
	answer := func(row plan.Row) {
		if a.isOver() {
			return
		}
		for _, result := range applyAll(a.query.Root, row, report) {
			if !result.Deletes() {
				a.give(Reply{Row: a.cells(result.Columns)})
			}
		}
	}
	table := map[string]plan.Row{}
	a.readAll(reader, source, func(record plan.Record) {
		if row, seen := source.Row(record, report); seen && source.Table {
			table[value.Identity(row.Key)] = row
		} else if seen {
			answer(row)
		}
	})
	for _, row := range slices.SortedFunc(maps.Values(table), func(a, b plan.Row) int { return slices.CompareFunc(a.Key, b.Key, value.Compare) }) {
		answer(row)
	}
}

// applyAll runs steps that have no state.
func applyAll(step plan.Step, row plan.Row, report plan.Report) (results []plan.Row) {
	last, isMap := step.(*plan.Map)
	if !isMap {
		return []plan.Row{row}
	}
	for _, input := range applyAll(last.Input, row, report) {
		results = append(results, last.Apply(input, report)...)
	}
	return results
}

func (a *answer) readAll(reader *client.Consumer, source *plan.Source, take func(plan.Record)) {
	ends, decode, process := offsets{}, decoder(source, Environment{Schemas: a.schemas}), a.host.Process
	check(a.at, ends.addEnds(reader, source.Topic))
	unread := slices.SortedFunc(maps.Keys(ends), func(a, b client.Partition) int { return int(a.Index - b.Index) })
	check(a.at, reader.Assign(unread...))
	for deadline := process.Deadline(patience); !a.isOver(); {
		if unread = slices.DeleteFunc(unread, func(partition client.Partition) bool {
			position, err := reader.Position(partition)
			check(a.at, err)
			return position >= ends[partition]
		}); len(unread) == 0 {
			return
		}
		if process.Now() > deadline {
			a.at.Refuse("%v has given nothing for %v", unread[0], patience)
		}
		records, err := reader.Poll(glance)
		check(a.at, err)
		for _, raw := range records {
			switch record, err := decode(raw); {
			case raw.Offset >= ends[raw.Partition] || a.isOver():
				continue
			case err == nil:
				take(record)
			case a.property(failOnUndecodable) == "true" || errors.Is(err, client.ErrTimedOut):
				check(a.at, err)
			default:
				a.warn("skipped a record: " + err.Error())
			}
			deadline = process.Deadline(patience)
		}
	}
}

// awaitWriters waits for each query that a topic's rows pass through to commit all its input.
func (a *answer) awaitWriters(reader *client.Consumer, topic string, deadline time.Duration) {
	for _, writer := range a.addWriters(nil, topic) {
		if !a.awaitWriter(reader, writer, deadline) && !a.isOver() {
			a.warn(fmt.Sprintf("the query %s has not caught up, so the rows may be stale: see SHOW QUERIES", writer.query.ID))
		}
	}
}

// addWriters lists them upstream first.
func (s *Server) addWriters(writers []*application, topic string) []*application {
	for _, a := range s.running {
		if a.query.Sink != nil && a.query.Sink.Topic == topic && !slices.Contains(writers, a) {
			for _, source := range a.query.Sources {
				writers = s.addWriters(writers, source.Topic)
			}
			writers = append(writers, a)
		}
	}
	return writers
}

func (a *answer) awaitWriter(reader *client.Consumer, writer *application, deadline time.Duration) bool {
	await := func(condition func() bool) bool {
		for process := a.host.Process; !condition(); process.Sleep(glance) {
			if writer.ended || a.isOver() || process.Now() > deadline {
				return false
			}
		}
		return true
	}
	for _, topic := range writer.topology.Subscription(writer.id) {
		ends := offsets{}
		if !await(func() bool { return ends.addEnds(reader, topic) == nil }) || !await(func() bool {
			committed, _ := a.admin.GroupOffsets(writer.id) // it is asked again
			maps.DeleteFunc(ends, func(partition client.Partition, end int64) bool {
				return end == 0 || slices.ContainsFunc(committed, func(o client.Offset) bool { return o.Partition == partition && o.Offset >= end })
			})
			return len(ends) == 0
		}) {
			return false
		}
	}
	return true
}
