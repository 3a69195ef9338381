package workloads

import (
	"fmt"
	"slices"
	"sort"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

const (
	adviseVersion2 = "broker.transaction.version=2"
	ticketLateEnd  = "KAFKA-17754"
)

// lateEnd is an EndTxn request that ended a later transaction than its own.
type lateEnd struct {
	opened event.Entry // the transaction that it struck
	ended  event.Entry
}

// blameLateEnd explains what became of a transaction that an older one's request reached.
func (t *trial) blameLateEnd(a checker.Anomaly) blame {
	if t.scenario.Broker.Transactions.Version != 1 { // version 2 promises that it cannot happen
		return blameBug()
	}
	for _, transaction := range t.transactionsBehind(a) {
		if late, found := t.lateEndOf(transaction); found {
			return t.blameSharedEpoch(ticketLateEnd, func() []string { return t.tellLateEnd(late, transaction) })
		}
		if b := t.blameLateMarker(transaction); b.cause != CauseBug {
			return b
		}
	}
	return t.blameLateOffsets(a)
}

func (t *trial) blameSharedEpoch(ticket string, story func() []string) blame {
	return blame{cause: CauseKafka, ticket: ticket, advice: []string{t.orKRaft(adviseVersion2)}, story: story}
}

// transactionsBehind lists the witness's. The witness of a record that was never processed
// has none, so there they are those that carried a member's offsets after it had read the record.
func (t *trial) transactionsBehind(a checker.Anomaly) (transactions []checker.TransactionEvidence) {
	for _, evidence := range a.Witness {
		transactions = append(transactions, evidence.Transaction)
	}
	if a.Kind != checker.NeverProcessed {
		return transactions
	}
	h := t.history()
	input := history.Offset{Partition: history.PartitionID(slices.Index(h.Partitions, a.Partition)), Offset: a.Offset}
	holders := map[string]bool{}
	for i := range h.Ops {
		switch op := &h.Ops[i]; {
		case pollsFor(h, op, a.Group, input):
			holders[h.Clients[op.Process].Name] = true
		case op.Function == history.OpCommitOffsets && op.Transaction != history.NoTransaction && holders[h.Clients[op.Process].Name]:
			delete(holders, h.Clients[op.Process].Name)
			whole := &h.Ops[h.Transaction(op.Transaction).Op]
			transactions = append(transactions, checker.TransactionEvidence{
				Number: op.Transaction, TransactionalID: h.Clients[whole.Process].TransactionalID, Began: whole.Invoked.Time, Ended: whole.Completed.Time,
			})
		}
	}
	return transactions
}

// lateEndOf looks for a decision, in an unchanged epoch, whose request was sent
// before the one that had opened the transaction.
func (t *trial) lateEndOf(transaction checker.TransactionEvidence) (late lateEnd, found bool) {
	var opening event.TransactionChanged
	entries := t.chronicle.entries
	for _, entry := range entries[sort.Search(len(entries), func(i int) bool { return entries[i].Time >= transaction.Began }):] {
		change, ok := changeOf(entry, transaction.TransactionalID)
		switch {
		case opening.State == "" && entry.Time > transaction.Ended:
			return late, false
		case !ok:
		case change.State == event.TransactionOngoing && entry.Time <= transaction.Ended:
			if opening.State == "" {
				late.opened = entry
			}
			opening = change
		case opening.State != "" && change.State != event.TransactionOngoing:
			if change.Client == opening.Client && change.ProducerEpoch == opening.ProducerEpoch && change.CorrelationID < opening.CorrelationID {
				late.ended = entry
				return late, true
			}
			opening = event.TransactionChanged{}
		}
	}
	return late, false
}

func (t *trial) tellLateEnd(late lateEnd, transaction checker.TransactionEvidence) []string {
	var s story
	end, _ := changeOf(late.ended, transaction.TransactionalID)
	verb := "abort"
	if end.State == event.TransactionPrepareCommit {
		verb = "commit"
	}
	sent := late.opened.Time
	for _, entry := range t.chronicle.entries {
		if change, ok := changeOf(entry, transaction.TransactionalID); ok && change.Client == end.Client && change.CorrelationID < end.CorrelationID && entry.Time < late.opened.Time {
			sent = entry.Time
		}
	}
	s.add(sent, fmt.Sprintf("%s had a transaction open; its request to %s it was then held up, so it asked again on a new connection", end.Client, verb))
	s.add(late.opened.Time, fmt.Sprintf("%s opened transaction %d in the same epoch, %d", end.Client, transaction.Number, end.ProducerEpoch))
	s.add(late.ended.Time, fmt.Sprintf("the old request reached %s, which took it for a request to %s transaction %d", nodeName(late.ended.Node), verb, transaction.Number))
	t.addStrikes(&s, sent, sent+t.scenario.Producer.RequestTimeout, nil)
	return s.lines()
}

func changeOf(entry event.Entry, transactionalID string) (event.TransactionChanged, bool) {
	change, ok := entry.Event.(event.TransactionChanged)
	return change, ok && change.TransactionalID == transactionalID
}
