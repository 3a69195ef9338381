package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// The traffic of a benchmark that names no scenario. That of the reference scenario is too light to fill a batch.
const (
	DefaultRate       Rate = 20_000
	DefaultRecordSize int  = 1000
)

const (
	seedsMax                      = 1000
	windowShortest, windowLongest = 10 * time.Millisecond, time.Hour
	faultRateMax                  = 1_000_000
	// faultBytesMax bounds what a second of a run with faults writes, since such a run keeps it all.
	faultBytesMax = 2 << 20
	recordSizeMin = 16
	// varied is the origin of a cell's own settings.
	varied = "--vary"
)

// Plan is what a user asks for.
type Plan struct {
	// Scenario is a built-in name or a path. Empty is the reference scenario with the default traffic.
	Scenario  string
	Overrides scenario.Overrides
	Grid      Grid
	// Rate is zero for the scenario's.
	Rate Rate
	// PayloadFile has a value on each line. Without it the values are JSON events.
	PayloadFile string
	// Window is how long a run measures after its warm-up. Zero is long enough for the settings.
	Window   time.Duration
	Hardware hardware.Profile
	// Cluster, if set, is measured instead of a simulation.
	Cluster *Cluster

	// Each cell runs Seeds seeds without faults, and FaultSeeds with them at FaultRate. Both begin at FirstSeed.
	FirstSeed                    uint64
	Seeds, FaultSeeds, FaultRate int

	Goal Goal
	// Shard is the part of the cells to run. Its file goes into Out.
	Shard campaign.Shard
	Out   string
	// Arguments makes those of `kafsim run` for a scenario, which reports repeat. It may be nil.
	Arguments func(name string, overrides scenario.Overrides) []string
}

// Benchmark is a plan that has been checked, and whose files have been read.
type Benchmark struct {
	Plan
	family   *scenario.Family
	payloads *traffic.Payloads
	first    cell // that can run
}

// cell is a combination of settings that has been resolved.
type cell struct {
	settings    map[string]string
	assignments []string // that make the scenario, for --set
	rate        Rate
	// undrawn has the rate of the runs with faults. scenario is what the first seed draws from it.
	undrawn, scenario *scenario.Scenario
	failure           error
}

// Prepare refuses a plan that is wrong, or that has no cell that can run.
func Prepare(plan Plan) (b *Benchmark, err error) {
	b = &Benchmark{Plan: plan}
	if err := cmp.Or(b.validate(), b.takeRate(), b.readPayloads()); err != nil {
		return nil, err
	}
	if b.Scenario == "" {
		b.Scenario, b.Rate = scenario.Reference, cmp.Or(b.Rate, DefaultRate)
		b.Overrides.Sets = slices.Concat([]string{fmt.Sprint(keyRecordSize, "=", DefaultRecordSize)}, b.Overrides.Sets)
	}
	if b.family, err = scenario.LoadFamily(b.Scenario, b.Overrides); err != nil {
		return nil, err
	}
	for i := range b.Grid.Size() {
		if b.first = b.cell(i); b.first.failure == nil {
			break
		}
	}
	if b.first.failure != nil {
		return nil, b.cell(0).failure
	}
	if s := b.first.scenario; b.Cluster != nil || s.Faults.Severity == nemesis.None && len(s.Schedule) == 0 {
		b.FaultSeeds = 0
	}
	if b.FaultSeeds == 0 && b.Goal.concernsRisk() {
		return nil, errors.New("--goal asks for figures under faults, but there are no runs with faults")
	}
	return b, nil
}

func (p *Plan) validate() error {
	switch {
	case p.Seeds < 1 || p.Seeds > seedsMax:
		return fmt.Errorf("--seeds must be from 1 to %d", seedsMax)
	case p.FaultSeeds < 0 || p.FaultSeeds > seedsMax:
		return fmt.Errorf("--fault-seeds must be from 0 to %d", seedsMax)
	case p.FaultSeeds > 0 && (p.FaultRate < 1 || p.FaultRate > faultRateMax):
		return fmt.Errorf("--fault-rate must be from 1 to %d", faultRateMax)
	case p.FirstSeed > math.MaxUint64-uint64(max(p.Seeds, p.FaultSeeds)-1):
		return errors.New("the seeds go past the highest seed")
	case p.Window != 0 && (p.Window < windowShortest || p.Window > windowLongest):
		return fmt.Errorf("--window must be from %v to %v", windowShortest, windowLongest)
	case p.Rate != 0 && p.Grid.Find(keyRate) >= 0:
		return errors.New("--rate and --vary both give the rate: drop one")
	case p.PayloadFile != "" && p.Grid.Find(keyRecordSize) >= 0:
		return errors.New("the lines of --payload-file decide the record size, so it cannot vary")
	case p.Cluster != nil:
		return p.Cluster.admit(p.Grid)
	case p.Shard.Count > p.Grid.Size():
		return fmt.Errorf("%d shards are too many for %d cells: some would have none", p.Shard.Count, p.Grid.Size())
	case p.Shard.Count != 0:
		return p.Shard.Validate(0)
	}
	return nil
}

// takeRate takes the rate out of --set, since a scenario's rate is bounded by what a run with faults can keep.
func (b *Benchmark) takeRate() error {
	var (
		others []string
		given  Rate
	)
	for _, assignment := range b.Overrides.Sets {
		if key, value, _ := strings.Cut(assignment, "="); strings.TrimSpace(key) != keyRate {
			others = append(others, assignment)
		} else if err := given.UnmarshalText([]byte(strings.TrimSpace(value))); err != nil {
			return fmt.Errorf("--set: %w", err)
		}
	}
	b.Overrides.Sets, b.Rate = others, cmp.Or(b.Rate, given)
	return nil
}

func (b *Benchmark) readPayloads() (err error) {
	if b.PayloadFile == "" {
		b.payloads = traffic.Events()
		return nil
	}
	b.payloads, err = traffic.ReadPayloads(b.PayloadFile)
	return err
}

func (b *Benchmark) cell(index int) cell {
	c := cell{settings: b.Grid.settings(index), rate: b.Rate}
	if b.Cluster != nil {
		c.assignments = b.Cluster.shape()
	}
	if size := b.payloads.MeanSize(); size > 0 {
		c.assignments = append(c.assignments, fmt.Sprint(keyRecordSize, "=", max(size, recordSizeMin)))
	}
	for _, axis := range b.Grid {
		if value := c.settings[axis.Name]; axis.Key == keyRate {
			_ = c.rate.UnmarshalText([]byte(value)) // ParseGrid has checked it
		} else {
			c.assignments = append(c.assignments, axis.Key+"="+value)
		}
	}
	resolve := func() bool {
		if c.undrawn, c.failure = b.family.With(varied, c.assignments...); c.failure == nil {
			c.scenario = c.undrawn.ForSeed(b.FirstSeed)
		}
		return c.failure == nil
	}
	if c.rate == 0 {
		if !resolve() {
			return c
		}
		c.rate = Rate(c.scenario.Workload.Rate)
	}
	if c.assignments = append(c.assignments, keyRate+"=1"); resolve() && b.FaultSeeds > 0 {
		rate := min(b.FaultRate, max(1, faultBytesMax/c.scenario.Workload.RecordSize))
		if c.rate > 0 {
			rate = min(rate, int(c.rate))
		}
		c.assignments[len(c.assignments)-1] = keyRate + "=" + strconv.Itoa(rate)
		resolve()
	}
	return c
}

// Example is the scenario of the first cell that can run, with the warnings that are not the cell's own.
func (b *Benchmark) Example() *scenario.Scenario {
	s := *b.first.scenario
	s.Warnings = slices.DeleteFunc(slices.Clone(s.Warnings), func(warning string) bool { return strings.HasPrefix(warning, varied+": ") })
	if program := s.Workload.Program; program != scenario.Queue {
		s.Warnings = append(s.Warnings, fmt.Sprintf("The program %s runs only under faults. Throughput and latency are those of plain producers and consumers.", program))
	}
	if b.first.undrawn.Varies() {
		s.Warnings = append(s.Warnings, fmt.Sprintf("The scenario varies with the seed. Throughput and latency are those of what seed %d draws.", b.FirstSeed))
	}
	return &s
}

func (b *Benchmark) cellCount() int { return int(b.Shard.Share(uint64(b.Grid.Size()))) }

// Runs is how many runs it takes.
func (b *Benchmark) Runs() int { return b.cellCount() * (b.Seeds + b.FaultSeeds) }

// describe returns the result without its cells.
func (b *Benchmark) describe() *Result {
	s := b.first.scenario
	result := &Result{
		Format: resultFormat, Scenario: s.Name, Grid: b.Grid, FirstSeed: b.FirstSeed, Seeds: b.Seeds, Goal: b.Goal, Cells: []Cell{},
		Traffic: Traffic{
			Brokers: s.Cluster.Brokers, Partitions: len(s.Stage().Partitions), Replicas: s.Topics[0].Replicas,
			Producers: s.Workload.Producers, Consumers: s.Workload.Consumers, RecordSize: s.Workload.RecordSize,
		},
	}
	if b.Cluster != nil {
		result.Cluster = b.Cluster.address
	} else {
		result.Predicted, result.Model = true, modelOf(b.Hardware)
	}
	if b.FaultSeeds > 0 {
		result.Faults = &Faults{Seeds: b.FaultSeeds, Profile: s.Faults.String(), Seconds: s.Workload.Duration.Seconds(), Rate: b.FaultRate}
		if b.Arguments != nil {
			result.Faults.Arguments = b.Arguments(b.Scenario, b.Overrides)
		}
	}
	if b.Shard.Count > 0 {
		result.Shard = fmt.Sprintf("%d/%d", b.Shard.Index, b.Shard.Count)
	}
	return result
}

func modelOf(profile hardware.Profile) *Model {
	measured := profile
	if measured.Accuracy == nil {
		measured, _ = hardware.Load(hardware.Calibrated) // it is built in
	}
	return &Model{Hardware: profile.Name, Description: profile.Description, Error: measured.Accuracy, MeasuredOn: measured.Name}
}
