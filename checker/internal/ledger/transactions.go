package ledger

import (
	"iter"

	"github.com/kafsim/kafsim/checker/history"
)

// State is how a transaction really ended, as far as the history shows.
type State uint8

// The states.
const (
	Unknown State = iota
	Committed
	Aborted
)

// Transaction is what is known about one transaction.
type Transaction struct {
	Sends       []history.RecordID
	CommittedBy int64 // the order of the instant by which it had committed, or Never
	State       State
}

// Transaction returns a transaction by its number.
func (l *Ledger) Transaction(id history.TransactionID) *Transaction { return &l.Transactions[id-1] }

// State tells how the transaction of a send ended. A send in none is Committed.
func (l *Ledger) State(record history.RecordID) State {
	if len(l.Transactions) == 0 || record == history.NoRecord || l.SendOp(record).Transaction == history.NoTransaction {
		return Committed
	}
	return l.Transaction(l.SendOp(record).Transaction).State
}

// CommittedPoll returns the first read_committed poll of an entry. It is None if
// there was none, or if the history has no transactions.
func (l *Ledger) CommittedPoll(index int32) int32 {
	if l.committedPolls == nil {
		return None
	}
	return l.committedPolls[index]
}

// EntriesOf yields the entries of a transaction's sends.
func (l *Ledger) EntriesOf(transaction *Transaction) iter.Seq2[int32, *Entry] {
	return func(yield func(int32, *Entry) bool) {
		for _, record := range transaction.Sends {
			for index := l.First(record); index != None; index = l.Entries[index].Next {
				if !yield(index, &l.Entries[index]) {
					return
				}
			}
		}
	}
}

// declaredAborted tells whether its producer knew that a transaction cannot commit.
func (l *Ledger) declaredAborted(id history.TransactionID) bool {
	if id == history.NoTransaction {
		return false
	}
	transaction := l.History.Transaction(id)
	return transaction.Committing.Order == history.Never || l.History.Ops[transaction.Op].Outcome == history.Fail
}

func (l *Ledger) indexTransactions() {
	h := l.History
	if len(h.Transactions) == 0 {
		return
	}
	l.Transactions = make([]Transaction, len(h.Transactions))
	for i := range h.Sends {
		if id := h.Ops[h.Sends[i].Op].Transaction; id != history.NoTransaction {
			l.Transaction(id).Sends = append(l.Transaction(id).Sends, history.RecordID(i+1))
		}
	}
	l.committedPolls = make([]int32, len(l.Entries))
	for i := range l.Entries {
		l.committedPolls[i] = None
		if entry := &l.Entries[i]; entry.Record != history.NoRecord && l.SendOp(entry.Record).Transaction != history.NoTransaction {
			l.Logs[entry.Partition].Transactional = true
		}
	}
	for i := len(h.Ops) - 1; i >= 0; i-- {
		if op := &h.Ops[i]; op.Function == history.OpPoll && h.Clients[op.Process].Isolation == history.ReadCommitted {
			for _, index := range l.OfRead[op.Reads.From:op.Reads.To] {
				l.committedPolls[index] = int32(i)
			}
		}
	}
}

// settleTransactions resolves unknown outcomes by what read_committed consumers saw.
func (l *Ledger) settleTransactions() {
	h := l.History
	for i := range l.Transactions {
		transaction, passedOver := &l.Transactions[i], false
		transaction.CommittedBy = history.Never
		if l.declaredAborted(history.TransactionID(i + 1)) {
			transaction.State = Aborted
			continue
		}
		if op := &h.Ops[h.Transactions[i].Op]; op.Outcome == history.OK {
			transaction.CommittedBy = op.Completed.Order
		}
		for index, entry := range l.EntriesOf(transaction) {
			if poll := l.committedPolls[index]; poll != None {
				transaction.CommittedBy = min(transaction.CommittedBy, h.Ops[poll].Completed.Order)
			}
			passedOver = passedOver || entry.Absent && entry.Offset < l.Logs[entry.Partition].finalNext
		}
		if transaction.CommittedBy != history.Never {
			transaction.State = Committed
		} else if passedOver {
			transaction.State = Aborted
		}
	}
}
