package apptest

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// watchdogLooks is how often the watchdog looks within its limit. It counts looks
// and not time, so that a machine that was suspended does not set it off.
const watchdogLooks = 30

// Watch looks after a run from outside.
type Watch struct {
	// Limit is the real time for which virtual time may stand still.
	Limit time.Duration
	// Alive, if set, is called as long as the watchdog works.
	Alive func()
	// Planned, if set, is told the faults before they strike.
	Planned func(Plan)
}

// baton is what the overlay adds to testing.T.
type baton interface {
	KafsimEnterV1(seed uint64)
	KafsimLeaveV1() (order uint64)
}

// HasOverlay reports whether `kafsim test` built this program.
func HasOverlay() bool {
	_, ok := any(new(testing.T)).(baton)
	return ok
}

var (
	trials     atomic.Uint64
	batonMutex sync.Mutex // the baton takes one bubble at a time
)

// Execute does one run.
func Execute(tb *testing.T, setup Setup, job Job, watch Watch) Outcome {
	t := &Trial{Seed: job.Seed, id: trials.Add(1), setup: setup, watch: watch, abandoned: make(chan error, 1)}
	t.notes.outcome.Job = job
	scheduler, scheduled := any(tb).(baton)
	if scheduled {
		batonMutex.Lock()
		defer batonMutex.Unlock()
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	verdicts := make(chan Outcome, 1)
	go t.inBubble(tb, job, verdicts)
	verdict := t.guard(verdicts)
	o := t.notes.read().with(verdict)
	if o.Exact = scheduled || !t.usesGoroutines.Load(); scheduled {
		o.Order = scheduler.KafsimLeaveV1()
	}
	return o
}

func (t *Trial) inBubble(tb *testing.T, job Job, verdicts chan<- Outcome) {
	var verdict Outcome
	defer func() {
		// Goroutines that outlive their run stay blocked for good, and synctest objects to that.
		if cause := recover(); cause != nil && !strings.Contains(fmt.Sprint(cause), "main bubble goroutine has exited") {
			verdict = t.frozen(fmt.Sprintf("The run ended with %q. A task, or a function that kafsim calls back, "+
				"may have waited for a channel, a timer or a method of T that acts on the cluster.", cause))
		}
		verdicts <- verdict
	}()
	synctest.Test(tb, func(inner *testing.T) {
		if scheduler, scheduled := any(inner).(baton); scheduled {
			scheduler.KafsimEnterV1(job.Seed)
		}
		t.TB = inner
		t.survive(func() { verdict = t.run(job) })
	})
}

// guard waits for the verdict, but not for a run whose clock stands still. That one is left behind.
func (t *Trial) guard(verdicts <-chan Outcome) Outcome {
	looks := time.NewTicker(t.watch.Limit / watchdogLooks)
	defer looks.Stop()
	for ticks, still := uint64(0), 0; still < watchdogLooks; still++ {
		select {
		case verdict := <-verdicts:
			if len(t.abandoned) == 0 {
				return verdict
			}
		case reason := <-t.abandoned:
			return Outcome{Misuse: reason.Error()}
		case <-looks.C:
		}
		if t.watch.Alive != nil {
			t.watch.Alive()
		}
		if latest := t.ticks.Load(); latest != ticks || t.computing.Load() {
			ticks, still = latest, -1
		}
	}
	return t.frozen(fmt.Sprintf("Virtual time stood still for %v of real time (-kafsim.watchdog). "+
		"A goroutine spins, or waits for a real socket or for a channel made outside the test function.", t.watch.Limit))
}

func (t *Trial) frozen(witness string) Outcome {
	stacks := t.stacks(func(string) bool { return true })
	switch {
	case strings.Contains(stacks, "go-metrics"):
		witness += " sarama's metrics do that: set metrics.UseNilMetrics."
	case !HasOverlay() && strings.Contains(stacks, "Mutex).Lock"):
		witness += " Waiting for a mutex stops the clock too, except under `kafsim test`."
	}
	var hung notes
	hung.accuse(Hung, witness, stacks)
	hung.outcome.Frozen = true
	return hung.outcome
}

// with joins what was noted during a run and what was found after it.
func (o Outcome) with(verdict Outcome) Outcome {
	verdict.Job, verdict.Place, verdict.Journal, verdict.JournalOmitted = o.Job, o.Place, o.Journal, o.JournalOmitted
	verdict.Findings = slices.Concat(verdict.Findings, o.Findings)
	verdict.Misuse, verdict.Stacks = cmp.Or(o.Misuse, verdict.Misuse), cmp.Or(o.Stacks, verdict.Stacks)
	verdict.Inconclusive = cmp.Or(o.Inconclusive, verdict.Inconclusive)
	return verdict
}
