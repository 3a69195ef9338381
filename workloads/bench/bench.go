// Package bench runs a grid of settings, and gives for each cell what it costs and what it
// risks. It predicts with the simulated clients and brokers, or measures on a real cluster.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/workloads/bench/internal/simulated"
	"github.com/kafsim/kafsim/workloads/internal/parallel"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

// sustainedShare is how much of its rate a cell must carry not to be overloaded.
const sustainedShare = 0.95

// Runner is the means to do runs. No prediction depends on it.
type Runner struct {
	// Jobs is how many simulations go on at once.
	Jobs int
	// Version is kafsim's own, for the files of shards.
	Version string
	// Progress, if set, is told how many runs are done, on the caller's goroutine.
	Progress func(runs int)
}

func (r Runner) report(runs int) {
	if r.Progress != nil {
		r.Progress(runs)
	}
}

// Run does the benchmark. If ctx is cancelled, it returns the cells that are done by then.
// It may return an error beside a result: a shard's file could not be written, or a topic not removed.
func (r Runner) Run(ctx context.Context, b *Benchmark) (result *Result, err error) {
	result = b.describe()
	if b.Shard.Count > 0 {
		if result.Cells, err = r.runShard(ctx, b, result); result.Cells == nil {
			return nil, err
		}
	} else {
		result.Cells = slices.AppendSeq(result.Cells, r.cells(ctx, b, 0))
	}
	result.Interrupted = len(result.Cells) < b.cellCount()
	result.recommend()
	if b.Cluster != nil {
		err = b.Cluster.actual.LeftBehind()
	}
	return result, err
}

// outcome is what came of one run.
type outcome struct {
	reading Reading
	failure error // of the whole cell
	note    string
	broken  bool
	brief   bool // the window's edges alone can make the cell seem overloaded
}

// cells runs the cells of the benchmark's shard, but for the first few that are done.
func (r Runner) cells(ctx context.Context, b *Benchmark, done int) iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		each, jobs := b.Seeds+b.FaultSeeds, r.Jobs
		if b.Cluster != nil {
			jobs = 1
			defer b.Cluster.actual.Await() // an interrupted run has yet to remove its topics
		}
		cellAt := func(run int) cell { return b.cell(int(b.Shard.Piece(uint64(run / each)))) }
		run := done * each
		first := run
		more := func(i uint64) bool { return first+int(i) < b.Runs() }
		do := func(i uint64) outcome { return b.run(ctx, cellAt(first+int(i)), int(i)%each) }
		var outcomes []outcome
		for o := range parallel.InOrder(ctx, jobs, more, do) {
			if ctx.Err() != nil { // it may have been cut short
				return
			}
			if outcomes = append(outcomes, o); len(outcomes) == each {
				if !yield(b.sumUp(cellAt(run), outcomes)) {
					return
				}
				outcomes = nil
			}
			run++
			r.report(run)
		}
	}
}

// run does a cell's n-th run. The first ones measure the price, and the others the risk.
func (b *Benchmark) run(ctx context.Context, c cell, n int) outcome {
	switch {
	case c.failure != nil:
		return outcome{failure: c.failure}
	case n >= b.Seeds:
		seed := b.FirstSeed + uint64(n-b.Seeds)
		return riskOf(c.undrawn.ForSeed(seed), seed)
	}
	load := traffic.Load{Scenario: c.scenario, Rate: int(c.rate), Payloads: b.payloads, Window: b.Window, Seed: b.FirstSeed + uint64(n)}
	if b.Cluster != nil {
		sample, err := b.Cluster.actual.Run(ctx, load)
		return priceOf(load, &sample, err)
	}
	sample, err := simulated.Run(ctx, load, b.Hardware)
	return priceOf(load, &sample, err)
}

func priceOf(load traffic.Load, sample *traffic.Sample, err error) outcome {
	if err != nil {
		return outcome{failure: err, broken: errors.Is(err, simulated.ErrBroken)}
	}
	o := outcome{reading: readingOf(load, sample)}
	if load.Rate > 0 {
		gap := load.Pulse().Seconds() + float64(load.Scenario.Workload.Producers)/float64(load.Rate)
		o.brief = gap > (1-sustainedShare)*sample.Elapsed.Seconds()
	}
	if sample.Failure != nil {
		o.note = "sends failed without any fault: " + sample.Failure.Error()
	}
	return o
}

func (b *Benchmark) sumUp(c cell, outcomes []outcome) Cell {
	summed := Cell{Settings: c.settings, Rate: c.rate}
	if i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.failure != nil }); i >= 0 {
		summed.Reason, summed.Broken = outcomes[i].failure.Error(), outcomes[i].broken
		return summed
	}
	for _, warning := range c.scenario.Warnings {
		if note, own := strings.CutPrefix(warning, varied+": "); own {
			summed.Notes = append(summed.Notes, note)
		}
	}
	var readings []Reading
	for n, o := range outcomes {
		readings, summed.Broken = append(readings, o.reading), summed.Broken || o.broken
		if o.note != "" && !slices.Contains(summed.Notes, o.note) {
			summed.Notes = append(summed.Notes, o.note)
		}
		if o.reading[Lost] > 0 {
			summed.LossSeed = cmp.Or(summed.LossSeed, new(b.FirstSeed+uint64(n-b.Seeds)))
		}
	}
	summed.Figures = Summarize(readings)
	// A run that gave no verdict may have lost records, so no count of zero must vouch for it.
	if summed.LossSeed == nil && slices.ContainsFunc(readings, func(r Reading) bool { return r == nil }) {
		for _, metric := range []Metric{Lost, Duplicated, Reordered} {
			delete(summed.Figures, metric)
		}
	}
	if carried := summed.Figures[RecordsPerSecond].Value; carried < sustainedShare*float64(c.rate) {
		summed.Overloaded = true
		meaning := "so its latency keeps growing"
		if outcomes[0].brief {
			meaning = "but --window is too short for this rate and linger to tell whether it keeps up"
		}
		summed.Notes = append(summed.Notes, fmt.Sprintf("it carries only %.0f of %v records a second, %s", carried, c.rate, meaning))
	}
	if b.Cluster != nil {
		summed.Scenario, _ = c.scenario.MarshalJSON() // without it the cell only cannot be calibrated on
	} else if b.FaultSeeds > 0 {
		for _, assignment := range c.assignments {
			summed.Arguments = append(summed.Arguments, "--set", assignment)
		}
	}
	return summed
}
