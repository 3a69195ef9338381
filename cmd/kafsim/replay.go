package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

type replayCommand struct {
	runnerFlags
	inspection inspectFlags
	ci         ciFlags
	defect     string
	update     bool
	searchMax  uint64
}

func newReplayCommand() *cobra.Command {
	var r replayCommand
	command := &cobra.Command{
		Use:   "replay CASE|DIR...",
		Short: "Run saved cases again, and check what each expects",
		Long: `Run saved cases again, and check what each expects.

A case expects "pass" (a bug that should be fixed) or "fail" (a known hazard). The exit status
is 0 if every expectation holds and 1 if one does not. It is 3 if a case is stale: its trace
differs and the failure that it expects is gone.`,
		Example: "  kafsim replay kafsim-out/queue-17/case.json\n  kafsim replay --update cases/\n  kafsim replay case.json --log --machine node-2 --from 12s --to 14s",
		RunE:    r.run,
	}
	command.Flags().BoolVar(&r.update, "update", false, "record traces that differ, and search again for stale failures")
	command.Flags().Uint64Var(&r.searchMax, "seeds", 1000, "with --update, search up to `COUNT` seeds for each stale case")
	command.Flags().Var(once{&r.defect}, "defect", "run with the historic bug `ID`, or with none, whatever the cases say")
	r.inspection.add(command)
	r.ci.add(command)
	r.add(command)
	command.Flags().SortFlags = false
	return command
}

func (r *replayCommand) run(command *cobra.Command, paths []string) error {
	runner, err := r.runner()
	switch {
	case err != nil:
		return err
	case len(paths) == 0:
		return errors.New("replay needs a case or a directory of cases, such as kafsim-out")
	case r.searchMax == 0 || (!r.update && command.Flags().Changed("seeds")):
		return errors.New("--seeds needs --update, and must be at least 1")
	case r.defect != "" && (r.update || r.inspection.log || r.inspection.pcap != ""):
		return errors.New("--defect cannot be combined with --update, --log or --pcap")
	case !r.update:
		r.searchMax = 0
	}
	if err := cmp.Or(r.inspection.validate(command.Flags().Changed), r.ci.validate()); err != nil {
		return err
	}
	cases, err := campaign.ReadCases(paths...)
	if err != nil {
		return err
	}
	for i := 0; i < len(cases) && r.defect != ""; i++ {
		if cases[i].Scenario, err = cases[i].Scenario.Amend(scenario.Overrides{Defect: r.defect}); err != nil {
			return err
		}
	}
	if err := r.inspection.inspect(paths); err != nil {
		return err
	}
	out := os.Stdout
	if r.inspection.log {
		out = os.Stderr // so that the log can go through a pipe alone
	}

	ctx, finish := attend(&runner, uint64(len(cases)), "cases")
	replay := runner.Replay(ctx, cases, r.searchMax)
	finish()
	saveError := errors.Join(replay.SaveError, r.ci.publish(reports.ReplaySuite(replay, invocation(os.Args[0]))))
	if r.json {
		return conclude(replay.Verdict(), reports.ReplayJSON(os.Stdout, replay), saveError)
	}
	return conclude(replay.Verdict(), terminal(out).Replay(replay), saveError)
}
