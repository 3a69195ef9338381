package checker_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

func (s *transcript) beginCommit(process history.Process, offset int64) history.Commit {
	return s.CommitOffsets(process, billing, history.Offset{Offset: offset})
}

func (s *transcript) commitOffset(process history.Process, offset int64, outcome history.Outcome) {
	s.CommitEnded(s.beginCommit(process, offset), outcome, "")
}

func (s *transcript) fetchFrom(broker int32, offsets ...int64) {
	for _, offset := range offsets {
		s.FetchOffsets(dave, s.Now(), billing, broker, history.Offset{Offset: offset})
	}
}

func (s *transcript) fetch(offsets ...int64) { s.fetchFrom(history.AnyBroker, offsets...) }

func TestCommittedOffsets(t *testing.T) {
	commit := func(s *transcript, offsets ...int64) {
		for _, offset := range offsets {
			s.commitOffset(carol, offset, history.OK)
		}
	}
	checkGroupStories(t, []story{
		{"fetches follow commits, down as well", func(s *transcript) {
			s.fetch(history.NoOffset)
			commit(s, 5)
			s.fetch(5)
			commit(s, 3)
			s.fetch(3)
		}, nil},
		{"the only commit is lost", func(s *transcript) {
			commit(s, 5)
			s.fetch(history.NoOffset)
		}, []string{"committed-offset-lost@-1"}},
		{"the latest commit is lost", func(s *transcript) {
			commit(s, 3, 5)
			s.fetch(3, 3)
		}, []string{"committed-offset-lost@3"}},
		{"an unknown commit shows and goes", func(s *transcript) {
			commit(s, 3)
			s.commitOffset(carol, 5, history.Info)
			s.fetch(3, 5, 3)
		}, []string{"committed-offset-regression@3"}},
		{"a retried commit lands once more", func(s *transcript) {
			retried := s.beginCommit(carol, 3)
			s.CommitRetried(retried)
			s.CommitEnded(retried, history.OK, "")
			commit(s, 5)
			s.fetch(5, 3)
		}, nil},
		{"a failed commit shows", func(s *transcript) {
			s.commitOffset(carol, 5, history.Fail)
			s.fetch(5)
		}, []string{"uncommitted-offset@5"}},
		{"an offset shows before its transaction commits", func(s *transcript) {
			id := s.Begin(alice)
			s.commitOffset(alice, 5, history.OK)
			s.fetch(5)
			s.end(id, history.OK)
		}, []string{"uncommitted-offset@5"}},
		{"an offset of an aborted transaction shows", func(s *transcript) {
			id := s.Begin(alice)
			s.commitOffset(alice, 5, history.OK)
			s.end(id, history.Fail)
			s.fetch(history.NoOffset, 5)
		}, []string{"uncommitted-offset@5"}},
		{"a transaction's output shows without its offset", func(s *transcript) {
			id := s.begin(alice, 0)
			s.commitOffset(alice, 5, history.OK)
			s.end(id, history.Info)
			s.fetch(history.NoOffset)
			s.finalRead(1)
			s.fetch(history.NoOffset)
		}, []string{"committed-offset-lost@-1"}},
		{"offsets expire", func(s *transcript) {
			commit(s, 5)
			s.OffsetsExpired(billing, onlyPartition)
			s.fetch(5, history.NoOffset)
		}, nil},
		{"an expiry excuses no later loss", func(s *transcript) {
			s.OffsetsExpired(billing, onlyPartition)
			commit(s, 5)
			s.fetch(history.NoOffset)
		}, []string{"committed-offset-lost@-1"}},
		{"the group reaches its offset in time", func(s *transcript) {
			s.ExpectCommitted(billing, onlyPartition, 5, time.Second)
			commit(s, 5)
			s.now += time.Second
		}, nil},
		{"only porcupine sees two overlapping commits both come last", func(s *transcript) {
			first, second := s.beginCommit(carol, 3), s.beginCommit(dave, 5)
			s.CommitEnded(first, history.OK, "")
			s.CommitEnded(second, history.OK, "")
			s.fetch(3, 5)
		}, []string{"nonlinearizable-offset@5"}},
		{"only porcupine sees an unknown commit land twice", func(s *transcript) {
			s.commitOffset(carol, 3, history.Info)
			commit(s, 5)
			s.fetch(3)
			commit(s, 7)
			s.fetch(3)
		}, []string{"nonlinearizable-offset@3"}},
	})
}

func TestADeposedCoordinator(t *testing.T) {
	var deposition history.Deposition
	checkStoriesAfter(t, func(s *transcript) {
		s.join(0)
		s.commitOffset(carol, 1, history.OK)
		s.commitOffset(carol, 3, history.OK)
		deposition = s.Deposed(billing, 1)
		s.commitOffset(carol, 5, history.OK)
	}, []story{
		{"misses later commits", func(s *transcript) { s.fetchFrom(1, 3) }, nil},
		{"may be the one that answered", func(s *transcript) { s.fetch(5, 3) }, nil},
		{"misses no earlier commit", func(s *transcript) { s.fetchFrom(1, 1) }, []string{"committed-offset-lost@1"}},
		{"excuses no other broker", func(s *transcript) { s.fetchFrom(2, 3) }, []string{"committed-offset-lost@3"}},
		{"is not excused once it knows", func(s *transcript) {
			s.DeposedEnded(deposition)
			s.fetchFrom(1, 3)
		}, []string{"committed-offset-lost@3"}},
	})
}

// coordinator is a correct store of one offset, with clients that act at random.
type coordinator struct {
	*transcript
	stored int64
	// requests are on their way, replies on their way back. Either may take for ever.
	requests, replies []func()
}

func (c *coordinator) commit(offset int64, outcome history.Outcome, retried bool) {
	commit := c.beginCommit(carol, offset)
	store := func() { c.stored = offset }
	if retried {
		c.CommitRetried(commit)
		c.requests = append(c.requests, store)
	}
	if outcome == history.Info {
		c.CommitEnded(commit, outcome, "")
		c.requests = append(c.requests, store)
		return
	}
	c.requests = append(c.requests, func() {
		store()
		c.replies = append(c.replies, func() { c.CommitEnded(commit, outcome, "") })
	})
}

func (c *coordinator) ask() {
	invoked := c.Now()
	c.requests = append(c.requests, func() {
		answer := history.Offset{Offset: c.stored}
		c.replies = append(c.replies, func() { c.FetchOffsets(dave, invoked, billing, 1, answer) })
	})
}

func deliverOne(t *rapid.T, messages *[]func()) {
	if len(*messages) > 0 {
		i := rapid.IntRange(0, len(*messages)-1).Draw(t, "message")
		deliver := (*messages)[i]
		*messages = slices.Delete(*messages, i, i+1)
		deliver()
	}
}

func TestACorrectCoordinatorIsNeverAccused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &coordinator{transcript: newTranscript(), stored: history.NoOffset}
		c.join(0)
		c.write(alice, 0)
		c.finalRead(1)
		offsets := rapid.Int64Range(0, rapid.SampledFrom([]int64{3, 1000}).Draw(t, "offsets"))
		for range rapid.IntRange(0, 500).Draw(t, "steps") {
			switch action := rapid.IntRange(0, 15).Draw(t, "action"); {
			case action < 5 || len(c.requests) > 4:
				deliverOne(t, &c.requests)
			case action < 10 || len(c.replies) > 4:
				deliverOne(t, &c.replies)
			case action < 12:
				c.ask()
			case action < 15:
				outcome := rapid.SampledFrom([]history.Outcome{history.OK, history.OK, history.Info}).Draw(t, "outcome")
				c.commit(offsets.Draw(t, "offset"), outcome, action == 14)
			default:
				c.stored = history.NoOffset
				c.OffsetsExpired(billing, onlyPartition)
			}
		}
		result := checker.Check(c.Finish())
		require.True(t, result.Valid(), "%v", result)
	})
}
