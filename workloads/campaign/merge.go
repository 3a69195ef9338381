package campaign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kafsim/kafsim/workloads/internal/shardlog"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Shards are the files of all shards of one sweep or benchmark.
type Shards struct{ *shardlog.Set }

// FindShards looks below some directories. Its error names each shard that is
// missing, doubled or unfinished, or that is of another scenario or version than the rest.
func (r Runner) FindShards(directories ...string) (Shards, error) {
	set, err := shardlog.Gather(directories)
	if err == nil && set.Header.Version != r.Version {
		err = fmt.Errorf("kafsim %.80s wrote the shards, and this is %s: merge with the same version", set.Header.Version, r.Version)
	}
	return Shards{set}, err
}

// OfSweep reports whether Merge takes the shards.
func (s Shards) OfSweep() bool { return s.Header.Kind == kindSweep }

// Merge returns the sweep that one machine would have made, and saves its cases below out.
// It runs nothing but the first failure, to shrink it.
//
// Shards with a budget get unequally far. The sweep then has the seeds up to the first
// that none ran, and of the later ones those that did not pass.
func (r Runner) Merge(ctx context.Context, shards Shards, out string) (*Sweep, error) {
	var details sweepDetails
	if !shards.OfSweep() || json.Unmarshal(shards.Header.Details, &details) != nil || details.Scenario == nil {
		return nil, errors.New("the first line of shard 0 does not describe a sweep")
	}
	draws := map[uint64]*scenario.Scenario{}
	s, err := details.Scenario.Restore(draws)
	if err != nil {
		return nil, fmt.Errorf("the scenario of shard 0 is damaged: %w", err)
	}
	plan := Plan{
		Scenario: s, First: details.First, Count: details.Count, KeepGoing: details.KeepGoing, Shrink: details.Shrink,
		Arguments: details.Arguments, Out: out,
	}
	var prefix uint64
	sweep := r.addUp(ctx, plan, func(yield func(trial) bool) {
		for item, readErr := range shardlog.Results[notedTrial](shards.Set) {
			seed := plan.First + item.Index
			if err = readErr; err == nil && item.Result.Drawn != nil {
				draws[seed], err = item.Result.Drawn.Restore(nil)
			}
			if err != nil || ctx.Err() != nil {
				return
			}
			if item.Index == prefix {
				prefix++
			}
			if t := r.recall(s, seed, item.Result); (item.Index < prefix || !t.passed()) && !yield(t) {
				return
			}
		}
	})
	sweep.Stragglers = sweep.Runs - int(prefix)
	if err == nil && sweep.Runs == 0 && !sweep.Interrupted {
		err = errors.New("the shards hold no run")
	}
	return sweep, err
}
