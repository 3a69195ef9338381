package checker_test

import (
	"testing"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// The stories in this file look wrong, and a correct Kafka tells every one of them.

func TestLegalTransactions(t *testing.T) {
	afterAbort := func(outcome history.Outcome, from int64) func(*transcript) {
		return func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 0, 1)
			id := s.Begin(bob, carol)
			s.poll(carol, 1, 2)
			s.end(id, outcome)
			s.poll(carol, from, history.RecordID(from+1))
			s.finalRead(1, 2, 3)
		}
	}
	checkStories(t, []story{
		{"markers and aborted records leave gaps", func(s *transcript) {
			s.end(s.begin(alice, 0), history.OK)
			s.abort(s.begin(alice, 2))
			s.end(s.begin(alice, 4), history.OK)
			s.pollCommitted(carol, 0, 1, gap, gap, gap, 3)
			s.finalRead(1, gap, gap, gap, 3, gap)
		}, nil},
		{"transactions interleave their writes", func(s *transcript) {
			first, second := s.begin(alice, 0), s.begin(bob, 1)
			s.write(alice, 2)
			s.end(second, history.OK)
			s.end(first, history.OK)
			s.finalRead(1, 2, 3, gap, gap)
		}, nil},
		{"but one transaction's sends keep their order", func(s *transcript) {
			id, first, second := s.Begin(alice), s.send(alice), s.send(alice)
			s.ack(second, 0)
			s.ack(first, 1)
			s.end(id, history.OK)
			s.finalRead(2, 1, gap)
		}, []string{"nonmonotonic-send@0"}},
		{"a cycle has a write-write step", func(s *transcript) {
			invoices, reader := s.Partition(event.Partition{Topic: "invoices"}), s.Begin(alice, carol)
			s.write(alice, 0)
			writer, invoice := s.begin(bob, 1), history.Read{Partition: invoices, Record: s.Send(bob, invoices, 0, s.acks)}
			s.SendOK(invoice.Record, invoices, 0)
			s.end(writer, history.OK)
			s.SetIsolation(carol, history.ReadCommitted)
			s.Poll(carol, s.Now(), []history.Read{invoice})
			s.end(reader, history.OK)
			s.finalRead(1, 2, gap, gap)
		}, nil},
		{"a commit that timed out takes effect, and another does not", func(s *transcript) {
			s.end(s.begin(alice, 0, 1), history.Info)
			s.end(s.begin(bob, 3, 4), history.Info)
			s.finalRead(1, 2, gap, gap, gap, gap)
		}, nil},
		{"after an abort a consumer goes on", afterAbort(history.Fail, 2), nil},
		{"after an abort a consumer rewinds", afterAbort(history.Fail, 1), nil},
		{"after an abort a consumer rewinds further", afterAbort(history.Fail, 0), nil},
		{"but not after a commit", afterAbort(history.OK, 1), []string{"nonmonotonic-poll@1"}},
		{"and a seek after an abort still binds", func(s *transcript) {
			s.write(alice, 0, 1)
			id := s.Begin(bob, carol)
			s.poll(carol, 0, 1, 2)
			s.abort(id)
			s.Seek(carol, onlyPartition, 0)
			s.poll(carol, 1, 2)
		}, []string{"poll-skip@0"}},
		{"committed records wait behind an open transaction", func(s *transcript) {
			s.begin(bob, 0)
			s.end(s.begin(alice, 1), history.OK)
			s.ExpectStableOffset(onlyPartition, 3, 71*time.Second)
			s.StableOffset(carol, s.Now(), onlyPartition, 0, 0)
			s.now += 70 * time.Second
			s.StableOffset(carol, s.Now(), onlyPartition, 4, 0)
			s.finalRead(gap, 2, gap, gap)
		}, nil},
		{"a commit shows in one partition before another, and over several polls", func(s *transcript) {
			invoices, id := s.Partition(event.Partition{Topic: "invoices"}), s.begin(alice, 0, 1)
			s.SendOK(s.Send(alice, invoices, 0, s.acks), invoices, 0)
			s.end(id, history.OK)
			s.pollCommitted(carol, 0, 1)
			s.StableOffset(carol, s.Now(), invoices, 0, 0)
			s.pollCommitted(carol, 1, 2)
			s.finalRead(1, 2, gap)
			s.finalReadOf("invoices", 2, history.Read{Partition: invoices, Record: 3})
		}, nil},
	})
}

func TestLegalWrites(t *testing.T) {
	checkStories(t, []story{
		{"a record that was refused after its append is read", func(s *transcript) {
			s.SendInfo(s.send(alice), onlyPartition, "NOT_ENOUGH_REPLICAS_AFTER_APPEND")
			s.finalRead(1)
		}, nil},
		{"a record that nobody has read yet is unseen, not lost", func(s *transcript) {
			s.write(alice, 0, 1)
			s.poll(carol, 0, 1)
		}, []string{"unseen@1"}},
		{"below min ISR an acks=1 write stays unreadable", func(s *transcript) {
			s.acks = history.AcksLeader
			s.write(alice, 0)
			s.now += time.Hour
			s.endOffset(0, 0)
			s.Heal(s.now + time.Minute)
			s.finalRead(1)
		}, nil},
		{"a later batch lands while an earlier one fails", func(s *transcript) {
			first, second := s.send(alice), s.send(alice)
			s.ack(second, 0)
			s.SendFail(first, onlyPartition, "OUT_OF_ORDER_SEQUENCE_NUMBER")
			s.finalRead(2)
		}, nil},
		{"a late duplicate is no reordering", func(s *transcript) {
			s.write(alice, 0, 1)
			s.finalRead(1, 2, 1)
		}, []string{"duplicate@0"}},
	})
}

func TestLegalGroups(t *testing.T) {
	checkGroupStories(t, []story{
		{"polls jump back and forward across rebalances", func(s *transcript) {
			s.write(alice, 0, 1, 2, 3)
			s.poll(carol, 0, 1, 2)
			for generation, offset := range []int64{0, 3} {
				s.Revoked(carol, onlyPartition)
				s.Assigned(carol, int32(2+generation), onlyPartition)
				s.poll(carol, offset, history.RecordID(offset+1))
			}
			s.finalRead(1, 2, 3, 4)
		}, nil},
		{"a paused member still believes that it owns a partition", func(s *transcript) {
			s.write(alice, 0)
			s.Assigned(dave, 2, onlyPartition)
			s.poll(dave, 0, 1)
			s.poll(carol, 0, 1)
		}, nil},
		{"a delayed commit moves an offset back", func(s *transcript) {
			s.commitOffset(carol, 3, history.Info)
			s.commitOffset(carol, 5, history.OK)
			s.fetch(5, 3)
		}, nil},
	})
}

func TestLegalCleanup(t *testing.T) {
	checkStories(t, []story{
		{"the position advances over empty batches", func(s *transcript) {
			s.SetPolicy(orders.Topic, compacted)
			s.put("b", 0)
			s.remove("b", 1)
			s.ExpectCatchUp(carol, onlyPartition, 2, time.Second)
			s.Position(carol, onlyPartition, 2)
			s.now += time.Second
			s.finalRead(gap, gap)
		}, nil},
		{"retention goes by a clock that is far ahead", func(s *transcript) {
			s.writeRetained()
			s.trim(1, event.LogTrimmed{StartOffset: 3, Reason: event.TrimmedByTime, WallMillis: time.Hour.Milliseconds()})
			s.finalRead(gap, gap, gap)
		}, nil},
	})
}

func TestLegalReplication(t *testing.T) {
	checkClusterStories(t, []clusterStory{
		{"a replica's watermark goes back, and uncommitted tails differ", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.replicate(1, 2, 3)
			c.produce(1)
			c.elect(2, event.CleanElection, 2, 3)
			c.lead(2)
			c.produce(2)
			c.restart(1, 3)
			c.emit(1, event.WatermarkAdvanced{Partition: orders, Offset: 1})
		}, nil, nil},
		{"a producer's epoch rises with every transaction", func(c *cluster) {
			c.decide(1, event.TransactionPrepareCommit)
			c.mark(1, true)
			c.decide(2, event.TransactionPrepareAbort)
			c.mark(2, false)
			c.mark(1, true)
		}, nil, nil},
		{"the last known leader is elected without its data", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.elect(event.NoLeader, event.NoElection)
			c.restart(1, 0)
			c.elect(1, event.LastKnownElection, 1)
			c.lead(1)
		}, nil, []string{"0-0 last-known-leader"}},
	})
}
