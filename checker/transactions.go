package checker

import (
	"fmt"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// checkTransactions asks whether transactions were atomic, isolated and fenced.
// Reads of aborted records and losses of committed ones are found with all others.
func (a *analysis) checkTransactions() {
	if len(a.Transactions) == 0 {
		return
	}
	early := false
	for i := range a.Transactions {
		id := history.TransactionID(i + 1)
		a.checkAtomic(id)
		early = a.checkIsolated(id) || early
	}
	// A transaction reads before it commits, so every cycle has an early read.
	if early {
		a.checkCycles()
	}
	a.checkFencing()
}

func (a *analysis) checkAtomic(id history.TransactionID) {
	var visible, missing *ledger.Entry
	for _, entry := range a.EntriesOf(a.Transaction(id)) {
		if entry.Final && visible == nil {
			visible = entry
		}
		if entry.Acked && entry.Absent && missing == nil && !a.inFinalRead(entry.Record) {
			missing = entry
		}
	}
	if visible != nil && missing != nil {
		a.report(about(TornTransaction, a.sent(missing.Record), a.sentTo(visible)))
	}
}

func (a *analysis) inFinalRead(record history.RecordID) bool {
	for index := a.First(record); index != ledger.None; index = a.Entries[index].Next {
		if a.Entries[index].Final {
			return true
		}
	}
	return false
}

// cleanedAway tells whether an acknowledged record is missing from the final read by right.
func (a *analysis) cleanedAway(entry *ledger.Entry) bool {
	return entry.Acked && entry.Dispensable && !entry.Gone && !a.inFinalRead(entry.Record)
}

// checkIsolated tells whether a record was read as committed before the commit was invoked.
func (a *analysis) checkIsolated(id history.TransactionID) (early bool) {
	h := a.History
	for index, entry := range a.EntriesOf(a.Transaction(id)) {
		poll := a.CommittedPoll(index)
		if poll == ledger.None || h.Ops[poll].Completed.Order > h.Transaction(id).Committing.Order {
			continue
		}
		early = true
		if a.Transaction(id).State != ledger.Aborted && h.Ops[poll].Transaction != id {
			a.report(about(OpenTransactionRead, a.read(poll, entry), a.sent(entry.Record)))
		}
	}
	return early
}

// checkFencing asks whether any transaction committed for an instance that had been replaced.
func (a *analysis) checkFencing() {
	h := a.History
	fencedBy := map[history.Process]int32{}
	current := map[string][]int32{} // the inits that nothing has certainly overtaken
	offsets := map[history.TransactionID]int32{}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Function == history.OpCommitOffsets && op.Transaction != history.NoTransaction {
			offsets[op.Transaction] = int32(i)
		}
		if op.Function != history.OpInit {
			continue
		}
		id, kept := h.Clients[op.Process].TransactionalID, []int32{int32(i)}
		for _, index := range current[id] {
			if older := &h.Ops[index]; older.Completed.Order > op.Invoked.Order {
				kept = append(kept, index)
			} else if older.Process != op.Process {
				fencedBy[older.Process] = int32(i)
			}
		}
		current[id] = kept
	}
	for i, transaction := range h.Transactions {
		init, fenced := fencedBy[h.Ops[transaction.Op].Process]
		if !fenced || a.Transactions[i].State != ledger.Committed || transaction.Committing.Order < h.Ops[init].Completed.Order {
			continue
		}
		fence := a.evidence(init, history.NoRecord, history.NoPartition, history.NoOffset)
		if sends := a.Transactions[i].Sends; len(sends) > 0 {
			a.report(about(FencedWrite, a.sent(sends[0]), fence))
		} else if commit, found := offsets[history.TransactionID(i+1)]; found && len(h.MarksOf(&h.Ops[commit])) > 0 {
			a.report(about(FencedWrite, a.marked(commit), fence))
		}
	}
}

// checkTotal asks whether the amounts in the final read, and the committed ones that
// were cleaned away before it, add up to zero.
func (a *analysis) checkTotal() {
	h := a.History
	if len(h.Contents) == 0 {
		return
	}
	var (
		total    int64
		balances = make([]int64, len(h.Transactions)+1)
		amounts  []*ledger.Entry
	)
	for i := range a.Entries {
		entry := &a.Entries[i]
		amount := h.Content(entry.Record).Amount
		if amount == 0 {
			continue
		}
		// Outside a transaction, the other half of a transfer may have come and gone unseen.
		alone := a.SendOp(entry.Record).Transaction == history.NoTransaction
		if entry.Dispensable && alone || !a.FinalReadCovers(&a.Logs[entry.Partition], 0) {
			a.giveUp(fmt.Sprintf("the total is unknown, since the final read may lack amounts in %v", a.partition(entry.Partition)))
			return
		}
		if entry.Final || a.cleanedAway(entry) && a.State(entry.Record) == ledger.Committed {
			total += amount
			balances[a.SendOp(entry.Record).Transaction] += amount
			amounts = append(amounts, entry)
		}
	}
	if total != 0 {
		anomaly := about(WrongTotal, a.unbalanced(amounts, balances)...)
		anomaly.Total = total
		a.report(anomaly)
	}
}

// unbalanced is the evidence of the first transaction whose visible amounts do not cancel.
func (a *analysis) unbalanced(amounts []*ledger.Entry, balances []int64) []Evidence {
	const witnessMax = 8 // amounts that were sent outside transactions all count as one
	var witness []Evidence
	for _, entry := range amounts {
		id := a.SendOp(entry.Record).Transaction
		if balances[id] != 0 && len(witness) < witnessMax && (witness == nil || witness[0].Transaction.Number == id) {
			witness = append(witness, a.sentTo(entry))
		}
	}
	return witness
}
