package apptest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// onEffect is the moment at which the fault's target has caused an effect, and does not know yet.
const onEffect nemesis.Trigger = "effect"

// storm is the phase in which a plan's faults strike.
type storm struct {
	plan      *Plan
	unleashed bool
	endsAt    time.Duration
	armed     nemesis.Schedule // wait for an effect
}

// Unleash starts the plan's faults, unless that has happened.
func (t *Trial) Unleash() { t.command((*stage).unleash) }

func (s *stage) unleash() error {
	if s.storm.unleashed {
		return nil
	}
	plan := s.storm.plan
	if plan == nil {
		plan = s.draw()
	}
	for i, fault := range plan.Schedule {
		if err := validate(fault, s.targets()); err != nil {
			return fmt.Errorf("fault %d of the schedule, %v, does not fit this test: %w", i+1, fault, err)
		}
	}
	s.trial.notes.edit(func(o *Outcome) { o.Plan = plan })
	if planned := s.trial.watch.Planned; planned != nil {
		planned(*plan)
	}
	if s.storm.unleashed = true; len(plan.Schedule) > 0 {
		s.play(*plan)
	}
	return nil
}

func (s *stage) play(plan Plan) {
	duration := time.Duration(plan.Duration)
	s.storm.endsAt = s.World.Deadline(duration)
	s.World.After(duration, s.heal)
	var usual nemesis.Schedule
	for _, fault := range plan.Schedule {
		if fault.On == onEffect {
			s.World.After(time.Duration(fault.At), func() { s.storm.armed = append(s.storm.armed, fault) })
		} else {
			usual = append(usual, fault)
		}
	}
	s.Nemesis.Resume()
	s.Nemesis.Play(usual, duration)
}

func (s *stage) heal() {
	s.Nemesis.Heal()
	s.upsetAt = s.World.Now()
}

func (s *stage) isStormy() bool { return s.World.Now() < s.storm.endsAt }

func validate(fault nemesis.Fault, targets nemesis.Stage) error {
	if fault.On == onEffect {
		fault.On = nemesis.OnAppend // any trigger that the nemesis knows
	}
	return fault.Validate(targets)
}

// draw gives the seed's faults for the cluster as `kafsim run` does, and more for the applications.
func (s *stage) draw() *Plan {
	targets, duration := s.targets(), s.scenario.Workload.Duration
	targets.Partitions = slices.DeleteFunc(targets.Partitions, event.Partition.IsInternal)
	if len(s.applications) > 0 {
		targets.Clients = s.applicationNames()
	}
	var schedule nemesis.Schedule
	if len(targets.Partitions) > 0 {
		schedule = nemesis.Draw(s.scenario.Faults, targets, duration, s.trial.Seed)
	}
	schedule = slices.DeleteFunc(schedule, func(fault nemesis.Fault) bool { return fault.Kind == nemesis.DeleteGroup })
	schedule = slices.Concat(schedule, s.drawForApplications(duration), s.scenario.Schedule)
	slices.SortStableFunc(schedule, func(a, b nemesis.Fault) int { return cmp.Compare(a.At, b.At) })
	return &Plan{nemesis.Duration(duration), append(nemesis.Schedule{}, schedule...)}
}

// drawForApplications aims at the time between an effect and its commit, which is too short for chance to find often.
func (s *stage) drawForApplications(duration time.Duration) (schedule nemesis.Schedule) {
	const gap = 10 * time.Second
	profile := s.scenario.Faults
	kinds := slices.DeleteFunc(
		[]nemesis.Kind{nemesis.Crash, nemesis.Crash, nemesis.Crash, nemesis.Stop, nemesis.Zombie, nemesis.Pause, nemesis.Isolate},
		func(kind nemesis.Kind) bool { return len(profile.Kinds) > 0 && !slices.Contains(profile.Kinds, kind) })
	if profile.Severity == nemesis.None || len(kinds) == 0 || len(s.applications) == 0 {
		return nil
	}
	random := s.World.Rand("faults of applications")
	upTo := func(limits ...time.Duration) nemesis.Duration {
		return nemesis.Duration(random.Between(0, sim.Pick(random, limits)).Truncate(time.Millisecond))
	}
	for range 1 + random.Int(2+int(duration/gap)) {
		fault := nemesis.Fault{
			At: upTo(duration - time.Millisecond), Kind: sim.Pick(random, kinds), Target: nemesis.Target(sim.Pick(random, s.applicationNames())),
			For: nemesis.Duration(time.Millisecond) + upTo(time.Second, 10*time.Second, time.Minute),
		}
		if len(s.effects) > 0 && random.Percent(60) {
			fault.On, fault.Delay = onEffect, upTo(0, 0, 20*time.Millisecond, time.Second)
		}
		schedule = append(schedule, fault)
	}
	return schedule
}

// triggerOnEffect lets the faults strike that waited for an effect from that machine.
func (s *stage) triggerOnEffect(machine string) {
	s.storm.armed = slices.DeleteFunc(s.storm.armed, func(fault nemesis.Fault) bool {
		due := s.isStormy() && string(fault.Target) == machine
		if due {
			s.World.After(time.Duration(fault.Delay), func() {
				if s.isStormy() {
					s.Nemesis.Inject(fault)
				}
			})
		}
		return due
	})
}

// Inject strikes now, even beyond Kafka's promise.
func (t *Trial) Inject(fault nemesis.Fault) {
	t.command(func(s *stage) error {
		needsLength := slices.Contains([]nemesis.Kind{nemesis.Swizzle, nemesis.DelayRequest, nemesis.DelayResponse}, fault.Kind)
		switch err := fault.Validate(s.targets()); {
		case err != nil:
			return fmt.Errorf("cannot inject the fault: %w", err)
		case needsLength && fault.For == 0:
			return fmt.Errorf("cannot inject the fault: %s needs For", fault.Kind)
		case s.over:
			return errors.New("cannot inject a fault after Finish")
		}
		if !s.isStormy() {
			s.Nemesis.Resume()
		}
		fault.Choice = uint32(s.World.Rand(fmt.Sprint("injection ", len(s.Nemesis.Strikes()))).Uint64())
		if strike := s.Nemesis.Inject(fault); strike.Skipped != "" && !s.storm.unleashed {
			return fmt.Errorf("%s %s did not strike: %s", fault.Kind, fault.Target, strike.Skipped)
		}
		return nil
	})
}

// Heal ends the faults that are in effect.
func (t *Trial) Heal() {
	t.command(func(s *stage) error {
		s.Nemesis.Disarm()
		s.Nemesis.End(func(nemesis.Strike) bool { return true })
		return nil
	})
}
