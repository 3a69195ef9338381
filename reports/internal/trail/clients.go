package trail

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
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
		if op.Transaction != history.NoTransaction {
			text += fmt.Sprintf(" in transaction %d", op.Transaction)
		}
		if f.Events == nil && send.Offset >= 0 { // no leader tells where it is
			f.placements = append(f.placements, placement{slot{partition: h.Partitions[send.Partition], offset: send.Offset}, h.Identity(record), op.Invoked.Time})
		}
		if send.Partition != history.NoPartition && f.partition == (event.Partition{}) {
			f.partition = h.Partitions[send.Partition]
		}
		f.noteOf(op, op.Invoked.Time, Plain, text)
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

// addReads tells who read and processed the records: the witnesses, the final read, and whoever was
// first. Readers that rebuild a table do so again and again, so each is told of only a few times.
func (f *follower) addReads() {
	const repeatsMax = 3
	h, told, final := f.History, map[string]int{}, map[history.Process]bool{}
	tell := func(i int, record history.RecordID, text string) {
		op := &h.Ops[i]
		own := h.Clients[op.Process].Name + text
		told[text]++
		told[own]++
		switch {
		case slices.ContainsFunc(f.anomaly.Witness, func(e checker.Evidence) bool {
			return e.Function == op.Function && e.Completed == op.Completed.Time && e.Record == record && e.Process == h.Clients[op.Process].Name
		}):
			f.noteOf(op, op.Completed.Time, Grave, text)
			f.addSequel(i)
		case told[text] == 1 || final[op.Process] || f.matters(f.clientOf(op)) && told[own] <= repeatsMax:
			f.noteOf(op, op.Completed.Time, Plain, text)
		}
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Function == history.OpFinalRead {
			final[op.Process] = true
		}
		for _, read := range h.ReadsOf(op) {
			if f.follows(read.Record) {
				tell(i, read.Record, fmt.Sprintf("reads record %d at offset %d", read.Record, read.Offset)+f.isolationNote(op, read.Record))
			} else if lost := f.placedAt(h.Partitions[read.Partition], read.Offset, op.Completed.Time); lost != history.NoRecord {
				tell(i, read.Record, fmt.Sprintf("finds record %d at offset %d, in place of record %d", read.Record, read.Offset, lost))
			}
		}
	}
	for _, effect := range h.Effects {
		if f.follows(effect.Record) {
			tell(int(effect.Op), effect.Record, fmt.Sprintf("processes record %d", effect.Record))
		}
	}
}

// addSequel tells what came of a read in the witness: how its transaction
// ended, or how its reader came to leave the record unprocessed.
func (f *follower) addSequel(read int) {
	ops := f.History.Ops[read:]
	f.addTransaction(ops[0].Transaction)
	if f.anomaly.Kind != checker.NeverProcessed || ops[0].Transaction != history.NoTransaction {
		return
	}
	endings := map[history.Function]string{history.OpCrash: "ends", history.OpLost: "loses its partitions"}
	if i := slices.IndexFunc(ops, func(op history.Op) bool { return op.Process == ops[0].Process && endings[op.Function] != "" }); i >= 0 {
		f.noteOf(&ops[i], ops[i].Invoked.Time, Grave, endings[ops[i].Function]+", with the record unprocessed")
		f.cover(f.clientOf(&ops[i]), ops[i].Invoked.Time)
	}
}

// isolationNote names a reader's level where it matters: for a record of a transaction.
func (f *follower) isolationNote(read *history.Op, record history.RecordID) string {
	if h := f.History; h.Ops[h.Send(record).Op].Transaction != history.NoTransaction {
		return ", as " + h.Clients[read.Process].Isolation.String()
	}
	return ""
}

// placedAt returns the followed record that had been given an offset before some time, if there is one.
func (f *follower) placedAt(partition event.Partition, offset int64, before time.Duration) history.RecordID {
	for _, p := range f.placements {
		if p.partition == partition && p.offset == offset && p.time <= before {
			return p.record
		}
	}
	return history.NoRecord
}
