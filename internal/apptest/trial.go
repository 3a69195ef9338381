// Package apptest runs a user's test once: its goroutines in a synctest bubble,
// and beside them a simulated cluster that keeps to the bubble's clock.
//
// What belongs to the world is touched only by the loop's goroutine while that runs.
package apptest

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	// testName stands for the test function in the journal and the history.
	testName = "test"
	// unwindTime is the virtual time that goroutines get to end after their run has.
	unwindTime = 10 * time.Minute
)

// Setup is what all runs of a test share.
type Setup struct {
	// Scenario gives a seed's cluster, topics and faults.
	Scenario func(seed uint64) *scenario.Scenario
	// Patience bounds each wait for progress once the faults are over, and Timeout the whole run.
	Patience, Timeout time.Duration
	Test              func(*Trial)
}

// Trial is one run in progress, as goroutines see it. Methods that cannot do
// what they are asked end the run, and with it their goroutine.
type Trial struct {
	// Process is the test's own, on the machine named "client".
	*Process
	Seed uint64
	TB   testing.TB // the bubble's own

	id      uint64
	setup   Setup
	watch   Watch
	loop    *loop
	notes   notes
	brokers []string

	goroutines     sync.WaitGroup
	usesGoroutines atomic.Bool
	ticks          atomic.Uint64 // rises as long as the run gets on
	computing      atomic.Bool   // kafsim is at work while the bubble's clock stands
	aborted        chan struct{}
	abandoned      chan error // leads out of the bubble

	stage *stage // belongs to the world; nil after the run, so that leaked goroutines do not keep it
}

// run returns what the checkers found. The rest is in the notes.
func (t *Trial) run(job Job) (verdict Outcome) {
	t.aborted = make(chan struct{})
	t.computing.Store(true)
	s, err := newStage(t, job)
	if err != nil {
		return Outcome{Misuse: err.Error()}
	}
	t.computing.Store(false)

	broke := false
	go func() {
		defer close(t.loop.done)
		defer t.abort() // a fatal assertion in a task ends this goroutine
		t.label("")
		broke = !t.survive(func() { t.loop.run(s.World, func() { t.ticks.Add(1) }) })
	}()
	t.supervise()
	t.loop.stop()

	t.computing.Store(true)
	s.endAll()
	if !broke {
		verdict = s.judge()
	}
	verdict.Lives = s.lives
	s.World.Close()
	t.stage = nil
	t.computing.Store(false)
	t.unwind()
	return verdict
}

// supervise returns when the test has, or when the run has been cut short.
func (t *Trial) supervise() {
	t.goroutines.Go(func() {
		defer t.abort()
		t.label(testName)
		t.protect("the test", func() { t.setup.Test(t) })
	})
	timeout := time.NewTimer(t.setup.Timeout)
	defer timeout.Stop()
	select {
	case <-t.aborted:
	case <-timeout.C:
		t.loop.do(func() {
			t.stage.hang(fmt.Sprintf("The test had not ended after %v of virtual time (Options.Timeout).", t.setup.Timeout))
			t.abort()
		})
	}
}

// unwind gives the goroutines of the dead the time to notice.
func (t *Trial) unwind() {
	ended := make(chan struct{})
	go func() {
		t.goroutines.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(unwindTime):
	}
	time.Sleep(time.Minute) // for those that they started
}

// abort ends the run. Nothing is noted from then on.
func (t *Trial) abort() {
	if t.notes.close() {
		close(t.aborted)
	}
}

// Fail notes an assertion that failed at a place in the test.
func (t *Trial) Fail(place, message string) {
	t.notes.edit(func(o *Outcome) {
		if o.Place == "" {
			o.Place = place
		}
	})
	t.notes.tell(t.loop.now(), testName, place+": "+message)
	t.notes.accuse(TestFailed, place+": "+message, "")
}

// Failed reports whether the run has shown something wrong so far.
func (t *Trial) Failed() (failed bool) {
	t.notes.mutex.Lock()
	defer t.notes.mutex.Unlock()
	return !t.notes.outcome.Passed()
}

// Abort ends the run and the calling goroutine.
func (t *Trial) Abort() {
	t.abort()
	runtime.Goexit()
}

// Refuse is Abort for a test that asks for what cannot be done.
func (t *Trial) Refuse(err error) {
	t.notes.edit(func(o *Outcome) { o.Misuse = err.Error() })
	t.Abort()
}

// command does something in the world for a goroutine.
func (t *Trial) command(work func(*stage) error) {
	var err error
	if !t.loop.do(func() { err = work(t.stage) }) {
		runtime.Goexit()
	}
	if err != nil {
		t.Refuse(err)
	}
}

// await begins something in the world, and returns once that calls finish and the world rests.
func (t *Trial) await(begin func(s *stage, finish func())) {
	if !t.loop.wait(t.aborted, func(finish func(time.Duration)) {
		begin(t.stage, func() { finish(t.stage.World.Now()) })
	}) || !t.loop.do(func() {}) {
		runtime.Goexit()
	}
}

// protect runs a user's code.
func (t *Trial) protect(who string, code func()) {
	defer func() {
		if cause := recover(); cause != nil {
			t.panicked(who, cause)
		}
	}()
	code()
}

// panicked is called by the function that recovers, while the stack still shows the panic.
func (t *Trial) panicked(who string, cause any) {
	t.notes.accuse(Panicked, fmt.Sprintf("In %s: %v", who, cause), string(debug.Stack()))
	t.abort()
}

// survive runs kafsim's own code, and reports whether that held together.
func (t *Trial) survive(code func()) (ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			broken := brokenBy(cause)
			t.notes.mutex.Lock()
			defer t.notes.mutex.Unlock()
			o := &t.notes.outcome
			o.Findings, o.Inconclusive, o.Stacks = append(broken.Findings, o.Findings...), broken.Inconclusive, string(debug.Stack())
		}
	}()
	code()
	return true
}

func brokenBy(cause any) workloads.Result {
	if failed, ok := cause.(sim.AssertionError); ok {
		return workloads.Result{Findings: []workloads.Finding{{
			Kind: "assertion", Count: 1, Cause: workloads.CauseBug, Witness: "It was not true that " + failed.Invariant + ".",
		}}}
	}
	return workloads.Result{Inconclusive: fmt.Sprintf("kafsim panicked: %v", cause)}
}
