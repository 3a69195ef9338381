// Package netsim simulates TCP between the machines of a world.
//
// A connection is an ordered byte stream with bounded buffers: it never drops,
// reorders or duplicates, but it can be slow, hang or break. Bytes written
// before a close may still arrive, even long after, so a request can overtake
// or be overtaken by its own retry on another connection.
//
// The faults are partitions, which TCP rides out by retransmitting with
// backoff; clogs, which hold bytes and release them at once; resets, seen by
// one end or both; and half-open connections.
package netsim

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// The ways a connection ends, beside io.EOF.
var (
	ErrRefused  = errors.New("connection refused")
	ErrReset    = errors.New("connection reset by peer")
	ErrTimedOut = errors.New("connection timed out")
)

// Address is a machine's name and a port.
type Address struct {
	Host string
	Port int
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// Profile is a network's hardware. Latencies are one-way.
type Profile struct {
	Loopback    sim.Latency
	WithinRack  sim.Latency
	AcrossRacks sim.Latency
	Bandwidth   sim.Bandwidth // of each machine's outgoing link
	BufferBytes int           // written but not yet read, per direction of a connection

	// AcrossRacksBandwidth further limits what one machine sends to one in another rack.
	AcrossRacksBandwidth sim.Bandwidth
}

// Datacenter is a 10 Gbit/s network within one region.
func Datacenter() Profile {
	return Profile{
		Loopback:    sim.Latency{Base: 15 * time.Microsecond, Jitter: 10 * time.Microsecond},
		WithinRack:  sim.Latency{Base: 100 * time.Microsecond, Jitter: 100 * time.Microsecond, Tail: time.Millisecond},
		AcrossRacks: sim.Latency{Base: 300 * time.Microsecond, Jitter: 200 * time.Microsecond, Tail: 2 * time.Millisecond},
		Bandwidth:   1_250_000_000,
		BufferBytes: 512 << 10,
	}
}

// Network joins the machines of a world. A machine is on it from its first
// Listen or Dial, or from Attach.
type Network struct {
	world   *sim.World
	profile Profile
	hosts   []*host
	byName  map[string]*host
	aliases map[Address]Address
	blocks  []*block
	snags   []*Snag
	trunks  []*trunk
	clogged []*pipe // wait for a clog to end
	buffers buffers

	tap func(p *pipe, s segment, arrived bool) // nil unless someone listens in

	recruit func(*sim.Process, Address) Spy // nil unless Spy has been called

	meterFor func(End) Meter // nil unless using a connection takes time
}

// host is a machine's network stack.
type host struct {
	machine   *sim.Machine
	listeners []listener
	conns     []*Conn        // its open ends
	watched   []*sim.Process // living processes that have used the network
	links     map[*host]*link
	busyUntil time.Duration // of its outgoing link
	boots     int
}

type listener struct {
	port    int
	process *sim.Process
	accept  func(*Conn)
}

// link is the path from one machine to another.
type link struct {
	from, to *host
	latency  sim.Latency
	trunk    *trunk // nil within a site
	random   *sim.Rand
	place    uint64

	bandwidth sim.Bandwidth // beyond the limit of its host
	busyUntil time.Duration
}

// New returns a network without machines.
func New(world *sim.World, profile Profile) *Network {
	return &Network{world: world, profile: profile, byName: map[string]*host{}, aliases: map[Address]Address{}}
}

// Attach makes the machine's name known, so that dialling it is refused or
// hangs, according to its power, before it ever listens.
func (n *Network) Attach(machine *sim.Machine) { n.hostOf(machine) }

// Alias makes whoever dials the public address reach the target, as port forwarding does.
func (n *Network) Alias(public, target Address) { n.aliases[public] = target }

// Listen passes each connection to the port to accept, until the process dies.
func (n *Network) Listen(process *sim.Process, port int, accept func(*Conn)) {
	if !process.Alive() {
		return
	}
	h := n.watch(process)
	sim.Assert(h.listener(port) == nil, "a port has one listener")
	h.listeners = append(h.listeners, listener{port, process, accept})
}

// StopListening refuses new connections to the process's port.
func (n *Network) StopListening(process *sim.Process, port int) {
	h := n.hostOf(process.Machine())
	h.listeners = slices.DeleteFunc(h.listeners, func(l listener) bool { return l.process == process && l.port == port })
}

// Dial starts to connect. The outcome is reported to ready, as is all that follows.
func (n *Network) Dial(process *sim.Process, address Address, ready func()) *Conn {
	if target, forwarded := n.aliases[address]; forwarded {
		address = target
	}
	near := &Conn{network: n, port: address.Port}
	if !process.Alive() {
		near.closed = true
		return near
	}
	near.open(n.watch(process), process)
	near.OnReady(ready)
	if n.recruit != nil {
		near.spy = n.recruit(process, address)
	}
	remote := n.byName[address.Host]
	if remote == nil {
		near.err = ErrRefused
		near.ready.Reset(n.profile.WithinRack.Base) // as long as a name server takes
		return near
	}
	far := &Conn{network: n, port: address.Port, peer: near}
	near.peer = far
	near.out = newPipe(n, near, n.linkBetween(near.host, remote))
	far.out = newPipe(n, far, n.linkBetween(remote, near.host))
	near.out.send(segment{kind: syn})
	return near
}

func (n *Network) hostOf(machine *sim.Machine) *host {
	if h := n.byName[machine.Name()]; h != nil {
		return h
	}
	h := &host{machine: machine, links: map[*host]*link{}}
	n.hosts = append(n.hosts, h)
	n.byName[machine.Name()] = h
	machine.OnPower(func(bool) { h.boots++ })
	return h
}

// watch has the kernel close the process's sockets when it dies. Without
// power, nothing of that reaches the peers.
func (n *Network) watch(process *sim.Process) *host {
	h := n.hostOf(process.Machine())
	if slices.Contains(h.watched, process) {
		return h
	}
	h.watched = append(h.watched, process)
	process.OnExit(func() {
		h.watched = slices.DeleteFunc(h.watched, func(p *sim.Process) bool { return p == process })
		h.listeners = slices.DeleteFunc(h.listeners, func(l listener) bool { return l.process == process })
		for _, conn := range slices.Clone(h.conns) {
			if conn.process == process {
				conn.Close()
			}
		}
	})
	return h
}

func (h *host) listener(port int) *listener {
	for i := range h.listeners {
		if h.listeners[i].port == port {
			return &h.listeners[i]
		}
	}
	return nil
}

func (n *Network) linkBetween(from, to *host) *link {
	if l := from.links[to]; l != nil {
		return l
	}
	name := "link/" + from.machine.Name() + "/" + to.machine.Name()
	l := &link{from: from, to: to, latency: n.profile.AcrossRacks, random: n.world.Rand(name), place: sim.Place(name)}
	switch {
	case from == to:
		l.latency = n.profile.Loopback
	case from.machine.Rack() == to.machine.Rack():
		l.latency = n.profile.WithinRack
	default:
		l.bandwidth = n.profile.AcrossRacksBandwidth
	}
	n.useTrunk(l)
	from.links[to] = l
	return l
}
