package sim

import (
	"slices"
	"strconv"
	"time"
)

// wallEpochMillis is the true wall time at the start of every world: 2025-01-01 UTC.
const wallEpochMillis = 1_735_689_600_000

// Machine is a computer with its own wall clock, CPU and power supply. Disks
// and network links attach to it.
//
// Its faults are power loss, pauses (as by a garbage collector or a frozen
// virtual machine), and a wall clock that is skewed, drifts or jumps.
type Machine struct {
	world     *World
	index     int
	name      string
	rack      string
	off       bool
	processes []*Process // the living ones
	starts    int
	onPower   []func(on bool)
	cpu       cpu

	skew       time.Duration // at driftSince
	driftPPM   int64
	driftSince time.Duration
}

// NewMachine adds a running machine. Its name must be unique in the world.
func (w *World) NewMachine(name, rack string) *Machine {
	m := &Machine{world: w, index: len(w.machines), name: name, rack: rack}
	m.cpu = cpu{world: w, wake: w.NewTimer(m.cpu.runWaiting)}
	w.machines = append(w.machines, m)
	return m
}

// World is the world that the machine is in.
func (m *Machine) World() *World { return m.world }

// Index numbers the machines of a world from zero.
func (m *Machine) Index() int { return m.index }

// Name is also the machine's host name on the network.
func (m *Machine) Name() string { return m.name }

// Rack is the failure domain that the machine stands in.
func (m *Machine) Rack() string { return m.rack }

// Start begins a process. The machine must have power.
func (m *Machine) Start(name string) *Process {
	Assert(!m.off, "a process starts only on a machine with power")
	m.starts++
	process := &Process{
		machine: m,
		world:   m.world,
		name:    m.name + "/" + name + "#" + strconv.Itoa(m.starts),
	}
	m.processes = append(m.processes, process)
	return process
}

// Powered reports whether the machine is on.
func (m *Machine) Powered() bool { return !m.off }

// OnPower registers a device to be told when power goes or returns.
func (m *Machine) OnPower(changed func(on bool)) { m.onPower = append(m.onPower, changed) }

// PowerOff cuts the power, which kills every process.
func (m *Machine) PowerOff() {
	m.setPower(false)
	for _, process := range slices.Clone(m.processes) {
		process.Kill()
	}
}

// PowerOn restores the power. No process starts by itself.
func (m *Machine) PowerOn() { m.setPower(true) }

func (m *Machine) setPower(on bool) {
	if m.off != on {
		return
	}
	m.off = !on
	for _, changed := range m.onPower {
		changed(on)
	}
}

// Pause freezes every process until the matching Resume. Pauses nest. The
// network and the disks keep working.
func (m *Machine) Pause() { m.cpu.pauses++ }

// Resume ends one Pause. Whatever came due meanwhile then runs, in order.
func (m *Machine) Resume() {
	Assert(m.cpu.pauses > 0, "a machine resumes only after a pause")
	m.cpu.pauses--
	m.cpu.scheduleWake()
}

// IdleAt is when the CPU has done the work charged so far. What that work
// sends leaves the machine no earlier.
func (m *Machine) IdleAt() time.Duration { return max(m.cpu.busyUntil, m.world.now) }

// SetClock makes the wall clock jump to skew away from true time, and drift
// from there by driftPPM parts per million.
func (m *Machine) SetClock(skew time.Duration, driftPPM int64) {
	m.skew, m.driftPPM, m.driftSince = skew, driftPPM, m.world.now
}

// WallMillis reads the machine's wall clock, in milliseconds since 1970.
func (m *Machine) WallMillis() int64 {
	now := m.world.now
	drift := time.Duration((now - m.driftSince).Milliseconds() * m.driftPPM)
	return m.world.epochMillis + (now + m.skew + drift).Milliseconds()
}
