package netsim

import (
	"time"

	"github.com/kafsim/kafsim/sim"
)

// Linux's retransmission: the timeout doubles up to a cap, and the sender gives
// up after tcp_retries2 attempts, or tcp_orphan_retries once its owner has closed.
const (
	retransmitFirst  = 200 * time.Millisecond
	retransmitMax    = 120 * time.Second
	retriesMax       = 15
	retriesOrphanMax = 8
	headerBytes      = 66 // Ethernet, IP and TCP
)

type segmentKind uint8

const (
	payload segmentKind = iota
	syn
	synAck
	windowUpdate
	fin
	reset
)

type segment struct {
	kind    segmentKind
	arrival time.Duration
	data    []byte
}

// pipe is one direction of a connection.
type pipe struct {
	network  *Network
	sender   *Conn
	link     *link
	timer    *sim.Timer // set for the first of inFlight, unless a clog holds it
	inFlight fifo[segment]
	buffered int // written and not yet read by the other end
	retries  int
	boots    int  // of the sender's host, which loses what is in flight with its power
	severed  bool // half-open: nothing gets through any more

	heldUntil time.Duration // by a Snag: what is sent now leaves no sooner
}

func newPipe(n *Network, sender *Conn, l *link) *pipe {
	p := &pipe{network: n, sender: sender, link: l, boots: l.from.boots}
	p.timer = n.world.NewTimer(p.deliver)
	return p
}

func (p *pipe) send(s segment) {
	if p.network.tap != nil {
		p.network.tap(p, s, false)
	}
	from := p.link.from
	departure := from.machine.IdleAt()
	if from != p.link.to {
		from.busyUntil = max(from.busyUntil, departure) + p.network.profile.Bandwidth.TimeFor(len(s.data)+headerBytes)
		departure = from.busyUntil
	}
	if l := p.link; l.bandwidth != 0 {
		l.busyUntil = max(l.busyUntil, from.machine.IdleAt()) + l.bandwidth.TimeFor(len(s.data)+headerBytes)
		departure = max(departure, l.busyUntil)
	}
	if t := p.link.trunk; t != nil {
		departure = t.carry(departure, len(s.data)+headerBytes)
	}
	s.arrival = max(departure, p.heldUntil) + p.link.latency.Draw(p.link.random)
	if p.inFlight.empty() {
		p.timer.ResetAt(s.arrival)
	}
	p.inFlight.push(s)
}

// sendReset is a kernel's answer to bytes for a socket that it no longer has.
// It follows what is in flight, unless that was lost with the power.
func (p *pipe) sendReset() {
	if p.boots != p.link.from.boots {
		p.discard()
		p.boots = p.link.from.boots
	}
	p.send(segment{kind: reset})
}

func (p *pipe) discard() {
	p.inFlight = fifo[segment]{}
	p.timer.Stop()
}

func (p *pipe) deliver() {
	if p.boots != p.link.from.boots {
		p.discard()
		return
	}
	switch p.network.obstacle(p) {
	case clog:
		p.network.clogged = append(p.network.clogged, p)
	case partition:
		p.retransmit()
	case noObstacle:
		p.retries = 0
		s := p.inFlight.pop()
		if !p.inFlight.empty() {
			p.timer.ResetAt(p.inFlight.first().arrival)
		}
		if p.network.tap != nil {
			p.network.tap(p, s, true)
		}
		p.sender.peer.receive(s)
	}
}

func (p *pipe) retransmit() {
	if p.retries >= retriesMax || p.sender.closed && p.retries >= retriesOrphanMax {
		p.sender.abort(ErrTimedOut)
		return
	}
	p.timer.Reset(min(retransmitFirst<<p.retries, retransmitMax))
	p.retries++
}
