package jepsen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen/internal/edn"
)

// entry is one operation in Jepsen's shape.
type entry struct {
	invoked, completed history.Instant
	client             history.Process
	consumes           bool // it belongs to the one thread that is the client's consumer
	function           string
	request, answer    string // the :value of each line
	outcome            history.Outcome
	err                string
	seeks              bool
}

// exporter turns the operations of a history into entries.
type exporter struct {
	*history.History
	entries   []entry
	keys      []string // by partition, as EDN
	consumers []consumer

	// The partitions where Jepsen's rules would find fault with what is legal.
	dropsRecords, hasTransactions []bool

	readFrom []history.PartitionID                   // by record, for a send that names none
	resends  map[history.RecordID][]history.RecordID // by identity, the sends that no read stands for yet
	sentAt   map[history.Read]history.RecordID       // the send that each copy of a resent record stands for
}

func export(h *history.History) []entry {
	e := exporter{
		History: h, consumers: make([]consumer, len(h.Clients)),
		dropsRecords: make([]bool, len(h.Partitions)), hasTransactions: make([]bool, len(h.Partitions)),
		readFrom: slices.Repeat([]history.PartitionID{history.NoPartition}, len(h.Sends)+1),
		resends:  map[history.RecordID][]history.RecordID{}, sentAt: map[history.Read]history.RecordID{},
	}
	e.survey()
	e.addSends()
	for i := range h.Ops {
		if o := &h.Ops[i]; o.Process != history.NoProcess {
			e.addConsumerOp(o, &e.consumers[o.Process])
		}
	}
	return e.entries
}

func (e *exporter) survey() {
	for id, p := range e.Partitions {
		e.keys = append(e.keys, edn.Quote(p.String()))
		e.dropsRecords[id] = e.Policies[p.Topic].Compacted
	}
	for i := range e.Ops {
		if o := &e.Ops[i]; o.Function == history.OpDeleteRecords || o.Function == history.OpTrimmed {
			e.dropsRecords[e.Mark(o).Partition] = true
		}
	}
	for _, read := range e.Reads {
		if e.Send(read.Record) != nil {
			e.readFrom[read.Record] = read.Partition
		}
	}
	for i, send := range e.Sends {
		if send.Partition != history.NoPartition && e.Ops[send.Op].Transaction != history.NoTransaction {
			e.hasTransactions[send.Partition] = true
		}
		record := history.RecordID(i + 1)
		if original := e.Content(record).Original; original != history.NoRecord {
			if _, known := e.resends[original]; !known {
				e.expectCopy(original, original)
			}
			e.expectCopy(original, record)
		}
	}
}

// expectCopy notes one of the sends of a record that the application sent again.
// Jepsen wants unique values, so each send is a value of its own.
func (e *exporter) expectCopy(identity, record history.RecordID) {
	send, unplaced := e.Send(record), e.resends[identity]
	switch o := &e.Ops[send.Op]; {
	case send.Offset != history.NoOffset:
		e.sentAt[history.Read{Partition: send.Partition, Offset: send.Offset, Record: identity}] = record
	case o.Outcome != history.Fail && (o.Transaction == history.NoTransaction || e.outcomeOf(o.Transaction) != history.Fail):
		unplaced = append(unplaced, record)
	}
	e.resends[identity] = unplaced
}

// valueOf returns the number of the send that a read stands for, or a negative one if there is none.
func (e *exporter) valueOf(read history.Read) history.RecordID {
	read.Checksum = 0
	if record, known := e.sentAt[read]; known {
		return record
	}
	if unplaced := e.resends[read.Record]; len(unplaced) > 0 {
		e.sentAt[read], e.resends[read.Record] = unplaced[0], unplaced[1:]
		return unplaced[0]
	}
	if read.Record == history.NoRecord {
		return history.RecordID(-1 - read.Offset)
	}
	return read.Record
}

// outcomeOf counts a transaction that was never asked to commit as failed.
func (e *exporter) outcomeOf(id history.TransactionID) history.Outcome {
	t := e.Transaction(id)
	if t.Committing.Order == history.Never {
		return history.Fail
	}
	return e.Ops[t.Op].Outcome
}

func (e *exporter) entryFor(o *history.Op, function, request, answer string) entry {
	return entry{
		invoked: o.Invoked, completed: o.Completed, client: o.Process, function: function,
		request: request, answer: answer, outcome: o.Outcome, err: e.Errors[o.Error],
	}
}

// addSends makes one entry of all sends of a transaction, and one of each other send.
func (e *exporter) addSends() {
	requests, answers := make([][]string, len(e.Transactions)), make([][]string, len(e.Transactions))
	for i, send := range e.Sends {
		o, partition, key := &e.Ops[send.Op], send.Partition, "nil"
		if partition == history.NoPartition {
			partition = e.readFrom[e.Identity(history.RecordID(i+1))]
		}
		if partition != history.NoPartition {
			if key = e.keys[partition]; e.dropsRecords[partition] {
				continue
			}
		}
		request := fmt.Sprintf("[:send %s %d]", key, i+1)
		answer := request
		if send.Offset != history.NoOffset {
			answer = fmt.Sprintf("[:send %s [%d %d]]", key, send.Offset, i+1)
		} else if o.Outcome == history.OK {
			answer = fmt.Sprintf("[:send %s [nil %d]]", key, i+1)
		}
		if id := o.Transaction; id != history.NoTransaction && (o.Outcome == history.OK || e.outcomeOf(id) != history.OK) {
			requests[id-1], answers[id-1] = append(requests[id-1], request), append(answers[id-1], answer)
		} else {
			e.entries = append(e.entries, e.entryFor(o, ":send", vector(request), vector(answer)))
		}
	}
	for i, t := range e.Transactions {
		if len(requests[i]) > 0 {
			added := e.entryFor(&e.Ops[t.Op], ":send", vector(requests[i]...), vector(answers[i]...))
			added.outcome = e.outcomeOf(history.TransactionID(i + 1))
			e.entries = append(e.entries, added)
		}
	}
}

func vector(elements ...string) string { return "[" + strings.Join(elements, " ") + "]" }

func (e *exporter) keysOf(partitions []history.PartitionID) string {
	keys := make([]string, len(partitions))
	for i, partition := range partitions {
		keys[i] = e.keys[partition]
	}
	return vector(keys...)
}

// batches writes what a poll returned, and lists the partitions in it.
func (e *exporter) batches(o *history.Op) (text string, partitions []history.PartitionID) {
	var pairs [][]string
	seesAborted := e.Clients[o.Process].Isolation != history.ReadCommitted
	for _, read := range e.ReadsOf(o) {
		if e.dropsRecords[read.Partition] || seesAborted && e.hasTransactions[read.Partition] {
			continue
		}
		i := slices.Index(partitions, read.Partition)
		if i < 0 {
			i, partitions, pairs = len(partitions), append(partitions, read.Partition), append(pairs, nil)
		}
		pairs[i] = append(pairs[i], vector(strconv.FormatInt(read.Offset, 10), strconv.FormatInt(int64(e.valueOf(read)), 10)))
	}
	entries := make([]string, len(partitions))
	for i, partition := range partitions {
		entries[i] = e.keys[partition] + " " + vector(pairs[i]...)
	}
	return "{" + strings.Join(entries, ", ") + "}", partitions
}
