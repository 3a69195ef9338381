package kafsim

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/kafsim/kafsim/internal/apptest"
)

// assertions is the part of T that is a testing.TB. What it does not override goes to the bubble's own.
type assertions struct {
	testing.TB
	trial  *apptest.Trial
	ctx    context.Context
	cancel context.CancelFunc

	mutex    sync.Mutex
	helpers  map[string]bool // by function
	cleanups []func()
}

var _ testing.TB = (*T)(nil)

func newAssertions(trial *apptest.Trial) *assertions {
	a := &assertions{TB: trial.TB, trial: trial, helpers: map[string]bool{}}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	return a
}

// Context ends before the functions given to Cleanup run.
func (a *assertions) Context() context.Context { return a.ctx }

// Cleanup has a function run at the end of this run, while the cluster is still there.
func (a *assertions) Cleanup(cleanup func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.cleanups = append(a.cleanups, cleanup)
}

func (a *assertions) cleanUp() {
	a.cancel()
	a.mutex.Lock()
	cleanups := a.cleanups
	a.cleanups = nil
	a.mutex.Unlock()
	if len(cleanups) > 0 {
		defer a.cleanUp() // for any that these add
	}
	for _, cleanup := range cleanups {
		defer cleanup()
	}
}

// Log adds a line to the run's journal.
func (a *assertions) Log(arguments ...any) { a.trial.Logf("%s", sentence(arguments)) }

// Logf adds a line to the run's journal.
func (a *assertions) Logf(format string, arguments ...any) { a.trial.Logf(format, arguments...) }

// Fail fails the run, which goes on.
func (a *assertions) Fail() { a.fail("Fail was called") }

// Error fails the run, which goes on.
func (a *assertions) Error(arguments ...any) { a.fail(sentence(arguments)) }

// Errorf fails the run, which goes on.
func (a *assertions) Errorf(format string, arguments ...any) {
	a.fail(fmt.Sprintf(format, arguments...))
}

// Failed reports whether the run has failed so far.
func (a *assertions) Failed() bool { return a.trial.Failed() }

// FailNow fails and ends the run. Any of its goroutines and tasks may call it.
func (a *assertions) FailNow() {
	if !a.Failed() {
		a.fail("FailNow was called")
	}
	a.trial.Abort()
}

// Fatal is Error and FailNow.
func (a *assertions) Fatal(arguments ...any) {
	a.fail(sentence(arguments))
	a.trial.Abort()
}

// Fatalf is Errorf and FailNow.
func (a *assertions) Fatalf(format string, arguments ...any) {
	a.fail(fmt.Sprintf(format, arguments...))
	a.trial.Abort()
}

// SkipNow is refused, since a run that proves nothing is no pass.
func (a *assertions) SkipNow() {
	a.trial.Refuse(errors.New("a run cannot be skipped: skip the test before it calls Run"))
}

// Skip is SkipNow.
func (a *assertions) Skip(...any) { a.SkipNow() }

// Skipf is SkipNow.
func (a *assertions) Skipf(string, ...any) { a.SkipNow() }

// Helper keeps the calling function out of the places that failures name.
func (a *assertions) Helper() {
	caller, _ := callers(1).Next()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.helpers[caller.Function] = true
}

// fail is called by the methods above, and blames their caller.
func (a *assertions) fail(message string) {
	frames := callers(2)
	frame, more := frames.Next()
	a.mutex.Lock()
	for more && a.helpers[frame.Function] {
		frame, more = frames.Next()
	}
	a.mutex.Unlock()
	a.trial.Fail(fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line), message)
}

// callers begins that many frames above its own caller.
func callers(skip int) *runtime.Frames {
	var counters [32]uintptr
	return runtime.CallersFrames(counters[:runtime.Callers(skip+2, counters[:])])
}

func sentence(arguments []any) string { return strings.TrimSuffix(fmt.Sprintln(arguments...), "\n") }
