package trail

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// addReads tells who read and processed the records: the witnesses, the final read, and whoever was
// first. Readers that rebuild a table do so again and again, so each is told of only a few times.
func (f *follower) addReads() {
	const repeatsMax = 3
	h, told, final := f.History, map[string]int{}, map[history.Process]bool{}
	var witnessed []int
	tell := func(i int, record history.RecordID, tone Tone, text string) {
		op := &h.Ops[i]
		own := h.Clients[op.Process].Name + text
		told[text]++
		told[own]++
		switch {
		case slices.ContainsFunc(f.anomaly.Witness, func(e checker.Evidence) bool {
			return e.Function == op.Function && e.Completed == op.Completed.Time && e.Record == record && e.Process == h.Clients[op.Process].Name
		}):
			f.noteOf(op, op.Completed.Time, Grave, text)
			witnessed = append(witnessed, i)
		case told[text] == 1 || final[op.Process] || f.matters(f.clientOf(op)) && told[own] <= repeatsMax:
			f.noteOf(op, op.Completed.Time, tone, text)
		}
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Function == history.OpFinalRead {
			final[op.Process] = true
		}
		for _, read := range h.ReadsOf(op) {
			if f.follows(read.Record) {
				tell(i, read.Record, Plain, fmt.Sprintf("reads record %d at offset %d", read.Record, read.Offset)+f.isolationNote(op, read.Record))
			} else if lost := f.placedAt(h.Partitions[read.Partition], read.Offset, op.Completed.Time); lost != history.NoRecord {
				tell(i, read.Record, Grave, fmt.Sprintf("finds record %d at offset %d, in place of record %d", read.Record, read.Offset, lost))
			}
		}
	}
	for _, effect := range h.Effects {
		if f.follows(effect.Record) {
			tell(int(effect.Op), effect.Record, Plain, fmt.Sprintf("processes record %d", effect.Record))
		}
	}
	f.addOutputs()
	for _, read := range witnessed {
		f.addSequel(read)
	}
}

// addOutputs tells who transformed the records, and what became of the results.
func (f *follower) addOutputs() {
	h := f.History
	for i, send := range h.Sends {
		record, op := history.RecordID(i+1), &h.Ops[send.Op]
		if input := h.Content(record).Input; f.follows(input) && !f.follows(record) {
			f.noteOf(op, op.Invoked.Time, Plain, fmt.Sprintf("sends its output for record %d", input)+within(op))
			f.addTransaction(op.Transaction)
		}
	}
}

func within(op *history.Op) string {
	if op.Transaction == history.NoTransaction {
		return ""
	}
	return fmt.Sprintf(" in transaction %d", op.Transaction)
}

// addSequel tells what came of a read in the witness: how its transaction
// ended, or how its reader came to leave the record unprocessed.
func (f *follower) addSequel(read int) {
	ops := f.History.Ops[read:]
	f.addTransaction(ops[0].Transaction)
	if f.anomaly.Kind != checker.NeverProcessed || len(f.transactions) > 0 {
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
