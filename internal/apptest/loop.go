package apptest

import (
	"sync"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// Waking for each event would cost more than the events do. So things happen
// a little late, as under a busy scheduler, but no goroutine sees anything early.
const (
	// lead is how far the world may run ahead of the bubble's clock, and so how late a write can take effect.
	lead = 2 * time.Millisecond
	// grain is the step to which arrivals are rounded up. Those of one step race for the turn.
	grain = time.Millisecond
)

// loop runs a world on a goroutine of a synctest bubble, in step with the bubble's clock.
//
// It wakes by itself only at odd nanoseconds, and wakes others only at even ones.
// So a test that sleeps never races with the world.
type loop struct {
	origin time.Time // the bubble's time at the world's instant zero
	wake   chan struct{}
	done   chan struct{}

	mutex  sync.Mutex
	posted []func()
	alarm  *time.Timer

	// These belong to the loop's goroutine.
	answers  []chan struct{} // closed once the world has caught up
	stopping bool
}

func newLoop(now time.Duration) *loop {
	return &loop{origin: time.Now().Add(-now), wake: make(chan struct{}, 1), done: make(chan struct{}), alarm: time.NewTimer(0)}
}

// now is the bubble's time, counted as the world counts.
func (l *loop) now() time.Duration { return time.Since(l.origin) }

// until is how long a goroutine waits for an instant of the world.
func (l *loop) until(instant time.Duration) time.Duration { return (instant+1)&^1 - l.now() }

// post has work run in the world, unless the loop has ended.
func (l *loop) post(work func()) {
	l.mutex.Lock()
	l.posted = append(l.posted, work)
	l.mutex.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// postSoon is post that lets all goroutines come to rest first, so that the loop wakes once for them all.
func (l *loop) postSoon(work func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.posted = append(l.posted, work); len(l.posted) == 1 {
		l.wakeAt(0)
	}
}

// wakeAt sets the alarm to the odd nanosecond at or before an instant, or else to the next.
func (l *loop) wakeAt(instant time.Duration) {
	now := l.now()
	l.alarm.Reset(max(instant-1, now+1) | 1 - now)
}

// do is post that returns when the loop rests again, and reports whether the work ran.
func (l *loop) do(work func()) bool {
	answer := make(chan struct{})
	l.post(func() {
		work()
		l.answers = append(l.answers, answer)
	})
	select {
	case <-answer:
		return true
	case <-l.done:
		return false
	}
}

// wait begins something in the world, and blocks until the instant that this passes
// to finish. It reports false if gone is closed first, or the loop ends.
func (l *loop) wait(gone <-chan struct{}, begin func(finish func(now time.Duration))) bool {
	finished := make(chan time.Duration, 1)
	l.post(func() { begin(func(now time.Duration) { finished <- now }) })
	select {
	case instant := <-finished:
		time.Sleep(l.until(instant))
		return true
	case <-gone:
	case <-l.done:
	}
	return false
}

// stop gives the world back to the caller.
func (l *loop) stop() {
	l.post(func() { l.stopping = true })
	<-l.done
}

// run calls tick each time that the bubble's clock has moved.
func (l *loop) run(world *sim.World, tick func()) {
	defer l.alarm.Stop()
	var work []func()
	for before := l.now(); ; {
		now := l.now()
		if now > before {
			before = now
			tick()
		}
		l.mutex.Lock()
		work, l.posted = l.posted, work[:0]
		l.mutex.Unlock()
		world.RunUntil(now)
		for i, run := range work {
			run()
			work[i] = nil
		}
		if l.stopping {
			return
		}
		for world.NextEventTime() <= now+lead {
			world.Step()
		}
		for _, answer := range l.answers {
			close(answer)
		}
		l.answers = l.answers[:0]
		l.mutex.Lock()
		if len(l.posted) == 0 { // or else whoever posted has seen to the waking
			l.wakeAt(min(world.NextEventTime(), now+time.Second))
		}
		l.mutex.Unlock()
		select {
		case <-l.wake:
		case <-l.alarm.C:
		}
	}
}
