package main

import (
	"cmp"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

type runCommand struct {
	runnerFlags
	overrides scenario.Overrides
	plan      campaign.Plan
	noShrink  bool
	output    sweepOutput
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
	addConnectFlags(command, &r.overrides)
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
	addShardFlag(command, &r.plan.Shard)
	r.output.add(command, &r.plan.Out)
	r.add(command)
	r.addRealCluster(command)
	return command
}

func (r *runCommand) run(command *cobra.Command, arguments []string) error {
	runner, err := r.runner()
	if err != nil {
		return err
	}
	if err := cmp.Or(r.chooseSeeds(command.Flags().Changed), r.output.validate(r.plan.Out)); err != nil {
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

	r.plan.Shrink, r.plan.Arguments = !r.noShrink, runArguments(name, r.overrides)
	sweep, err := r.sweep(runner)
	if err != nil {
		return err
	}
	return r.output.publish(sweep, r.json)
}

func (r *runCommand) sweep(runner campaign.Runner) (*campaign.Sweep, error) {
	ctx, finish := attend(&runner, r.plan.Shard.Share(r.plan.Count), "seeds")
	defer finish()
	if r.plan.Shard.Count > 0 {
		return runner.SweepShard(ctx, r.plan)
	}
	return runner.Sweep(ctx, r.plan), nil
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
