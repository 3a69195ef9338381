// Package quorum replicates a log among KRaft's controllers or ZooKeeper's servers,
// with etcd's Raft over the simulated network and disk.
//
// Nothing is sent or applied before what it rests on is synced. A voter whose
// disk fails, or turns out to have lost synced state, halts.
package quorum

import (
	"io"
	"log"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// NoLeader stands for a leader that is not known.
const NoLeader int32 = -1

const (
	appendBytesMax     = 1 << 20
	appendsInFlightMax = 64
)

// Voter is a member of the quorum.
type Voter struct {
	ID      int32 // zero or more
	Address netsim.Address
}

// Options describe one voter.
type Options struct {
	ID     int32
	Voters []Voter // the same on every voter, and for good; includes ID
	Config *config.Broker
	Path   string // of the log's file
	// Careless gives it the defect of not syncing what it saves.
	Careless bool
	Relay    Relay // may be nil
}

// Machine is what the log drives. An error from it halts the voter.
type Machine interface {
	// Apply takes the next committed proposal, which it may keep. After a
	// restart it is given those since the last snapshot again.
	Apply(data []byte) error
	// Snapshot returns the state that the proposals so far have built.
	Snapshot() []byte
	// Restore skips ahead to a snapshot.
	Restore(snapshot []byte) error
	// Lead says that this voter leads, and has applied all of earlier terms.
	Lead(term uint64)
	// Resign ends Lead. Proposals that are not applied yet may or may not be.
	Resign()
	// Halt says that the voter has stopped for good.
	Halt(reason string)
}

// Node is one voter.
type Node struct {
	process  *sim.Process
	options  Options
	settings *config.Broker
	machine  Machine
	fs       *disk.FS
	random   *sim.Rand
	others   []*member

	store *store
	raft  *raft.RawNode // nil until the store is open and synced
	busy  bool          // a Ready is being handled, or the disk is awaited
	ended bool

	role      role
	leading   bool          // between Machine.Lead and Machine.Resign
	heardAt   time.Duration // from the leader, last
	roleTimer *sim.Timer
	stopping  *sim.Timer // ends the node once Stop has been called

	applied       uint64
	unsnapped     int64 // bytes applied since the last snapshot
	snapshotDue   bool  // only while unsnapped is above zero
	snapshotTimer *sim.Timer
}

// Start runs a voter, which takes the server's Envelope requests. It calls the
// machine only after it has returned.
func Start(process *sim.Process, network *netsim.Network, server *wire.Server, fs *disk.FS, options Options, machine Machine) *Node {
	n := &Node{process: process, options: options, settings: options.Config, machine: machine, fs: fs, random: process.Rand("quorum")}
	n.roleTimer = process.NewTimer(n.roleTimeout)
	n.snapshotTimer = process.NewTimer(func() {
		n.snapshotDue = true
		n.drive()
	})
	n.connect(network, server)
	process.After(0, func() { n.useDisk(n.open, n.begin) })
	return n
}

// Leader is the voter that this one takes for the leader, or NoLeader, and its term.
func (n *Node) Leader() (id int32, term uint64) { return int32(n.role.leader) - 1, n.role.term }

// Propose appends data, which is not empty, to the log. Only a machine that leads may call it.
func (n *Node) Propose(data []byte) {
	sim.Assert(n.leading && n.raft.Propose(data) == nil, "the leader of the quorum takes proposals")
	n.drive()
}

func raftID(id int32) uint64 { return uint64(id) + 1 }

func (n *Node) running() bool { return n.raft != nil && !n.ended }

func (n *Node) open() (err error) {
	members := &raftpb.ConfState{}
	for _, voter := range n.options.Voters {
		members.Voters = append(members.Voters, raftID(voter.ID))
	}
	n.store, err = openStore(n.fs, n.options.Path, members)
	return err
}

func (n *Node) begin() error {
	n.store.careless = n.options.Careless
	snapshot, err := n.store.Snapshot()
	if err != nil {
		return err
	}
	if err := n.restore(snapshot); err != nil {
		return err
	}
	n.raft, err = raft.NewRawNode(&raft.Config{
		ID: raftID(n.options.ID), Storage: n.store, Applied: n.applied,
		ElectionTick: ticksPerFetchTimeout, HeartbeatTick: 1,
		MaxSizePerMsg: appendBytesMax, MaxInflightMsgs: appendsInFlightMax,
		CheckQuorum: true, PreVote: true, DisableProposalForwarding: true,
		Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	if err != nil {
		return err
	}
	n.awaitElection()
	if len(n.others) == 0 {
		n.roleTimer.Reset(0)
	}
	return nil
}

func (n *Node) halt(reason string) {
	if !n.ended {
		n.end()
		n.machine.Halt("metadata quorum: " + reason)
	}
}

func (n *Node) end() {
	n.ended = true
	n.roleTimer.Stop()
	n.snapshotTimer.Stop()
	n.resign()
	for _, m := range n.others {
		m.peer.Close()
	}
}
