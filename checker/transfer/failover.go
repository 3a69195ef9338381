package transfer

import (
	"time"

	"github.com/kafsim/kafsim/checker"
)

// Cost is what a failover came to.
type Cost struct {
	// Lost counts the acknowledged records that had not been copied, and
	// ProcessedAgain those that the moved group processed although it had before.
	Lost           int `json:"records_lost"`
	ProcessedAgain int `json:"records_processed_again"`
	// Recovery is from the loss until the group had moved and processed all that was left.
	Recovery time.Duration `json:"recovery_ns"`
}

// checkFailover ignores what happened at the origin's site after it was lost.
func (a *analysis) checkFailover() {
	f, cost := a.Failover, &a.result.Cost
	origins, copies := a.byPlace(a.Origins), a.byPlace(a.Copies)
	processed, again, seen := map[*item]bool{}, map[*item]bool{}, map[Place]bool{}
	for _, note := range f.Before {
		if note.Time <= f.LostAt {
			processed[origins[note.Place]] = true
		}
	}
	cost.Recovery = max(0, f.MovedAt-f.LostAt)
	for _, note := range f.After {
		i := copies[note.Place]
		if !seen[note.Place] {
			cost.Recovery = max(cost.Recovery, note.Time-f.LostAt)
		}
		if i != nil && processed[i] {
			again[i] = true
		}
		processed[i], seen[note.Place] = true, true
	}
	cost.ProcessedAgain = len(again)

	copied := int64(-1) // the last position that has a copy
	for _, i := range a.items[a.Origins[0].Stream] {
		if !i.arrived() {
			continue
		}
		if copied = i.Position; !processed[i] && a.StuckAt == 0 {
			a.report(checker.NeverProcessed, i, i.lastCopy())
		}
	}
	for _, note := range f.Acknowledged {
		if i := origins[note.Place]; i != nil && note.Time <= f.LostAt && i.Position > copied {
			cost.Lost++
			a.report(checker.LostWithSite, i).Time = note.Time
		}
	}
}

func (a *analysis) byPlace(logs []Log) map[Place]*item {
	items := map[Place]*item{}
	for _, log := range logs {
		for _, entry := range log.Entries {
			items[Place{log.Stream, entry.Position}] = a.byFingerprint[entry.Fingerprint]
		}
	}
	return items
}
