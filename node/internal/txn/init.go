package txn

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Request is what every request about a transactional id says.
type Request struct {
	TransactionalID string
	Producer        Producer
	Version         Version
	Origin          Origin
}

// Reply gives the id and epoch to go on with, or else NoProducer and an error.
type Reply func(Producer, *kerr.Error)

func (reply Reply) refuse(err *kerr.Error) { reply(NoProducer(), err) }

func (reply Reply) with(producer Producer) func(*kerr.Error) {
	return func(err *kerr.Error) {
		if err != nil {
			reply.refuse(err)
			return
		}
		reply(producer, nil)
	}
}

// IsValidTimeout reports whether a producer may ask for that transaction timeout.
func IsValidTimeout(timeoutMillis int32, limit time.Duration) bool {
	return timeoutMillis > 0 && millis(timeoutMillis) <= limit
}

// InitProducerID fences every earlier holder of the transactional id. A new
// producer names NoProducer; one that only needs a new epoch names itself (KIP-360).
func (s *Shard) InitProducerID(r Request, timeoutMillis int32, reply Reply) {
	e := s.entries[r.TransactionalID]
	switch {
	case !IsValidTimeout(timeoutMillis, s.settings.TimeoutMax):
		reply.refuse(kerr.InvalidTransactionTimeout)
	case e == nil:
		s.renew(&entry{id: r.TransactionalID}, r, timeoutMillis, reply)
	case e.writing:
		reply.refuse(kerr.ConcurrentTransactions)
	case r.Producer != NoProducer() && !e.state.hasUsed(r.Producer):
		reply.refuse(kerr.ProducerFenced)
	case e.state.prepared():
		reply.refuse(kerr.ConcurrentTransactions)
	case e.state.Phase == Ongoing:
		s.fence(e, r.Origin, func(err *kerr.Error) {
			if err == nil {
				err = kerr.ConcurrentTransactions // ask again when the abort is complete
			}
			reply.refuse(err)
		})
	default:
		s.renew(e, r, timeoutMillis, reply)
	}
}

func (s *State) hasUsed(p Producer) bool {
	return p.ID == s.ID || p.ID == s.PreviousID && p.Epoch >= epochLast
}

// renew gives an id with no transaction under way its next epoch.
func (s *Shard) renew(e *entry, r Request, timeoutMillis int32, reply Reply) {
	next := State{Producer: NoProducer(), PreviousID: noID, NextID: noID}
	if e.state != nil {
		next = *e.state
	}
	next.Phase, next.TimeoutMillis, next.StartedAt = Empty, timeoutMillis, noInstant
	bumps := e.state == nil || r.Producer == NoProducer() || r.Producer.Epoch == next.Epoch
	switch {
	case !bumps && r.Producer.Epoch != e.epochBefore:
		reply.refuse(kerr.ProducerFenced)
		return
	case bumps && e.state != nil && !next.exhausted():
		next.Epoch++
	case bumps:
		id, ok := s.host.NextProducerID()
		if !ok {
			reply.refuse(kerr.CoordinatorLoadInProgress)
			return
		}
		next.PreviousID, next.Producer = next.ID, Producer{id, 0}
	}
	s.entries[e.id] = e
	s.write(&change{entry: e, next: &next, epochBefore: r.Producer.Epoch, origin: r.Origin, done: reply.with(next.Producer)})
}
