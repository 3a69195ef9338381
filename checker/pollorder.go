package checker

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// cursor follows one consumer through one partition.
type cursor struct {
	placed bool          // if not, the next read may be anywhere
	op     int32         // the operation that last moved it
	entry  *ledger.Entry // what that operation read, if it was a poll
	next   int64         // no read may be below
	// owed is the offset from which trusted records are yet to be read. It is
	// behind next while the consumer reads records that were later cut off.
	owed int64
	// suspects are skips over offsets at which the consumer read something else.
	// It may yet notice the truncation, and then they are no skips.
	suspects []Anomaly
}

// checkPollOrder asks whether each consumer reads every known record in turn.
func (a *analysis) checkPollOrder() {
	h := a.History
	cursors := newGrid[cursor](h)
	polledIn := make([]history.TransactionID, len(h.Clients)) // of each consumer's latest poll
	for i := range h.Ops {
		switch op := &h.Ops[i]; op.Function {
		case history.OpPoll:
			if id := polledIn[op.Process]; id != op.Transaction {
				a.leaveTransaction(cursors.rows[op.Process], id)
				polledIn[op.Process] = op.Transaction
			}
			for _, index := range a.OfRead[op.Reads.From:op.Reads.To] {
				entry := &a.Entries[index]
				a.advance(cursors.at(op.Process, entry.Partition), int32(i), entry)
			}
		case history.OpSeek:
			cursors.at(op.Process, h.Mark(op).Partition).move(int32(i), h.Mark(op).Offset)
		case history.OpResetOutOfRange, history.OpResetTruncated:
			c := cursors.at(op.Process, h.Mark(op).Partition)
			c.move(int32(i), h.Mark(op).Offset)
			c.suspects = nil
		case history.OpFinalRead, history.OpScan:
			cursors.at(op.Process, h.Mark(op).Partition).move(int32(i), history.Beginning)
		case history.OpAssign, history.OpCrash:
			keepOnly(cursors.rows[op.Process], h.MarksOf(op))
		case history.OpAssigned, history.OpRevoked, history.OpLost:
			for _, mark := range h.MarksOf(op) {
				if mark.Partition != history.NoPartition {
					cursors.at(op.Process, mark.Partition).placed = false
				}
			}
		}
	}
	for _, row := range cursors.rows {
		for i := range row {
			// A consumer that ended before the new records were first seen may never have met the cut.
			a.report(slices.DeleteFunc(row[i].suspects, func(skip Anomaly) bool {
				return skip.Witness[2].Completed > h.Ops[row[i].op].Completed.Time
			})...)
		}
	}
}

// leaveTransaction forgets where a consumer's polls had taken it, unless their
// transaction committed. After an abort it may go on or rewind any distance.
func (a *analysis) leaveTransaction(row []cursor, id history.TransactionID) {
	if h := a.History; id == history.NoTransaction || h.Ops[h.Transaction(id).Op].Outcome == history.OK {
		return
	}
	for i := range row {
		row[i].placed = row[i].placed && row[i].entry == nil
	}
}

func (c *cursor) move(op int32, offset int64) {
	c.placed = offset >= 0 || offset == history.Beginning
	c.op, c.entry, c.next, c.owed = op, nil, max(offset, 0), max(offset, 0)
}

func keepOnly(row []cursor, kept []history.Mark) {
	placed := make([]bool, len(row))
	for _, mark := range kept {
		if row != nil {
			placed[mark.Partition] = row[mark.Partition].placed
		}
	}
	for i := range row {
		row[i].placed = placed[i]
	}
}

func (a *analysis) advance(c *cursor, poll int32, entry *ledger.Entry) {
	switch {
	case !c.placed:
		c.owed = entry.Offset
	case entry.Offset < c.next:
		anomaly := about(NonmonotonicPoll, a.read(poll, entry), a.lastMove(c))
		anomaly.OffsetLast = c.next - 1
		a.report(anomaly)
		c.owed = min(c.owed, entry.Offset)
	case entry.Offset > c.owed && entry.Trusted:
		a.checkSkip(c, poll, entry)
	}
	c.placed, c.op, c.entry, c.next = true, poll, entry, entry.Offset+1
	if entry.Trusted {
		c.owed = c.next
	}
}

// checkSkip looks for known records in a gap. The gap alone proves nothing.
func (a *analysis) checkSkip(c *cursor, poll int32, entry *ledger.Entry) {
	log := &a.Logs[entry.Partition]
	from := min(max(c.owed, a.StartAt(log, poll)), entry.Offset)
	skipped := log.Unremovable(a.rank(log.Trusted, from), a.rank(log.Trusted, entry.Offset), a.History.Ops[poll].Completed.Order)
	if len(skipped) == 0 {
		return
	}
	first, last := &a.Entries[skipped[0]], &a.Entries[skipped[len(skipped)-1]]
	anomaly := about(PollSkip, a.read(poll, entry), a.lastMove(c), a.seen(first))
	anomaly.Count, anomaly.Offset, anomaly.OffsetLast = len(skipped), first.Offset, last.Offset
	if last.Offset < c.next {
		c.suspects = append(c.suspects, anomaly)
	} else {
		a.report(anomaly)
	}
}

// rank counts the entries below an offset.
func (a *analysis) rank(entries []int32, offset int64) int {
	rank, _ := slices.BinarySearchFunc(entries, offset, func(index int32, offset int64) int {
		return cmp.Compare(a.Entries[index].Offset, offset)
	})
	return rank
}

func (a *analysis) lastMove(c *cursor) Evidence {
	if c.entry != nil {
		return a.read(c.op, c.entry)
	}
	return a.marked(c.op)
}
