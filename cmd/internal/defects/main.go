//go:build unix

// Command defects measures how soon the scenario torture finds each historic
// defect, and prints that as a Markdown table. It fails if one is not found.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	startGap = 100_000 // between the first seeds of two searches
	seedsMax = 3000
)

func main() {
	starts := flag.Int("starts", 5, "search from this many seeds for each defect")
	shrink := flag.Bool("shrink", true, "shrink the first case of each defect, and replay it with and without the defect")
	flag.Parse()
	debug.SetGCPercent(400)
	if err := measure(max(*starts, 1), *shrink, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// hunt is the searches for one defect.
type hunt struct {
	runner campaign.Runner
	plan   campaign.Plan
	seeds  []int
	spent  []time.Duration
	kinds  []string
}

func measure(starts int, shrink bool, only []string) error {
	out, err := os.MkdirTemp("", "defects")
	if err != nil {
		return err
	}
	defer os.RemoveAll(out) //nolint:errcheck // it is temporary
	fmt.Println("| Defect | Reference | Shows as | Seeds, median | CPU s, median | CPU s, worst | Faults left | Replay, CPU ms |\n|---|---|---|--:|--:|--:|--:|--:|")
	var spent []time.Duration
	for _, defect := range scenario.Defects() {
		if len(only) > 0 && !slices.Contains(only, defect.ID) {
			continue
		}
		h := &hunt{runner: campaign.Runner{Schedule: workloads.Schedule, Run: workloads.Run, Jobs: 1}, plan: campaign.Plan{Count: seedsMax, Out: out}}
		shrunk, err := h.run(defect.ID, starts, shrink)
		if err != nil {
			return fmt.Errorf("%s: %w", defect.ID, err)
		}
		fmt.Printf("| `%s` | %s | `%s` | %d | %.1f | %.1f | %s |\n", defect.ID, defect.Reference, commonest(h.kinds),
			median(h.seeds), median(h.spent).Seconds(), slices.Max(h.spent).Seconds(), shrunk)
		spent = append(spent, h.spent...)
	}
	if len(spent) == 0 {
		return errors.New("there is no such defect")
	}
	fmt.Printf("\nOf all %d searches, the median took %.1f CPU seconds and the longest %.1f.\n", len(spent), median(spent).Seconds(), slices.Max(spent).Seconds())
	return nil
}

// run returns the last two cells of the row.
func (h *hunt) run(defect string, starts int, shrink bool) (cells string, err error) {
	if h.plan.Scenario, err = scenario.Load("torture", scenario.Overrides{Defect: defect}); err != nil {
		return "", err
	}
	cells = " | "
	for start := range starts {
		h.plan.First = uint64(1 + start*startGap)
		began := cpuTime()
		sweep := h.runner.Sweep(context.Background(), h.plan)
		if len(sweep.Failures) == 0 || sweep.Failures[0].Findings[0].Cause != workloads.CauseBug {
			return "", fmt.Errorf("%d seeds from %d show no bug", sweep.Runs, h.plan.First)
		}
		h.seeds, h.spent = append(h.seeds, sweep.Runs), append(h.spent, cpuTime()-began)
		h.kinds = append(h.kinds, sweep.Failures[0].Findings[0].Kind)
		cases, err := campaign.ReadCases(sweep.Failures[0].Case)
		if err == nil {
			err = passesWithout(cases[0])
		}
		if err == nil && shrink && start == 0 {
			cells, err = h.shrink(cases[0])
		}
		if err != nil {
			return "", err
		}
	}
	return cells, nil
}

func (h *hunt) shrink(c *campaign.Case) (cells string, err error) {
	shrunk, err := h.runner.Shrink(context.Background(), c, 1000, c.Path)
	if err != nil {
		return "", err
	}
	began := cpuTime()
	workloads.Run(shrunk.Case.Scenario, c.Seed, shrunk.Case.Schedule)
	return fmt.Sprintf("%d | %d", shrunk.After.Faults, (cpuTime() - began).Milliseconds()), passesWithout(shrunk.Case)
}

// passesWithout makes sure that it is the defect that was found.
func passesWithout(c *campaign.Case) error {
	sound, err := c.Scenario.Amend(scenario.Overrides{Defect: scenario.NoDefect})
	if err != nil {
		return err
	}
	if result := workloads.Run(sound, c.Seed, c.Schedule); result.Failed() || result.Inconclusive != "" {
		return fmt.Errorf("seed %d does not pass without the defect either", c.Seed)
	}
	return nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func commonest(words []string) string {
	counts := map[string]int{}
	for _, word := range words {
		counts[word]++
	}
	return slices.MaxFunc(words, func(a, b string) int { return counts[a] - counts[b] })
}
