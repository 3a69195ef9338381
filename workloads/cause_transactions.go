package workloads

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

const (
	adviseReadCommitted = "consumer.isolation.level=read_committed"
	adviseRewind        = "workload.rewind=true"
)

// blameTransactions explains the anomalies that only transactions can show, or returns blameBug.
func (t *trial) blameTransactions(a checker.Anomaly) blame {
	b := blameBug()
	switch a.Kind {
	case checker.AbortedRead:
		if a.Witness[0].Isolation == history.ReadUncommitted {
			return t.blameIsolation(a.Witness[0], a.Witness[1])
		}
		b = t.blameLateEnd(a)
	case checker.OpenTransactionRead, checker.WriteReadCycle, checker.TornTransaction, checker.WrongTotal, checker.LostWrite,
		checker.LastValueLost, checker.PollSkip, checker.ProcessedTwice, checker.UncommittedOffset, checker.CommittedOffsetLost:
		b = t.blameLateEnd(a)
	case checker.NeverProcessed:
		if b = t.blameNoRewind(a.Group, a.Partition, a.Offset); b.cause == CauseBug {
			b = t.blameLateEnd(a)
		}
	case checker.Stuck, checker.Unseen, checker.FencedWrite, checker.WrongMarker, checker.VanishedRead, checker.InconsistentOffsets,
		checker.CommittedOffsetRegression, checker.NonlinearizableOffset:
	default:
		return b
	}
	if b.cause == CauseBug {
		b = t.blameLostState(a)
	}
	return b
}

// blameIsolation explains an aborted record that only read_uncommitted consumers were given.
func (t *trial) blameIsolation(read, send checker.Evidence) blame {
	transaction := send.Transaction
	if transaction.Number == history.NoTransaction || send.Outcome == history.Fail {
		return blameBug()
	}
	return blame{cause: CauseSettings, advice: []string{adviseReadCommitted}, story: func() []string {
		var s story
		s.add(send.Invoked, fmt.Sprintf("%s sent the record in transaction %d", send.Process, transaction.Number))
		s.add(read.Completed, fmt.Sprintf("%s, under read_uncommitted, was given it at offset %d of %v", read.Process, read.Offset, read.Partition))
		if abort, ok := firstEntry(t.chronicle, send.Invoked, t.world.Now(), func(e event.TransactionChanged) bool {
			return e.TransactionalID == transaction.TransactionalID && e.State == event.TransactionPrepareAbort
		}); ok {
			s.add(abort.Time, "the coordinator, "+nodeName(abort.Node)+", aborted the transaction")
		}
		return s.lines()
	}}
}

// blameNoRewind explains an input that a member last polled for a transaction
// that aborted, and then left behind without ever being moved back.
func (t *trial) blameNoRewind(group string, partition event.Partition, offset int64) blame {
	h := t.history()
	input := history.Offset{Partition: history.PartitionID(slices.Index(h.Partitions, partition)), Offset: offset}
	ops := sinceLastPoll(h, group, input)
	if ops == nil {
		return blameBug()
	}
	poll, name := &ops[0], h.Clients[ops[0].Process].Name
	var aborted, passing *history.Op
	for i := 1; i < len(ops) && passing == nil; i++ {
		op := &ops[i]
		if op.Process == history.NoProcess || h.Clients[op.Process].Name != name {
			continue
		}
		concerned := slices.ContainsFunc(h.MarksOf(op), func(mark history.Mark) bool { return mark.Partition == input.Partition })
		switch op.Function {
		case history.OpTransaction:
			aborted = cmp.Or(aborted, op)
		case history.OpCommitOffsets:
			if concerned && aborted != nil && op.Transaction != aborted.Transaction {
				passing = op
			}
		case history.OpSeek, history.OpRevoked, history.OpLost, history.OpCrash:
			if concerned || op.Function == history.OpCrash {
				return blameBug()
			}
		}
	}
	if aborted == nil || aborted.Outcome != history.Fail {
		return blameBug()
	}
	return blame{cause: CauseApplication, advice: []string{adviseRewind}, story: func() []string {
		var s story
		s.add(poll.Completed.Time, fmt.Sprintf("%s polled offset %d of %v, and sent its output in transaction %d", name, offset, partition, aborted.Transaction))
		s.add(aborted.Completed.Time, fmt.Sprintf("the transaction was aborted (%s), but %s did not seek back", h.Errors[aborted.Error], name))
		if passing != nil {
			s.add(passing.Invoked.Time, fmt.Sprintf("it put an offset beyond that record into transaction %d", passing.Transaction))
		}
		return s.lines()
	}}
}

// sinceLastPoll returns the operations from the last poll in which a member of the group read a record, or nil.
func sinceLastPoll(h *history.History, group string, record history.Offset) []history.Op {
	for i := range slices.Backward(h.Ops) {
		if pollsFor(h, &h.Ops[i], group, record) {
			return h.Ops[i:]
		}
	}
	return nil
}

// pollsFor reports whether the operation is a poll in which a member of the group read the record.
func pollsFor(h *history.History, op *history.Op, group string, record history.Offset) bool {
	if op.Function != history.OpPoll {
		return false
	}
	id := h.Clients[op.Process].Group
	return id != history.NoGroup && h.Groups[id].Name == group && slices.ContainsFunc(h.ReadsOf(op), func(read history.Read) bool {
		return read.Partition == record.Partition && read.Offset == record.Offset
	})
}
