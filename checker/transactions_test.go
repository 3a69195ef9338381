package checker_test

import (
	"testing"
	"time"

	"github.com/kafsim/kafsim/checker/history"
)

// gap stands for an offset at which a reader gets nothing.
const gap = history.NoRecord

// begin opens a transaction and writes a record at each offset.
func (s *transcript) begin(producer history.Process, offsets ...int64) history.TransactionID {
	id := s.Begin(producer)
	s.write(producer, offsets...)
	return id
}

// end asks for a commit, and is told the outcome.
func (s *transcript) end(id history.TransactionID, outcome history.Outcome) {
	s.Committing(id)
	s.TransactionEnded(id, outcome, "")
}

func (s *transcript) abort(id history.TransactionID) { s.TransactionEnded(id, history.Fail, "") }

func (s *transcript) pollCommitted(consumer history.Process, from int64, records ...history.RecordID) {
	s.SetIsolation(consumer, history.ReadCommitted)
	s.poll(consumer, from, records...)
}

// transfer debits the latest record but one, and credits the latest.
func (s *transcript) transfer(debit, credit int64) {
	s.SetAmount(s.NextRecord()-2, -debit)
	s.SetAmount(s.NextRecord()-1, credit)
}

func TestAtomicity(t *testing.T) {
	checkStories(t, []story{
		{"an aborted record is read as committed", func(s *transcript) {
			s.abort(s.begin(alice, 0))
			s.pollCommitted(carol, 0, 1)
		}, []string{"G1a@0"}},
		{"an aborted record is read as uncommitted", func(s *transcript) {
			s.end(s.begin(alice, 0), history.Fail)
			s.poll(carol, 0, 1)
			s.finalRead(gap, gap)
		}, []string{"G1a@0"}},
		{"a crash before the commit aborts", func(s *transcript) {
			s.begin(alice, 0)
			s.Crash(alice)
			s.finalRead(1, gap)
		}, []string{"G1a@0"}},
		{"the final read shows that an unknown commit aborted", func(s *transcript) {
			s.end(s.begin(alice, 0), history.Info)
			s.poll(carol, 0, 1)
			s.finalRead(gap, gap)
		}, []string{"G1a@0"}},
		{"an aborted record is not read", func(s *transcript) {
			s.abort(s.begin(alice, 0))
			s.finalRead(gap, gap)
		}, nil},
		{"a committed transaction is missing", func(s *transcript) {
			s.end(s.begin(alice, 0, 1), history.OK)
			s.finalRead(gap, gap, gap)
		}, []string{"lost-write@0", "lost-write@1"}},
		{"an open transaction stops the final read short", func(s *transcript) {
			s.begin(bob, 0)
			s.end(s.begin(alice, 1), history.OK)
			s.endOffset(3, 0)
			s.finalRead()
		}, []string{"unseen@1"}},
		{"half of an unknown transaction is there", func(s *transcript) {
			s.end(s.begin(alice, 0, 2), history.Info)
			s.finalRead(1, gap, gap, gap)
		}, []string{"lost-write@2", "torn-transaction@2"}},
		{"half of an aborted transaction is there", func(s *transcript) {
			s.abort(s.begin(alice, 0, 2))
			s.finalRead(1, gap, gap, gap)
		}, []string{"G1a@0", "torn-transaction@2"}},
		{"retention took the other half", func(s *transcript) {
			s.SetPolicy(orders.Topic, keepAll)
			s.end(s.begin(alice, 0, 1), history.OK)
			s.deleteBelow(1)
			s.finalRead(gap, 2, gap)
		}, nil},
	})
}

func TestIsolation(t *testing.T) {
	exchange := func(s *transcript, poll func(history.Process, int64, ...history.RecordID)) {
		first, second := s.Begin(alice, carol), s.Begin(bob, dave)
		s.write(alice, 0)
		s.write(bob, 1)
		poll(carol, 1, 2)
		poll(dave, 0, 1)
		s.end(first, history.OK)
		s.end(second, history.OK)
	}
	checkStories(t, []story{
		{"a record is read before the commit", func(s *transcript) {
			id := s.begin(alice, 0)
			s.pollCommitted(carol, 0, 1)
			s.end(id, history.OK)
		}, []string{"open-transaction-read@0"}},
		{"a record is read during the commit", func(s *transcript) {
			id := s.begin(alice, 0)
			s.Committing(id)
			s.pollCommitted(carol, 0, 1)
			s.end(id, history.OK)
		}, nil},
		{"two transactions read each other", func(s *transcript) {
			exchange(s, s.pollCommitted)
		}, []string{"open-transaction-read@1", "open-transaction-read@0", "G1c@1"}},
		{"under read_uncommitted they may", func(s *transcript) {
			exchange(s, s.poll)
		}, nil},
		{"a transaction reads its own write", func(s *transcript) {
			id := s.Begin(alice, carol)
			s.write(alice, 0)
			s.pollCommitted(carol, 0, 1)
			s.end(id, history.OK)
		}, []string{"G1c@0"}},
		{"an early read alone is no cycle", func(s *transcript) {
			first, second := s.begin(alice, 0), s.Begin(bob, dave)
			s.pollCommitted(dave, 0, 1)
			s.end(first, history.OK)
			s.end(second, history.OK)
		}, []string{"open-transaction-read@0"}},
	})
}

func TestFencing(t *testing.T) {
	replaced := func(s *transcript, offsets ...int64) history.TransactionID {
		s.Init(alice, s.Now(), "payments")
		id := s.begin(alice, offsets...)
		s.Init(bob, s.Now(), "payments")
		return id
	}
	checkStories(t, []story{
		{"a zombie commits", func(s *transcript) {
			s.end(replaced(s, 0), history.OK)
			s.finalRead(1)
		}, []string{"fenced-write@0"}},
		{"its unknown commit shows", func(s *transcript) {
			s.end(replaced(s, 0), history.Info)
			s.finalRead(1)
		}, []string{"fenced-write@0"}},
		{"it commits only offsets", func(s *transcript) {
			s.join(0)
			id := replaced(s)
			s.commitOffset(alice, 7, history.OK)
			s.end(id, history.OK)
		}, []string{"fenced-write@7"}},
		{"it commits nothing", func(s *transcript) {
			s.end(replaced(s), history.OK)
		}, nil},
		{"its unknown commit does not show", func(s *transcript) {
			s.end(replaced(s, 0), history.Info)
			s.finalRead(gap, gap)
		}, nil},
		{"a commit overlaps the init", func(s *transcript) {
			s.Init(alice, s.Now(), "payments")
			id, invoked := s.begin(alice, 0), s.Now()
			s.Committing(id)
			s.Init(bob, invoked, "payments")
			s.end(id, history.OK)
			s.finalRead(1)
		}, nil},
		{"the inits overlap", func(s *transcript) {
			invoked := s.Now()
			s.Init(alice, s.Now(), "payments")
			s.Init(bob, invoked, "payments")
			s.end(s.begin(alice, 0), history.OK)
			s.finalRead(1)
		}, nil},
		{"the ids differ", func(s *transcript) {
			s.Init(alice, s.Now(), "payments")
			s.Init(bob, s.Now(), "refunds")
			s.end(s.begin(alice, 0), history.OK)
			s.finalRead(1)
		}, nil},
	})
}

func TestTotal(t *testing.T) {
	checkStories(t, []story{
		{"one transfer commits and one aborts", func(s *transcript) {
			s.end(s.begin(alice, 0, 1), history.OK)
			s.transfer(5, 5)
			s.abort(s.begin(alice, 3))
			s.SetAmount(3, -9)
			s.finalRead(1, 2, gap, gap, gap)
		}, nil},
		{"a transfer makes money", func(s *transcript) {
			s.end(s.begin(alice, 0, 1), history.OK)
			s.transfer(5, 5)
			s.end(s.begin(alice, 3, 4), history.OK)
			s.transfer(8, 9)
			s.finalRead(1, 2, gap, 3, 4, gap)
		}, []string{"wrong-total@3"}},
		{"without a transaction the credit fails alone", func(s *transcript) {
			s.write(alice, 0)
			s.SendFail(s.send(alice), onlyPartition, "")
			s.transfer(5, 5)
			s.finalRead(1)
		}, []string{"wrong-total@0"}},
	})
}

func TestStableOffsets(t *testing.T) {
	stableAt := func(s *transcript, offset int64) { s.StableOffset(carol, s.Now(), onlyPartition, offset, 0) }
	checkStories(t, []story{
		{"a transaction hangs", func(s *transcript) {
			s.ExpectStableOffset(onlyPartition, 2, time.Second)
			stableAt(s, 1)
			s.now += time.Second
			stableAt(s, 2)
		}, []string{"stuck@2"}},
		{"it ends in time", func(s *transcript) {
			s.ExpectStableOffset(onlyPartition, 2, time.Second)
			stableAt(s, 2)
			s.now += time.Second
		}, nil},
		{"the last stable offset goes back", func(s *transcript) {
			stableAt(s, 2)
			stableAt(s, 1)
		}, []string{"end-offset-regression@1"}},
		{"it trails the high watermark", func(s *transcript) {
			s.endOffset(2, 0)
			stableAt(s, 1)
		}, nil},
	})
}

func TestResends(t *testing.T) {
	resend := func(s *transcript, offset int64) { s.ack(s.Resend(alice, onlyPartition, 1, s.acks), offset) }
	checkStories(t, []story{
		{"the unknown send had landed", func(s *transcript) {
			s.SendInfo(s.send(alice), onlyPartition, "")
			resend(s, 1)
			s.finalRead(1, 1)
		}, []string{"duplicate@0"}},
		{"it had not", func(s *transcript) {
			s.SendInfo(s.send(alice), onlyPartition, "")
			resend(s, 0)
			s.finalRead(1)
		}, nil},
		{"the first send failed", func(s *transcript) {
			s.SendFail(s.send(alice), onlyPartition, "")
			s.SendInfo(s.Resend(alice, onlyPartition, 1, s.acks), onlyPartition, "")
			s.finalRead(1)
		}, nil},
		{"the first send aborted", func(s *transcript) {
			s.abort(s.begin(alice, 0))
			id := s.Begin(alice)
			resend(s, 2)
			s.end(id, history.OK)
			s.finalRead(gap, gap, 1, gap)
		}, nil},
	})
}
