package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/kafsim/kafsim/workloads/campaign"
)

// attend shows the runner's progress, and has Ctrl-C cancel the context, until
// finish. Before and after that there is nothing to report, so Ctrl-C just kills.
func attend(runner *campaign.Runner, total uint64, unit string) (ctx context.Context, finish func()) {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	update, erase := showProgress(total, unit)
	runner.Progress = update
	return ctx, func() {
		release()
		erase()
	}
}

// showProgress draws a bar on a terminal, and otherwise writes a line now and
// then. A total of 0 is unknown.
func showProgress(total uint64, unit string) (update func(*campaign.Summary), erase func()) {
	if isTerminal(os.Stderr) {
		return showBar(total, unit)
	}
	const interval = 5 * time.Second
	start := time.Now()
	last, goal := start, ""
	if total > 0 {
		goal = fmt.Sprintf(" of %d", total)
	}
	return func(s *campaign.Summary) {
		if time.Since(last) >= interval {
			last = time.Now()
			fmt.Fprintf(os.Stderr, "%d%s %s in %v, %d failed\n", s.Runs, goal, unit, last.Sub(start).Round(time.Second), len(s.Failures))
		}
	}, func() {}
}

// showBar drops the bar's errors, which change no result.
func showBar(total uint64, unit string) (update func(*campaign.Summary), erase func()) {
	length := int64(total)
	if length <= 0 {
		length = -1 // a spinner
	}
	bar := progressbar.NewOptions64(length,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString(unit),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	return func(s *campaign.Summary) {
		if len(s.Failures) > 0 {
			bar.Describe(fmt.Sprintf("%d failed", len(s.Failures)))
		}
		_ = bar.Set(s.Runs)
	}, func() { _ = bar.Clear() }
}
