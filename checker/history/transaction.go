package history

import "time"

// TransactionID is the number of a transaction, counted from 1.
type TransactionID int32

// NoTransaction is the transaction of an operation that is part of none.
const NoTransaction TransactionID = 0

// Transaction is one transaction of one producer.
type Transaction struct {
	Committing Instant // when its commit was invoked; Never in both fields if it was not
	Op         int32   // the operation that holds its producer, times and outcome
}

// Isolation is a consumer's isolation.level.
type Isolation uint8

// The levels.
const (
	ReadUncommitted Isolation = iota
	ReadCommitted
)

// String gives Kafka's spelling.
func (i Isolation) String() string { return [...]string{"read_uncommitted", "read_committed"}[i] }

// Transaction returns a transaction by its number.
func (h *History) Transaction(id TransactionID) *Transaction { return &h.Transactions[id-1] }

// SetIsolation declares a consumer's level. Without it, that is ReadUncommitted.
func (r *Recorder) SetIsolation(process Process, level Isolation) {
	r.history.Clients[process].Isolation = level
}

// Init records that a producer has just initialised its transactions with success.
// That fences each instance of the id whose own init had ended before invoked.
// Each instance is a Process of its own.
func (r *Recorder) Init(process Process, invoked Instant, transactionalID string) {
	r.history.Clients[process].TransactionalID = transactionalID
	r.complete(r.open(OpInit, process, invoked), OK, 0)
}

// Begin records that a producer begins a transaction. Its sends and offset commits,
// and the consumers' polls, are part of it until Committing or TransactionEnded.
func (r *Recorder) Begin(producer Process, consumers ...Process) TransactionID {
	h := &r.history
	op := r.open(OpTransaction, producer, r.Now())
	h.Transactions = append(h.Transactions, Transaction{Committing: Instant{Never, Never}, Op: op})
	id := TransactionID(len(h.Transactions))
	h.Ops[op].Transaction, r.transactions[producer] = id, id
	for _, consumer := range consumers {
		r.transactions[consumer] = id
	}
	return id
}

// Committing records that the application is about to ask for a commit. A
// transaction for which it never does counts as aborted, whatever its outcome.
func (r *Recorder) Committing(id TransactionID) {
	if transaction := r.history.Transaction(id); transaction.Committing.Order == Never {
		transaction.Committing = r.Now()
		r.digest.add(int64(id), int64(transaction.Committing.Time))
	}
}

// TransactionEnded completes a transaction: OK if it committed, Fail if it certainly
// did not and never will, and Info if any attempt to commit has an unknown outcome.
func (r *Recorder) TransactionEnded(id TransactionID, outcome Outcome, reason string) {
	r.complete(r.history.Transaction(id).Op, outcome, r.errorID(reason))
}

// StableOffset is EndOffset for a read_committed query, which gives the last stable offset.
func (r *Recorder) StableOffset(process Process, invoked Instant, partition PartitionID, offset int64, epoch int32) {
	r.complete(r.open(OpStableOffset, process, invoked, Mark{Partition: partition, Offset: offset, Epoch: epoch}), OK, 0)
}

// ExpectStableOffset records that a StableOffset must have reached offset by the
// deadline. Allow for transaction.timeout.ms and the coordinator's sweep.
func (r *Recorder) ExpectStableOffset(partition PartitionID, offset int64, deadline time.Duration) {
	r.note(OpExpectStableOffset, NoProcess, Mark{Partition: partition, Offset: offset, Deadline: deadline})
}

// transactionOf returns the transaction that a process's operations join now.
func (r *Recorder) transactionOf(process Process) TransactionID {
	id := r.transactions[process]
	if id == NoTransaction {
		return id
	}
	if t := r.history.Transaction(id); t.Committing.Order != Never || r.history.Ops[t.Op].Completed.Order != Never {
		return NoTransaction
	}
	return id
}
