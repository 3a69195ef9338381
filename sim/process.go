package sim

import (
	"slices"
	"time"
)

// Process is one incarnation of a program on a machine. Servers are callbacks
// on its timers; straight-line programs run as its tasks. After it dies none
// of its code runs again, and devices ignore what is done in its name.
type Process struct {
	machine *Machine
	world   *World
	name    string
	dead    bool
	onExit  []func()
	tasks   []*task // the unfinished ones
	running *task
	pauses  int
	held    []waitingTimer // came due during a pause
}

// Machine is where the process runs.
func (p *Process) Machine() *Machine { return p.machine }

// World is the world that the process is in.
func (p *Process) World() *World { return p.world }

// Now is the monotonic time.
func (p *Process) Now() time.Duration { return p.world.now }

// Deadline is the instant d from now, or Never if that is out of range.
func (p *Process) Deadline(d time.Duration) time.Duration { return p.world.Deadline(d) }

// WallMillis reads the machine's wall clock.
func (p *Process) WallMillis() int64 { return p.machine.WallMillis() }

// Rand returns a new stream for one component of this incarnation.
func (p *Process) Rand(name string) *Rand { return p.world.Rand(p.name + "/" + name) }

// NewTimer returns a stopped timer of this process.
func (p *Process) NewTimer(fire func()) *Timer {
	return &Timer{world: p.world, process: p, fire: fire, position: notQueued}
}

// After runs fire once, d from now.
func (p *Process) After(d time.Duration, fire func()) *Timer {
	timer := p.NewTimer(fire)
	timer.Reset(d)
	return timer
}

// Every runs fire after each interval until the timer is stopped.
func (p *Process) Every(interval time.Duration, fire func()) *Timer {
	Assert(interval > 0, "a periodic timer has a positive interval")
	var timer *Timer
	timer = p.After(interval, func() {
		timer.Reset(interval)
		fire()
	})
	return timer
}

// Spend charges CPU time to the machine, which runs nothing else meanwhile.
func (p *Process) Spend(cost time.Duration) {
	p.machine.cpu.busyUntil = p.machine.IdleAt() + cost
}

// Pause freezes this process alone until the matching Resume. Pauses nest.
func (p *Process) Pause() { p.pauses++ }

// Resume ends one Pause. Whatever came due meanwhile then runs, in order.
func (p *Process) Resume() {
	Assert(p.pauses > 0, "a process resumes only after a pause")
	if p.pauses--; p.pauses == 0 {
		cpu := &p.machine.cpu
		cpu.waiting, p.held = append(cpu.waiting, p.held...), nil
		cpu.scheduleWake()
	}
}

// Alive reports whether the process still runs.
func (p *Process) Alive() bool { return !p.dead }

// OnExit registers a device or supervisor to be told when the process dies.
func (p *Process) OnExit(exited func()) { p.onExit = append(p.onExit, exited) }

// Kill ends the process at once. A process may kill itself; its current
// callback then runs to its end, but to no effect.
func (p *Process) Kill() {
	if p.dead {
		return
	}
	p.dead = true
	p.machine.processes = slices.DeleteFunc(p.machine.processes, func(other *Process) bool { return other == p })
	for _, exited := range p.onExit {
		exited()
	}
	p.unwindTasks()
}
