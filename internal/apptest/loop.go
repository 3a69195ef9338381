package apptest

import (
	"sync"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// lead is how far the world may run ahead of the bubble's clock. Waking for each
// event would cost more than the events do. No goroutine sees anything early,
// but what one does may take effect this much later, as under a busy scheduler.
const lead = 2 * time.Millisecond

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

	// These belong to the loop's goroutine.
	answers  []chan struct{} // closed once the world has caught up
	stopping bool
}

func newLoop(now time.Duration) *loop {
	return &loop{origin: time.Now().Add(-now), wake: make(chan struct{}, 1), done: make(chan struct{})}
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
	alarm := time.NewTimer(0)
	defer alarm.Stop()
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
		alarm.Reset((min(world.NextEventTime(), now+time.Second) - 1) | 1 - now)
		select {
		case <-l.wake:
		case <-alarm.C:
		}
	}
}
