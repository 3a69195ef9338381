package checker

import "github.com/kafsim/kafsim/checker/history"

// checkHandovers asks whether a rebalance with no crash and no failed commit
// still leaves the next owner to do work again.
func (g *group) checkHandovers() {
	if g.Promise&history.HandsOver == 0 {
		return
	}
	type tenure struct {
		member    history.Process
		partition history.PartitionID
	}
	h := g.History
	effects, latestEffects, latestCommits := h.Effects, map[tenure]history.Effect{}, map[history.Process]int32{}
	for i := range h.Ops {
		op := &h.Ops[i]
		for ; len(effects) > 0 && effects[0].Op <= int32(i); effects = effects[1:] {
			latestEffects[tenure{op.Process, effects[0].Partition}] = effects[0]
		}
		switch {
		case !g.has(op.Process):
		case op.Function == history.OpCommitOffsets:
			latestCommits[op.Process] = int32(i)
		case op.Function == history.OpRevoked || op.Function == history.OpLost:
			commit, committed := latestCommits[op.Process]
			for _, given := range h.MarksOf(op) {
				ended := tenure{op.Process, given.Partition}
				if last, worked := latestEffects[ended]; worked && committed && op.Function == history.OpRevoked {
					g.checkHandover(placed{given, int32(i)}, commit, last)
				}
				delete(latestEffects, ended)
			}
		}
	}
}

func (g *group) checkHandover(revoked placed, commit int32, last history.Effect) {
	op := &g.History.Ops[commit]
	if op.Outcome != history.OK || op.Completed.Order > g.History.Ops[revoked.op].Invoked.Order {
		return
	}
	for _, stored := range g.History.MarksOf(op) {
		if stored.Partition == revoked.Partition && stored.Offset <= last.Offset {
			g.accuse(about(UncommittedHandover, g.showEffect(&effect{Effect: last}), g.show(placed{stored, commit}), g.show(revoked)))
		}
	}
}
