package bench

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/internal/shardlog"
)

const kindBenchmark = "benchmark"

func (r Runner) headerOf(b *Benchmark, result Result) (shardlog.Header, error) {
	result.Shard = ""
	details, detailsErr := json.Marshal(result)
	fingerprint, fingerprintErr := b.first.scenario.Fingerprint()
	profile, profileErr := b.Hardware.YAML()
	return shardlog.Header{
		Kind: kindBenchmark, Version: r.Version, Index: b.Shard.Index, Count: b.Shard.Count, Details: details,
		Task: map[string]string{
			"scenario": fingerprint + " " + result.Scenario, "--vary": fmt.Sprint(b.Grid), "--rate": b.first.rate.String(),
			"--hardware": fmt.Sprintf("%.6x %s", sha256.Sum256(profile), b.Hardware.Name), "--payload-file": b.payloads.Fingerprint(),
			"--seed": fmt.Sprint(b.FirstSeed), "--seeds": fmt.Sprint(b.Seeds), "--fault-seeds": fmt.Sprint(b.FaultSeeds),
			"--fault-rate": fmt.Sprint(b.FaultRate), "--window": b.Window.String(), "--goal": b.Goal.String(),
		},
	}, cmp.Or(detailsErr, fingerprintErr, profileErr)
}

// runShard notes each cell in a file, and runs none again that it finds there. The cells are nil if that file is unusable.
func (r Runner) runShard(ctx context.Context, b *Benchmark, result *Result) ([]Cell, error) {
	header, err := r.headerOf(b, *result)
	if err != nil {
		return nil, err
	}
	log, err := shardlog.Open[Cell](b.Out, header)
	if err != nil {
		return nil, err
	}
	cells := []Cell{}
	for item, err := range log.Results() {
		if err != nil {
			return nil, errors.Join(err, log.Close(false))
		}
		cells = append(cells, *item.Result)
	}
	for cell := range r.cells(ctx, b, len(cells)) {
		if cells, err = append(cells, cell), log.Append(&cell); err != nil {
			break
		}
	}
	if err = cmp.Or(err, log.Close(err == nil && len(cells) == b.cellCount())); err != nil {
		err = fmt.Errorf("cannot note the shard's cells: %w", err)
	}
	return cells, err
}

// Merge returns the result that one machine would have given.
func Merge(shards campaign.Shards) (*Result, error) {
	var result Result
	if shards.Header.Kind != kindBenchmark || json.Unmarshal(shards.Header.Details, &result) != nil || result.Model == nil {
		return nil, errors.New("the first line of shard 0 does not describe a benchmark")
	}
	for item, err := range shardlog.Results[Cell](shards.Set) {
		if err != nil {
			return nil, err
		}
		result.Cells = append(result.Cells, *item.Result)
	}
	if len(result.Cells) != result.Grid.Size() {
		return nil, fmt.Errorf("the shards hold %d cells, but the grid has %d", len(result.Cells), result.Grid.Size())
	}
	result.recommend()
	return &result, nil
}
