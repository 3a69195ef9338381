package bench

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/bench/internal/fit"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

// The rounds that scale all CPU costs together, and then each parameter alone.
const coarseRounds, fineRounds = 2, 3

// parameter is figures of a profile that are scaled together.
type parameter struct {
	name  string
	times []*hardware.Time
	rate  *hardware.Bandwidth
	isCPU bool
}

// parametersOf leaves out what the observations cannot tell anything of.
func parametersOf(p *hardware.Profile, observed []observation) []parameter {
	cpu, within, across := &p.CPU, &p.Network.WithinRack, &p.Network.AcrossRacks
	cost := func(name string, times ...*hardware.Time) parameter {
		return parameter{name: name, times: times, isCPU: true}
	}
	parameters := []parameter{
		cost("cpu.wake", &cpu.Wake),
		cost("cpu.broker.request", &cpu.Broker.Request),
		cost("cpu.broker.batch", &cpu.Broker.Batch),
		cost("cpu.client.request", &cpu.Client.Request),
		cost("cpu.*.record", &cpu.Broker.Record, &cpu.Client.Record),
		cost("cpu.*.kib", &cpu.Broker.KiB, &cpu.Client.KiB),
		{name: "network delays", times: []*hardware.Time{&within.Base, &within.Jitter, &within.Tail, &across.Base, &across.Jitter, &across.Tail}},
	}
	if slices.ContainsFunc(observed, func(o observation) bool { return traffic.Load{Scenario: o.scenario}.Compressed() }) {
		codecs := cost("codecs")
		for _, codec := range []*hardware.Codec{&cpu.Gzip, &cpu.Snappy, &cpu.LZ4, &cpu.Zstd} {
			codecs.times = append(codecs.times, &codec.Compress, &codec.Decompress)
		}
		parameters = append(parameters, codecs)
	}
	if p.Disk.Bandwidth > 0 && slices.ContainsFunc(observed, func(o observation) bool { return o.Saturated() }) {
		parameters = append(parameters, parameter{name: "disk.bandwidth", rate: &p.Disk.Bandwidth})
	}
	return parameters
}

// scaled multiplies each parameter by e to the power of its exponent, within what a profile's file may say.
func scaled(p hardware.Profile, observed []observation, exponents []float64) hardware.Profile {
	scale := func(value int64, exponent, least, most float64) int64 {
		threeDigits, _ := strconv.ParseFloat(strconv.FormatFloat(float64(value)*math.Exp(exponent), 'e', 2, 64), 64)
		return int64(max(least, min(most, threeDigits)))
	}
	for i, parameter := range parametersOf(&p, observed) {
		for _, t := range parameter.times {
			if *t > 0 {
				*t = hardware.Time(scale(int64(*t), exponents[i], 10, float64(time.Second)))
			}
		}
		if rate := parameter.rate; rate != nil {
			*rate = hardware.Bandwidth(scale(int64(*rate), exponents[i], 1e3, 1e12))
		}
	}
	return p
}

// Calibration fits a profile to real runs.
type Calibration struct {
	start    hardware.Profile
	observed []observation
}

// NewCalibration begins at a profile that has the real machines' cores and layout, which are not fitted.
func NewCalibration(start hardware.Profile, measured []Cell) (*Calibration, error) {
	observed, err := observe(measured)
	start.Accuracy = nil
	return &Calibration{start, observed}, err
}

// Parameters names what is fitted.
func (c *Calibration) Parameters() (names []string) {
	for _, p := range parametersOf(&c.start, c.observed) {
		names = append(names, p.name)
	}
	return names
}

// RunsMax is the most runs that Calibrate does.
func (c *Calibration) RunsMax() int {
	return len(c.observed) * (fit.CallsMax(1, coarseRounds) + fit.CallsMax(len(c.Parameters()), fineRounds))
}

// Calibrate returns the profile whose predictions are nearest to the real runs, by the squares of the logarithms of their ratios.
func (r Runner) Calibrate(ctx context.Context, c *Calibration) (hardware.Profile, error) {
	runs := 0
	residuals := func(exponents []float64) ([]float64, error) {
		comparisons, err := r.compare(ctx, scaled(c.start, c.observed, exponents), c.observed, 1, &runs)
		return residualsOf(comparisons), err
	}
	together := func(exponent []float64) (exponents []float64) {
		for _, p := range parametersOf(&c.start, c.observed) {
			if exponents = append(exponents, 0); p.isCPU {
				exponents[len(exponents)-1] = exponent[0]
			}
		}
		return exponents
	}
	exponents, err := fit.Minimize(func(exponent []float64) ([]float64, error) { return residuals(together(exponent)) }, []float64{0}, coarseRounds)
	if err == nil {
		exponents, err = fit.Minimize(residuals, together(exponents), fineRounds)
	}
	if err != nil {
		return hardware.Profile{}, err
	}
	return scaled(c.start, c.observed, exponents), nil
}

// residualsOf gives each cell about the same weight, however many figures it is judged by.
func residualsOf(comparisons []Comparison) (residuals []float64) {
	const floor = 0.01 // keeps the logarithm of a figure of zero finite
	for _, c := range comparisons {
		metrics := []Metric{ProduceP50, EndToEndP50, RecordsPerBatch}
		if c.Measured.Saturated() {
			metrics = []Metric{RecordsPerSecond}
		}
		for _, metric := range metrics {
			if measured, ok := c.Measured.Figures[metric]; ok {
				ratio := (c.Predicted[metric].Value + floor) / (measured.Value + floor)
				residuals = append(residuals, math.Log(ratio)/math.Sqrt(float64(len(metrics))))
			}
		}
	}
	return residuals
}
