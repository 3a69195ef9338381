// Package controller is the KRaft controller: a voter of the metadata quorum
// that, while it leads, makes the cluster's decisions and serves them to the
// brokers as a log.
//
// A decider makes the decisions, without I/O, on an image that includes its own
// uncommitted records. The rest of the package commits them and answers.
// A Planner lends the same decisions to the controller of ZooKeeper mode.
package controller

import (
	"time"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/sim"
)

// uncleanElectionInterval is Kafka's unclean.leader.election.interval.ms.
const uncleanElectionInterval = 5 * time.Minute

// Options describe one controller.
type Options struct {
	ID        int32
	ClusterID string
	Voters    []quorum.Voter // includes ID, whose port it listens on
	Config    config.Broker
	Cost      wire.Cost

	// Hosted says that the cluster has real clients, who manage ACLs and users.
	Hosted     bool
	FirstUsers []metadata.Credential

	// Emit is told when this controller becomes the active one.
	Emit func(event.Event)
	// Decided is told of committed decisions, before any broker can learn of
	// them from this controller. Offsets rise, and are the same on every voter.
	// A restart repeats decisions, and a snapshot skips some.
	Decided func(offset int64, e event.Event)
	// Halt says that the controller cannot go on, and has stopped.
	Halt func(reason string)
}

// Controller is one voter.
type Controller struct {
	process *sim.Process
	options Options
	random  *sim.Rand
	server  *wire.Server
	quorum  *quorum.Node
	image   *metadata.Image // committed records only
	feed    *feed

	// These are set only while it is active.
	decider      *decider
	answers      []answer // by offset
	sessionTimer *sim.Timer
	chores       []*sim.Timer
}

// answer is a response that waits for the records it rests on.
type answer struct {
	nextOffset int64
	send       func(committed bool)
}

// Start runs a controller whose metadata log is on fs.
func Start(process *sim.Process, network *netsim.Network, fs *disk.FS, options Options) *Controller {
	c := &Controller{process: process, options: options, random: process.Rand("controller"), image: metadata.NewImage(options.ClusterID)}
	listener := wire.ServerOptions{RequestSizeMax: int(options.Config.RequestBytesMax), Cost: options.Cost}
	for _, voter := range options.Voters {
		if voter.ID == options.ID {
			listener.Port = voter.Address.Port
		}
	}
	c.server = wire.NewServer(process, network, listener)
	c.quorum = quorum.Start(process, network, c.server, fs, quorum.Options{
		ID: options.ID, Voters: options.Voters, Config: &c.options.Config,
		Path: metadata.LogTopic + "-0/raft.log", Careless: defect.RaftNoFlush.In(process),
	}, machine{c})
	c.feed = newFeed(c)
	c.sessionTimer = process.NewTimer(c.expireSession)
	c.serveDecisions()
	if options.Hosted {
		c.serveSecurity()
	}
	c.server.Listen()
	return c
}

// Active reports whether it takes itself for the active controller. One that
// is cut off does so until it notices.
func (c *Controller) Active() bool { return c.decider != nil && c.process.Alive() }

// Stop shuts down gracefully and then calls done, within
// controller.quorum.election.timeout.ms. The active controller hands over first.
func (c *Controller) Stop(done func()) {
	c.quorum.Stop(func() {
		c.server.Close()
		done()
	})
}

// commit proposes the decider's new records as one batch, which makes them atomic.
func (c *Controller) commit() {
	c.sessionTimer.FireBy(c.decider.nextExpiry())
	records := c.decider.takeRecords()
	if len(records) == 0 {
		return
	}
	batch := metadata.Encode(c.decider.image.NextOffset-int64(len(records)), c.process.WallMillis(), records)
	_, term := c.quorum.Leader()
	batch.SetLeaderEpoch(int32(term))
	c.quorum.Propose(batch)
}

func (c *Controller) sendAnswers() {
	for len(c.answers) > 0 && c.answers[0].nextOffset <= c.image.NextOffset {
		first := c.answers[0]
		c.answers = c.answers[1:]
		first.send(true)
	}
}

func (c *Controller) expireSession() {
	c.decider.fenceOneExpired()
	c.commit()
}

func (c *Controller) repeat(interval time.Duration, decide func()) {
	c.chores = append(c.chores, c.process.Every(interval, func() {
		decide()
		c.commit()
	}))
}
