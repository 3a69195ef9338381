package nemesis

import (
	"time"

	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/sim"
)

// restartDelay is how long a service manager waits before it starts a node that exited.
const restartDelay = 2 * time.Second

// server supervises one node: it runs whenever no fault holds it down.
type server struct {
	node      *node.Node
	restart   *sim.Timer
	holds     int
	powerCuts int
	retired   bool // it stays down for good

	hazards    int  // faults in effect that stop it uncleanly, or may
	registered bool // its running incarnation has
	serving    bool // and has been unfenced since
	ephemeral  bool // its registration is ZooKeeper's, which asks for no proof of a clean shutdown
}

func newServer(n *node.Node) *server {
	s := &server{node: n}
	s.restart = n.Machine().World().NewTimer(s.start)
	return s
}

func (s *server) start() {
	if s.holds == 0 && !s.retired {
		s.node.Start()
	}
}

func (s *server) holdDown() (release func()) {
	s.holds++
	return func() {
		s.holds--
		s.restart.Reset(0)
	}
}

func (s *server) cutPower() (restore func()) {
	release, machine := s.holdDown(), s.node.Machine()
	s.powerCuts++
	machine.PowerOff()
	return func() {
		if s.powerCuts--; s.powerCuts == 0 {
			machine.PowerOn()
		}
		release()
	}
}

func (s *server) stopped() {
	s.registered, s.serving = false, false
	s.restart.Reset(restartDelay)
}
