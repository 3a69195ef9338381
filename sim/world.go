// Package sim is a deterministic discrete-event simulator: a clock, an event
// queue, named random streams, machines with processes, and a trace hash.
//
// Instants are time.Duration values counted from the start of the world. A
// world and everything in it belong to one goroutine.
package sim

import (
	"math"
	"time"
)

// Never is the instant that the clock does not reach.
const Never time.Duration = math.MaxInt64

// World owns the clock and the queue of events. The same seed and the same
// calls give the same run.
type World struct {
	seed     uint64
	now      time.Duration
	steps    uint64
	queue    queue
	trace    uint64
	machines []*Machine
	switches []string
	counts   map[string]int

	epochMillis int64 // the true wall time at instant zero
}

// NewWorld returns an empty world at time zero.
func NewWorld(seed uint64) *World {
	return &World{seed: seed, epochMillis: wallEpochMillis, counts: map[string]int{}}
}

// SetWallClock says what the true wall time is now, in milliseconds since 1970.
func (w *World) SetWallClock(millis int64) { w.epochMillis = millis - w.now.Milliseconds() }

// Now is the monotonic time, which all machines share.
func (w *World) Now() time.Duration { return w.now }

// Deadline is the instant d from now, or Never if that is out of range.
func (w *World) Deadline(d time.Duration) time.Duration {
	if d >= Never-w.now {
		return Never
	}
	return w.now + max(d, 0)
}

// Steps counts the events that have run.
func (w *World) Steps() uint64 { return w.steps }

// Rand returns a new stream that depends only on the seed and the name.
func (w *World) Rand(name string) *Rand { return NewRand(w.seed, name) }

// NewTimer returns a stopped timer that belongs to no process, so that no
// crash or pause affects it. Devices and the test harness use these.
func (w *World) NewTimer(fire func()) *Timer {
	return &Timer{world: w, fire: fire, position: notQueued}
}

// After runs fire once, d from now, outside any process.
func (w *World) After(d time.Duration, fire func()) *Timer {
	timer := w.NewTimer(fire)
	timer.Reset(d)
	return timer
}

// NextEventTime is when the next event is due, or Never.
func (w *World) NextEventTime() time.Duration {
	if next := w.queue.first(); next != nil {
		return next.due
	}
	return Never
}

// Step runs the next event and reports whether there was one.
func (w *World) Step() bool {
	next := w.queue.first()
	if next == nil {
		return false
	}
	w.now = next.due
	w.steps++
	w.queue.pop().dispatch()
	return true
}

// RunUntil runs every event due up to the instant and leaves the clock there.
// The caller may then inject work and run on.
func (w *World) RunUntil(instant time.Duration) {
	for w.NextEventTime() <= instant {
		if !w.Step() {
			break
		}
	}
	w.now = max(w.now, instant)
}

// RunFor advances the world by d.
func (w *World) RunFor(d time.Duration) { w.RunUntil(w.Deadline(d)) }

// Close ends every process without telling its observers. A world that ran
// tasks must be closed, or their coroutines leak.
func (w *World) Close() {
	for _, machine := range w.machines {
		for _, process := range machine.processes {
			process.dead = true
		}
	}
	for _, machine := range w.machines {
		for _, process := range machine.processes {
			process.unwindTasks()
		}
	}
}
