package nemesis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Setting is what a nemesis acts on.
type Setting struct {
	Stage    Stage
	Network  *netsim.Network
	Cluster  *node.Cluster
	Clients  []Client // and the registry's servers
	Operator Operator
	// RegistryLeader names a machine. It is needed if the stage has Registries.
	RegistryLeader func() string
	// Connector is needed if the stage has one.
	Connector Connector
	// Severity decides whether faults beyond Kafka's promise are skipped.
	Severity Severity
}

// Client is an application that faults can strike. Each fault returns what ends it.
type Client interface {
	Machine() *sim.Machine
	Crash() (restart func())
	Stop() (restart func())
	// Duplicate freezes the running instance and starts another in its place.
	Duplicate() (wake func())
}

// Operator sends admin requests, in the background. Amid faults they may fail.
type Operator interface {
	ElectLeaders()
	Reassign(partition event.Partition, replicas []int32)
	// Prefer reassigns a partition, and then elects the first of its replicas.
	Prefer(partition event.Partition, replicas []int32)
	AddPartition(topic string, count int32)
	AlterConfig(topic, name, value string)
	DeleteGroup(reading event.Partition)
}

// Nemesis plays a schedule. It also restarts nodes that exit by themselves.
type Nemesis struct {
	setting  Setting
	world    *sim.World
	machines []*sim.Machine // nodes, then clients
	view     view

	site      Site           // zero at the first
	home      *Nemesis       // of the first site; nil there
	abroad    []*Nemesis     // of the others, at the first
	strangers []*sim.Machine // of the other sites

	healAt  time.Duration
	healed  bool
	armed   []Fault  // wait for their trigger
	lurking []func() // give up the faults that wait for a request
	actions []*action
	strikes []Strike
}

// New returns a nemesis that does nothing yet. It must Observe the cluster from its start.
func New(world *sim.World, setting Setting) *Nemesis {
	n := &Nemesis{setting: setting, world: world}
	n.view = view{controller: event.NoLeader, ensembleLeader: event.NoLeader, byName: map[event.Partition]*partitionView{}}
	for _, member := range setting.Cluster.Nodes() {
		n.view.servers = append(n.view.servers, newServer(member))
		n.machines = append(n.machines, member.Machine())
	}
	for _, client := range setting.Clients {
		n.machines = append(n.machines, client.Machine())
	}
	return n
}

// Play starts a schedule of valid faults now, and heals them all after the duration.
func (n *Nemesis) Play(schedule Schedule, duration time.Duration) {
	n.healAt = n.world.Deadline(duration)
	n.world.After(duration, n.heal)
	for _, fault := range n.playAbroad(schedule, duration) {
		n.world.After(time.Duration(fault.At), func() {
			if fault.On == "" || n.healed {
				n.strike(fault, moment{})
			} else {
				n.armed = append(n.armed, fault)
			}
		})
	}
}

// Observe takes the cluster's next event.
func (n *Nemesis) Observe(entry event.Entry) {
	before := n.view.observe(entry)
	if len(n.armed) > 0 {
		momentsOf(entry, before, n.trigger)
	}
}

// Strikes lists the faults that have come due, in order.
func (n *Nemesis) Strikes() []Strike { return n.strikes }

// trigger strikes in an event of its own, since a node is still in the middle of the moment.
func (n *Nemesis) trigger(at moment) {
	if !slices.ContainsFunc(n.armed, func(fault Fault) bool { return fault.On == at.trigger }) {
		return
	}
	if p := n.view.byName[at.partition]; p != nil && !p.inUse {
		return
	}
	n.armed = slices.DeleteFunc(n.armed, func(fault Fault) bool {
		if fault.On == at.trigger {
			n.world.After(time.Duration(fault.Delay), func() { n.strike(fault, at) })
		}
		return fault.On == at.trigger
	})
}

func (n *Nemesis) strike(fault Fault, at moment) {
	if n.healed {
		n.skip(fault, "it came due after the healing")
		return
	}
	a := n.prepare(fault, at)
	if fault.Kind.lurks() {
		a.lurk()
		return
	}
	strike := Strike{Fault: fault, Time: n.world.Now(), Until: n.world.Now() + a.span()}
	for _, m := range a.targets {
		strike.Machines = append(strike.Machines, m.Name())
	}
	switch info, _ := fault.Kind.info(); {
	case info.device != cluster && len(a.targets) == 0:
		strike.Skipped = "no machine had that role"
	case info.device == cluster && len(n.view.inUse()) == 0:
		strike.Skipped = "there was no topic"
	case n.setting.Severity == Default || n.setting.Severity == Frantic:
		strike.Skipped = a.beyondPromise()
	default:
		strike.Beyond = a.beyondPromise()
	}
	if strike.Skipped == "" {
		n.world.Trace(sim.Place("fault"), []byte(string(fault.Kind)+" "+strings.Join(strike.Machines, " ")))
		a.perform()
		n.actions, strike.Files = append(n.actions, a), a.files
		n.world.After(a.span(), a.end)
	}
	n.note(strike)
}

func (n *Nemesis) skip(fault Fault, reason string) {
	n.note(Strike{Fault: fault, Time: n.world.Now(), Until: n.world.Now(), Skipped: reason})
}

func (n *Nemesis) prepare(fault Fault, at moment) *action {
	a := &action{Nemesis: n, fault: fault, random: sim.NewRand(uint64(fault.Choice), "fault")}
	a.port = a.ports()[0]
	a.targets, a.partition = n.aim(fault.Target, at, a.random), at.partition
	a.peers = append(without(n.machines, a.targets), n.strangers...)
	if fault.Peers != "" || len(a.peers) == 0 {
		a.peers = n.aim(cmp.Or(fault.Peers, everyone), at, a.random)
	}
	if fault.Kind == Bridge {
		a.peers = without(a.peers, a.targets)
	}
	return a
}

func (n *Nemesis) heal() {
	for _, fault := range n.armed {
		n.skip(fault, "its trigger never came")
	}
	n.Disarm()
	n.healed, n.armed = true, nil
	for _, a := range n.actions {
		a.end()
	}
	n.actions = nil
}
