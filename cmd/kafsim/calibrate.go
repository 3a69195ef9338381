package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
)

type calibrateCommand struct {
	runnerFlags
	start, out string
	checks     []string
}

func newCalibrateCommand() *cobra.Command {
	var c calibrateCommand
	command := &cobra.Command{
		Use:   "calibrate RESULT...",
		Short: "Fit a hardware profile to benchmarks of a real cluster",
		Long: `Fit a hardware profile's CPU costs, network delays and disk bandwidth, so that kafsim bench
predicts what it measured on a real cluster. Each RESULT is the JSON of a kafsim bench with
--bootstrap-server. A few cells are enough, if some are light and some are at --rate max.`,
		Example: `  kafsim bench --bootstrap-server localhost:9092 --vary rate=500,10000,max --vary acks=1,all --json > real.json
  kafsim calibrate real.json --hardware one-zone
  kafsim bench --hardware kafsim-out/hardware.yaml`,
		RunE: c.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.Var(once{&c.start}, "hardware", "start from `PROFILE`, which gives the cores and the layout (default "+hardware.Default+")")
	flags.StringArrayVar(&c.checks, "check", nil, "measure the profile's error on the other cells of `RESULT`, repeatable")
	flags.StringVar(&c.out, "out", "kafsim-out", "save hardware.yaml in `DIR`")
	c.add(command)
	return command
}

func (c *calibrateCommand) run(_ *cobra.Command, paths []string) error {
	switch {
	case len(paths) == 0:
		return errors.New("calibrate needs the JSON of a `kafsim bench --bootstrap-server`")
	case c.out == "":
		return errors.New("--out is empty")
	}
	runner, runnerErr := c.benchRunner()
	start, startErr := hardware.Load(cmp.Or(c.start, hardware.Default))
	fitted, fittedErr := readMeasured(paths)
	heldOut, heldOutErr := readMeasured(c.checks)
	if err := cmp.Or(runnerErr, startErr, fittedErr, heldOutErr); err != nil {
		return err
	}
	if heldOut = slices.DeleteFunc(heldOut, func(cell bench.Cell) bool { return slices.ContainsFunc(fitted, cell.SameLoad) }); len(c.checks) > 0 && len(heldOut) == 0 {
		return errors.New("--check has only cells that are fitted, which say nothing of the error")
	}
	start.Name, start.Description = "calibrated", "Fitted to a real cluster, starting from "+start.Name+"."
	calibration, err := bench.NewCalibration(start, fitted)
	if err != nil {
		return err
	}
	result, err := calibrate(runner, calibration, fitted, heldOut)
	if err != nil {
		return err
	}
	saveError := result.Write(c.out)
	if c.json {
		return errors.Join(reports.CalibratedJSON(os.Stdout, result), saveError)
	}
	return errors.Join(terminal(os.Stdout).Calibrated(result), saveError)
}

// calibrate has nothing to report before its end, so Ctrl-C just kills.
func calibrate(runner bench.Runner, calibration *bench.Calibration, fitted, heldOut []bench.Cell) (result *reports.Calibrated, err error) {
	const seeds = 3
	ctx, attended := context.Background(), runner
	defer showRuns(&attended, calibration.RunsMax())()
	result = &reports.Calibrated{Parameters: calibration.Parameters()}
	if result.Profile, err = attended.Calibrate(ctx, calibration); err != nil {
		return nil, err
	}
	if result.Fitted, err = runner.Compare(ctx, result.Profile, fitted, seeds); err != nil || len(heldOut) == 0 {
		return result, err
	}
	if result.HeldOut, err = runner.Compare(ctx, result.Profile, heldOut, seeds); err != nil {
		return nil, fmt.Errorf("--check: %w", err)
	}
	result.Profile.Accuracy = bench.AccuracyOf(result.HeldOut)
	return result, nil
}

func readMeasured(paths []string) (cells []bench.Cell, err error) {
	for _, path := range paths {
		more, err := bench.ReadMeasured(path)
		if err != nil {
			return nil, err
		}
		cells = append(cells, more...)
	}
	return cells, nil
}
