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
	runner.Progress = func(s *campaign.Summary) { update(s.Runs, len(s.Failures)) }
	return ctx, func() {
		release()
		erase()
	}
}

// showProgress draws a bar on a terminal, and otherwise writes a line now and
// then. A total of 0 is unknown.
func showProgress(total uint64, unit string) (update func(done, failed int), erase func()) {
	if isTerminal(os.Stderr) {
		return showBar(total, unit)
	}
	const interval = 5 * time.Second
	start := time.Now()
	last, goal := start, ""
	if total > 0 {
		goal = fmt.Sprintf(" of %d", total)
	}
	return func(done, failed int) {
		if time.Since(last) >= interval {
			last = time.Now()
			line := fmt.Sprintf("%d%s %s in %v", done, goal, unit, last.Sub(start).Round(time.Second))
			if failed > 0 {
				line += fmt.Sprintf(", %d failed", failed)
			}
			fmt.Fprintln(os.Stderr, line)
		}
	}, func() {}
}

// showBar drops the bar's errors, which change no result.
func showBar(total uint64, unit string) (update func(done, failed int), erase func()) {
	length := int64(total)
	if length <= 0 {
		length = -1 // a spinner
	}
	bar := progressbar.NewOptions64(length,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString(unit),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	return func(done, failed int) {
		if failed > 0 {
			bar.Describe(fmt.Sprintf("%d failed", failed))
		}
		_ = bar.Set(done)
	}, func() { _ = bar.Clear() }
}
