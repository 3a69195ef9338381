package producer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/client/internal/coordinator"
)

// The errors of a transactional producer.
var (
	ErrIllegalState = errors.New("the call is not allowed in the producer's state")
	ErrFatal        = errors.New("the producer has failed for good")
	ErrFenced       = errors.New("a newer producer has the transactional id, or the transaction timed out")
	ErrMustAbort    = errors.New("the transaction has failed and must be aborted")
	ErrAborted      = errors.New("the transaction was aborted")
)

// phase is a state of Java's TransactionManager. Its fatal state is Producer.fatal.
type phase uint8

const (
	uninitialized phase = iota
	initializing
	ready
	inTransaction
	abortable
	committing
	aborting
)

// describe completes a sentence that says why a call is not allowed.
func (ph phase) describe() string {
	return [...]string{
		uninitialized: "InitTransactions has not been called",
		initializing:  "InitTransactions has not returned",
		ready:         "transactions are initialized and none is open",
		inTransaction: "a transaction is open",
		abortable:     "the transaction has failed",
		committing:    "CommitTransaction has not returned",
		aborting:      "AbortTransaction has not returned",
	}[ph]
}

// transactor is the state of a producer with a transactional id.
type transactor struct {
	coordinator *coordinator.Coordinator
	groups      map[string]*coordinator.Coordinator
	bumpsEpoch  bool // the cluster is at transaction.version 2

	phase phase
	// unreported is the phase of the init, commit or abort whose outcome the
	// application has yet to get, as after a timeout. It is ready if there is none.
	unreported phase
	asking     bool // a request is out; there is never more than one
	retryAt    time.Duration
	transaction
}

// transaction lasts until the next begins.
type transaction struct {
	queues  []*queue // every partition that it has a batch for
	unadded []*queue // those that the coordinator has yet to confirm, under version 1
	offsets []*offsetCommit
	started bool  // the coordinator may know of it, and has yet to confirm its end
	failure error // wraps ErrMustAbort
	// needsEpoch means that a failure may have left a gap in the sequences,
	// which under version 1 takes a new epoch to close (KIP-360).
	needsEpoch bool
	// maybeCommitted is set for good by a request to commit that was not clearly refused.
	maybeCommitted bool
}

// allow says why a call that needs one of those phases cannot be made, if that is so.
func (p *Producer) allow(call string, phases ...phase) error {
	t := p.transactor
	switch err := p.usable(); {
	case err != nil:
		return err
	case t == nil:
		return fmt.Errorf("%w: %s needs a transactional.id", ErrIllegalState, call)
	case t.unreported != ready:
		return fmt.Errorf("%w: cannot %s, since %s; if it timed out, call it again", ErrIllegalState, call, t.unreported.describe())
	case slices.Contains(phases, t.phase):
		return nil
	case t.phase == abortable:
		return t.failure
	default:
		return fmt.Errorf("%w: cannot %s, since %s", ErrIllegalState, call, t.phase.describe())
	}
}

// InitTransactions gets an identity, which fences the earlier holders of the transactional id.
func (p *Producer) InitTransactions() error {
	return p.passThrough(initializing, "initialize transactions", uninitialized)
}

// BeginTransaction opens a transaction, of which no broker is told yet.
func (p *Producer) BeginTransaction() error {
	if err := p.allow("begin a transaction", ready); err != nil {
		return err
	}
	t := p.transactor
	for _, q := range t.queues {
		q.enlisted = false
	}
	t.phase, t.transaction = inTransaction, transaction{queues: t.queues[:0]}
	return nil
}

// CommitTransaction flushes, and commits if every send has succeeded.
func (p *Producer) CommitTransaction() error {
	return p.passThrough(committing, "commit", inTransaction)
}

// AbortTransaction fails the batches that were never sent, waits for the others, and aborts.
func (p *Producer) AbortTransaction() error {
	return p.passThrough(aborting, "abort", inTransaction, abortable)
}

// MaybeCommitted reports whether the latest transaction has committed, or yet may.
func (p *Producer) MaybeCommitted() bool {
	t := p.transactor
	return t != nil && (t.maybeCommitted || t.phase == committing && p.fatal == nil && p.cluster.Usable() == nil)
}

// passThrough enters a phase that the event loop leaves again, and waits up to
// max.block.ms for that. After a timeout the work goes on, and the same call resumes the wait.
func (p *Producer) passThrough(passing phase, call string, from ...phase) error {
	if err := p.cluster.MayBlock(); err != nil {
		return err
	}
	t := p.transactor
	if t == nil || t.unreported != passing {
		if err := p.allow(call, from...); err != nil {
			return err
		}
		t.phase, t.unreported = passing, passing
		p.wake()
	}
	if err := p.await(call, func() bool { return t.phase != passing }); err != nil {
		return err
	}
	t.unreported = ready
	if t.phase == abortable {
		return t.failure
	}
	return nil
}

func (p *Producer) await(call string, finished func() bool) error {
	for deadline := p.process.Deadline(p.settings.BlockMax); !finished(); {
		if p.fatal != nil {
			return p.fatal
		}
		if err := p.cluster.Wait(deadline); err != nil && !finished() {
			return fmt.Errorf("could not %s: %w", call, err)
		}
	}
	return nil
}

func (p *Producer) enter(next phase) {
	p.transactor.phase = next
	p.cluster.Changed.Notify()
	p.wake()
}

// enlist makes a partition part of the open transaction.
func (t *transactor) enlist(q *queue) {
	q.enlisted = true
	t.queues = append(t.queues, q)
	if t.bumpsEpoch {
		t.started = true // the partition's leader tells the coordinator
	} else {
		q.unadded = true
		t.unadded = append(t.unadded, q)
	}
}

// SendFailed dooms the open transaction, if there is one, since it lacks a record.
func (p *Producer) SendFailed(cause error) {
	if t := p.transactor; t != nil && p.fatal == nil && !errors.Is(cause, ErrAborted) {
		t.needsEpoch = t.needsEpoch || !t.bumpsEpoch
		p.doom(cause)
	}
}

// doom leaves the application nothing to do but abort.
func (p *Producer) doom(cause error) {
	if t := p.transactor; t.phase == inTransaction || t.phase == committing {
		t.failure = fmt.Errorf("%w: %w", ErrMustAbort, cause)
		p.enter(abortable)
	}
}

func (p *Producer) die(cause error) {
	if p.fatal == nil {
		p.fatal = fmt.Errorf("%w: %w", ErrFatal, cause)
		p.cluster.Changed.Notify()
		p.wake()
	}
}

// dropUnsent fails what a transaction that cannot commit has never sent. A batch
// with a sequence goes on, so that its outcome is known before the abort.
func (p *Producer) dropUnsent() {
	t := p.transactor
	cause := ErrAborted
	if t.failure != nil {
		cause = fmt.Errorf("%w: %w", ErrAborted, t.failure)
	}
	for _, q := range p.active {
		for _, b := range slices.Clone(q.waiting) {
			if !b.hasSequence() {
				p.fail(b, cause)
			}
		}
	}
	for len(t.offsets) > 0 {
		p.finishOffsets(cause)
	}
}

// endsOnClose aborts an open transaction, and reports whether Close must wait for its end.
func (p *Producer) endsOnClose() bool {
	t := p.transactor
	if t == nil || p.fatal != nil {
		return false
	}
	if t.phase == inTransaction || t.phase == abortable {
		t.failure = cluster.ErrClosed
		p.enter(aborting)
	}
	t.needsEpoch = false
	return t.phase == committing || t.phase == aborting
}
