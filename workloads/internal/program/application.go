package program

import (
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

const (
	// restartDelay follows an instance that exits by itself.
	restartDelay = time.Second
	// stopTimeMax is how long an instance has to shut down before it is killed.
	stopTimeMax = 30 * time.Second
	// zombieLife is how long a zombie runs beside its replacement.
	zombieLife = 10 * time.Second
)

// Application is one client machine's program under a supervisor, which runs an
// instance of it whenever no fault holds it down. It implements nemesis.Client.
type Application struct {
	rig       *Rig
	machine   *sim.Machine
	network   *netsim.Network
	bootstrap []netsim.Address

	run     func(*instance) // nil until launched
	current *instance
	zombies []*instance
	started int
	holds   int
	restart *sim.Timer
	hardware
}

// instance is one process of an application. It exits when its code returns.
type instance struct {
	application *Application
	name        string // unique in the run, such as "producer-2#3"
	number      int    // among the application's, from 1
	host        *client.Host
	process     *sim.Process
	clients     []history.Process

	stopping bool   // it has been asked to shut down in order
	onStop   func() // may be set, to cut a blocking call short
}

// NewApplication returns an application that runs nothing until its program launches it.
func NewApplication(rig *Rig, machine *sim.Machine, network *netsim.Network, bootstrap []netsim.Address) *Application {
	a := &Application{rig: rig, machine: machine, network: network, bootstrap: bootstrap}
	a.restart = machine.World().NewTimer(a.start)
	return a
}

// Machine is where the application runs.
func (a *Application) Machine() *sim.Machine { return a.machine }

// Crash kills the current instance.
func (a *Application) Crash() (restart func()) {
	restart = a.holdDown()
	if a.current != nil {
		a.current.process.Kill()
	}
	return restart
}

// Stop asks the current instance to shut down in order.
func (a *Application) Stop() (restart func()) {
	restart = a.holdDown()
	if i := a.current; i != nil && !i.stopping {
		i.process.After(0, i.stop)
		a.machine.World().After(stopTimeMax, i.process.Kill)
	}
	return restart
}

// Duplicate freezes the current instance and starts another, as a supervisor
// does that takes it for dead. Once woken, the old one runs on for a while.
func (a *Application) Duplicate() (wake func()) {
	zombie := a.current
	if zombie == nil {
		return func() {}
	}
	zombie.process.Pause()
	a.current, a.zombies = nil, append(a.zombies, zombie)
	a.start()
	return func() {
		zombie.process.Resume()
		a.machine.World().After(zombieLife, zombie.process.Kill)
	}
}

// launch gives the application its code, and starts it.
func (a *Application) launch(run func(*instance)) {
	a.run = run
	a.start()
}

// calm reports whether exactly one instance runs, and will go on running.
func (a *Application) calm() bool {
	return len(a.zombies) == 0 && a.current != nil && !a.current.stopping
}

func (a *Application) holdDown() (release func()) {
	a.holds++
	return func() {
		a.holds--
		a.restart.Reset(0)
	}
}

func (a *Application) start() {
	if a.run == nil || a.current != nil || a.holds > 0 || !a.machine.Powered() {
		return
	}
	a.started++
	process, run := a.machine.Start("application"), a.run
	i := &instance{
		application: a, name: a.machine.Name(), number: a.started, process: process,
		host: &client.Host{Process: process, Network: a.network, Bootstrap: a.bootstrap},
	}
	if a.started > 1 {
		i.name += "#" + strconv.Itoa(a.started)
	}
	a.current = i
	process.OnExit(i.exited)
	process.Go(func() {
		run(i)
		process.Kill()
	})
	a.rig.announce()
}

// operatorInstance stands for the operator's process where an instance is needed.
func (r *Rig) operatorInstance(name string) *instance {
	return &instance{application: &Application{rig: r}, name: name, host: r.Operator, process: r.Operator.Process}
}

// enrol adds one of the instance's clients to the history, which learns of its end too.
func (i *instance) enrol() history.Process {
	i.clients = append(i.clients, i.application.rig.Recorder.Process(i.name))
	return i.clients[len(i.clients)-1]
}

// await is Rig.await, which also ends when the instance is asked to stop.
func (i *instance) await(condition func() bool) bool {
	i.application.rig.await(i.process, sim.Never, func() bool { return i.stopping || condition() })
	return !i.stopping
}

func (i *instance) stop() {
	i.stopping = true
	if i.onStop != nil {
		i.onStop()
	}
	i.application.rig.announce()
}

func (i *instance) exited() {
	a := i.application
	for _, process := range i.clients {
		a.rig.Recorder.Crash(process)
	}
	a.zombies = slices.DeleteFunc(a.zombies, func(zombie *instance) bool { return zombie == i })
	if a.current == i {
		a.current = nil
		a.restart.Reset(restartDelay)
	}
	a.rig.announce()
}

func allCalm(applications []*Application) bool {
	return !slices.ContainsFunc(applications, func(a *Application) bool { return !a.calm() })
}
