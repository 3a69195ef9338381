package sim

import "time"

// Timer runs a function at a chosen instant. Setting it again allocates
// nothing, so hot paths keep one timer and move it.
//
// A timer of a process never fires once that process is dead, and fires late
// while the process or its machine is paused, or the machine is busy.
type Timer struct {
	world    *World
	process  *Process // nil for devices and the harness
	fire     func()
	position int    // in the world's queue, or notQueued
	ticket   uint64 // nonzero while it is due and waits in its machine's run queue
}

// Reset sets the timer to fire d from now, in place of any earlier setting.
func (t *Timer) Reset(d time.Duration) { t.ResetAt(t.world.Deadline(d)) }

// ResetAt sets the timer to fire at the instant, or as the next event if that
// has passed. Never stops it.
func (t *Timer) ResetAt(instant time.Duration) {
	if instant == Never {
		t.Stop()
		return
	}
	t.ticket = 0
	t.world.queue.set(t, max(instant, t.world.now))
}

// FireBy makes sure that the timer fires no later than the instant. It leaves
// an earlier setting alone, which makes a deadline that keeps moving away free.
func (t *Timer) FireBy(instant time.Duration) {
	if instant < t.Due() {
		t.ResetAt(instant)
	}
}

// FireNow runs the function before it returns if the process can run, and
// otherwise as soon as it can. Devices use it to interrupt a process.
func (t *Timer) FireNow() {
	if t.ticket == 0 {
		t.Stop()
		t.dispatch()
	}
}

// Stop cancels the timer.
func (t *Timer) Stop() {
	t.ticket = 0
	if t.position != notQueued {
		t.world.queue.remove(t)
	}
}

// Due is when the timer fires, or Never if it is not set.
func (t *Timer) Due() time.Duration {
	switch {
	case t.position != notQueued:
		return t.world.queue.entries[t.position].due
	case t.ticket != 0:
		return t.world.now
	default:
		return Never
	}
}

// Pending reports whether the timer is set and has not fired.
func (t *Timer) Pending() bool { return t.position != notQueued || t.ticket != 0 }

func (t *Timer) dispatch() {
	switch {
	case t.process == nil:
		t.fire()
	case t.process.dead:
	case t.process.pauses == 0 && t.process.machine.cpu.available():
		t.fire()
	default:
		t.process.machine.cpu.enqueue(t)
	}
}
