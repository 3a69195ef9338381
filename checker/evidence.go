package checker

import (
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
	"github.com/kafsim/kafsim/node/event"
)

func (a *analysis) evidence(index int32, record history.RecordID, partition history.PartitionID, offset int64) Evidence {
	op := &a.History.Ops[index]
	evidence := Evidence{
		Function: op.Function, Outcome: op.Outcome, Invoked: op.Invoked.Time, Completed: op.Completed.Time,
		Record: a.History.Identity(record), Partition: a.partition(partition), Offset: offset,
		Resend: max(slices.Index(a.Resends(record), record), 0), Retried: op.Retried,
	}
	if op.Process != history.NoProcess {
		client := &a.History.Clients[op.Process]
		evidence.Process, evidence.Isolation = client.Name, client.Isolation
	}
	if op.Transaction != history.NoTransaction {
		evidence.Transaction = a.transactionEvidence(op.Transaction)
	}
	return evidence
}

func (a *analysis) transactionEvidence(id history.TransactionID) TransactionEvidence {
	transaction := a.History.Transaction(id)
	op := &a.History.Ops[transaction.Op]
	return TransactionEvidence{
		Number: id, TransactionalID: a.History.Clients[op.Process].TransactionalID, Outcome: op.Outcome,
		Began: op.Invoked.Time, Committing: transaction.Committing.Time, Ended: op.Completed.Time,
	}
}

func (a *analysis) partition(id history.PartitionID) event.Partition {
	if id == history.NoPartition {
		return event.Partition{}
	}
	return a.History.Partitions[id]
}

// sent is the evidence of a record's send.
func (a *analysis) sent(record history.RecordID) Evidence {
	send := a.History.Send(record)
	evidence := a.evidence(send.Op, record, send.Partition, send.Offset)
	evidence.Acks = send.Acks
	return evidence
}

// read is the evidence that a poll returned an entry.
func (a *analysis) read(poll int32, entry *ledger.Entry) Evidence {
	return a.evidence(poll, entry.Record, entry.Partition, entry.Offset)
}

// seen is the earliest evidence of an entry: its acknowledgement or its first read.
func (a *analysis) seen(entry *ledger.Entry) Evidence {
	if a.SeenAt(entry) == a.ReadAt(entry) {
		return a.read(entry.Poll, entry)
	}
	return a.sent(entry.Record)
}

// marked is the evidence of an operation that names one place.
func (a *analysis) marked(index int32) Evidence {
	return a.markedAt(index, a.History.Mark(&a.History.Ops[index]))
}

// markedAt is the evidence of one of the places that an operation names.
func (a *analysis) markedAt(index int32, mark history.Mark) Evidence {
	evidence := a.evidence(index, history.NoRecord, mark.Partition, mark.Offset)
	evidence.Epoch = mark.Epoch
	return evidence
}

// sentTo is the evidence of an entry's send, at the place where the entry is.
func (a *analysis) sentTo(entry *ledger.Entry) Evidence {
	evidence := a.sent(entry.Record)
	evidence.Partition, evidence.Offset = a.partition(entry.Partition), entry.Offset
	return evidence
}
