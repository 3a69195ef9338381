// Command compare sets the predictions of `kafsim bench` beside real runs, as the tables of
// docs/benchmarks.md. Run it in the folder benchmark, with one of these arguments:
//
//	fit        fits the profile loopback to the cells marked "fit", and shows only those
//	judge      predicts the cells marked "judge", and notes the error in that profile
//	published  predicts Confluent's published runs
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
)

const (
	runsPath    = "runs.jsonl"
	startPath   = "start.yaml"
	profilePath = "../../workloads/bench/hardware/builtin/loopback.yaml"
	seeds       = 3
)

func main() {
	steps := map[string]func(context.Context, bench.Runner) error{"fit": fit, "judge": judge, "published": published}
	err := errors.New("usage: compare fit|judge|published")
	if len(os.Args) == 2 && steps[os.Args[1]] != nil {
		err = steps[os.Args[1]](context.Background(), bench.Runner{Jobs: runtime.GOMAXPROCS(0)})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func fit(ctx context.Context, runner bench.Runner) error {
	start, startErr := hardware.Load(startPath)
	cells, err := readCells(runsPath, "fit")
	if err := errors.Join(startErr, err); err != nil {
		return err
	}
	calibration, err := bench.NewCalibration(start, cells)
	if err != nil {
		return err
	}
	profile, err := runner.Calibrate(ctx, calibration)
	if err != nil {
		return err
	}
	comparisons, err := runner.Compare(ctx, profile, cells, seeds)
	if err != nil {
		return err
	}
	printTable(comparisons)
	return save(profile)
}

func judge(ctx context.Context, runner bench.Runner) error {
	profile, profileErr := hardware.Load(profilePath)
	cells, err := readCells(runsPath, "judge")
	if err := errors.Join(profileErr, err); err != nil {
		return err
	}
	comparisons, err := runner.Compare(ctx, profile, cells, seeds)
	if err != nil {
		return err
	}
	printTable(comparisons)
	printScores(comparisons)
	profile.Accuracy = bench.AccuracyOf(comparisons)
	return save(profile)
}

func save(profile hardware.Profile) error {
	content, err := profile.YAML()
	if err != nil {
		return err
	}
	return os.WriteFile(profilePath, append([]byte("# Written by `make calibration`.\n"), content...), 0o644)
}
