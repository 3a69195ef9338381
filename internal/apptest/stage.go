package apptest

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/internal/tap"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// The history and the brokers' events take this much before a run gives no verdict.
const (
	recordsMax = 10_000_000
	eventsMax  = 100_000_000
)

// stage is all of a trial that belongs to the world.
type stage struct {
	*workloads.OpenRun
	trial    *Trial
	scenario *scenario.Scenario
	tap      *tap.Tap

	own          *instance    // the test's
	director     *sim.Process // waits on the test's behalf, where no fault strikes
	applications []*application
	instances    map[*sim.Process]*instance // the living
	lives        []Life
	upsetAt      time.Duration // when a fault last ended, or an instance came or went
	effects      []*Effect
	feed         feed
	storm        storm

	finishing bool
	over      bool   // the applications have had their time, so expected effects must have happened
	stacks    string // of the applications, if they had not
}

// newStage boots the cluster, and readies the trial for the test.
func newStage(t *Trial, job Job) (_ *stage, err error) {
	s := &stage{trial: t, scenario: t.setup.Scenario(job.Seed), instances: map[*sim.Process]*instance{}, storm: storm{plan: job.Plan}}
	s.OpenRun, err = workloads.Open(s.scenario, workloads.OpenOptions{Seed: job.Seed, Network: netsim.Datacenter(), Events: s.observe, EventsMax: eventsMax})
	if err != nil {
		return nil, err
	}
	s.tap = tap.New(s.World, s.Cluster, recordsMax)
	s.Network.Spy(s.spyOn)
	s.World.SetWallClock(time.Now().Add(-time.Minute).UnixMilli())
	if err := s.Boot(); err != nil {
		s.World.Close()
		return nil, err
	}
	s.World.RunUntil(s.World.Now().Truncate(time.Second) + time.Second)
	s.World.SetWallClock(time.Now().UnixMilli())
	for _, address := range s.Cluster.Bootstrap() {
		t.brokers = append(t.brokers, address.String())
	}
	s.own, s.director = s.newInstance(testName, s.Outside, false), s.World.NewMachine("director", "").Start("director")
	t.Process, t.loop, t.stage = s.own.Process, newLoop(s.World.Now()), s
	return s, nil
}

func (s *stage) observe(entry event.Entry) {
	s.tap.Observe(entry)
	switch e := entry.Event.(type) {
	case event.GroupRebalanced:
		s.tell(entry, "began generation %d of the group %s, with %d member(s)", e.Generation, e.Group, e.Members)
	case event.MemberExpired:
		s.tell(entry, "dropped a silent member of the group %s", e.Group)
	case event.BecameLeader:
		if e.Epoch > 0 && !e.Partition.IsInternal() {
			s.tell(entry, "leads %v in epoch %d", e.Partition, e.Epoch)
		}
	}
}

func (s *stage) tell(entry event.Entry, format string, arguments ...any) {
	s.trial.notes.tell(entry.Time, fmt.Sprint("node-", entry.Node), fmt.Sprintf(format, arguments...))
}

// targets is what faults can aim at now.
func (s *stage) targets() nemesis.Stage {
	targets := s.Stage()
	targets.Clients = append(targets.Clients, s.applicationNames()...)
	return targets
}

func (s *stage) applicationNames() (names []string) {
	for _, a := range s.applications {
		names = append(names, a.machine.Name())
	}
	return names
}

func (s *stage) living() (instances []*instance) {
	for _, a := range s.applications {
		instances = append(instances, a.living()...)
	}
	return instances
}

// endAll cuts every goroutine off from the world.
func (s *stage) endAll() {
	for _, a := range s.applications {
		a.retired = true
	}
	for _, i := range append(s.living(), s.own) {
		i.end("ended with the run")
	}
}
