package checker_test

import (
	"testing"

	"github.com/kafsim/kafsim/checker/history"
)

func TestHandovers(t *testing.T) {
	revoke := func(s *transcript) { s.Revoked(carol, 0) }
	handOver := func(promise history.Promise, committed int64, outcome history.Outcome, end func(*transcript)) func(*transcript) {
		return func(s *transcript) {
			s.join(promise)
			s.write(alice, 0, 1)
			s.process(carol, 0, []history.RecordID{1, 2}[:committed]...)
			commit := s.CommitOffsets(carol, billing, history.Offset{Offset: committed})
			s.process(carol, committed, []history.RecordID{1, 2}[committed:]...)
			s.CommitEnded(commit, outcome, "")
			end(s)
			s.finalRead(1, 2)
		}
	}
	ahead := func(between func(*transcript)) func(*transcript) {
		return func(s *transcript) {
			s.join(history.HandsOver)
			s.write(alice, 0, 1)
			s.CommitEnded(s.CommitOffsets(carol, billing, history.Offset{Offset: 2}), history.Info, "")
			between(s)
			s.process(carol, 0, 1, 2)
			s.finalRead(1, 2)
		}
	}
	checkStories(t, []story{
		{"a commit runs ahead of the work", ahead(func(*transcript) {}), []string{"early-commit@0"}},
		{"the member goes back", ahead(func(s *transcript) { s.Seek(carol, 0, 0) }), nil},
		{"the last commit leaves out a record", handOver(history.HandsOver, 1, history.OK, revoke), []string{"uncommitted-handover@1"}},
		{"it covers all", handOver(history.HandsOver, 2, history.OK, revoke), nil},
		{"it failed", handOver(history.HandsOver, 1, history.Fail, revoke), nil},
		{"the group promises no such thing", handOver(0, 1, history.OK, revoke), nil},
		{"the partition was taken away", handOver(history.HandsOver, 1, history.OK, func(s *transcript) { s.Lost(carol, 0) }), nil},
		{"the work was of an earlier assignment", handOver(history.HandsOver, 1, history.OK, func(s *transcript) {
			s.Lost(carol, 0)
			revoke(s)
		}), nil},
		{"the member gave up on a later commit", handOver(history.HandsOver, 1, history.OK, func(s *transcript) {
			later := s.CommitOffsets(carol, billing, history.Offset{Offset: 1})
			revoke(s)
			s.CommitEnded(later, history.OK, "")
		}), nil},
	})
}
