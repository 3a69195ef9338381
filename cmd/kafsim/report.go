package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
)

type reportCommand struct{ out string }

func newReportCommand() *cobra.Command {
	var r reportCommand
	command := &cobra.Command{
		Use:   "report CASE|DIR",
		Short: "Write the HTML report of a case, or of all cases in a directory",
		Long: `Run a case again with recording on, and write beside it report.html, which works offline,
with the history and Jepsen's files. For several cases, also write cases.html and cases.md.
The exit status is 0 once the reports are written, whatever they say.`,
		Example: "  kafsim report kafsim-out/queue-17/case.json\n  kafsim report kafsim-out",
		RunE:    r.run,
	}
	command.Flags().Var(once{&r.out}, "out", "write below `DIR`, and not beside the cases")
	return command
}

func (r *reportCommand) run(command *cobra.Command, paths []string) error {
	if len(paths) != 1 {
		return errors.New("report needs one case or one directory of cases, such as kafsim-out")
	}
	root := paths[0]
	if slices.Contains([]string{".edn", ".jsonl", ".gz"}, filepath.Ext(root)) {
		return fmt.Errorf("%s is a history and not a case: `kafsim check --out DIR` writes the report of that", root)
	}
	cases, err := campaign.ReadCases(root)
	if err != nil {
		if page := filepath.Join(root, "report.html"); errors.Is(err, campaign.ErrNoCases) && exists(page) {
			return terminal(os.Stdout).Wrote(page) // of a sweep that passed
		}
		return err
	}
	if cases[0].Path == root {
		root = filepath.Dir(root)
	}
	if r.out == "" {
		r.out = root
	}
	overview := reports.Overview{Command: invocation(os.Args[0]), Pages: map[string]string{}}
	for _, c := range cases {
		run := recordCase(c)
		page, err := run.Write(r.directoryFor(c, root, cases))
		if err != nil {
			return fmt.Errorf("cannot write the report of %s: %w", c.Path, err)
		}
		overview.Pages[c.Path] = page
		if err := terminal(os.Stdout).Wrote(page); err != nil {
			return err
		}
	}
	if len(cases) == 1 {
		return nil
	}
	page, err := overview.WriteCases(r.out, campaign.Runner{Run: workloads.Run, Jobs: 1}.Replay(command.Context(), cases, 0))
	if err != nil {
		return fmt.Errorf("cannot write the overview: %w", err)
	}
	return terminal(os.Stdout).Wrote(page)
}

// directoryFor gives case.json its own directory, and any other case a new one of its name.
func (r *reportCommand) directoryFor(c *campaign.Case, root string, cases []*campaign.Case) string {
	relative, _ := filepath.Rel(root, c.Path) // it was found below root
	alone := !slices.ContainsFunc(cases, func(other *campaign.Case) bool { return other != c && filepath.Dir(other.Path) == filepath.Dir(c.Path) })
	if alone && (filepath.Base(relative) == "case.json" || r.out != root) {
		return filepath.Join(r.out, filepath.Dir(relative))
	}
	return filepath.Join(r.out, strings.TrimSuffix(relative, filepath.Ext(relative))+"-report")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readCase reads the one case that a command takes.
func readCase(command string, paths []string) (*campaign.Case, error) {
	if len(paths) != 1 {
		return nil, fmt.Errorf("%s needs one case, such as kafsim-out/queue-17/case.json", command)
	}
	cases, err := campaign.ReadCases(paths[0])
	if err != nil {
		return nil, err
	}
	if len(cases) > 1 {
		return nil, fmt.Errorf("%s needs one case, but %s holds %d, such as %s", command, paths[0], len(cases), cases[0].Path)
	}
	return cases[0], nil
}

// recordCase runs a case again, and warns if that is no longer the run that it recorded.
func recordCase(c *campaign.Case) reports.Run {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100) // a recording stays alive, so collecting as often as a sweep does is in vain
	}
	run := reports.Run{Recording: workloads.Record(c.Scenario, c.Seed, c.Schedule), Case: c.Path, Command: invocation(os.Args[0])}
	if trace := fmt.Sprintf("%016x", run.Recording.Trace); trace != c.Trace {
		run.Warnings = []string{fmt.Sprintf("This is not the run that %s recorded: the trace is %s, and was %s in kafsim %s.", c.Path, trace, c.Trace, c.Version)}
		_ = terminal(os.Stderr).Warnings(run.Warnings) // without stderr there is nowhere to tell of it
	}
	return run
}
