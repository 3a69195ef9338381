package zookeeper

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/sim"
)

// Options describe one server of an ensemble.
type Options struct {
	ID         int32
	Voters     []quorum.Voter // includes ID, whose port it listens on for the others
	ClientPort int
	Config     config.Broker // for the quorum's timeouts and snapshots
	Cost       wire.Cost

	// Emit is told when this server becomes the leader.
	Emit func(event.Event)
	// Committed is told of each change, before any client can learn of it from this
	// server. A restart repeats changes, and a snapshot skips some.
	Committed func(Change)
	// Halt says that the server cannot go on, and has stopped.
	Halt func(reason string)
}

// Change is a write that was applied, or the end of a session.
type Change struct {
	Zxid           int64 // rises, and is the same on every server
	Session        int64
	Operations     []Operation
	Ended, Expired bool
}

// Server is one member of the ensemble. It has clients only while it is in touch with a leader.
type Server struct {
	process *sim.Process
	network *netsim.Network
	options Options
	random  *sim.Rand
	peers   *wire.Server
	quorum  *quorum.Node
	tree    *tree

	connections []*connection
	outbox      []transaction // for the leader, which may be this server
	dispatch    *sim.Timer
	sessions    *tracker // nil unless it leads
}

// Start runs a server whose log is on fs.
func Start(process *sim.Process, network *netsim.Network, fs *disk.FS, options Options) *Server {
	s := &Server{process: process, network: network, options: options, random: process.Rand("zookeeper"), tree: newTree()}
	s.dispatch = process.NewTimer(s.sendOutbox)
	own := slices.IndexFunc(options.Voters, func(voter quorum.Voter) bool { return voter.ID == options.ID })
	s.peers = wire.NewServer(process, network, wire.ServerOptions{
		Port: options.Voters[own].Address.Port, RequestSizeMax: int(config.DefaultBroker().RequestBytesMax), Cost: options.Cost,
	})
	s.quorum = quorum.Start(process, network, s.peers, fs, quorum.Options{
		ID: options.ID, Voters: options.Voters, Config: &s.options.Config, Path: "version-2/raft.log", Relay: machine{s},
	}, machine{s})
	s.peers.Listen()
	network.Listen(process, options.ClientPort, s.accept)
	return s
}

// Stop shuts down gracefully and then calls done. The sessions of its clients go on.
func (s *Server) Stop(done func()) {
	s.closeToClients()
	s.quorum.Stop(func() {
		s.peers.Close()
		done()
	})
}

func (s *Server) closeToClients() {
	s.network.StopListening(s.process, s.options.ClientPort)
	s.dropClients()
}

// dropClients sends them to look for a server that is in touch. Their open writes may or may not be applied.
func (s *Server) dropClients() {
	for _, c := range slices.Clone(s.connections) {
		c.close()
	}
}

// submit has a transaction reach the leader within the delay.
func (s *Server) submit(t transaction, delay time.Duration) {
	s.outbox = append(s.outbox, t)
	s.dispatch.FireBy(s.process.Deadline(delay))
}

func (s *Server) sendOutbox() {
	leader, _ := s.quorum.Leader()
	if leader == s.options.ID && s.sessions == nil {
		return // until it has applied the earlier terms
	}
	var data message
	for _, t := range s.outbox {
		if s.sessions != nil && t.kind != expiry {
			s.sessions.touch(t.session)
		}
		if s.sessions == nil || t.kind != touch {
			data = t.appendTo(data)
		}
	}
	switch s.outbox = nil; {
	case len(data) == 0 || leader == quorum.NoLeader:
	case s.sessions != nil:
		s.quorum.Propose(data)
	default:
		s.quorum.Tell(data)
	}
}

// machine is the server as its quorum sees it.
type machine struct{ *Server }

func (m machine) Apply(data []byte) error {
	transactions, err := readTransactions(data)
	for _, t := range transactions {
		m.apply(t)
	}
	return err
}

func (m machine) Snapshot() []byte { return m.tree.snapshot() }

func (m machine) Restore(snapshot []byte) error {
	m.dropClients() // whose watches would miss what it skips
	restored, err := restoreTree(snapshot)
	if err == nil {
		m.tree = restored
	}
	return err
}

func (m machine) Lead(term uint64) {
	m.sessions = newTracker(m.Server)
	m.dispatch.Reset(0)
	m.options.Emit(event.EnsembleElected{Term: int64(term)})
}

func (m machine) Resign() {
	m.sessions.timer.Stop()
	m.sessions, m.outbox = nil, nil
}

func (m machine) Halt(reason string) {
	m.closeToClients()
	m.peers.Close()
	m.options.Halt(reason)
}

func (m machine) Relayed(data []byte) {
	if leader, _ := m.quorum.Leader(); leader != m.options.ID {
		return // the sender will soon hear of the new one
	}
	transactions, _ := readTransactions(data) // a fellow server wrote them
	for _, t := range transactions {
		m.submit(t, 0)
	}
}

func (m machine) LostTouch() {
	m.outbox = nil
	m.dropClients()
}
