package nemesis

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// faultsMax bounds a drawn schedule. A long run spreads its faults more thinly.
const faultsMax = 2000

// drawer makes one seed's schedule.
type drawer struct {
	random    *sim.Rand
	stage     Stage
	duration  time.Duration
	harsh     bool
	frantic   bool
	windows   []window // that this seed lays ambushes in
	permitted []Kind
	triggers  []TriggerInfo
	favoured  []Kind // the few that this seed uses
	schedule  Schedule
}

// Draw returns a seed's faults for a phase of that duration. It does not know
// Kafka's settings, so a weak cluster meets the same faults as a strong one.
//
// Each seed first picks a few kinds and a pace (swarm testing): a run that uses
// every kind is down most of the time, and reaches no deep state. Some seeds
// also lay a siege: one long fault that wears an ISR down, and a blow timed on that.
func Draw(profile Profile, stage Stage, duration time.Duration, seed uint64) Schedule {
	d := &drawer{
		random: sim.NewRand(seed, "schedule"), stage: stage, duration: duration,
		harsh: profile.Severity == Harsh, frantic: profile.Severity == Frantic,
		permitted: slices.DeleteFunc(profile.permitted(), func(kind Kind) bool { return !stage.offers(kind) }),
	}
	d.triggers = slices.DeleteFunc(Triggers(), func(info TriggerInfo) bool {
		return !stage.awaits(info.Trigger) || info.Trigger.franticOnly() && !d.frantic
	})
	if len(d.permitted) == 0 || duration < time.Millisecond {
		return nil
	}
	if d.frantic {
		d.frenzy()
	} else {
		d.scatter()
	}
	d.drawAbroad(profile, seed)
	slices.SortStableFunc(d.schedule, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	return d.schedule
}

func (d *drawer) scatter() {
	d.favoured = favour(d.random, d.permitted, 10)
	gap := sim.Pick(d.random, []time.Duration{2 * time.Second, 4 * time.Second, 8 * time.Second})
	if d.random.Percent(40) && d.siege() {
		gap *= 3
	}
	gap = max(min(gap, d.duration/2), d.duration/faultsMax)
	for at := d.between(0, 2*gap); at < Duration(d.duration); at += d.between(time.Millisecond, 2*gap) {
		d.add(d.scattered(at))
	}
}

// scattered is one independent fault, which may wait for a moment.
func (d *drawer) scattered(at Duration) Fault {
	fault := d.untimed(at)
	if d.random.Percent(35) {
		fault = d.waitingFor(fault, sim.Pick(d.random, d.triggers))
	}
	return d.detailed(fault)
}

func (d *drawer) untimed(at Duration) Fault {
	fault := Fault{At: at, Kind: sim.Pick(d.random, d.favoured), For: d.span()}
	fault.Target = d.target(fault.Kind)
	return fault
}

// waitingFor times a fault on a trigger and, unless it is for clients, aims it at whom that moment concerns.
func (d *drawer) waitingFor(fault Fault, trigger TriggerInfo) Fault {
	fault.On, fault.Delay = trigger.Trigger, d.delay()
	switch {
	case d.isClient(fault.Target):
	case trigger.hasPartition && d.random.Percent(50):
		fault.Target = sim.Pick(d.random, []Target{roleLeader, roleLeader, roleFollower, roleFollowers, roleISR})
	default:
		fault.Target = sim.Pick(d.random, []Target{roleSubject, roleSubject, roleController, fault.Target})
	}
	return fault
}

// siege cuts replicas off from their leaders while the controllers keep their
// quorum, for long enough that ISRs shrink, and then strikes what is left.
func (d *drawer) siege() bool {
	wall, ok := d.pickPermitted(Partition, Partition, OneWay, Clog, DiskStall)
	if !ok {
		return false
	}
	fault := Fault{At: d.between(0, d.duration/6), Kind: wall, Target: Target(sim.Pick(d.random, d.stage.Brokers))}
	if wall != DiskStall {
		fault.Peers, fault.Listener = allBrokers, DataListener
	} else if d.random.Percent(50) {
		fault.Target = d.role(roleFollowers)
	}
	d.add(fault)
	for range 1 + d.random.Int(2) {
		if kind, ok := d.pickPermitted(Crash, Crash, PowerLoss, PowerLoss, DiskReplace, Stop, Pause, Isolate); ok {
			blow := Fault{At: fault.At, On: OnISRAlone, Delay: d.delay(), Kind: kind, Target: roleLeader, For: d.between(time.Second, 15*time.Second)}
			if d.random.Percent(50) {
				blow.On, blow.Target = OnISRShrink, sim.Pick(d.random, []Target{roleLeader, roleISR})
			}
			d.add(d.detailed(blow))
		}
	}
	return true
}

// detailed fills in the fields that depend on the fault's kind.
func (d *drawer) detailed(fault Fault) Fault {
	switch info, _ := fault.Kind.info(); {
	case fault.Kind == Detour:
		fault.Target, fault.Path = "", sim.Pick(d.random, Detours())
	case info.device == cluster:
		fault.Target = ""
	case fault.Kind.takesRequest():
		fault = d.inLane(fault, sim.Pick(d.random, d.stage.lanes()))
	case info.device == network:
		fault.Listener = sim.Pick(d.random, []string{"", "", "", DataListener, ControllerListener})
		if fault.Kind != Isolate && fault.Kind != Swizzle && fault.Listener != ControllerListener {
			fault.Peers = sim.Pick(d.random, []Target{"", "", allNodes, allClients, Target(sim.Pick(d.random, d.stage.nodes()))})
		}
		if fault.Peers == fault.Target || d.isClient(fault.Target) {
			fault.Peers, fault.Listener = "", ""
		}
	case info.device == storage:
		wipes := fault.Kind.destroysData()
		if !wipes && d.random.Percent(25) || wipes && d.harsh && d.random.Percent(5) && !d.isClient(fault.Target) {
			fault.Disk = MetadataDisk
		}
	case fault.Kind == ClockSkew:
		fault.Skew = d.between(time.Millisecond, clockErrorMax*4/5)
		if d.harsh && d.random.Percent(50) {
			fault.Skew = d.between(time.Minute, 48*time.Hour)
		}
		fault.Skew *= sim.Pick(d.random, []Duration{-1, 1})
		fault.DriftPPM = int64(d.random.Int(1001) - 500)
	}
	if fault.Kind.isInstant() {
		fault.For = 0
	}
	return fault
}

func (d *drawer) add(fault Fault) {
	fault.Choice = uint32(d.random.Uint64())
	d.schedule = append(d.schedule, fault)
}

func (d *drawer) target(kind Kind) Target {
	info, _ := kind.info()
	switch roll := d.random.Int(100); {
	case kind == Swizzle:
		return sim.Pick(d.random, []Target{allNodes, everyone})
	case len(d.stage.Registries) > 0 && info.device.strikesRegistry() && d.random.Percent(registryPercent):
		return d.registryTarget()
	case len(d.stage.Stateful) > 0 && kind.strikesStateful() && d.random.Percent(statefulPercent):
		return d.statefulTarget()
	case d.harsh && kind.destroysData() && roll < 40:
		return sim.Pick(d.random, []Target{allNodes, d.role(roleISR), d.role(roleFollowers)})
	case info.device == application || info.device != hardware && info.device != storage && kind != Bridge && roll < 30:
		return Target(sim.Pick(d.random, append([]string{allClients}, d.stage.Clients...)))
	}
	coordinators := d.stage.coordinators()
	return sim.Pick(d.random, slices.Concat(coordinators, coordinators, []Target{
		Target(sim.Pick(d.random, d.stage.nodes())), Target(sim.Pick(d.random, d.stage.nodes())),
		d.role(roleLeader), d.role(roleLeader), d.role(roleFollower), d.role(roleFollowers),
		roleController, roleController, Target(sim.Pick(d.random, d.stage.Racks)),
	}, d.stage.ensembleTargets()))
}

func (d *drawer) isClient(target Target) bool {
	return target == allClients || slices.Contains(d.stage.Clients, string(target)) || d.stage.isRegistry(string(target))
}

func (d *drawer) role(role string) Target {
	return Target(role + " of " + sim.Pick(d.random, d.stage.Partitions).String())
}

// span is a fault's length: a blip, around a broker's session timeout, around a
// request's timeout, or the rest of the phase.
func (d *drawer) span() Duration {
	span := d.usualSpan()
	if d.frantic {
		span = Duration((time.Duration(span) / franticTempo).Truncate(time.Millisecond))
	}
	return span
}

func (d *drawer) usualSpan() Duration {
	switch roll := d.random.Int(100); {
	case roll < 35:
		return d.between(10*time.Millisecond, 2*time.Second)
	case roll < 85:
		return d.between(2*time.Second, 15*time.Second)
	case roll < 96:
		return d.between(15*time.Second, 45*time.Second)
	default:
		return 0
	}
}

// delay follows a trigger: at once, within a round trip or two, or seconds later.
func (d *drawer) delay() Duration {
	longest := sim.Pick(d.random, []time.Duration{0, 2 * time.Millisecond, 500 * time.Millisecond, 5 * time.Second})
	if d.frantic {
		longest /= franticTempo
	}
	return d.between(0, longest)
}

// between is whole milliseconds, which read well in a case.
func (d *drawer) between(low, high time.Duration) Duration {
	return Duration(d.random.Between(low, max(low, high)).Truncate(time.Millisecond))
}

func (d *drawer) pickPermitted(kinds ...Kind) (Kind, bool) {
	kinds = slices.DeleteFunc(kinds, func(kind Kind) bool { return !slices.Contains(d.permitted, kind) })
	if len(kinds) == 0 {
		return "", false
	}
	return sim.Pick(d.random, kinds), true
}
