package checker

import (
	"slices"
	"sort"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// peaks are the queries that each gave a higher answer than any before in one leader epoch.
type peaks struct {
	epoch   int32
	queries []int32 // in the order they completed; never empty
}

// checkEndOffsets asks whether any answer is below one that was given before the
// question was asked, and tells whether it found one. A leader that has been
// deposed without knowing it is not held to its successors' answers, nor a last
// stable offset to a high watermark.
func (a *analysis) checkEndOffsets(log *ledger.Log) (regressed bool) {
	stableRegressed := a.checkRising(log.StableQueries)
	return a.checkRising(log.Queries) || stableRegressed
}

func (a *analysis) checkRising(queries []int32) (regressed bool) {
	var epochs []peaks
	for _, query := range queries {
		answer := a.answer(query)
		if peak := a.peakBefore(epochs, query); peak != ledger.None && a.answer(peak).Offset > answer.Offset {
			anomaly := about(EndOffsetRegression, a.marked(query), a.marked(peak))
			anomaly.OffsetLast = a.answer(peak).Offset - 1
			a.report(anomaly)
			regressed = true
		}
		i := slices.IndexFunc(epochs, func(p peaks) bool { return p.epoch == answer.Epoch })
		if i < 0 {
			epochs = append(epochs, peaks{answer.Epoch, []int32{query}})
		} else if p := &epochs[i]; answer.Offset > a.answer(p.queries[len(p.queries)-1]).Offset {
			p.queries = append(p.queries, query)
		}
	}
	return regressed
}

// peakBefore returns the query with the highest answer that binds this one, or None.
func (a *analysis) peakBefore(epochs []peaks, query int32) int32 {
	ops, epoch, peak := a.History.Ops, a.answer(query).Epoch, ledger.None
	for _, p := range epochs {
		if epoch != history.NoEpoch && p.epoch > epoch {
			continue
		}
		before := sort.Search(len(p.queries), func(i int) bool {
			return ops[p.queries[i]].Completed.Order > ops[query].Invoked.Order
		})
		if before > 0 && (peak == ledger.None || a.answer(p.queries[before-1]).Offset > a.answer(peak).Offset) {
			peak = p.queries[before-1]
		}
	}
	return peak
}

func (a *analysis) answer(query int32) history.Mark { return a.History.Mark(&a.History.Ops[query]) }
