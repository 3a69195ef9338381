package apptest

import (
	"sync"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// gate is where the reader, or the writer, of a connection waits. One timer stands
// for its deadline and for its data, so it wakes once and at the right time.
// The connection's mutex guards it.
type gate struct {
	loop     *loop
	turn     chan struct{} // holds a value while a goroutine reads, or writes
	timer    *time.Timer
	deadline time.Duration
	waiting  bool
	wakeAt   time.Duration
}

func newGate(l *loop) gate {
	timer := time.NewTimer(sim.Never)
	timer.Stop()
	return gate{loop: l, turn: make(chan struct{}, 1), timer: timer, deadline: sim.Never}
}

// wait lets go of the mutex until the instant, the deadline or wakeBy says.
func (g *gate) wait(mutex *sync.Mutex, instant time.Duration) {
	g.waiting, g.wakeAt = true, sim.Never
	g.wakeBy(min(instant, g.deadline))
	mutex.Unlock()
	<-g.timer.C
	mutex.Lock()
	g.waiting = false
}

func (g *gate) wakeBy(instant time.Duration) {
	if g.waiting && instant < g.wakeAt {
		g.wakeAt = instant
		g.timer.Reset(g.loop.until(instant))
	}
}

func (g *gate) setDeadline(deadline time.Time) {
	if g.deadline = max(0, deadline.Sub(g.loop.origin)); deadline.IsZero() {
		g.deadline = sim.Never
	}
	g.wakeBy(g.deadline)
}
