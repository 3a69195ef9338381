package netsim

import (
	"slices"

	"github.com/kafsim/kafsim/sim"
)

// Route selects traffic: what any machine in From sends to any other in To.
// A machine can always reach itself.
type Route struct {
	From, To []*sim.Machine
	Port     int // only connections made to this port; zero means all
}

// Reverse is the route back.
func (r Route) Reverse() Route { return Route{From: r.To, To: r.From, Port: r.Port} }

func (r Route) covers(p *pipe) bool {
	return p.link.from != p.link.to && (r.Port == 0 || r.Port == p.sender.port) &&
		slices.Contains(r.From, p.link.from.machine) && slices.Contains(r.To, p.link.to.machine)
}

type obstacle uint8

const (
	noObstacle obstacle = iota
	clog
	partition
)

type block struct {
	obstacle obstacle
	routes   []Route
}

// Partition drops the routes' packets until heal is called. Connections
// survive, and resume at their next retransmission. Pass a route and its
// Reverse for a two-sided partition.
func (n *Network) Partition(routes ...Route) (heal func()) { return n.block(partition, routes) }

// Clog holds the routes' bytes until release is called, and then delivers them at once.
func (n *Network) Clog(routes ...Route) (release func()) { return n.block(clog, routes) }

// Reset breaks the connections that now use the route, and returns their
// number. The ends in From see it at once. The ends in To do too if bothEnds is
// set, and otherwise when they next send; until then they receive what was in flight.
func (n *Network) Reset(route Route, bothEnds bool) int {
	conns := n.connsOn(route)
	for _, conn := range conns {
		if bothEnds {
			conn.abort(ErrReset)
			conn.peer.abort(ErrReset)
		} else {
			conn.err = ErrReset
			conn.ready.Reset(0)
		}
	}
	return len(conns)
}

// Sever leaves the connections that now use the route half-open, as a firewall
// that forgets them does: nothing more gets through and neither end is told.
// New connections work. It returns their number.
func (n *Network) Sever(route Route) int {
	conns := n.connsOn(route)
	for _, conn := range conns {
		conn.out.severed, conn.peer.out.severed = true, true
	}
	return len(conns)
}

func (n *Network) connsOn(route Route) []*Conn {
	var conns []*Conn
	for _, h := range n.hosts {
		for _, conn := range h.conns {
			if conn.established && !conn.broken() && route.covers(conn.out) {
				conns = append(conns, conn)
			}
		}
	}
	return conns
}

func (n *Network) block(kind obstacle, routes []Route) (end func()) {
	b := &block{kind, routes}
	n.blocks = append(n.blocks, b)
	return func() {
		n.blocks = slices.DeleteFunc(n.blocks, func(other *block) bool { return other == b })
		for _, p := range n.clogged {
			if !p.inFlight.empty() {
				p.timer.ResetAt(p.inFlight.first().arrival)
			}
		}
		n.clogged = nil
	}
}

// obstacle is the worst thing in the pipe's way.
func (n *Network) obstacle(p *pipe) obstacle {
	if p.severed || !p.link.to.machine.Powered() {
		return partition
	}
	worst := noObstacle
	for _, b := range n.blocks {
		if b.obstacle > worst && slices.ContainsFunc(b.routes, func(r Route) bool { return r.covers(p) }) {
			worst = b.obstacle
		}
	}
	return worst
}
