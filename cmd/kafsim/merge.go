package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/campaign"
)

type mergeCommand struct {
	runnerFlags
	output sweepOutput
	out    string
}

func newMergeCommand() *cobra.Command {
	var m mergeCommand
	command := &cobra.Command{
		Use:   "merge DIR...",
		Short: "Join the shards of a sweep or a benchmark into the result that one machine would give",
		Long: `Join what the runs with --shard wrote below the directories. The verdict, the digest, the cases
and the reports are those that one machine would give. It needs none of the scenario's files.`,
		Example: `  kafsim run torture --seeds 1000 --shard 0/2
  kafsim run torture --seeds 1000 --shard 1/2
  kafsim merge kafsim-out`,
		RunE: m.run,
	}
	command.Flags().SortFlags = false
	m.output.add(command, &m.out)
	m.add(command)
	return command
}

func (m *mergeCommand) run(_ *cobra.Command, directories []string) error {
	if len(directories) == 0 {
		return errors.New("merge needs the directories that the shards wrote to, such as kafsim-out")
	}
	runner, err := m.runner()
	if err = cmp.Or(err, m.output.validate(m.out)); err != nil {
		return err
	}
	shards, err := runner.FindShards(directories...)
	if err != nil {
		return err
	}
	if !shards.OfSweep() {
		return m.mergeBenchmark(shards)
	}
	ctx, finish := attend(&runner, 0, "seeds")
	sweep, err := runner.Merge(ctx, shards, m.out)
	finish()
	if err != nil {
		return err
	}
	notify(sweep.Plan.Scenario)
	return m.output.publish(sweep, m.json)
}

func (m *mergeCommand) mergeBenchmark(shards campaign.Shards) error {
	if m.output.ci != (ciFlags{}) {
		return errors.New("--junit is for sweeps, and these are the shards of a benchmark")
	}
	result, err := bench.Merge(shards)
	if err != nil {
		return err
	}
	return benchOutput{out: m.out, report: m.output.report, json: m.json}.publish(result, nil)
}
