package campaign_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
)

func sweepShard(t require.TestingT, r campaign.Runner, p campaign.Plan, index, count int) *campaign.Sweep {
	p.Shard = campaign.Shard{Index: index, Count: count}
	sweep, err := r.SweepShard(context.Background(), p)
	require.NoError(t, err)
	return sweep
}

func merge(t require.TestingT, r campaign.Runner, out string) *campaign.Sweep {
	shards, err := r.FindShards(out)
	require.NoError(t, err)
	sweep, err := r.Merge(context.Background(), shards, out)
	require.NoError(t, err)
	return sweep
}

func TestMergedShardsAreTheSweepOfOneMachine(t *testing.T) {
	base := plan(t, 0)
	rapid.Check(t, func(rt *rapid.T) {
		p, count := base, rapid.IntRange(1, 4).Draw(rt, "shards")
		p.Count, p.KeepGoing = rapid.Uint64Range(uint64(count), 9).Draw(rt, "seeds"), rapid.Bool().Draw(rt, "keep going")
		r := failingAt(rapid.SliceOfN(rapid.Uint64Range(1, 18), 0, 2).Draw(rt, "failing")...)
		require.NoError(rt, os.RemoveAll(p.Out))
		for index := range count {
			sweepShard(rt, r, p, index, count)
		}
		merged, whole := merge(rt, r, p.Out), r.Sweep(context.Background(), p)
		assert.Equal(rt, whole.Digest(), merged.Digest())
		assert.EqualExportedValues(rt, whole.Summary, merged.Summary)
	})
}

func TestAShardResumesWhereverItsFileWasCut(t *testing.T) {
	var runs atomic.Int32
	r, p := runner(func(uint64, *workloads.Result) { runs.Add(1) }), plan(t, 9)
	whole := sweepShard(t, r, p, 0, 1)
	path := filepath.Join(p.Out, "shard-0-of-1.jsonl")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	for size := strings.Index(string(content), "\n") + 1; size < len(content)-1; size += 37 {
		require.NoError(t, os.WriteFile(path, content[:size], 0o600))
		_, err := r.FindShards(p.Out)
		require.ErrorContains(t, err, "shard 0 has not ended")

		runs.Store(0)
		assert.Equal(t, whole.Digest(), sweepShard(t, r, p, 0, 1).Digest())
		assert.Equal(t, 10-strings.Count(string(content[:size]), "\n"), int(runs.Load()))
		resumed, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(content), string(resumed))
	}
}

func TestAShardThatRanTwiceAtOnceCountsOnce(t *testing.T) {
	r, p := failingAt(), plan(t, 3)
	whole := sweepShard(t, r, p, 0, 1)
	path := filepath.Join(p.Out, "shard-0-of-1.jsonl")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	l := strings.SplitAfter(string(content), "\n")
	require.NoError(t, os.WriteFile(path, []byte(l[0]+l[1]+l[2]+l[1]+l[3]+l[2]+l[4]+l[3]+l[4]), 0o600))
	assert.Equal(t, whole.Digest(), merge(t, r, p.Out).Digest())
}

func TestAFailureBeyondWhatASlowShardReachedIsKept(t *testing.T) {
	r, p := failingAt(8), plan(t, 20)
	sweepShard(t, r, p, 1, 2)
	p.Budget = time.Nanosecond
	require.Equal(t, 1, sweepShard(t, r, p, 0, 2).Runs)

	merged := merge(t, r, p.Out)
	assert.Equal(t, campaign.Fail, merged.Verdict())
	assert.Equal(t, uint64(8), merged.Failures[0].Seed)
	assert.Equal(t, []int{3, 1}, []int{merged.Runs, merged.Stragglers})
}
