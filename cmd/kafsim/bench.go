package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/internal/properties"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/live/realcluster"
)

type benchCommand struct {
	runnerFlags
	plan                          bench.Plan
	axes                          []string
	rate, hardware, goal, report  string
	bootstrap, configFile, prefix string
}

func newBenchCommand() *cobra.Command {
	var b benchCommand
	command := &cobra.Command{
		Use:   "bench [SCENARIO]",
		Short: "Show what settings cost and what they risk, side by side",
		Long: fmt.Sprintf(`Run each combination of some settings, and show its throughput, latency and batching beside
the records that it loses, duplicates and reorders under the same faults. The figures are
predictions for a hardware profile, unless --bootstrap-server names a real cluster.

Without --vary the grid is %s.
Without SCENARIO the traffic is %v records a second of %d bytes.`, strings.Join(bench.DefaultGrid(), " "), bench.DefaultRate, bench.DefaultRecordSize),
		Example: `  kafsim bench --goal 'p99<20ms,lost=0'
  kafsim bench --vary compression.type=none,lz4,zstd --rate max --payload-file events.jsonl
  kafsim bench orders.yaml --vary acks=1,all --vary rate=1000,10000,max --hardware cross-region`,
		Args: cobra.MaximumNArgs(1),
		RunE: b.run,
	}
	flags, plan := command.Flags(), &b.plan
	flags.SortFlags = false
	flags.StringArrayVar(&b.axes, "vary", nil, "give `[SCOPE.]KEY=A,B` each of these values, repeatable; KEY is any setting,\nor rate, record_size, partitions or replicas")
	flags.Var(once{&b.rate}, "rate", "offer `N` records a second; max finds the highest sustained rate, and\nserial awaits each record before the next")
	flags.Var(once{&b.goal}, "goal", "recommend the settings that meet `CONDITIONS`, such as 'p99<20ms,lost=0'")
	flags.Var(once{&b.hardware}, "hardware", "predict for `PROFILE`: a file, or "+strings.Join(hardware.Builtins(), ", ")+"\n(default "+hardware.Default+")")
	flags.Var(once{&plan.PayloadFile}, "payload-file", "send the lines of `FILE` as values, instead of JSON events")
	addFileFlags(command, &plan.Overrides)
	flags.StringArrayVar(&plan.Overrides.Sets, "set", nil, "set `SCOPE.KEY=VALUE` in every cell, repeatable")
	flags.DurationVar(&plan.Window, "window", 0, "measure this much `TIME` after the warm-up; unless given, enough for the settings")
	plan.FirstSeed = 1
	flags.Var(seedValue{&plan.FirstSeed}, "seed", "start at seed `N`")
	flags.IntVar(&plan.Seeds, "seeds", 3, "time each cell `COUNT` times")
	flags.IntVar(&plan.FaultSeeds, "fault-seeds", 4, "run each cell under the faults of `COUNT` seeds")
	flags.IntVar(&plan.FaultRate, "fault-rate", 100, "offer at most `N` records a second under faults")
	flags.Var(once{&plan.Overrides.Faults}, "faults", "draw faults from `PROFILE[:KIND,...]`: none, default, frantic or harsh")
	flags.Var(once{&plan.Overrides.Duration}, "duration", "simulate this much `TIME` of faults for each seed")
	addShardFlag(command, &plan.Shard)
	flags.StringVar(&plan.Out, "out", "kafsim-out", "save the report, with CSV and JSON, below `DIR`")
	flags.StringVar(&b.report, "report", "auto", "`WHICH` reports to write: auto or none")
	b.add(command)
	flags.Var(once{&b.bootstrap}, "bootstrap-server", "measure the real cluster at `HOST:PORT`, on topics of its own and without\nfaults; the flags below need this one")
	flags.Var(once{&b.configFile}, "command-config", "read TLS and SASL settings from a client's .properties `FILE`")
	flags.StringVar(&b.prefix, "prefix", realcluster.DefaultPrefix, "start the names of topics with `TEXT`")
	return command
}

func (b *benchCommand) run(command *cobra.Command, arguments []string) error {
	output := benchOutput{out: b.plan.Out, report: b.report, json: b.json}
	runner, err := b.benchRunner()
	if err := cmp.Or(err, b.refuseStrayFlags(command.Flags().Changed), b.readFlags(arguments), output.validate()); err != nil {
		return err
	}
	if b.bootstrap != "" {
		if err := b.connect(); err != nil {
			return err
		}
		defer b.plan.Cluster.Close()
	}
	benchmark, err := bench.Prepare(b.plan)
	if err != nil {
		return err
	}
	if b.report != "none" && b.bootstrap != "" { // the runs are dear, so it must not find out too late
		if err := os.MkdirAll(b.plan.Out, 0o777); err != nil {
			return err
		}
	}
	notify(benchmark.Example())

	watch := interruptible
	if b.bootstrap != "" {
		watch = untilInterrupted
	}
	ctx, release := watch()
	erase := showRuns(&runner, benchmark.Runs())
	result, err := runner.Run(ctx, benchmark)
	release()
	if erase(); result == nil {
		return err
	}
	return output.publish(result, err)
}

func (f *runnerFlags) benchRunner() (bench.Runner, error) {
	runner, err := f.runner()
	return bench.Runner{Jobs: runner.Jobs, Version: runner.Version}, err
}

func showRuns(runner *bench.Runner, total int) (erase func()) {
	update, erase := showProgress(uint64(total), "runs")
	runner.Progress = func(runs int) { update(runs, 0) }
	return erase
}

func (b *benchCommand) refuseStrayFlags(given func(flag string) bool) error {
	stray, complaint := []string{"command-config", "prefix"}, "--%s needs --bootstrap-server"
	if b.bootstrap != "" {
		stray = []string{"hardware", "broker", "fault-seeds", "fault-rate", "duration", "shard", "jobs"}
		if b.plan.Overrides.Faults != "none" {
			stray = append(stray, "faults")
		}
		complaint = "--%s is for predictions; with --bootstrap-server one cell after another runs without faults, on the cluster as it is"
	}
	if i := slices.IndexFunc(stray, given); i >= 0 {
		return fmt.Errorf(complaint, stray[i])
	}
	return nil
}

func (b *benchCommand) readFlags(arguments []string) error {
	plan := &b.plan
	var gridErr, rateErr, goalErr, hardwareErr error
	if len(arguments) > 0 && arguments[0] == "" {
		return errors.New("the scenario's name is empty")
	}
	if plan.Scenario, plan.Arguments = cmp.Or(arguments...), runArguments; b.axes == nil {
		b.axes = bench.DefaultGrid()
	}
	if b.rate != "" {
		rateErr = plan.Rate.UnmarshalText([]byte(b.rate))
	}
	if b.goal != "" {
		plan.Goal, goalErr = bench.ParseGoal(b.goal)
	}
	plan.Grid, gridErr = bench.ParseGrid(b.axes)
	plan.Hardware, hardwareErr = hardware.Load(cmp.Or(b.hardware, hardware.Default))
	return cmp.Or(gridErr, rateErr, goalErr, hardwareErr)
}

func (b *benchCommand) connect() (err error) {
	var settings map[string]string
	if b.configFile != "" {
		if settings, err = properties.ReadMap(b.configFile); err != nil {
			return err
		}
	}
	b.plan.Cluster, err = bench.Connect(context.Background(), b.bootstrap, settings, b.prefix)
	return err
}

// benchOutput is what becomes of a benchmark, whether it was run or merged.
type benchOutput struct {
	out, report string
	json        bool
}

func (o benchOutput) validate() error { return (&sweepOutput{report: o.report}).validate(o.out) }

// publish prints the figures even if they could not be saved.
func (o benchOutput) publish(result *bench.Result, saveError error) error {
	if o.report != "none" && result.Shard == "" && len(result.Cells) > 0 { // merge writes the page of all shards
		directory := "bench" // a prediction can be made again, so it may replace an earlier one, but never a measurement
		if !result.Predicted {
			directory = unusedName(o.out, "bench-measured")
		}
		var err error
		if result.Report, err = reports.WriteBench(filepath.Join(o.out, directory), invocation(os.Args[0]), result); err != nil {
			saveError = errors.Join(saveError, fmt.Errorf("cannot write the report: %w", err))
		}
	}
	if o.json {
		return conclude(result.Verdict(), reports.JSON(os.Stdout, result), saveError)
	}
	return conclude(result.Verdict(), terminal(os.Stdout).Bench(result), saveError)
}

// unusedName is the first of STEM-1, STEM-2 and so on that a directory lacks.
func unusedName(directory, stem string) string {
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s-%d", stem, n)
		if _, err := os.Lstat(filepath.Join(directory, name)); err != nil {
			return name
		}
	}
}
