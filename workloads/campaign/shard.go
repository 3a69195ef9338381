package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/kafsim/kafsim/workloads/internal/shardlog"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Shard is every Count-th piece of some work, from Index on. The zero value is all of it.
type Shard struct{ Index, Count int }

// Validate says why there is no such shard of that many pieces, if so. Zero pieces are no limit.
func (s Shard) Validate(pieces uint64) error {
	switch {
	case s.Count < 1 || s.Count > shardlog.CountMax:
		return fmt.Errorf("there can be 1 to %d shards, not %d", shardlog.CountMax, s.Count)
	case s.Index < 0 || s.Index >= s.Count:
		return fmt.Errorf("%d shards are numbered from 0 to %d, so there is no shard %d", s.Count, s.Count-1, s.Index)
	case pieces > 0 && pieces < uint64(s.Count):
		return fmt.Errorf("%d shards are too many for %d runs: some would have none", s.Count, pieces)
	}
	return nil
}

// Piece is the place in the whole work of the shard's n-th piece, both from 0.
func (s Shard) Piece(n uint64) uint64 { return uint64(s.Index) + n*uint64(max(s.Count, 1)) }

// Share is how many of some pieces are the shard's.
func (s Shard) Share(pieces uint64) uint64 {
	if pieces <= uint64(s.Index) {
		return 0
	}
	return 1 + (pieces-uint64(s.Index)-1)/uint64(max(s.Count, 1))
}

const kindSweep = "sweep"

// sweepDetails is a plan as a shard's file holds it.
type sweepDetails struct {
	Scenario  *scenario.Snapshot `json:"scenario"`
	First     uint64             `json:"first_seed"`
	Count     uint64             `json:"seeds"`
	KeepGoing bool               `json:"keep_going"`
	Shrink    bool               `json:"shrink"`
	Arguments []string           `json:"arguments"`
}

func (r Runner) headerOf(plan Plan) (shardlog.Header, error) {
	snapshot, snapshotErr := plan.Scenario.Snapshot()
	fingerprint, fingerprintErr := plan.Scenario.Fingerprint()
	details, err := json.Marshal(sweepDetails{snapshot, plan.First, plan.Count, plan.KeepGoing, plan.Shrink, plan.Arguments})
	return shardlog.Header{
		Kind: kindSweep, Version: r.Version, Index: plan.Shard.Index, Count: plan.Shard.Count, Details: details,
		Task: map[string]string{
			"scenario": fingerprint + " " + plan.Scenario.Name, "--seed": strconv.FormatUint(plan.First, 10),
			"--seeds": strconv.FormatUint(plan.Count, 10), "--keep-going": strconv.FormatBool(plan.KeepGoing),
		},
	}, cmp.Or(snapshotErr, fingerprintErr, err)
}

// SweepShard is Sweep for a plan with a Shard. It notes each run in a file in Plan.Out,
// for Merge, and does none again that it finds there.
func (r Runner) SweepShard(ctx context.Context, plan Plan) (*Sweep, error) {
	header, err := r.headerOf(plan)
	if err = cmp.Or(plan.Shard.Validate(plan.Count), err); err != nil {
		return nil, err
	}
	log, err := shardlog.Open[notedTrial](plan.Out, header)
	if err != nil {
		return nil, err
	}
	var readErr, writeErr error
	sweep := r.addUp(ctx, plan, func(yield func(trial) bool) {
		for item, err := range log.Results() {
			if readErr = err; err != nil || !yield(r.recall(plan.Scenario, plan.First+item.Index, item.Result)) {
				return
			}
		}
		if log.Ended {
			return
		}
		for t := range r.trials(ctx, plan, log.Done) {
			if writeErr = note(log, plan, t); !yield(t) || writeErr != nil {
				return
			}
		}
	})
	ended := !sweep.Interrupted && readErr == nil && writeErr == nil
	if err := cmp.Or(writeErr, log.Close(ended)); err != nil {
		sweep.Interrupted, sweep.SaveError = !ended, errors.Join(sweep.SaveError, fmt.Errorf("cannot note the shard's runs: %w", err))
	}
	return sweep, readErr
}
