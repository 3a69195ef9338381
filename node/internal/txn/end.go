package txn

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
)

// End commits or aborts the producer's transaction. It replies once the decision
// is in the log; the markers follow.
func (s *Shard) End(r Request, commit bool, reply Reply) {
	e := s.entries[r.TransactionalID]
	if e == nil {
		reply.refuse(kerr.InvalidProducerIDMapping)
		return
	}
	judge := e.judgeEnd1
	if r.Version == Version2 {
		judge = e.judgeEnd2
	}
	switch repeated, err := judge(r.Producer, commit); {
	case err != nil:
		reply.refuse(err)
	case repeated:
		reply(e.state.Producer, nil)
	default:
		s.decide(e, r, commit, reply)
	}
}

// judgeEnd1 cannot tell which transaction a request is about, since they share
// an epoch: one that was delayed ends whichever is open (KAFKA-17754).
func (e *entry) judgeEnd1(p Producer, commit bool) (repeated bool, _ *kerr.Error) {
	switch err := e.state.checkOwner(p); {
	case err != nil:
		return false, err
	case e.busy():
		return false, kerr.ConcurrentTransactions
	case e.state.Phase == Ongoing:
		return false, nil
	default:
		return e.state.endedAs(commit)
	}
}

// judgeEnd2 knows a retry by its epoch, which the first attempt used up (KIP-890 part 2).
func (e *entry) judgeEnd2(p Producer, commit bool) (repeated bool, _ *kerr.Error) {
	if e.busy() {
		return false, kerr.ConcurrentTransactions
	}
	switch err := e.state.checkOwner(p); {
	case e.state.justEnded(p):
		return e.state.endedAs(commit)
	case err != nil:
		return false, err
	case commit && e.state.Phase != Ongoing:
		return false, kerr.InvalidTxnState
	default:
		// A producer cannot know whether its writes began a transaction, so it may always abort.
		return false, nil
	}
}

// justEnded reports whether p is the holder that the latest transaction's end replaced.
func (s *State) justEnded(p Producer) bool {
	bumped := p.ID == s.ID && int(p.Epoch)+1 == int(s.Epoch)
	rotated := p == Producer{s.PreviousID, epochLast} && s.Epoch == 0
	return (bumped || rotated) && (s.Phase == CompleteCommit || s.Phase == CompleteAbort)
}

func (s *State) endedAs(commit bool) (bool, *kerr.Error) {
	if commit && s.Phase == CompleteCommit || !commit && s.Phase == CompleteAbort {
		return true, nil
	}
	return false, kerr.InvalidTxnState
}

// decide writes the point of no return.
func (s *Shard) decide(e *entry, r Request, commit bool, reply Reply) {
	next := *e.state
	c := &change{entry: e, next: &next, epochBefore: e.epochBefore, origin: r.Origin}
	if next.Phase != Ongoing {
		next.StartedAt = s.host.WallMillis()
	}
	next.Phase, next.Version = PrepareAbort, r.Version
	if commit {
		next.Phase = PrepareCommit
	}
	if r.Version == Version2 && !s.bump(c) {
		reply.refuse(kerr.CoordinatorLoadInProgress)
		return
	}
	c.done = reply.with(next.successor())
	s.write(c)
}

// bump moves a decision to the next epoch, so that its markers fence whatever
// the transaction still has on the network. It fails if that takes a new
// producer id and there is none.
func (s *Shard) bump(c *change) (ok bool) {
	if c.next.exhausted() {
		if c.next.NextID, ok = s.host.NextProducerID(); !ok {
			return false
		}
	}
	c.epochBefore, c.next.Epoch = c.next.Epoch, epochAfter(c.next.Epoch)
	return true
}

func epochAfter(epoch int16) int16 { return min(epoch, math.MaxInt16-1) + 1 }

// fence aborts an open transaction under an epoch that its producer does not have. done may be nil.
func (s *Shard) fence(e *entry, origin Origin, done func(*kerr.Error)) {
	next := *e.state
	next.Phase, next.Version = PrepareAbort, s.settings.Version
	c := &change{entry: e, next: &next, epochBefore: noEpoch, origin: origin, done: done}
	if next.Version != Version2 {
		next.Epoch = epochAfter(next.Epoch)
	} else if !s.bump(c) {
		c.answer(kerr.CoordinatorLoadInProgress)
		return
	}
	s.write(c)
}

// finish carries out a decision that is in the log.
func (s *Shard) finish(e *entry) {
	decided := e.state
	marker := Marker{Producer: decided.Producer, Commit: decided.Phase == PrepareCommit, Version: decided.Version}
	s.host.WriteMarkers(marker, decided.Partitions, func() {
		if s.stopped {
			return
		}
		next := *decided
		next.Phase, next.Partitions = CompleteAbort, nil
		if marker.Commit {
			next.Phase = CompleteCommit
		}
		if decided.NextID != noID {
			next.Producer, next.PreviousID, next.NextID = decided.successor(), decided.ID, noID
		}
		s.write(&change{entry: e, next: &next, epochBefore: e.epochBefore})
	})
}
