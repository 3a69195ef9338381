package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/internal/parallel"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// The budget of the shrinking that a sweep does by itself. It counts records and
// not time, so that the result is the same on every machine.
const (
	shrinkRunsMax    = 200
	shrinkRecordsMax = 600_000
)

// Size is how much of a run there is to read.
type Size struct {
	Faults, Clients int
	Duration        time.Duration
}

// Shrunk is what came of shrinking a run.
type Shrunk struct {
	// Case is the smallest run that still shows the gravest anomaly, with the same cause.
	Case *Case
	// Outcome is that of Case, and Original that of the run before.
	Outcome, Original Outcome
	Before, After     Size
	Runs              int
}

// ErrPasses is the error of shrinking a case in which nothing goes wrong.
var ErrPasses = errors.New("its run shows no anomaly, so there is nothing to shrink")

// Shrink makes a case smaller within a number of runs, and writes the result to
// path. If ctx is cancelled, that is the smallest so far.
func (r Runner) Shrink(ctx context.Context, c *Case, runsMax int, path string) (*Shrunk, error) {
	t := r.try(c.Scenario, c.Seed, c.Schedule)
	if !t.Failed() && t.Stack == "" {
		return nil, fmt.Errorf("%s: %w", c.Path, ErrPasses)
	}
	shrunk := r.shrink(ctx, t, runsMax, path)
	shrunk.Case.Expect = c.Expect
	return shrunk, shrunk.Case.write()
}

func (r Runner) shrink(ctx context.Context, t trial, runsMax int, path string) *Shrunk {
	s := &shrinker{Runner: r, original: t.outcome(""), best: t, runsLeft: runsMax}
	for before := (Size{}); before != s.best.size(); {
		before = s.best.size()
		s.dropSkipped(ctx)
		s.shorten(ctx)
		s.dropFaults(ctx)
		s.dropClients(ctx)
	}
	c := newCase(s.best, r.Version)
	c.Path = path
	return &Shrunk{Case: c, Outcome: s.best.outcome(path), Original: s.original, Before: t.size(), After: s.best.size(), Runs: runsMax - s.runsLeft}
}

func (t trial) size() Size {
	w := t.scenario.Workload
	return Size{len(t.schedule), w.Producers + w.Consumers, w.Duration}
}

func (t trial) shrinkBudget() int {
	return min(shrinkRunsMax, shrinkRecordsMax/(1+t.Records.Acked+t.Records.Failed+t.Records.Unknown))
}

type shrinker struct {
	Runner
	original Outcome
	best     trial
	runsLeft int
}

// attempt is a smaller run that has yet to be done.
type attempt struct {
	scenario *scenario.Scenario
	schedule nemesis.Schedule
}

// adoptFirst does the attempts in order until one fails as the original did, and returns its index or -1.
func (s *shrinker) adoptFirst(ctx context.Context, attempts ...attempt) int {
	attempts, seed, index := attempts[:min(len(attempts), s.runsLeft)], s.best.seed, 0
	more := func(i uint64) bool { return i < uint64(len(attempts)) }
	for t := range parallel.InOrder(ctx, s.Jobs, more, func(i uint64) trial { return s.try(attempts[i].scenario, seed, attempts[i].schedule) }) {
		if s.runsLeft--; s.failsAlike(t.outcome("")) {
			s.best = t
			return index
		}
		index++
	}
	return -1
}

func (s *shrinker) failsAlike(o Outcome) bool {
	if len(s.original.Findings) == 0 || len(o.Findings) == 0 {
		return len(o.Findings) == len(s.original.Findings) && o.Inconclusive == s.original.Inconclusive
	}
	gravest := s.original.Findings[0]
	return o.Findings[0].Cause == gravest.Cause && slices.ContainsFunc(o.Findings, func(f workloads.Finding) bool {
		return f.Kind == gravest.Kind && f.Cause == gravest.Cause
	})
}

func (s *shrinker) dropSkipped(ctx context.Context) {
	struck := slices.DeleteFunc(slices.Clone(s.best.schedule), func(fault nemesis.Fault) bool {
		return !slices.ContainsFunc(s.best.Faults, func(strike nemesis.Strike) bool { return strike.Fault == fault && strike.Skipped == "" })
	})
	if len(struck) < len(s.best.schedule) {
		s.adoptFirst(ctx, attempt{s.best.scenario, struck})
	}
}

// shorten bisects for the second at which the faults can end.
func (s *shrinker) shorten(ctx context.Context) {
	for enough, tooFew := int(s.best.scenario.Workload.Duration/time.Second), 0; enough-tooFew > 1; {
		seconds := (enough + tooFew) / 2
		if s.adoptResized(ctx, fmt.Sprintf("workload.duration=%ds", seconds)) {
			enough = seconds
		} else {
			tooFew = seconds
		}
	}
}

// dropFaults is delta debugging: it leaves out ever smaller parts, the latest first,
// since leaving out a fault changes only what comes after it.
func (s *shrinker) dropFaults(ctx context.Context) {
	for width := len(s.best.schedule); width > 0; width /= 2 {
		for end := len(s.best.schedule); end > 0; {
			var attempts []attempt
			for to := end; to > 0 && len(attempts) < s.runsLeft; to -= width {
				attempts = append(attempts, attempt{s.best.scenario, slices.Delete(slices.Clone(s.best.schedule), max(0, to-width), to)})
			}
			adopted := s.adoptFirst(ctx, attempts...)
			if end -= (adopted + 1) * width; adopted < 0 {
				break
			}
		}
	}
}

func (s *shrinker) dropClients(ctx context.Context) {
	fewer := func(key string, count int) bool {
		return count > 0 && (s.adoptResized(ctx, fmt.Sprintf("workload.%s=%d", key, count/2)) ||
			count > 2 && s.adoptResized(ctx, fmt.Sprintf("workload.%s=%d", key, count-1)))
	}
	for more := true; more; {
		more = fewer("consumers", s.best.scenario.Workload.Consumers) || fewer("producers", s.best.scenario.Workload.Producers)
	}
}

// adoptResized tries a smaller workload, without the faults that it leaves no room for.
func (s *shrinker) adoptResized(ctx context.Context, assignment string) bool {
	smaller, err := s.best.scenario.Amend(scenario.Overrides{Sets: []string{assignment}})
	return err == nil && s.adoptFirst(ctx, attempt{smaller, smaller.Playable(s.best.schedule)}) == 0
}
