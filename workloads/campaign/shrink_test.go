package campaign_test

import (
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// needy has a fault each second. Its runs lose a write if those of the seconds 3, 11 and 12 strike
// two producers for 20 s, and show something else if only the first of them does.
func needy(jobs int, runs *atomic.Int32) campaign.Runner {
	return campaign.Runner{
		Jobs: jobs,
		Schedule: func(*scenario.Scenario, uint64) (schedule nemesis.Schedule) {
			for second := range 60 {
				schedule = append(schedule, nemesis.Fault{At: nemesis.Duration(second) * nemesis.Duration(time.Second), Kind: nemesis.Crash, Target: "node-1", Choice: uint32(second)})
			}
			return schedule
		},
		Run: func(s *scenario.Scenario, _ uint64, schedule nemesis.Schedule) (result workloads.Result) {
			runs.Add(1)
			for _, fault := range schedule {
				result.Faults, result.Trace = append(result.Faults, nemesis.Strike{Fault: fault}), result.Trace*61+uint64(fault.Choice)
			}
			has := func(choice uint32) bool {
				return slices.ContainsFunc(schedule, func(f nemesis.Fault) bool { return f.Choice == choice })
			}
			switch w := s.Workload; {
			case has(3) && has(11) && has(12) && w.Producers >= 2 && w.Duration >= 20*time.Second:
				result.Findings = []workloads.Finding{lostWrite}
			case has(3):
				result.Findings = []workloads.Finding{{Kind: lostWrite.Kind, Cause: workloads.CauseFaults}}
			}
			return result
		},
	}
}

func TestASweepShrinksItsFirstFailureWhateverTheJobs(t *testing.T) {
	var spent []int
	for _, jobs := range []int{1, 5} {
		r, p := needy(jobs, new(atomic.Int32)), plan(t, 3)
		p.Shrink = true
		sweep := r.Sweep(t.Context(), p)
		assert.Equal(t, campaign.Size{Faults: 60, Clients: 5, Duration: time.Minute}, sweep.Shrunk.Before)
		assert.Equal(t, campaign.Size{Faults: 3, Clients: 2, Duration: 20 * time.Second}, sweep.Shrunk.After)
		spent = append(spent, sweep.Shrunk.Runs)

		cases, err := campaign.ReadCases(p.Out)
		require.NoError(t, err)
		replayed := r.Replay(t.Context(), cases, 0).Cases[0]
		assert.True(t, replayed.SameTrace())
		assert.Equal(t, sweep.Failures[0], replayed.Outcome, "the failure that is told is the one that was saved")
	}
	assert.Equal(t, spent[0], spent[1])
}

func TestShrinkingKeepsToItsBudgetAndNeedsAFailure(t *testing.T) {
	var runs atomic.Int32
	r, p := needy(1, &runs), plan(t, 1)
	r.Sweep(t.Context(), p)
	cases, err := campaign.ReadCases(p.Out)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "small.json")
	shrunk, err := r.Shrink(t.Context(), cases[0], 4, path)
	require.NoError(t, err)
	assert.Equal(t, 4, shrunk.Runs)
	assert.EqualValues(t, 1+1+4, runs.Load())
	assert.FileExists(t, path)

	cases[0].Schedule = nil
	_, err = r.Shrink(t.Context(), cases[0], 4, path)
	assert.ErrorIs(t, err, campaign.ErrPasses)
}

func TestASeedThatGivesTwoTracesIsNoVerdict(t *testing.T) {
	var runs atomic.Uint64
	sweep := runner(func(seed uint64, result *workloads.Result) {
		if result.Trace += runs.Add(1); seed == 25 {
			result.Findings = []workloads.Finding{lostWrite}
		}
	}).Sweep(t.Context(), plan(t, 25))
	assert.Equal(t, campaign.NoVerdict, sweep.Verdict())
	require.Len(t, sweep.Inconclusive, 1)
	assert.EqualValues(t, 20, sweep.Inconclusive[0].Seed)
	assert.Contains(t, sweep.Inconclusive[0].Inconclusive, "not deterministic")
	assert.FileExists(t, sweep.Inconclusive[0].Case)
}
