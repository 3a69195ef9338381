package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
)

type shrinkCommand struct {
	runnerFlags
	runsMax int
	out     string
}

func newShrinkCommand() *cobra.Command {
	var s shrinkCommand
	command := &cobra.Command{
		Use:   "shrink CASE",
		Short: "Make a failing case smaller: fewer faults, clients and seconds",
		Long: `Make a failing case smaller: fewer faults, clients and seconds, with the same anomaly and cause.
The case itself stays as it is. The exit status is 0 once the smaller one is written.`,
		Example: "  kafsim shrink kafsim-out/torture-17/case.json",
		RunE:    s.run,
	}
	command.Flags().IntVar(&s.runsMax, "runs", 1000, "do at most `COUNT` runs")
	command.Flags().Var(once{&s.out}, "out", "write to `PATH`, a .json file or a directory, and not to NAME-shrunk.json beside the case")
	s.add(command)
	return command
}

func (s *shrinkCommand) run(_ *cobra.Command, paths []string) error {
	runner, err := s.runner()
	if err != nil {
		return err
	}
	if s.runsMax < 1 {
		return errors.New("--runs must be at least 1")
	}
	c, err := readCase("shrink", paths)
	if err != nil {
		return err
	}
	path := s.pathFor(c.Path)
	if sameFile(path, c.Path) {
		return errors.New("--out is the case itself, which shrink leaves as it is")
	}
	ctx, finish := attend(&runner, 0, "runs")
	shrunk, err := runner.Shrink(ctx, c, s.runsMax, path)
	finish()
	switch {
	case err != nil:
		return err
	case s.json:
		return reports.ShrunkJSON(os.Stdout, shrunk)
	}
	return terminal(os.Stdout).Shrunk(shrunk)
}

func (s *shrinkCommand) pathFor(original string) string {
	beside := strings.TrimSuffix(original, filepath.Ext(original)) + "-shrunk.json"
	switch {
	case s.out == "":
		return beside
	case strings.EqualFold(filepath.Ext(s.out), ".json"):
		return s.out
	}
	return filepath.Join(s.out, filepath.Base(beside))
}
