package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/bench/internal/simulated"
	"github.com/kafsim/kafsim/workloads/internal/parallel"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const observationsMax = 200

// observation is a cell that a real cluster ran.
type observation struct {
	*Cell
	scenario *scenario.Scenario
	payloads *traffic.Payloads
}

// observe passes over the cells that could not run.
func observe(measured []Cell) (observed []observation, err error) {
	payloads := traffic.Events()
	for i := range measured {
		cell := &measured[i]
		switch {
		case cell.Reason != "":
			continue
		case cell.Scenario == nil:
			return nil, errors.New("its figures are predictions: only those of `kafsim bench --bootstrap-server` tell anything of hardware")
		case cell.Rate == 0 || cell.Figures[RecordsPerSecond].Value == 0:
			return nil, fmt.Errorf("cell %d has no rate, or carried no records", i+1)
		case len(observed) == observationsMax:
			return nil, fmt.Errorf("there are more than %d cells: a few that differ much are enough", observationsMax)
		}
		s, err := scenario.ParseJSON(fmt.Sprintf("the scenario of cell %d", i+1), cell.Scenario)
		if err != nil {
			return nil, err
		}
		observed = append(observed, observation{cell, s, payloads})
	}
	if observed == nil {
		return nil, errors.New("no cell has figures")
	}
	return observed, nil
}

// ReadMeasured reads the cells of a benchmark of a real cluster.
func ReadMeasured(path string) ([]Cell, error) {
	result, err := ReadResult(path)
	if err != nil {
		return nil, err
	}
	if _, err := observe(result.Cells); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result.Cells, nil
}

// Comparison is a cell that a real cluster ran, and the prediction for it.
type Comparison struct {
	Measured  *Cell
	Predicted map[Metric]Figure
}

// Label writes the cell's settings and its rate.
func (c Comparison) Label() string {
	settings := maps.Clone(c.Measured.Settings)
	delete(settings, "rate")
	delete(settings, keyRate)
	var words []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		words = append(words, name+"="+settings[name])
	}
	return strings.Join(append(words, "rate="+c.Measured.Rate.String()), " ")
}

// Miss is how far the prediction is above the real figure, as a share of that.
func (c Comparison) Miss(metric Metric) (share float64, ok bool) {
	measured := c.Measured.Figures[metric].Value
	if measured == 0 {
		return 0, false
	}
	return c.Predicted[metric].Value/measured - 1, true
}

// Compare predicts each of the cells that a real cluster ran, from so many seeds.
func (r Runner) Compare(ctx context.Context, profile hardware.Profile, measured []Cell, seeds int) ([]Comparison, error) {
	observed, err := observe(measured)
	if err != nil {
		return nil, err
	}
	return r.compare(ctx, profile, observed, seeds, new(0))
}

func (r Runner) compare(ctx context.Context, profile hardware.Profile, observed []observation, seeds int, runs *int) (comparisons []Comparison, err error) {
	more := func(i uint64) bool { return int(i) < len(observed)*seeds }
	do := func(i uint64) outcome {
		o := observed[int(i)/seeds]
		load := traffic.Load{Scenario: o.scenario, Rate: int(o.Rate), Payloads: o.payloads, Seed: 1 + i%uint64(seeds)}
		sample, err := simulated.Run(ctx, load, profile)
		return priceOf(load, &sample, err)
	}
	var readings []Reading
	for o := range parallel.InOrder(ctx, r.Jobs, more, do) {
		comparison := Comparison{Measured: observed[len(comparisons)].Cell}
		if o.failure != nil {
			return nil, fmt.Errorf("%s cannot be simulated: %w", comparison.Label(), o.failure)
		}
		if readings = append(readings, o.reading); len(readings) == seeds {
			comparison.Predicted, readings = Summarize(readings), nil
			comparisons = append(comparisons, comparison)
		}
		*runs++
		r.report(*runs)
	}
	return comparisons, ctx.Err()
}

// AccuracyOf sums up the comparisons. It is honest only if the profile was not fitted to their cells.
func AccuracyOf(comparisons []Comparison) *hardware.Accuracy {
	summed := func(counts func(*Cell) bool, metrics ...Metric) hardware.Miss {
		var percents []float64
		for _, c := range comparisons {
			for _, metric := range metrics {
				if share, ok := c.Miss(metric); ok && counts(c.Measured) {
					percents = append(percents, 100*math.Abs(share))
				}
			}
		}
		if percents == nil {
			return hardware.Miss{}
		}
		return hardware.Miss{Count: len(percents), Median: int(math.Round(median(percents))), Worst: int(math.Round(slices.Max(percents)))}
	}
	all := func(*Cell) bool { return true }
	return &hardware.Accuracy{
		Cells:      len(comparisons),
		Latency:    summed(func(c *Cell) bool { return !c.Saturated() }, ProduceP50, EndToEndP50),
		Throughput: summed((*Cell).Saturated, RecordsPerSecond),
		Batch:      summed(all, RecordsPerBatch),
		Requests:   summed(all, RequestsPerSecond),
	}
}
