package campaign

import (
	"context"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/internal/parallel"
)

// Status is how a case fared against its expectation.
type Status string

// The statuses.
const (
	Held   Status = "held"
	Broken Status = "broken"
	// Stale is an expected failure that is gone from a run that is no longer the same run.
	Stale Status = "stale"
	// Undecided is a run that gave no verdict.
	Undecided Status = "inconclusive"
)

// Replayed is a case that has been run again.
type Replayed struct {
	Case    *Case
	Outcome Outcome
	Status  Status
	// Updated is set if the file was rewritten; Case is then as it is now.
	Updated bool
}

// SameTrace reports whether the run was bit for bit the one that the case recorded.
func (r Replayed) SameTrace() bool { return r.Outcome.Trace == r.Case.Trace }

// Replay is what came of replaying cases.
type Replay struct {
	Cases []Replayed
	Summary
	// SaveError is why the first case that could not be updated was not.
	SaveError error
}

// Replay runs each case with its own seed and schedule. If searchMax is above
// zero, it also updates the files: a case that holds gets its new trace, and for
// a stale one up to searchMax seeds are searched for the same failure.
func (r Runner) Replay(ctx context.Context, cases []*Case, searchMax uint64) *Replay {
	replay := &Replay{Summary: newSummary()}
	more := func(index uint64) bool { return index < uint64(len(cases)) }
	again := func(index uint64) trial {
		return r.try(cases[index].Scenario, cases[index].Seed, cases[index].Schedule)
	}
	for t := range parallel.InOrder(ctx, r.Jobs, more, again) {
		c := cases[len(replay.Cases)]
		replayed := c.judge(t)
		outdated := searchMax > 0 && !replayed.SameTrace()
		if outdated && replayed.Status == Stale {
			if found, ok := r.search(ctx, c, searchMax); ok {
				t, replayed = found, c.judge(found)
			}
		}
		if outdated && replayed.Status == Held {
			replayed = replay.update(replayed, t, r.Version)
		}
		replay.Cases = append(replay.Cases, replayed)
		replay.add(t, c.Path)
		r.report(&replay.Summary)
	}
	replay.Interrupted = len(replay.Cases) < len(cases)
	return replay
}

// Verdict is Pass only if every case was run and its expectation held.
func (r *Replay) Verdict() Verdict {
	switch held := r.Count(Held); {
	case r.Count(Broken) > 0:
		return Fail
	case held < len(r.Cases) || r.Interrupted || r.SaveError != nil:
		return NoVerdict
	}
	return Pass
}

// Count returns how many cases have the status.
func (r *Replay) Count(status Status) int {
	count := 0
	for _, replayed := range r.Cases {
		if replayed.Status == status {
			count++
		}
	}
	return count
}

func (c *Case) judge(t trial) Replayed {
	r := Replayed{Case: c, Outcome: t.outcome(c.Path)}
	switch {
	case c.Expect == Pass && t.Failed(), c.Expect == Fail && slices.ContainsFunc(r.Outcome.Findings, c.isNewBug):
		r.Status = Broken
	case c.Expect == Fail && slices.ContainsFunc(r.Outcome.Findings, c.isExpected):
		r.Status = Held
	case t.Inconclusive != "":
		r.Status = Undecided
	case c.Expect == Pass:
		r.Status = Held
	case r.SameTrace():
		r.Status = Broken
	default:
		r.Status = Stale
	}
	return r
}

func (c *Case) isExpected(f workloads.Finding) bool {
	return f.Kind == c.Anomalies[0] && f.Cause == c.Cause
}

// isNewBug keeps a known hazard from hiding a bug.
func (c *Case) isNewBug(f workloads.Finding) bool {
	return f.Cause == workloads.CauseBug && (c.Cause != workloads.CauseBug || !slices.Contains(c.Anomalies, f.Kind))
}

// search returns the run of the lowest seed that fails as the case expects. Each
// seed meets its own faults, and then the case's, which often lack only the timing.
func (r Runner) search(ctx context.Context, c *Case, seedsMax uint64) (trial, bool) {
	more := func(index uint64) bool { return index/2 < seedsMax }
	for t := range parallel.InOrder(ctx, r.Jobs, more, func(index uint64) trial {
		if index%2 == 0 {
			return r.trySeed(c.Scenario, 1+index/2)
		}
		return r.try(c.Scenario, 1+index/2, c.Schedule)
	}) {
		if c.judge(t).Status == Held {
			return t, true
		}
	}
	return trial{}, false
}

// update points a case at a run in which its expectation holds. What the case is about stays.
func (r *Replay) update(replayed Replayed, t trial, version string) Replayed {
	old, updated := replayed.Case, newCase(t, version)
	updated.Path, updated.Expect, updated.Anomalies, updated.Cause, updated.Witness = old.Path, old.Expect, old.Anomalies, old.Cause, old.Witness
	if old.Expect == Fail {
		updated.Witness = replayed.Outcome.Findings[slices.IndexFunc(replayed.Outcome.Findings, old.isExpected)].Witness
	}
	if err := updated.write(); err == nil {
		replayed.Case, replayed.Updated = updated, true
	} else if r.SaveError == nil {
		r.SaveError = fmt.Errorf("cannot update %s: %w", old.Path, err)
	}
	return replayed
}
