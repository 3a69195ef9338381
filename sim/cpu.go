package sim

import "time"

// cpu decides when a machine's processes may run. Work that comes due while
// the machine is paused, or still paying for earlier work, waits its turn.
type cpu struct {
	world     *World
	pauses    int
	busyUntil time.Duration
	waiting   []waitingTimer
	next      int // index of the first of waiting that has not run
	tickets   uint64
	wake      *Timer
}

// waitingTimer is void if the timer was stopped or set again since.
type waitingTimer struct {
	timer  *Timer
	ticket uint64
}

func (c *cpu) free() bool { return c.pauses == 0 && c.busyUntil <= c.world.now }

func (c *cpu) available() bool { return len(c.waiting) == 0 && c.free() }

func (c *cpu) enqueue(timer *Timer) {
	c.tickets++
	timer.ticket = c.tickets
	c.waiting = append(c.waiting, waitingTimer{timer, c.tickets})
	c.scheduleWake()
}

func (c *cpu) scheduleWake() {
	if c.pauses == 0 && len(c.waiting) > 0 {
		c.wake.FireBy(c.busyUntil)
	}
}

func (c *cpu) runWaiting() {
	for c.next < len(c.waiting) && c.free() {
		entry := c.waiting[c.next]
		c.next++
		switch timer, process := entry.timer, entry.timer.process; {
		case timer.ticket != entry.ticket || process.dead:
		case process.pauses > 0:
			process.held = append(process.held, entry)
		default:
			timer.ticket = 0
			timer.fire()
		}
	}
	if 2*c.next >= len(c.waiting) {
		c.waiting = c.waiting[:copy(c.waiting, c.waiting[c.next:])]
		c.next = 0
	}
	c.scheduleWake()
}
