// Package campaign does many runs: it sweeps seeds, saves what fails as cases,
// and replays cases. No result depends on how many runs go on at once.
package campaign

import (
	"context"
	"iter"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Runner is the means to do runs.
type Runner struct {
	// Schedule and Run are the functions of package workloads, or as pure as they are.
	Schedule func(s *scenario.Scenario, seed uint64) nemesis.Schedule
	Run      func(s *scenario.Scenario, seed uint64, schedule nemesis.Schedule) workloads.Result
	// Jobs is how many runs go on at once, at least 1.
	Jobs int
	// Version is kafsim's own, for the cases that are written.
	Version string
	// Progress, if set, is called after each run, in order and on the caller's goroutine.
	Progress func(*Summary)
}

// trial is a run that has been done.
type trial struct {
	scenario *scenario.Scenario
	seed     uint64
	schedule nemesis.Schedule
	workloads.Result
	struck, skipped map[nemesis.Kind]int
	unrepeatable    bool
	recalled        bool // from a shard's file, and so without Faults
}

func (t trial) passed() bool { return !t.Failed() && t.Inconclusive == "" && t.Stack == "" }

func (r Runner) try(s *scenario.Scenario, seed uint64, schedule nemesis.Schedule) trial {
	t := trial{scenario: s, seed: seed, schedule: schedule, Result: r.Run(s, seed, schedule), struck: map[nemesis.Kind]int{}, skipped: map[nemesis.Kind]int{}}
	for _, strike := range t.Faults {
		if strike.Skipped == "" {
			t.struck[strike.Fault.Kind]++
		} else {
			t.skipped[strike.Fault.Kind]++
		}
	}
	return t
}

func (r Runner) trySeed(s *scenario.Scenario, seed uint64) trial {
	s = s.ForSeed(seed)
	return r.try(s, seed, r.Schedule(s, seed))
}

func (r Runner) report(summary *Summary) {
	if r.Progress != nil {
		r.Progress(summary)
	}
}

// leadMax is how many results for each job may wait behind a slow run. It keeps memory flat.
const leadMax = 32

// inOrder yields do(0), do(1) and so on, from parallel jobs. It starts no run
// once more(index) is false, but completes those begun, so the results are
// always a prefix. Cancelling ends it at once; the runs under way are dropped.
func (r Runner) inOrder(ctx context.Context, more func(index uint64) bool, do func(index uint64) trial) iter.Seq[trial] {
	return func(yield func(trial) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		jobs := max(1, r.Jobs)
		queue := make(chan chan trial, leadMax*jobs)
		go dispatch(ctx, jobs, queue, more, do)
		for result := range queue {
			select {
			case t := <-result:
				if !yield(t) || ctx.Err() != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

func dispatch(ctx context.Context, jobs int, queue chan<- chan trial, more func(uint64) bool, do func(uint64) trial) {
	defer close(queue)
	busy := make(chan struct{}, jobs)
	for index := uint64(0); ; index++ {
		result := make(chan trial, 1)
		if !send(ctx, busy, struct{}{}) || !more(index) || !send(ctx, queue, result) {
			return
		}
		go func() {
			result <- do(index)
			<-busy
		}()
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
