package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// restTime lies between two rounds of drawn faults.
const restTime = 10 * time.Second

// Effect is a fault and the machines that it struck.
type Effect struct {
	Kind     nemesis.Kind `json:"kind"`
	Machines []string     `json:"machines"`
}

func (e Effect) String() string {
	return strings.TrimSpace(string(e.Kind) + " " + strings.Join(e.Machines, ","))
}

func effectsOf(strikes ...nemesis.Strike) []Effect {
	effects := make([]Effect, len(strikes))
	for i, strike := range strikes {
		effects[i] = Effect{strike.Fault.Kind, append([]string{}, strike.Machines...)}
	}
	return effects
}

// Inject strikes now. The fault lasts for its For or, without that, until Heal or Restart ends it.
func (s *Server) Inject(fault nemesis.Fault) (Effect, error) {
	return ask(s, func() (Effect, error) { return s.inject(fault) })
}

func (s *Server) inject(fault nemesis.Fault) (Effect, error) {
	stage := s.run.Stage()
	switch err := fault.Validate(stage); {
	case err != nil:
		return Effect{}, err
	case fault.At != 0 || fault.On != "":
		return Effect{}, errors.New("a fault strikes at once here, so it takes neither at nor on")
	case fault.StrikesClient(stage):
		return Effect{}, fmt.Errorf("%s cannot strike a real client: aim at brokers, or reset the clients' connections", fault.Kind)
	case fault.For == 0 && slices.Contains([]nemesis.Kind{nemesis.Swizzle, nemesis.DelayRequest, nemesis.DelayResponse}, fault.Kind):
		return Effect{}, fmt.Errorf("%s needs a length, such as --for 10s", fault.Kind)
	}
	strike := s.run.Nemesis.Inject(fault)
	if strike.Skipped != "" {
		return Effect{}, fmt.Errorf("%s %s did not strike: %s", fault.Kind, fault.Target, strike.Skipped)
	}
	return effectsOf(strike)[0], nil
}

// Heal ends the faults that struck the target, or all if it is empty, and returns them. Nodes that were down start again.
func (s *Server) Heal(target nemesis.Target) ([]Effect, error) {
	return ask(s, func() ([]Effect, error) {
		if target == "" {
			s.run.Nemesis.Disarm()
			return effectsOf(s.run.Nemesis.End(func(nemesis.Strike) bool { return true })...), nil
		}
		machines, err := s.aim(nemesis.Fault{Kind: nemesis.Pause, Target: target})
		return effectsOf(s.run.Nemesis.End(func(strike nemesis.Strike) bool { return struckAny(strike, machines) })...), err
	})
}

// Restart starts the target's nodes that a fault holds down, and returns their names. One that runs
// is first shut down in order. An empty target is every node that is down. Each keeps its address and its disks.
func (s *Server) Restart(target nemesis.Target) ([]string, error) {
	return ask(s, func() ([]string, error) {
		machines := []string{}
		for name, running := range s.servers {
			if !running {
				machines = append(machines, name)
			}
		}
		if stop := (nemesis.Fault{Kind: nemesis.Stop, Target: target}); target != "" {
			if stop.StrikesClient(s.run.Stage()) {
				stop.Kind = nemesis.PowerLoss // which is refused for clients alone
			}
			var err error
			if machines, err = s.aim(stop); err != nil {
				return nil, err
			}
		}
		return s.restart(machines), nil
	})
}

// servers yields the machines of the nodes and of the schema registry, and whether each has a process.
func (s *Server) servers(yield func(machine string, running bool) bool) {
	for _, n := range s.run.Cluster.Nodes() {
		if !yield(n.Machine().Name(), n.Running()) {
			return
		}
	}
	for i, address := range s.run.Registries() {
		if !yield(address.Host, s.run.RegistryRuns(i)) {
			return
		}
	}
}

func (s *Server) restart(machines []string) (restarted []string) {
	restarted = []string{}
	for name, running := range s.servers {
		if slices.Contains(machines, name) {
			restarted = append(restarted, name)
			if running {
				s.run.Nemesis.Inject(nemesis.Fault{Kind: nemesis.Stop, Target: nemesis.Target(name), For: nemesis.Duration(time.Millisecond)})
			}
		}
	}
	keepsDown := []nemesis.Kind{nemesis.Stop, nemesis.Crash, nemesis.PowerLoss, nemesis.DiskReplace, nemesis.Pause}
	ended := s.run.Nemesis.End(func(strike nemesis.Strike) bool {
		return slices.Contains(keepsDown, strike.Fault.Kind) && struckAny(strike, machines)
	})
	// A fault ends on all its machines, so it strikes again, before they can start, on those that were not asked for.
	for _, strike := range ended {
		if others := slices.DeleteFunc(slices.Clone(strike.Machines), func(name string) bool { return slices.Contains(machines, name) }); len(others) > 0 {
			strike.Fault.Target = nemesis.Target(strings.Join(others, ","))
			s.run.Nemesis.Inject(strike.Fault)
		}
	}
	return restarted
}

// aim names the machines that a fault would strike.
func (s *Server) aim(fault nemesis.Fault) ([]string, error) {
	if err := fault.Validate(s.run.Stage()); err != nil {
		return nil, err
	}
	machines := s.run.Nemesis.Aim(fault.Target, fault.Choice)
	if len(machines) == 0 {
		return nil, fmt.Errorf("no machine is %s now", fault.Target)
	}
	return machines, nil
}

func struckAny(strike nemesis.Strike, machines []string) bool {
	return slices.ContainsFunc(strike.Machines, func(name string) bool { return slices.Contains(machines, name) })
}

// playRound draws one round of faults for the topics that exist by now, and arranges the next.
func (s *Server) playRound(round uint64) {
	scenario, stage := s.options.Scenario, s.run.Stage()
	if stage.Partitions = slices.DeleteFunc(stage.Partitions, event.Partition.IsInternal); len(stage.Partitions) == 0 {
		s.rounds = s.run.World.After(time.Second, func() { s.playRound(round) })
		return
	}
	duration := scenario.Workload.Duration
	schedule := nemesis.Draw(scenario.Faults, stage, duration, s.options.Seed+round)
	if round == 0 {
		schedule = append(schedule, scenario.Schedule...)
	}
	s.run.Nemesis.Play(slices.DeleteFunc(schedule, func(fault nemesis.Fault) bool {
		return fault.StrikesClient(stage) || fault.Kind == nemesis.DeleteGroup || fault.Validate(stage) != nil
	}), duration)
	s.rounds = s.run.World.After(duration, func() {
		s.run.Nemesis.Resume()
		s.rounds = s.run.World.After(restTime, func() {
			s.run.Nemesis.End(func(nemesis.Strike) bool { return true })
			s.playRound(round + 1)
		})
	})
}
