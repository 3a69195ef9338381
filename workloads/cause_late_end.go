package workloads

import (
	"fmt"
	"sort"

	"github.com/kafsim/kafsim/checker"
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

// blameLateEnd explains what became of a transaction that an older one's EndTxn ended.
func (t *trial) blameLateEnd(witness []checker.Evidence) blame {
	if t.scenario.Broker.Transactions.Version != 1 { // version 2 promises that it cannot happen
		return blameBug()
	}
	for _, evidence := range witness {
		if late, found := t.lateEndOf(evidence.Transaction); found {
			return blame{cause: CauseKafka, ticket: ticketLateEnd, advice: []string{t.orKRaft(adviseVersion2)}, story: func() []string {
				return t.tellLateEnd(late, evidence)
			}}
		}
	}
	return blameBug()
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

func (t *trial) tellLateEnd(late lateEnd, evidence checker.Evidence) []string {
	var s story
	transaction := evidence.Transaction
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
