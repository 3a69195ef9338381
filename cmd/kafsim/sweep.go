package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
)

// sweepOutput is what becomes of a sweep, whether it was run or merged.
type sweepOutput struct {
	report string
	ci     ciFlags
}

func (o *sweepOutput) add(command *cobra.Command, out *string) {
	command.Flags().StringVar(out, "out", "kafsim-out", "save cases and reports below `DIR`")
	command.Flags().StringVar(&o.report, "report", "auto", "`WHICH` reports to write: auto (the sweep's and its first failure's),\nalways (the first seed's too, if none fails) or none")
	o.ci.add(command)
}

func (o *sweepOutput) validate(out string) error {
	switch {
	case !slices.Contains([]string{"auto", "always", "none"}, o.report):
		return fmt.Errorf("--report is %q, but must be auto, always or none", o.report)
	case out == "":
		return errors.New("--out is empty")
	}
	return o.ci.validate()
}

func (o *sweepOutput) publish(sweep *campaign.Sweep, asJSON bool) error {
	if o.report != "none" && sweep.Runs > 0 && sweep.SaveError == nil {
		if err := o.writeReports(sweep); err != nil {
			complain(fmt.Errorf("cannot write the report: %w", err)) // the verdict stands
		}
	}
	saveError := errors.Join(sweep.SaveError, o.ci.publish(reports.SweepSuite(sweep, invocation(os.Args[0]), sweep.Plan.Arguments)))
	if asJSON {
		return conclude(sweep.Verdict(), reports.SweepJSON(os.Stdout, sweep), saveError)
	}
	return conclude(sweep.Verdict(), terminal(os.Stdout).Sweep(sweep), saveError)
}

// writeReports points the sweep at the report of one run, if that is due, and else at its own.
func (o *sweepOutput) writeReports(sweep *campaign.Sweep) error {
	plan, pages := sweep.Plan, map[string]string{}
	run := reports.Run{Command: invocation(os.Args[0]), Shrunk: sweep.Shrunk}
	seed := plan.Seed(0)
	if len(sweep.Failures) > 0 {
		seed, run.Case = sweep.Failures[0].Seed, sweep.Failures[0].Case
	}
	if run.Case != "" || o.report == "always" {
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
	if plan.Shard.Count > 0 { // shards may share a directory, and merge writes the page of them all
		return nil
	}
	page, err := reports.Overview{Command: run.Command, Pages: pages}.WriteSweep(sweep)
	sweep.Report = cmp.Or(sweep.Report, page)
	return err
}
