package search

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/internal/apptest/report"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// The budget of shrinking. It counts no real time, so that the result is the same on every machine.
const (
	shrinkRunsMax    = 60
	shrinkVirtualMax = 6 * time.Hour
)

type shrinker struct {
	*search
	original, best apptest.Outcome
	runs, runsMax  int
}

// shrink looks for fewer faults, and an earlier end to them, with which the run fails alike.
func (s *search) shrink(o apptest.Outcome) (apptest.Outcome, *report.Shrunk) {
	k := &shrinker{search: s, original: o, best: o, runsMax: min(shrinkRunsMax, int(shrinkVirtualMax/(time.Second+o.Simulated)))}
	for before := 0; before != len(k.best.Plan.Schedule); {
		before = len(k.best.Plan.Schedule)
		k.dropFaults()
	}
	k.shorten()
	return k.best, &report.Shrunk{From: *o.Plan, Runs: k.runs}
}

// dropFaults is delta debugging. Most failures need one fault or none, so it tries those first.
func (k *shrinker) dropFaults() {
	if k.runs == 0 && k.adoptFirst(k.suspects()...) >= 0 {
		return
	}
	for width := (len(k.best.Plan.Schedule) + 1) / 2; width > 0; width /= 2 {
		for end := len(k.best.Plan.Schedule); end > 0; {
			var plans []apptest.Plan
			for to := end; to > 0; to -= width {
				plans = append(plans, k.keeping(slices.Delete(slices.Clone(k.best.Plan.Schedule), max(0, to-width), to)...))
			}
			adopted := k.adoptFirst(plans...)
			if end -= (adopted + 1) * width; adopted < 0 {
				break
			}
		}
	}
}

// suspects are no fault at all, and each fault that struck an application by itself.
func (k *shrinker) suspects() []apptest.Plan {
	const suspectsMax = 8
	plans := []apptest.Plan{k.keeping()}
	for _, strike := range k.best.Faults {
		isPlanned := slices.Contains(k.best.Plan.Schedule, strike.Fault)
		if isPlanned && len(plans) <= suspectsMax && strike.Skipped == "" && slices.ContainsFunc(k.best.Lives, func(life apptest.Life) bool {
			return slices.Contains(strike.Machines, life.Machine)
		}) {
			plans = append(plans, k.keeping(strike.Fault))
		}
	}
	return plans
}

func (k *shrinker) keeping(faults ...nemesis.Fault) apptest.Plan {
	return apptest.Plan{Duration: k.best.Plan.Duration, Schedule: append(nemesis.Schedule{}, faults...)}
}

// shorten bisects for the second at which the faults can end.
func (k *shrinker) shorten() {
	plan := *k.best.Plan
	if len(plan.Schedule) == 0 {
		return
	}
	const second = nemesis.Duration(time.Second)
	last := slices.MaxFunc(plan.Schedule, func(a, b nemesis.Fault) int { return int((a.At - b.At) / nemesis.Duration(time.Millisecond)) })
	for enough, tooFew := plan.Duration/second, last.At/second; enough-tooFew > 1; {
		seconds := (enough + tooFew) / 2
		if plan.Duration = seconds * second; k.adoptFirst(plan) == 0 {
			enough = seconds
		} else {
			tooFew = seconds
		}
	}
}

// adoptFirst runs the plans in order until one fails as the original did, and returns its index or -1.
func (k *shrinker) adoptFirst(plans ...apptest.Plan) int {
	for i, o := range inOrder(min(len(plans), k.runsMax-k.runs), k.jobs, func(i int) apptest.Outcome {
		return k.run(apptest.Job{Seed: k.original.Seed, Plan: &plans[i]})
	}) {
		if k.runs++; failsAlike(k.original, o) {
			k.best = o
			return i
		}
	}
	return -1
}

func failsAlike(original, other apptest.Outcome) bool {
	gravest := original.Failures()[0]
	return !other.Frozen && (gravest.Kind != apptest.TestFailed || other.Place == original.Place) &&
		slices.ContainsFunc(other.Failures(), func(f workloads.Finding) bool { return f.Kind == gravest.Kind && f.Cause == gravest.Cause })
}
