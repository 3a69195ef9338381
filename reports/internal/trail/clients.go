package trail

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
)

// addSends tells of each send of the records, and of the transaction that it was part of.
func (f *follower) addSends() {
	h := f.History
	var told []history.TransactionID
	for i, send := range h.Sends {
		record := history.RecordID(i + 1)
		if !f.follows(h.Identity(record)) {
			continue
		}
		op, text := &h.Ops[send.Op], fmt.Sprintf("sends record %d", record)
		if record != h.Identity(record) {
			text = fmt.Sprintf("sends record %d again, as record %d", h.Identity(record), record)
		}
		if op.Transaction != history.NoTransaction {
			text += fmt.Sprintf(" in transaction %d", op.Transaction)
			if !slices.Contains(told, op.Transaction) {
				told = append(told, op.Transaction)
				f.addTransaction(h.Transaction(op.Transaction))
			}
		}
		if send.Partition != history.NoPartition && f.partition == (event.Partition{}) {
			f.partition = h.Partitions[send.Partition]
		}
		f.noteOf(op, op.Invoked.Time, Plain, text)
		f.noteOf(op, op.Completed.Time, Plain, journal.SendOutcome(h, record))
		f.cover(op.Invoked.Time)
		f.cover(op.Completed.Time)
	}
}

func (f *follower) addTransaction(transaction *history.Transaction) {
	op, tone := &f.History.Ops[transaction.Op], Plain
	if op.Outcome == history.Fail {
		tone = Grave
	}
	f.noteOf(op, transaction.Committing.Time, Plain, fmt.Sprintf("asks to commit transaction %d", op.Transaction))
	f.noteOf(op, op.Completed.Time, tone, journal.TransactionOutcome(f.History, op))
	f.cover(op.Completed.Time)
}

// noteOf tells what the client of an operation did, unless that never came to pass.
func (f *follower) noteOf(op *history.Op, at time.Duration, tone Tone, text string) {
	if at == history.Never {
		return
	}
	name := f.History.Clients[op.Process].Name
	machine := f.MachineOf(name)
	if name != machine {
		text = "(" + name + ") " + text
	}
	f.note(at, machine, tone, text)
}

// addReads tells who read and processed the records. Readers that rebuild a
// table do so again and again, so each client is told of only a few times.
func (f *follower) addReads() {
	const repeatsMax = 3
	h, told := f.History, map[string]int{}
	tell := func(op *history.Op, record history.RecordID, text string) {
		key := h.Clients[op.Process].Name + text
		told[key]++
		witnessed := slices.ContainsFunc(f.anomaly.Witness, func(e checker.Evidence) bool {
			return e.Function == op.Function && e.Completed == op.Completed.Time && e.Record == record
		})
		if witnessed {
			f.noteOf(op, op.Completed.Time, Grave, text)
		} else if told[key] <= repeatsMax {
			f.noteOf(op, op.Completed.Time, Plain, text)
		}
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		for _, read := range h.ReadsOf(op) {
			if f.follows(read.Record) {
				tell(op, read.Record, fmt.Sprintf("reads record %d at offset %d", read.Record, read.Offset)+f.isolationNote(op, read.Record))
			} else if lost := f.placedAt(h.Partitions[read.Partition], read.Offset, op.Completed.Time); lost != history.NoRecord {
				tell(op, read.Record, fmt.Sprintf("finds record %d at offset %d, in place of record %d", read.Record, read.Offset, lost))
			}
		}
	}
	for _, effect := range h.Effects {
		if f.follows(effect.Record) {
			tell(&h.Ops[effect.Op], effect.Record, fmt.Sprintf("processes record %d", effect.Record))
		}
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

// addWitness tells the evidence that is no step of a record's own way.
func (f *follower) addWitness() {
	for _, e := range f.anomaly.Witness {
		ofRecord := e.Function == history.OpSend || e.Function == history.OpPoll || e.Function == history.OpProcessed
		if e.Function == history.OpProcessed || f.anomaly.Group != "" {
			f.cover(e.Completed)
		}
		if ofRecord && f.follows(f.History.Identity(e.Record)) {
			continue
		}
		at := e.Completed
		if at == history.Never {
			at = e.Invoked
		}
		f.cover(e.Invoked)
		f.cover(at)
		f.note(at, f.MachineOf(e.Process), Grave, strings.TrimPrefix(e.String(), f.MachineOf(e.Process)+" "))
	}
	if len(f.anomaly.Witness) == 0 && len(f.anomaly.Brokers) > 0 {
		f.note(f.anomaly.Time, journal.Node(f.anomaly.Brokers[0]), Grave, "breaks an invariant: "+f.anomaly.Kind.Meaning())
	}
}
