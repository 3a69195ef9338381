package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

type runCommand struct {
	runnerFlags
	overrides scenario.Overrides
	plan      campaign.Plan
	report    string
	noShrink  bool
	ci        ciFlags
}

func newRunCommand() *cobra.Command {
	var r runCommand
	command := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Run a scenario under faults, seed after seed, and give a verdict",
		Long: `Run a scenario under faults, seed after seed, and give a verdict.

SCENARIO is a YAML file or a built-in name; without one it is ` + scenario.Reference + `. Later wins:
Kafka's defaults, the scenario, the .properties files, --set.`,
		Example: `  kafsim run --broker server.properties --producer producer.properties
  kafsim run --set producer.acks=1 --seeds 200
  kafsim run orders.yaml --budget 2m --faults harsh:power-loss`,
		Args: cobra.MaximumNArgs(1),
		RunE: r.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	addFileFlags(command, &r.overrides)
	flags.StringArrayVar(&r.overrides.Sets, "set", nil, "set `SCOPE.KEY=VALUE`, repeatable; the scopes are\ncluster, broker, topic, producer, consumer and workload")
	r.plan.First = 1
	flags.Var(seedValue{&r.plan.First}, "seed", "start at seed `N`, a number or a commit hash; on its own, run only that seed")
	flags.Uint64Var(&r.plan.Count, "seeds", 20, "run `COUNT` seeds")
	flags.DurationVar(&r.plan.Budget, "budget", 0, "start no seed after this much wall `TIME`, such as 2m")
	flags.Var(once{&r.overrides.Duration}, "duration", "simulate this much `TIME` of faults in each run, such as 60s")
	flags.Var(once{&r.overrides.Faults}, "faults", "draw faults from `PROFILE[:KIND,...]`: none, default, frantic or harsh")
	flags.Var(once{&r.overrides.Defect}, "defect", "bring back the historic bug `ID`; see kafsim list defects")
	flags.BoolVar(&r.plan.KeepGoing, "keep-going", false, "go on past the first failure, and save a case for each")
	flags.BoolVar(&r.noShrink, "no-shrink", false, "leave the first failure as large as its seed made it")
	flags.StringVar(&r.plan.Out, "out", "kafsim-out", "save cases and reports below `DIR`")
	flags.StringVar(&r.report, "report", "auto", "`WHICH` reports to write: auto (the sweep's and its first failure's),\nalways (the first seed's too, if none fails) or none")
	r.ci.add(command)
	r.add(command)
	r.addRealCluster(command)
	return command
}

func (r *runCommand) run(command *cobra.Command, arguments []string) error {
	runner, err := r.runner()
	if err != nil {
		return err
	}
	if err := cmp.Or(r.chooseSeeds(command.Flags().Changed), r.checkOutput()); err != nil {
		return err
	}
	name := scenario.Reference
	if len(arguments) > 0 {
		name = arguments[0]
	}
	if r.plan.Scenario, err = scenario.Load(name, r.overrides); err != nil {
		return err
	}
	notify(r.plan.Scenario)

	r.plan.Shrink = !r.noShrink
	ctx, finish := attend(&runner, r.plan.Count, "seeds")
	sweep := runner.Sweep(ctx, r.plan)
	finish()
	if r.report != "none" && sweep.Runs > 0 && sweep.SaveError == nil {
		if err := r.writeReports(sweep); err != nil {
			complain(fmt.Errorf("cannot write the report: %w", err)) // the verdict stands
		}
	}
	suite := reports.SweepSuite(sweep, invocation(os.Args[0]), runArguments(name, r.overrides))
	saveError := errors.Join(sweep.SaveError, r.ci.publish(suite))
	if r.json {
		return conclude(sweep.Verdict(), reports.SweepJSON(os.Stdout, sweep), saveError)
	}
	return conclude(sweep.Verdict(), terminal(os.Stdout).Sweep(sweep), saveError)
}

func (r *runCommand) checkOutput() error {
	switch {
	case !slices.Contains([]string{"auto", "always", "none"}, r.report):
		return fmt.Errorf("--report is %q, but must be auto, always or none", r.report)
	case r.plan.Out == "":
		return errors.New("--out is empty")
	}
	return r.ci.validate()
}

// writeReports points the sweep at the report of one run, if that is due, and else at its own.
func (r *runCommand) writeReports(sweep *campaign.Sweep) error {
	plan, pages := sweep.Plan, map[string]string{}
	run := reports.Run{Command: invocation(os.Args[0]), Shrunk: sweep.Shrunk}
	seed := plan.First
	if len(sweep.Failures) > 0 {
		seed, run.Case = sweep.Failures[0].Seed, sweep.Failures[0].Case
	}
	if run.Case != "" || r.report == "always" {
		s := plan.Scenario.ForSeed(seed)
		schedule := workloads.Schedule(s, seed)
		if shrunk := sweep.Shrunk; shrunk != nil && shrunk.After != shrunk.Before {
			s, schedule = shrunk.Case.Scenario, shrunk.Case.Schedule
		}
		run.Recording = workloads.Record(s, seed, schedule)
		page, err := run.Write(plan.Directory(seed))
		if err != nil {
			return err
		}
		sweep.Report, pages[run.Case] = page, page
	}
	page, err := reports.Overview{Command: run.Command, Pages: pages}.WriteSweep(sweep)
	sweep.Report = cmp.Or(sweep.Report, page)
	return err
}

func (r *runCommand) chooseSeeds(given func(flag string) bool) error {
	switch plan := &r.plan; {
	case given("budget") && plan.Budget <= 0:
		return errors.New("--budget must be above zero")
	case plan.Count == 0:
		return errors.New("--seeds must be at least 1")
	case given("seeds") && plan.Count-1 > math.MaxUint64-plan.First:
		return errors.New("--seed and --seeds go past the highest seed")
	case given("seeds"):
	case given("budget"):
		plan.Count = 0
	case given("seed"):
		plan.Count = 1
	}
	return nil
}
