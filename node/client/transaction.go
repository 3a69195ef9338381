package client

import (
	"errors"

	"github.com/kafsim/kafsim/node/client/internal/producer"
)

// A transactional producer's calls and sends may fail with these, wrapped, as
// well as with ErrTimedOut. After ErrMustAbort, abort and go on; after
// ErrFatal, close the producer.
var (
	// ErrIllegalState is Java's IllegalStateException: the call came in the wrong
	// order, or without a transactional.id. It changed nothing.
	ErrIllegalState = producer.ErrIllegalState
	// ErrMustAbort means that a send or SendOffsets has failed, so that the
	// transaction cannot commit. Only AbortTransaction is allowed.
	ErrMustAbort = producer.ErrMustAbort
	// ErrTransactionAborted is Java's TransactionAbortedException: a record or
	// an offset was given up because its transaction cannot commit.
	ErrTransactionAborted = producer.ErrAborted
	// ErrFatal means that every later call but Close fails in the same way.
	ErrFatal = producer.ErrFatal
	// ErrFenced is Java's ProducerFencedException. It comes with ErrFatal.
	ErrFenced = producer.ErrFenced
)

// TransactionError is the error of every failed commit or abort.
type TransactionError struct {
	// MaybeCommitted is false only if the producer's latest transaction is certain
	// never to commit: no commit is under way, and each one that was sent was refused.
	MaybeCommitted bool
	Err            error
}

func (e *TransactionError) Error() string {
	if e.MaybeCommitted {
		return "the transaction may or may not have committed: " + e.Err.Error()
	}
	return "the transaction did not commit: " + e.Err.Error()
}

func (e *TransactionError) Unwrap() error { return e.Err }

// MaybeCommitted reports whether a transaction whose commit or abort failed may commit all the same.
func MaybeCommitted(err error) bool {
	failure, ok := errors.AsType[*TransactionError](err)
	return !ok || failure.MaybeCommitted
}

// InitTransactions must come once, before any other use of a producer with a
// transactional.id. It fences earlier producers with that id, and waits until
// their last transaction has committed or aborted.
//
// Like CommitTransaction and AbortTransaction, it blocks for up to max.block.ms.
// After ErrTimedOut the work goes on, and only the same call, or Close, is allowed.
func (p *Producer) InitTransactions() error { return p.core.InitTransactions() }

// BeginTransaction opens a transaction. It does not block.
func (p *Producer) BeginTransaction() error { return p.core.BeginTransaction() }

// SendOffsets commits a consumer's offsets if, and only if, the open transaction
// commits. If the consumer has lost its place in the group, the error is ErrMustAbort.
// After ErrTimedOut the offsets are still part of the transaction.
func (p *Producer) SendOffsets(offsets []Offset, group GroupMetadata) error {
	return p.core.SendOffsets(offsets, group)
}

// CommitTransaction flushes and commits. If any send has failed, the error is ErrMustAbort.
func (p *Producer) CommitTransaction() error { return p.ended(p.core.CommitTransaction()) }

// AbortTransaction fails the records that are still unsent with
// ErrTransactionAborted, waits for the others, and aborts.
func (p *Producer) AbortTransaction() error { return p.ended(p.core.AbortTransaction()) }

func (p *Producer) ended(err error) error {
	if err == nil {
		return nil
	}
	return &TransactionError{MaybeCommitted: p.core.MaybeCommitted(), Err: err}
}
