// Package campaign does many runs: it sweeps seeds, saves what fails as cases,
// and replays cases. No result depends on how many runs go on at once.
package campaign

import (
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
