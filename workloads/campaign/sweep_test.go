package campaign_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

var lostWrite = workloads.Finding{Kind: "lost-write", Count: 2, Cause: workloads.CauseSettings, Witness: "It is gone."}

// runner returns one whose runs are ordinary but for what alter does to them.
func runner(alter func(seed uint64, result *workloads.Result)) campaign.Runner {
	return campaign.Runner{
		Jobs: 4, Version: "v1",
		Schedule: func(_ *scenario.Scenario, seed uint64) nemesis.Schedule {
			return nemesis.Schedule{{Kind: nemesis.Crash, Target: "node-1", Choice: uint32(seed)}, {Kind: nemesis.PowerLoss, Target: "node-2"}}
		},
		Run: func(_ *scenario.Scenario, seed uint64, schedule nemesis.Schedule) workloads.Result {
			time.Sleep(time.Duration(seed%3) * 100 * time.Microsecond) // so that runs overtake each other
			result := workloads.Result{
				Trace: seed<<32 + uint64(schedule[0].Choice), Simulated: time.Minute, Records: workloads.Records{Acked: 10},
				Faults: []nemesis.Strike{{Fault: schedule[0]}, {Fault: schedule[1], Skipped: "too much"}},
				Marks:  map[workloads.Mark]int{workloads.MarkTruncation: int(seed % 2 * 5)},
			}
			alter(seed, &result)
			return result
		},
	}
}

func failingAt(seeds ...uint64) campaign.Runner {
	return runner(func(seed uint64, result *workloads.Result) {
		if slices.Contains(seeds, seed) {
			result.Findings = []workloads.Finding{lostWrite}
		}
	})
}

func plan(t *testing.T, count uint64) campaign.Plan {
	t.Helper()
	s, err := scenario.Parse("s", "name: ../my orders\nproducer: {acks: 1, ssl.key.password: hunter2}")
	require.NoError(t, err)
	return campaign.Plan{Scenario: s, First: 1, Count: count, Out: t.TempDir()}
}

func TestTotals(t *testing.T) {
	sweep := runner(func(_ uint64, result *workloads.Result) {
		result.Findings = []workloads.Finding{{Kind: "duplicate", Count: 3, Allowed: true}}
	}).Sweep(t.Context(), plan(t, 10))
	assert.Equal(t, campaign.Pass, sweep.Verdict())
	assert.Equal(t, 10*time.Minute, sweep.Simulated)
	assert.Equal(t, 100, sweep.Records.Acked)
	assert.Equal(t, map[nemesis.Kind]int{nemesis.Crash: 10}, sweep.Faults)
	assert.Equal(t, map[nemesis.Kind]int{nemesis.PowerLoss: 10}, sweep.Skipped)
	assert.Equal(t, map[workloads.Mark]int{workloads.MarkTruncation: 5}, sweep.Marks, "seeds, not occurrences")
	assert.Equal(t, map[string]int{"duplicate": 30}, sweep.Allowed)
}

func TestStopsAtTheLowestFailingSeedWhateverTheJobs(t *testing.T) {
	for _, jobs := range []int{1, 2, 16} {
		r, p := failingAt(17, 18), plan(t, 200)
		r.Jobs = jobs
		sweep := r.Sweep(t.Context(), p)
		assert.Equal(t, campaign.Fail, sweep.Verdict())
		assert.Equal(t, 17, sweep.Runs)
		assert.Equal(t, failingAt().Sweep(t.Context(), plan(t, 17)).Digest(), sweep.Digest())
		saved, err := filepath.Glob(filepath.Join(p.Out, "*", "*"))
		require.NoError(t, err)
		assert.Equal(t, []string{filepath.Join(p.Out, "my-orders-17", "case.json")}, saved)
	}
	assert.NotEqual(t, failingAt().Sweep(t.Context(), plan(t, 1)).Digest(), failingAt().Sweep(t.Context(), plan(t, 2)).Digest())
}

func TestKeepGoingSavesEachFailure(t *testing.T) {
	p := plan(t, 20)
	p.KeepGoing = true
	sweep := failingAt(3, 9).Sweep(t.Context(), p)
	assert.Equal(t, 20, sweep.Runs)
	assert.Equal(t, map[string]int{"lost-write": 4}, sweep.Anomalies)
	require.Len(t, sweep.Failures, 2)
	assert.FileExists(t, sweep.Failures[1].Case)
}

func TestRunsThatProveNothingAreNoPass(t *testing.T) {
	sweep := runner(func(seed uint64, result *workloads.Result) {
		switch seed {
		case 2:
			result.Inconclusive = "nothing was acknowledged"
		case 3:
			result.Inconclusive, result.Stack = "kafsim panicked", "main.go:1"
		}
	}).Sweep(t.Context(), plan(t, 5))
	assert.Equal(t, campaign.NoVerdict, sweep.Verdict())
	assert.Equal(t, 5, sweep.Runs)
	require.Len(t, sweep.Inconclusive, 2)
	assert.Empty(t, sweep.Inconclusive[0].Case)
	assert.FileExists(t, sweep.Inconclusive[1].Case)
}

func TestBudgetCompletesAPrefix(t *testing.T) {
	for _, budget := range []time.Duration{time.Nanosecond, 5 * time.Millisecond} {
		p := plan(t, 0)
		p.Budget = budget
		sweep := failingAt().Sweep(t.Context(), p)
		assert.Equal(t, campaign.Pass, sweep.Verdict())
		require.Positive(t, sweep.Runs)
		assert.Equal(t, failingAt().Sweep(t.Context(), plan(t, uint64(sweep.Runs))).Digest(), sweep.Digest())
	}
}

func TestSeedsDoNotWrapAround(t *testing.T) {
	p := plan(t, 5)
	p.First = math.MaxUint64 - 1
	assert.Equal(t, 2, failingAt().Sweep(t.Context(), p).Runs)
}

func TestCancellingDoesNotWaitForARun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := runner(func(seed uint64, _ *workloads.Result) {
		if seed == 4 {
			<-t.Context().Done()
		}
	})
	r.Progress = func(s *campaign.Summary) {
		if s.Runs == 3 {
			go cancel()
		}
	}
	sweep := r.Sweep(ctx, plan(t, 100))
	assert.Equal(t, 3, sweep.Runs)
	assert.Equal(t, campaign.NoVerdict, sweep.Verdict())
}

func TestUnwritableOutKeepsTheFailure(t *testing.T) {
	p := plan(t, 5)
	p.Out = filepath.Join(p.Out, "file")
	require.NoError(t, os.WriteFile(p.Out, nil, 0o600))
	sweep := failingAt(2).Sweep(t.Context(), p)
	assert.ErrorContains(t, sweep.SaveError, "cannot save the case of seed 2")
	assert.Equal(t, campaign.Fail, sweep.Verdict())
	assert.Empty(t, sweep.Failures[0].Case)
}
