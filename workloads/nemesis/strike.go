package nemesis

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Strike is what became of a fault that came due.
type Strike struct {
	Fault    Fault
	Time     time.Duration // since the run began
	Until    time.Duration // when it ends
	Machines []string      // the target, as it then stood
	Files    []string      // that bit rot hit, one for each of Machines; empty where the disk was
	Skipped  string        // why it did not happen; empty if it did
	Beyond   string        // how it went beyond what Kafka promises to survive, if it did
}

// action is one fault as it strikes.
type action struct {
	*Nemesis
	fault     Fault
	targets   []*sim.Machine
	peers     []*sim.Machine  // the other side of a network fault
	partition event.Partition // the trigger's, if it has one
	port      int             // that a network fault is striking
	random    *sim.Rand
	files     []string
	undo      []func() // what ends it
}

func (a *action) perform() {
	switch info, _ := a.fault.Kind.info(); info.device {
	case network:
		for _, a.port = range a.ports() {
			a.breakNetwork()
		}
	case process, hardware, storage, application:
		for _, s := range a.serversOf(a.targets) {
			a.breakServer(s)
		}
		for _, client := range a.setting.Clients {
			if slices.Contains(a.targets, client.Machine()) {
				a.breakClient(client)
			}
		}
	case machine:
		for _, m := range a.targets {
			a.breakMachine(m)
		}
	case cluster:
		a.operate()
	}
}

// span is how long the fault lasts from now.
func (a *action) span() time.Duration {
	switch left := a.healAt - a.world.Now(); {
	case a.fault.Kind.isInstant():
		return 0
	case a.fault.For == 0:
		return left
	default:
		return min(left, time.Duration(a.fault.For))
	}
}

func (a *action) until(end func()) { a.undo = append(a.undo, end) }

func (a *action) end() {
	undo := a.undo
	a.undo = nil
	for _, end := range undo {
		end()
	}
}

func (a *action) breakNetwork() {
	network, out := a.setting.Network, a.route(a.targets, a.peers)
	switch a.fault.Kind {
	case Partition:
		a.until(network.Partition(out, out.Reverse()))
	case Isolate:
		out = a.route(a.targets, slices.Concat(a.machines, a.strangers))
		a.until(network.Partition(out, out.Reverse()))
	case OneWay:
		a.until(network.Partition(out))
	case Bridge:
		var sides [2][]*sim.Machine
		for i, m := range a.peers { // nodes come first, so each side gets its share of them
			sides[i%2] = append(sides[i%2], m)
		}
		across := a.route(sides[0], sides[1])
		a.until(network.Partition(across, across.Reverse()))
	case Clog:
		a.until(network.Clog(out))
	case Swizzle:
		a.swizzle()
	case Reset, ResetOneEnd:
		network.Reset(out, a.fault.Kind == Reset)
	case HalfOpen:
		network.Sever(out)
	case SlowRequests:
		a.slowRequests()
	}
}

// swizzle clogs each target at a random time in the first half of the fault,
// and releases it at one in the second.
func (a *action) swizzle() {
	span := a.span()
	for _, target := range a.targets {
		out, release := a.route([]*sim.Machine{target}, a.peers), func() {}
		if a.fault.Peers == "" {
			out.To = a.machines
		}
		clog := a.world.After(a.random.Between(0, span/2), func() { release = a.setting.Network.Clog(out, out.Reverse()) })
		a.world.After(a.random.Between(span/2, span), func() { release() })
		a.until(func() {
			clog.Stop()
			release()
		})
	}
}

func (a *action) route(from, to []*sim.Machine) netsim.Route {
	return netsim.Route{From: from, To: to, Port: a.port}
}

func (a *action) breakServer(s *server) {
	if a.fault.Kind.stopsUncleanly() {
		s.hazards++
		a.until(func() { s.hazards-- })
	}
	drive := s.node.DataDisk()
	if a.fault.Disk == MetadataDisk {
		drive = s.node.MetadataDisk()
	}
	switch a.fault.Kind {
	case Stop:
		a.until(s.holdDown())
		s.node.Stop()
	case Crash:
		a.until(s.holdDown())
		s.node.Crash()
	case PowerLoss:
		a.until(s.cutPower())
	case DiskReplace:
		a.until(s.holdDown())
		s.node.Crash()
		drive.Replace()
		// A voter that forgot its votes could elect a second leader.
		s.retired = s.retired || a.fault.Disk == MetadataDisk && s.node.IsController()
	case DiskStall:
		a.until(drive.Stall())
	case DiskError:
		a.until(drive.Fail())
	case DiskFull:
		a.until(drive.Fill())
	case BitRot:
		path, _ := drive.Rot(a.random)
		a.files = append(a.files, path)
	}
	if a.fault.Kind.destroysData() {
		a.view.noteDestroyed(s)
	}
}

func (a *action) breakClient(client Client) {
	switch a.fault.Kind {
	case Stop:
		a.until(client.Stop())
	case Crash:
		a.until(client.Crash())
	case Zombie:
		a.until(client.Duplicate())
	default:
		a.breakState(client)
	}
}

func (a *action) breakMachine(m *sim.Machine) {
	if a.fault.Kind == Pause {
		m.Pause()
		a.until(m.Resume)
		return
	}
	m.SetClock(time.Duration(a.fault.Skew), a.fault.DriftPPM)
	a.until(func() { m.SetClock(0, 0) })
}

func without(machines, others []*sim.Machine) []*sim.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *sim.Machine) bool { return slices.Contains(others, m) })
}
