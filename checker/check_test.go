package checker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

func TestWrites(t *testing.T) {
	checkStories(t, []story{
		{"all is read", func(s *transcript) {
			s.write(alice, 0, 1)
			s.finalRead(1, 2)
		}, nil},
		{"the tail is lost", func(s *transcript) {
			s.write(alice, 0, 1)
			s.finalRead(1)
		}, []string{"lost-write@1"}},
		{"a lost offset is used again", func(s *transcript) {
			s.write(alice, 0, 1, 2, 1)
			s.finalRead(1, 4)
		}, []string{"lost-write@1", "lost-write@2", "inconsistent-offsets@1"}},
		{"there is no final read", func(s *transcript) {
			s.write(alice, 0, 1)
			s.poll(carol, 0, 1)
		}, []string{"unseen@1"}},
		{"an unfinished final read proves only what it passed", func(s *transcript) {
			s.write(alice, 0, 1, 2, 3)
			s.FinalRead(finalReader, onlyPartition, time.Hour)
			s.poll(finalReader, 0, 1, 0, 3)
		}, []string{"lost-write@1", "unseen@3"}},
		{"another record is read in its place", func(s *transcript) {
			s.write(alice, 0)
			s.poll(carol, 0, s.send(bob))
		}, []string{"lost-write@0", "inconsistent-offsets@0"}},
		{"a write follows the final read", func(s *transcript) {
			s.write(alice, 0)
			s.finalRead(1)
			s.write(alice, 1)
		}, []string{"unseen@1"}},
		{"unknown and failed sends may be absent", func(s *transcript) {
			s.SendInfo(s.send(alice), onlyPartition, "timeout")
			s.SendFail(s.send(alice), onlyPartition, "too large")
			s.send(alice)
			s.finalRead()
		}, nil},
		{"acks=0 loses one of two", func(s *transcript) {
			s.acks = history.AcksNone
			s.write(alice, history.NoOffset, history.NoOffset)
			s.finalRead(2)
		}, []string{"lost-write@-1"}},
		{"acks=0 without a final read", func(s *transcript) {
			s.acks = history.AcksNone
			s.write(alice, history.NoOffset)
		}, []string{"unseen@-1"}},
		{"a retry is written twice", func(s *transcript) {
			s.write(alice, 1)
			s.finalRead(1, 1)
		}, []string{"duplicate@0"}},
		{"two consumers read one copy", func(s *transcript) {
			s.write(alice, 0)
			s.poll(carol, 0, 1)
			s.poll(dave, 0, 1)
			s.finalRead(1)
		}, nil},
		{"equal contents are different records", func(s *transcript) {
			s.ack(s.Send(alice, onlyPartition, 7, history.AcksAll), 0)
			s.ack(s.Send(alice, onlyPartition, 7, history.AcksAll), 1)
			s.Poll(carol, s.Now(), []history.Read{{Offset: 0, Record: 1, Checksum: 7}, {Offset: 1, Record: 2, Checksum: 7}})
		}, nil},
		{"a retry replaces a copy that was cut off", func(s *transcript) {
			s.send(alice)
			s.poll(carol, 1, 1)
			s.ack(1, 0)
			s.finalRead(1)
		}, []string{"vanished-read@1"}},
		{"the acknowledged offset is wrong", func(s *transcript) {
			s.write(alice, 1)
			s.finalRead(1)
		}, []string{"misplaced-record@1"}},
	})
}

func TestReads(t *testing.T) {
	checkStories(t, []story{
		{"a record has no identity", func(s *transcript) {
			s.Poll(carol, s.Now(), []history.Read{{Offset: 0}})
		}, []string{"invented-record@0"}},
		{"a record has an identity that nobody gave", func(s *transcript) {
			s.finalRead(9)
		}, []string{"invented-record@0"}},
		{"a record is read before it is sent", func(s *transcript) {
			s.poll(carol, 0, 1)
			s.send(alice)
		}, []string{"invented-record@0"}},
		{"a record is read before it is acknowledged", func(s *transcript) {
			s.poll(carol, 0, s.send(alice))
			s.ack(1, 0)
		}, nil},
		{"the content differs", func(s *transcript) {
			s.write(alice, 0)
			s.Poll(carol, s.Now(), []history.Read{{Record: 1, Checksum: 5}})
			s.finalRead(1)
		}, []string{"corrupted-record@0"}},
		{"two consumers meet a corrupt batch", func(s *transcript) {
			s.PollCorrupt(carol, s.Now(), onlyPartition, 4)
			s.PollCorrupt(dave, s.Now(), onlyPartition, 4)
		}, []string{"corrupted-record@4"}},
		{"a failed send is read", func(s *transcript) {
			s.SendFail(s.send(alice), onlyPartition, "refused")
			s.finalRead(1)
		}, []string{"G1a@0"}},
		{"an unknown send is read", func(s *transcript) {
			s.SendInfo(s.send(alice), history.NoPartition, "timeout")
			s.finalRead(1)
		}, nil},
		{"a record is in another partition", func(s *transcript) {
			s.Send(alice, s.Partition(event.Partition{Topic: "other"}), checksum(1), history.AcksAll)
			s.finalRead(1)
		}, []string{"misplaced-record@0"}},
		{"two consumers disagree", func(s *transcript) {
			s.poll(carol, 0, s.send(alice))
			s.poll(dave, 0, s.send(bob))
		}, []string{"inconsistent-offsets@0", "vanished-read@0"}},
		{"a read record vanishes", func(s *transcript) {
			s.write(alice, 0, 1)
			s.poll(carol, 0, 1, 2)
			s.finalRead(1)
		}, []string{"lost-write@1", "vanished-read@1"}},
		{"a record lands after the final read", func(s *transcript) {
			s.send(alice)
			s.finalRead()
			s.poll(carol, 0, 1)
		}, nil},
	})
}

func TestSendOrder(t *testing.T) {
	checkStories(t, []story{
		{"a later batch overtakes a retry", func(s *transcript) {
			first, second := s.send(alice), s.send(alice)
			s.ack(second, 0)
			s.ack(first, 1)
			s.finalRead(2, 1)
		}, []string{"nonmonotonic-send@0"}},
		{"two producers race", func(s *transcript) {
			first, second := s.send(alice), s.send(bob)
			s.ack(second, 0)
			s.ack(first, 1)
			s.finalRead(2, 1)
		}, nil},
		{"a duplicate lands late", func(s *transcript) {
			s.write(alice, 0, 1)
			s.finalRead(1, 2, 1)
		}, []string{"duplicate@0"}},
		{"an unknown send lands late", func(s *transcript) {
			s.SendInfo(s.send(alice), onlyPartition, "timeout")
			s.write(alice, 0)
			s.finalRead(2, 1)
		}, nil},
		{"a loss is no reordering", func(s *transcript) {
			s.acks = history.AcksLeader
			s.write(alice, 5, 0)
			s.finalRead(2)
		}, []string{"lost-write@5"}},
		{"nor is a loss that is not proven", func(s *transcript) {
			s.acks = history.AcksLeader
			s.write(alice, 5, 0)
			s.poll(carol, 0, 2)
		}, []string{"unseen@5"}},
	})
}

func TestPollOrder(t *testing.T) {
	checkStories(t, []story{
		{"a consumer skips", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 0, 1)
			s.poll(carol, 2, 3)
			s.finalRead(1, 2, 3)
		}, []string{"poll-skip@1"}},
		{"one poll skips", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 0, 1, 0, 3)
			s.finalRead(1, 2, 3)
		}, []string{"poll-skip@1"}},
		{"offsets have gaps", func(s *transcript) {
			s.write(alice, 0, 2)
			s.poll(carol, 0, 1, 0, 2)
			s.finalRead(1, 0, 2)
		}, nil},
		{"a consumer starts anywhere", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 2, 3)
			s.finalRead(1, 2, 3)
		}, nil},
		{"but not after a seek to the beginning", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.Seek(carol, onlyPartition, history.Beginning)
			s.poll(carol, 2, 3)
			s.finalRead(1, 2, 3)
		}, []string{"poll-skip@0"}},
		{"seeks move it", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 0, 1)
			s.Seek(carol, onlyPartition, history.End)
			s.poll(carol, 2, 3)
			s.Seek(carol, onlyPartition, 1)
			s.poll(carol, 1, 2)
			s.finalRead(1, 2, 3)
		}, nil},
		{"it reads below its seek", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.Seek(carol, onlyPartition, 2)
			s.poll(carol, 1, 2)
			s.finalRead(1, 2, 3)
		}, []string{"nonmonotonic-poll@1"}},
		{"it goes back", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 0, 1, 2)
			s.poll(carol, 1, 2, 3)
			s.finalRead(1, 2, 3)
		}, []string{"nonmonotonic-poll@1"}},
		{"a reset takes it back", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 0, 1, 2)
			s.ResetOutOfRange(carol, onlyPartition, 0)
			s.poll(carol, 0, 1)
			s.finalRead(1, 2, 3)
		}, nil},
		{"a new assignment forgets", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 2, 3)
			s.Assign(carol)
			s.Assign(carol, onlyPartition)
			s.poll(carol, 0, 1)
			s.finalRead(1, 2, 3)
		}, nil},
		{"a kept assignment does not", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 2, 3)
			s.Assign(carol, onlyPartition)
			s.poll(carol, 0, 1)
			s.finalRead(1, 2, 3)
		}, []string{"nonmonotonic-poll@0"}},
		{"a crash forgets", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(carol, 2, 3)
			s.Crash(carol)
			s.poll(carol, 0, 1)
			s.finalRead(1, 2, 3)
		}, nil},
		{"it misses a truncation", func(s *transcript) {
			s.poll(carol, 0, s.send(alice), s.send(alice))
			s.write(bob, 1, 2)
			s.poll(carol, 2, 4)
			s.finalRead(1, 3, 4)
		}, []string{"inconsistent-offsets@1", "poll-skip@1", "vanished-read@1"}},
		{"it notices a truncation", func(s *transcript) {
			s.poll(carol, 0, s.send(alice), s.send(alice))
			s.write(bob, 1, 2)
			s.ResetTruncated(carol, onlyPartition, 1)
			s.poll(carol, 1, 3, 4)
			s.finalRead(1, 3, 4)
		}, []string{"inconsistent-offsets@1", "vanished-read@1"}},
		{"it ends before a truncation after which a retry returns to its offset", func(s *transcript) {
			s.poll(carol, 0, s.send(alice), s.send(alice))
			s.write(bob, 0)
			s.ack(2, 1)
			s.finalRead(3, 2)
		}, []string{"inconsistent-offsets@0", "vanished-read@0"}},
		{"a retry returns to its offset after a truncation", func(s *transcript) {
			s.poll(carol, 0, s.send(alice), s.send(alice))
			s.write(bob, 0)
			s.ack(2, 1)
			s.ResetTruncated(carol, onlyPartition, 0)
			s.poll(carol, 0, 3, 2)
			s.finalRead(3, 2)
		}, []string{"inconsistent-offsets@0", "vanished-read@0"}},
	})
}

func TestEndOffsets(t *testing.T) {
	checkStories(t, []story{
		{"a new leader answers too low", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.endOffset(3, 0)
			s.endOffset(2, 1)
			s.finalRead(1, 2, 3)
		}, []string{"end-offset-regression@2"}},
		{"answers without epochs go back", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.endOffset(3, history.NoEpoch)
			s.endOffset(2, history.NoEpoch)
			s.finalRead(1, 2, 3)
		}, []string{"end-offset-regression@2"}},
		{"a deposed leader answers too low", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.endOffset(3, 1)
			s.endOffset(2, 0)
			s.finalRead(1, 2, 3)
		}, nil},
		{"two queries overlap", func(s *transcript) {
			asked := s.Now()
			s.write(alice, 0)
			s.endOffset(1, 0)
			s.EndOffset(dave, asked, onlyPartition, 0, 0)
			s.finalRead(1)
		}, nil},
	})
}

func TestWhatOnlyPorcupineFinds(t *testing.T) {
	checkStories(t, []story{
		{"a write lands before one that was already acknowledged", func(s *transcript) {
			s.write(alice, 1)
			s.write(bob, 0)
			s.finalRead(2, 1)
		}, []string{"nonlinearizable@0"}},
		{"so it does with acks=1", func(s *transcript) {
			s.acks = history.AcksLeader
			s.write(alice, 1)
			s.write(bob, 0)
			s.finalRead(2, 1)
		}, []string{"nonlinearizable@0"}},
		{"with acks=0 it may", func(s *transcript) {
			s.acks = history.AcksNone
			s.write(alice, history.NoOffset)
			s.write(bob, history.NoOffset)
			s.finalRead(2, 1)
		}, nil},
		{"a write lands before one that was already read", func(s *transcript) {
			s.poll(carol, 1, s.send(alice))
			s.write(bob, 0)
			s.finalRead(2, 1)
		}, []string{"nonlinearizable@0"}},
		{"the end offset misses a committed write", func(s *transcript) {
			s.write(alice, 0)
			s.endOffset(0, 0)
			s.finalRead(1)
		}, []string{"nonlinearizable@0"}},
		{"with acks=1 it may", func(s *transcript) {
			s.acks = history.AcksLeader
			s.write(alice, 0)
			s.endOffset(0, 0)
			s.finalRead(1)
		}, nil},
		{"until the write is read", func(s *transcript) {
			s.acks = history.AcksLeader
			s.write(alice, 0)
			s.poll(dave, 0, 1)
			s.endOffset(0, 0)
			s.finalRead(1)
		}, []string{"nonlinearizable@0"}},
		{"acks=1 does not commit the acks=all write before it", func(s *transcript) {
			s.send(alice)
			s.acks = history.AcksLeader
			s.write(bob, 1)
			s.endOffset(0, 0)
			s.ack(1, 0)
			s.finalRead(1, 2)
		}, nil},
		{"the end offset covers a write that is yet to be sent", func(s *transcript) {
			s.endOffset(1, 0)
			s.write(alice, 0)
			s.finalRead(1)
		}, []string{"nonlinearizable@0"}},
	})
}

func TestProgress(t *testing.T) {
	checkStories(t, []story{
		{"a send never completes", func(s *transcript) {
			s.send(alice)
			s.Heal(time.Minute)
			s.now = 2 * time.Minute
		}, []string{"stuck@-1"}},
		{"a send completes too late", func(s *transcript) {
			s.send(alice)
			s.Heal(time.Minute)
			s.now = 2 * time.Minute
			s.ack(1, 0)
			s.finalRead(1)
		}, []string{"stuck@0"}},
		{"a send gives up in time", func(s *transcript) {
			s.send(alice)
			s.Heal(time.Minute)
			s.SendInfo(1, onlyPartition, "timeout")
			s.now = 2 * time.Minute
		}, nil},
		{"a later send gets as long", func(s *transcript) {
			s.Heal(time.Minute)
			s.now = 90 * time.Second
			s.send(alice)
			s.now = 2 * time.Minute
		}, nil},
		{"a dead producer owes nothing", func(s *transcript) {
			s.send(alice)
			s.Crash(alice)
			s.Heal(time.Minute)
			s.now = 2 * time.Minute
		}, nil},
		{"a partition takes no write", func(s *transcript) {
			s.write(alice, 0)
			s.ExpectWrite(onlyPartition, time.Minute)
			s.finalRead(1)
			s.now = 2 * time.Minute
		}, []string{"stuck@-1"}},
		{"a partition takes a write", func(s *transcript) {
			s.ExpectWrite(onlyPartition, time.Minute)
			s.write(alice, 0)
			s.finalRead(1)
			s.now = 2 * time.Minute
		}, nil},
		{"a consumer stays behind", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.ExpectCatchUp(carol, onlyPartition, 3, time.Minute)
			s.poll(carol, 0, 1, 2)
			s.finalRead(1, 2, 3)
			s.now = 2 * time.Minute
		}, []string{"stuck@3"}},
		{"consumers catch up", func(s *transcript) {
			s.write(alice, 0, 1, 2)
			s.poll(dave, 0, 1, 2, 3)
			s.ExpectCatchUp(dave, onlyPartition, 3, time.Minute)
			s.ExpectCatchUp(carol, onlyPartition, 3, time.Minute)
			s.Position(carol, onlyPartition, 3)
			s.now = 2 * time.Minute
		}, nil},
		{"the final read does not finish", func(s *transcript) {
			s.FinalRead(finalReader, onlyPartition, time.Minute)
			s.now = 2 * time.Minute
		}, []string{"stuck@-1"}},
	})
}

func TestAnExpectationThatHadNoTimeProvesNothing(t *testing.T) {
	s := newTranscript()
	s.write(alice, 0)
	s.finalRead(1)
	s.now = 2 * time.Minute
	s.ExpectCatchUp(carol, onlyPartition, 1, time.Minute)
	result := checker.Check(s.Finish())
	assert.Empty(t, result.Anomalies)
	assert.Contains(t, result.Inconclusive, "no time was left")
}

func TestResultSaysWhatWasProved(t *testing.T) {
	s := newTranscript()
	s.SendFail(s.send(alice), onlyPartition, "refused")
	s.send(alice)
	s.finalRead(2)
	result := checker.Check(s.Finish())
	assert.Equal(t, checker.Result{
		Counts: checker.Counts{SendsFail: 1, SendsInfo: 1, RecordsRead: 1}, Inconclusive: "no write was acknowledged",
	}, result)
	assert.False(t, result.Valid())

	s = newTranscript()
	s.write(alice, 0)
	s.finalRead(1)
	s.ExpectWrite(onlyPartition, time.Minute)
	assert.Contains(t, checker.Check(s.Finish()).Inconclusive, "before the deadline")
}

func TestWitnessOfALostWrite(t *testing.T) {
	s := newTranscript()
	s.write(alice, 0)
	s.finalRead()
	anomalies := checker.Check(s.Finish()).Anomalies
	require.Len(t, anomalies, 1)
	assert.Equal(t, []checker.Evidence{{
		Function: history.OpSend, Outcome: history.OK, Process: "alice", Invoked: time.Millisecond,
		Completed: 2 * time.Millisecond, Record: 1, Partition: orders, Acks: history.AcksAll,
	}}, anomalies[0].Witness)
	assert.Equal(t, "alice sent record 1 at 1ms and had it acknowledged at 2ms for offset 0 of orders-0, "+
		"but the record is not in the log.", anomalies[0].String())
}
