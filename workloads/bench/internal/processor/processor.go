// Package processor has threads take turns on cores, so that work costs simulated time
// and waits for other work. Threads get a core in the order that they asked for one.
package processor

import (
	"time"

	"github.com/kafsim/kafsim/sim"
)

// timeSlice is how long a thread keeps a core for which another waits.
const timeSlice = 3 * time.Millisecond

// Processor is a set of cores.
type Processor struct {
	world   *sim.World
	random  *sim.Rand
	wake    time.Duration
	idle    int
	waiting []*Thread
	current *Thread
}

// New returns idle cores. A thread pays wake whenever it gets one.
func New(world *sim.World, name string, cores int, wake time.Duration) *Processor {
	return &Processor{world: world, random: world.Rand(name + "/processor"), wake: wake, idle: cores}
}

// Current is the thread whose job is ending now, or nil.
func (p *Processor) Current() *Thread { return p.current }

// Thread does its jobs one after another.
type Thread struct {
	processor *Processor
	state     state
	since     time.Duration // it has had its core
	jobs      []job
	timer     *sim.Timer
}

type state uint8

const (
	asleep   state = iota
	queued         // for a core
	working        // on its first job
	resting        // on a core, for the rest of this instant, in case its last job leads to another
	stalling       // without a core, on its first job
)

type job struct {
	cost  time.Duration
	stall bool
	until time.Duration // of a stall
	done  func()
}

// NewThread returns a sleeping thread. It keeps its core from one job to the next.
func (p *Processor) NewThread() *Thread {
	t := &Thread{processor: p}
	t.timer = p.world.NewTimer(t.elapsed)
	return t
}

// Do adds a job that takes from half to one and a half times the cost. Then done runs, unless it is nil.
func (t *Thread) Do(cost time.Duration, done func()) {
	t.add(job{cost: t.processor.random.Between(cost/2, cost+cost/2), done: done})
}

// WaitUntil adds a job that needs no core, and ends at the instant or as soon as it begins.
func (t *Thread) WaitUntil(instant time.Duration) { t.add(job{until: instant, stall: true}) }

// Then runs done once the jobs that the thread has now have ended, and at once if it has none.
func (t *Thread) Then(done func()) {
	if len(t.jobs) == 0 {
		done()
		return
	}
	last := &t.jobs[len(t.jobs)-1]
	if before := last.done; before != nil {
		last.done = func() { before(); done() }
	} else {
		last.done = done
	}
}

func (t *Thread) add(j job) {
	if t.jobs = append(t.jobs, j); t.state == asleep || t.state == resting {
		t.next(t.state == resting)
	}
}

// next begins the first job.
func (t *Thread) next(hasCore bool) {
	p, first := t.processor, t.jobs[0]
	if hasCore && (first.stall || len(p.waiting) > 0 && p.world.Now()-t.since >= timeSlice) {
		p.release()
		hasCore = false
	}
	switch {
	case first.stall:
		t.state = stalling
		t.timer.ResetAt(first.until)
	case hasCore:
		t.state = working
		t.timer.Reset(first.cost)
	case p.idle > 0:
		p.idle--
		t.awaken()
	default:
		t.timer.Stop() // it may have been resting
		t.state, p.waiting = queued, append(p.waiting, t)
	}
}

func (t *Thread) awaken() {
	t.state, t.since = working, t.processor.world.Now()
	t.timer.Reset(t.processor.wake + t.jobs[0].cost)
}

func (p *Processor) release() {
	if len(p.waiting) == 0 {
		p.idle++
		return
	}
	first := p.waiting[0]
	p.waiting = p.waiting[:copy(p.waiting, p.waiting[1:])]
	first.awaken()
}

func (t *Thread) elapsed() {
	p, ended := t.processor, t.state
	if ended != resting {
		done := t.jobs[0].done
		if t.jobs = t.jobs[:copy(t.jobs, t.jobs[1:])]; done != nil {
			p.current = t
			done()
			p.current = nil
		}
	}
	switch {
	case len(t.jobs) > 0:
		t.next(ended == working)
	case ended == working:
		t.state = resting
		t.timer.Reset(0)
	default:
		if t.state = asleep; ended != stalling {
			p.release()
		}
	}
}
