package checker

import "github.com/kafsim/kafsim/checker/history"

// tenure is what a member has done with a partition since it was last moved there.
type tenure struct {
	effect *history.Effect // the latest
	commit *placed         // likewise
}

type tenant struct {
	member    history.Process
	partition history.PartitionID
}

// handovers follows the members of a group that promises history.HandsOver.
type handovers struct {
	*group
	tenures       map[tenant]tenure
	latestCommits map[history.Process]int32
}

// checkHandovers asks whether a crash could have skipped a record, or a rebalance
// without one has left the next owner to do work again.
func (g *group) checkHandovers() {
	if g.Promise&history.HandsOver == 0 {
		return
	}
	h := g.History
	s, effects := handovers{g, map[tenant]tenure{}, map[history.Process]int32{}}, h.Effects
	for i := range h.Ops {
		member := g.has(h.Ops[i].Process)
		for ; len(effects) > 0 && effects[0].Op <= int32(i); effects = effects[1:] {
			if member {
				s.processed(&effects[0])
			}
		}
		if member {
			s.follow(int32(i))
		}
	}
}

func (s *handovers) processed(done *history.Effect) {
	key := tenant{s.History.Ops[done.Op].Process, done.Partition}
	t := s.tenures[key]
	if t.effect = done; t.commit != nil && t.commit.Offset > done.Offset {
		s.accuse(about(EarlyCommit, s.showEffect(&effect{Effect: *done}), s.show(*t.commit)))
		t.commit = nil
	}
	s.tenures[key] = t
}

func (s *handovers) follow(index int32) {
	op := &s.History.Ops[index]
	for _, mark := range s.History.MarksOf(op) {
		switch key := (tenant{op.Process, mark.Partition}); op.Function {
		case history.OpCommitOffsets:
			s.tenures[key], s.latestCommits[op.Process] = tenure{s.tenures[key].effect, &placed{mark, index}}, index
		case history.OpRevoked:
			s.revoked(s.tenures[key], placed{mark, index})
			delete(s.tenures, key)
		case history.OpLost, history.OpSeek, history.OpResetOutOfRange, history.OpResetTruncated:
			delete(s.tenures, key)
		}
	}
}

// revoked judges a tenure only if the member's latest commit names the partition, and has succeeded.
func (s *handovers) revoked(t tenure, revocation placed) {
	if t.effect == nil || t.commit == nil || t.commit.Offset > t.effect.Offset {
		return
	}
	commit, end := &s.History.Ops[t.commit.op], &s.History.Ops[revocation.op]
	if s.latestCommits[end.Process] == t.commit.op && commit.Outcome == history.OK && commit.Completed.Order <= end.Invoked.Order {
		s.accuse(about(UncommittedHandover, s.showEffect(&effect{Effect: *t.effect}), s.show(*t.commit), s.show(revocation)))
	}
}
