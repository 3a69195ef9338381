package apptest

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

const (
	restartDelay = time.Second      // follows an instance that exits with an error
	stopTimeMax  = 30 * time.Second // that a stop fault gives an instance to shut down
	zombieLife   = 10 * time.Second // beside its replacement
)

// Code is an application's main function. One of the two is set.
type Code struct {
	Goroutine func(context.Context, *Process) error
	Task      func(context.Context, *Process, *client.Host) error
}

// application is code on a machine of its own, under a supervisor. It implements nemesis.Client.
type application struct {
	stage   *stage
	machine *sim.Machine
	code    Code
	restart *sim.Timer

	current *instance
	zombies []*instance
	started int
	holds   int
	retired bool // its work is done, or the run is

	failure  error // that an instance last returned
	failedAt time.Duration
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Start runs an application on a new machine of that name.
func (t *Trial) Start(name string, code Code) {
	if code.Task == nil {
		t.usesGoroutines.Store(true)
	}
	t.command(func(s *stage) error {
		targetable := nemesis.Fault{Kind: nemesis.Pause, Target: nemesis.Target(name), On: nemesis.OnAppend}.Validate(s.targets()) == nil
		switch {
		case !namePattern.MatchString(name):
			return fmt.Errorf("%q cannot name an application: use up to 63 letters, digits, dots, dashes and underscores", name)
		case targetable || name == "operator" || name == testName:
			return fmt.Errorf("the name %q is taken by a machine or a role: give each application its own", name)
		case s.over:
			return fmt.Errorf("%s cannot start after Finish", name)
		}
		racks := s.targets().Racks
		a := &application{stage: s, machine: s.World.NewMachine(name, racks[len(s.applications)%len(racks)]), code: code}
		a.restart = s.World.NewTimer(a.start)
		s.applications = append(s.applications, a)
		s.Nemesis.AddClient(a)
		a.start()
		return nil
	})
}

func (a *application) Machine() *sim.Machine { return a.machine }

func (a *application) Crash() (restart func()) {
	restart = a.holdDown()
	if a.current != nil {
		a.current.end("was killed")
	}
	return restart
}

func (a *application) Stop() (restart func()) {
	restart = a.holdDown()
	if i := a.current; i != nil && !i.stopping {
		i.stop()
		a.stage.World.After(stopTimeMax, func() { i.end("was killed, " + stopTimeMax.String() + " after it was asked to stop") })
	}
	return restart
}

func (a *application) Duplicate() (wake func()) {
	zombie := a.current
	if zombie == nil {
		return func() {}
	}
	zombie.inside.Pause()
	a.current, a.zombies = nil, append(a.zombies, zombie)
	a.start()
	return func() {
		zombie.inside.Resume()
		a.stage.World.After(zombieLife, func() { zombie.end("was killed, since it had been replaced") })
	}
}

func (a *application) holdDown() (release func()) {
	a.holds++
	return func() {
		a.holds--
		a.restart.Reset(0)
	}
}

func (a *application) start() {
	if a.current != nil || a.holds > 0 || a.retired {
		return
	}
	s, name := a.stage, a.machine.Name()
	if a.started++; a.started > 1 {
		name += "#" + strconv.Itoa(a.started)
	}
	i := s.newInstance(name, a.machine.Start("application"), a.code.Task != nil)
	i.onReturn, i.onExit = func(err error) { a.returned(i, err) }, func() { a.exited(i) }
	a.current, s.upsetAt = i, s.World.Now()
	s.trial.notes.tell(s.World.Now(), name, "started")
	i.launch(a.code)
}

func (a *application) returned(i *instance, err error) {
	switch {
	case i.stopping:
		i.end("shut down")
	case err != nil:
		a.failure, a.failedAt = err, i.inside.Now()
		i.end("exited: " + err.Error())
	default:
		a.retired = a.retired || a.current == i
		i.end("finished")
	}
}

func (a *application) exited(i *instance) {
	a.zombies = slices.DeleteFunc(a.zombies, func(zombie *instance) bool { return zombie == i })
	if a.current == i {
		a.current = nil
		a.restart.Reset(restartDelay)
	}
	a.stage.upsetAt = a.stage.World.Now()
}

// living lists its instances that have not ended.
func (a *application) living() []*instance {
	if a.current == nil {
		return slices.Clone(a.zombies)
	}
	return append(slices.Clone(a.zombies), a.current)
}

func (i *instance) stop() {
	i.stopping = true
	i.inside.After(0, i.cancel)
}
