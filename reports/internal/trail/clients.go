package trail

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
)

// addSends tells of each send of the records, and of the transaction that it was part of.
func (f *follower) addSends() {
	h := f.History
	for i, send := range h.Sends {
		record := history.RecordID(i + 1)
		if !f.follows(h.Identity(record)) {
			continue
		}
		op, text := &h.Ops[send.Op], fmt.Sprintf("sends record %d", record)
		if record != h.Identity(record) {
			text = fmt.Sprintf("sends record %d again, as record %d", h.Identity(record), record)
		}
		if h.Content(record).Tombstone {
			text += ", a tombstone that deletes its key"
		}
		if f.Events == nil && send.Offset >= 0 { // no leader tells where it is
			f.placements = append(f.placements, placement{slot: slot{partition: h.Partitions[send.Partition], offset: send.Offset}, record: h.Identity(record), time: op.Invoked.Time})
		}
		if send.Partition != history.NoPartition && f.partition == (event.Partition{}) {
			f.partition = h.Partitions[send.Partition]
		}
		f.noteOf(op, op.Invoked.Time, Plain, text+within(op))
		f.noteOf(op, op.Completed.Time, Plain, journal.SendOutcome(h, record))
		f.cover(f.clientOf(op), op.Invoked.Time, op.Completed.Time)
		f.addTransaction(op.Transaction)
	}
}

// addTransaction tells once how a transaction ended.
func (f *follower) addTransaction(id history.TransactionID) {
	if id == history.NoTransaction || slices.Contains(f.transactions, id) {
		return
	}
	f.transactions = append(f.transactions, id)
	transaction := f.History.Transaction(id)
	op, tone := &f.History.Ops[transaction.Op], Plain
	if op.Outcome == history.Fail {
		tone = Grave
	}
	f.noteOf(op, transaction.Committing.Time, Plain, fmt.Sprintf("asks to commit transaction %d", id))
	f.noteOf(op, op.Completed.Time, tone, journal.TransactionOutcome(f.History, op))
	f.cover(f.clientOf(op), op.Completed.Time)
}

// clientOf returns the machine of an operation.
func (f *follower) clientOf(op *history.Op) string {
	return f.machineOf(f.History.Clients[op.Process].Name)
}

// noteOf tells what the client of an operation did, unless that never came to pass.
func (f *follower) noteOf(op *history.Op, at time.Duration, tone Tone, text string) {
	if at != history.Never {
		f.noteAs(f.History.Clients[op.Process].Name, at, tone, text)
	}
}

func (f *follower) noteAs(client string, at time.Duration, tone Tone, text string) {
	machine := f.machineOf(client)
	if client != machine && client != "" {
		text = "(" + client + ") " + text
	}
	f.note(at, machine, tone, text)
}
