package txn

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/event"
)

// AddPartitions makes partitions part of the producer's transaction, which begins with the first.
func (s *Shard) AddPartitions(r Request, partitions []event.Partition, done func(*kerr.Error)) {
	e := s.entries[r.TransactionalID]
	if e != nil && e.busy() {
		// Under version 2 the producer may already hold the id that completion brings.
		done(kerr.ConcurrentTransactions)
		return
	}
	if err := s.State(r.TransactionalID).checkOwner(r.Producer); err != nil {
		done(err)
		return
	}
	next := *e.state
	next.Partitions = sorted(slices.Concat(next.Partitions, partitions))
	if next.Phase != Ongoing {
		next.Phase, next.StartedAt = Ongoing, s.host.WallMillis()
	} else if len(next.Partitions) == len(e.state.Partitions) {
		done(nil)
		return
	}
	next.Version = r.Version
	s.write(&change{entry: e, next: &next, epochBefore: e.epochBefore, origin: r.Origin, done: done})
}

// Verify says whether a partition is in the producer's open transaction (KIP-890
// part 1). If that is just ending, its marker will void the leader's guard.
func (s *Shard) Verify(r Request, partition event.Partition) *kerr.Error {
	state := s.State(r.TransactionalID)
	switch err := state.checkOwner(r.Producer); {
	case err != nil:
		return err
	case state.prepared():
		return kerr.ConcurrentTransactions
	case !state.includes(partition):
		return kerr.TransactionAbortable
	default:
		return nil
	}
}

func (s *State) checkOwner(p Producer) *kerr.Error {
	switch {
	case s == nil || p.ID != s.ID:
		return kerr.InvalidProducerIDMapping
	case p.Epoch != s.Epoch:
		return kerr.ProducerFenced
	default:
		return nil
	}
}
