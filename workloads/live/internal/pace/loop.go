// Package pace runs a simulated world in step with the wall clock, and lets
// other goroutines hand it work.
package pace

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/kafsim/kafsim/sim"
)

const (
	// lead is how far the world may run ahead. The operating system's timers are
	// too coarse to wait for each hop of a request, so a request takes them all at once.
	lead = 2 * time.Millisecond
	// stepsMax bounds the events between two looks at the posted work.
	stepsMax = 4096
	// napTime is how long events may wait while nobody could notice.
	napTime = time.Second
)

// ErrStopped says that the loop no longer runs.
var ErrStopped = errors.New("the server has stopped")

// PanicError is a panic of code in the world.
type PanicError struct {
	Cause string
	Stack string
}

func (e *PanicError) Error() string { return "kafsim panicked: " + e.Cause }

// Protect runs work, and returns its panic, if any.
func Protect(work func()) (failure *PanicError) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = &PanicError{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	work()
	return nil
}

// Loop owns a world from Start until it is done.
type Loop struct {
	world   *sim.World
	watched func() bool
	origin  time.Time // the wall time of the world's instant zero

	mutex  sync.Mutex
	posted []func()
	wake   chan struct{}

	stopping bool
	done     chan struct{}
	failure  *PanicError
}

// New returns a loop that does not run yet. While watched is false, events run late and in bulk.
func New(world *sim.World, watched func() bool) *Loop {
	return &Loop{world: world, watched: watched, wake: make(chan struct{}, 1), done: make(chan struct{})}
}

// Start takes the world over at its current instant.
func (l *Loop) Start() {
	l.origin = time.Now().Add(-l.world.Now())
	go func() {
		defer close(l.done)
		l.failure = Protect(l.run)
	}()
}

// Post has work run in the world, unless the loop ends first.
func (l *Loop) Post(work func()) {
	l.mutex.Lock()
	l.posted = append(l.posted, work)
	l.mutex.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Do is Post that waits for the work.
func (l *Loop) Do(work func()) error {
	finished := make(chan struct{})
	l.Post(func() {
		work()
		close(finished)
	})
	select {
	case <-finished:
		return nil
	case <-l.done:
		return ErrStopped
	}
}

// Done is closed when the loop has ended, by Stop or by a panic.
func (l *Loop) Done() <-chan struct{} { return l.done }

// Stop ends the loop and gives the world back to the caller. It returns the panic that had ended it, if any.
func (l *Loop) Stop() *PanicError {
	l.Post(func() { l.stopping = true })
	<-l.done
	return l.failure
}

func (l *Loop) run() {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	var work []func()
	for !l.stopping {
		l.catchUp()
		l.mutex.Lock()
		work, l.posted = l.posted, work[:0]
		l.mutex.Unlock()
		for i, run := range work {
			run()
			work[i] = nil
		}
		if l.stopping || !l.advance(time.Since(l.origin)+lead) {
			continue
		}
		wait := min(l.world.NextEventTime()-time.Since(l.origin), time.Hour)
		if !l.watched() {
			wait = max(wait, napTime)
		}
		alarm.Reset(wait)
		select {
		case <-l.wake:
		case <-alarm.C:
		}
	}
}

// catchUp brings the world to the present, unless it has too much to do on the way.
func (l *Loop) catchUp() {
	now := time.Now()
	if instant := now.Sub(l.origin); l.advance(instant) {
		l.world.RunUntil(instant)
		l.world.SetWallClock(now.UnixMilli()) // the monotonic clock stands still while a laptop sleeps
	}
}

// advance runs the events up to an instant, and reports whether it got through them.
func (l *Loop) advance(instant time.Duration) bool {
	for range stepsMax {
		if l.world.NextEventTime() > instant {
			return true
		}
		l.world.Step()
	}
	return false
}
