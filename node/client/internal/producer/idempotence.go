package producer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
)

// batchesRemembered is how many of a producer's latest batches a partition recognises.
const batchesRemembered = 5

// identity is what a broker tells producers apart by.
type identity struct {
	id    int64
	epoch int16
}

func noIdentity() identity { return identity{record.NoProducerID, record.NoProducerEpoch} }

// identifier is the progress of InitProducerId.
type identifier struct {
	asking  bool
	retryAt time.Duration
}

// sequencer numbers the batches of one partition. A batch keeps its number
// through retries, so that the leader knows it again. When a failure leaves a
// gap, the producer bumps its epoch and numbers the rest afresh (KIP-360).
type sequencer struct {
	identity  identity // trails the producer's until the batches in tracked have finished
	next      int32
	lastAcked int32
	numbered  int      // batches so far
	tracked   []*batch // numbered and unfinished, in order, whether in flight or not

	// unresolved means that a batch expired which may or may not have been
	// written. No batch gets a number until the others have shown which.
	unresolved      bool
	afterUnresolved int32 // the sequence that follows that batch
	needsBump       bool
}

func newSequencer() sequencer { return sequencer{identity: noIdentity(), lastAcked: record.NoSequence} }

// allows reports whether b may be sent. Retries go one at a time, lowest first.
func (s *sequencer) allows(b *batch, current identity) bool {
	if b.hasSequence() {
		return len(s.tracked) == 0 || s.tracked[0] == b
	}
	// Java limits only the requests on each connection. After a change of leader its new batches can
	// thus make the broker forget one that is unanswered on the old connection, and so write it twice.
	return !s.unresolved && (len(s.tracked) == 0 || s.identity == current && s.numbered-s.tracked[0].ordinal < batchesRemembered)
}

func (s *sequencer) assign(b *batch, current identity) {
	if s.identity != current {
		s.restart(current)
	}
	s.number(b)
	s.tracked = append(s.tracked, b)
}

func (s *sequencer) number(b *batch) {
	b.stamp(s.identity, s.next)
	s.next = record.AddSequence(s.next, b.bytes.Count())
	b.ordinal = s.numbered
	s.numbered++
}

// restart numbers the unfinished batches from zero, under a new identity.
func (s *sequencer) restart(current identity) {
	*s = sequencer{identity: current, lastAcked: record.NoSequence, tracked: s.tracked}
	for _, b := range s.tracked {
		s.number(b)
		b.rewritten = true
	}
}

// replace hands a batch's numbers, if it has any, on to its parts.
func (s *sequencer) replace(whole *batch, parts []*batch) {
	if !whole.hasSequence() {
		return
	}
	sequence := whole.bytes.BaseSequence()
	for _, part := range parts {
		part.stamp(whole.identity(), sequence)
		sequence, part.ordinal = record.AddSequence(sequence, part.bytes.Count()), whole.ordinal
	}
	s.numbered += len(parts) - 1
	if i := slices.Index(s.tracked, whole); i >= 0 {
		s.tracked = slices.Replace(s.tracked, i, i+1, parts...)
	}
}

func (s *sequencer) untrack(b *batch) { s.tracked = without(s.tracked, b) }

func (s *sequencer) acknowledged(b *batch) {
	if b.identity() == s.identity { // or else it expired in flight, under an earlier one
		s.lastAcked = max(s.lastAcked, b.bytes.LastSequence())
	}
	s.untrack(b)
}

func (s *sequencer) markUnresolved(b *batch) {
	if after := b.bytes.LastSequence() + 1; !s.unresolved || after > s.afterUnresolved {
		s.unresolved, s.afterUnresolved = true, after
	}
}

// resolve settles an unresolved sequence once nothing more can be learnt: if
// the last batch was acknowledged, the expired ones before it were written too.
func (s *sequencer) resolve() {
	if s.unresolved && len(s.tracked) == 0 {
		s.unresolved = false
		s.needsBump = s.needsBump || s.next != s.lastAcked+1
	}
}

// retriable reports whether to send b again, and asks for a new epoch if that is what it takes.
func (s *sequencer) retriable(b *batch, cause *kerr.Error, logStartOffset int64) bool {
	switch {
	case !b.hasSequence():
	case cause == kerr.UnknownProducerID:
		// Without a log start offset, the partition moved while the broker answered.
		s.needsBump = s.needsBump || (logStartOffset != -1 && !b.rewritten)
		return true
	case cause == kerr.OutOfOrderSequenceNumber:
		s.needsBump = s.needsBump || s.followsGap(b)
		return true
	}
	return cause.Retriable
}

// retriableInTransaction is retriable where only an abort can bring a new epoch.
func (s *sequencer) retriableInTransaction(b *batch, cause *kerr.Error, logStartOffset int64) bool {
	switch cause {
	case kerr.UnknownProducerID:
		return logStartOffset == -1
	case kerr.OutOfOrderSequenceNumber:
		return !s.unresolved && !s.needsBump && !s.followsGap(b)
	default:
		return cause.Retriable || cause == kerr.ConcurrentTransactions
	}
}

// followsGap reports whether a batch that was refused as out of order has no
// earlier one to wait for.
func (s *sequencer) followsGap(b *batch) bool {
	if s.unresolved {
		return b.bytes.BaseSequence() == s.afterUnresolved
	}
	return !b.rewritten && b.bytes.BaseSequence() == s.lastAcked+1
}

// repairSequences deals with the numbers of a batch that has failed for good.
// One that ran out of retries may have been written, so its numbers stand.
func (p *Producer) repairSequences(q *queue, cause *kerr.Error, hadRetries bool) {
	switch cause {
	case kerr.ProducerFenced:
		p.die(fmt.Errorf("%w: %w", ErrFenced, cause))
	case kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.InvalidProducerIDMapping, kerr.UnsupportedVersion:
		p.die(cause)
	case kerr.UnknownProducerID:
		q.sequencer = newSequencer()
	default:
		q.needsBump = q.needsBump || hadRetries || cause == kerr.OutOfOrderSequenceNumber
	}
}

// prepareSequences gets or bumps the identity as needed, and reports whether there is one.
func (p *Producer) prepareSequences() bool {
	needsBump := false
	for _, q := range p.active {
		q.resolve()
		needsBump = needsBump || q.needsBump
	}
	switch {
	case p.identity == noIdentity():
	case !needsBump:
		return true
	case p.identity.epoch == math.MaxInt16:
		p.identity = noIdentity()
	default:
		rare.ProducerEpochBumped.Reached(p.process)
		p.adopt(identity{p.identity.id, p.identity.epoch + 1})
		return true
	}
	p.askForIdentity()
	return false
}

func (p *Producer) adopt(fresh identity) {
	p.identity = fresh
	for _, q := range p.active {
		if q.needsBump {
			q.restart(fresh)
		}
	}
}

func (p *Producer) askForIdentity() {
	if p.identifier.asking || p.fatal != nil {
		return
	}
	if p.process.Now() < p.identifier.retryAt {
		p.timer.FireBy(p.identifier.retryAt)
		return
	}
	if node := p.cluster.AnyReady(); node != nil {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionTimeoutMillis = math.MaxInt32
		p.identifier.asking = true
		wire.Send(node.Peer, request, p.settings.RequestTimeout, p.identified)
	}
}

func (p *Producer) identified(response *kmsg.InitProducerIDResponse, err error) {
	p.identifier = identifier{retryAt: p.process.Deadline(p.settings.RetryBackoff)}
	p.wake()
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil {
		p.adopt(identity{response.ProducerID, response.ProducerEpoch})
	} else if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable {
		p.die(fmt.Errorf("could not get a producer id: %w", err))
	}
}
