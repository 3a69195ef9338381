// Package cluster is one client's view of a cluster: its connections, and the
// metadata that it keeps fresh in the background.
package cluster

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// The errors of any blocking call.
var (
	ErrClosed    = errors.New("the client is closed")
	ErrNotInTask = errors.New("this call has to wait, which only a task started with Process.Go can do")
	ErrTimedOut  = errors.New("timed out")
	ErrWakeup    = errors.New("interrupted by Wakeup")
)

// Cluster knows the brokers, and the topics that its client uses.
type Cluster struct {
	Process *sim.Process
	Random  *sim.Rand
	// Changed is notified when metadata arrives, a connection opens or breaks,
	// or the client closes. The client may notify it for reasons of its own.
	Changed sim.Signal
	// OnChange is told of the same, and must not send before it returns.
	OnChange func()
	// CreateTopics lets brokers create the missing topics that are asked for.
	CreateTopics bool
	// Version counts the metadata responses taken in.
	Version int
	// Revision changes whenever a topic's partitions or their leaders may have.
	Revision int
	// Wakeup makes the next Wait, or the current one once Changed is notified, fail with ErrWakeup.
	Wakeup bool

	settings  config.Client
	dialer    *wire.Dialer
	bootstrap []*Node
	nodes     []*Node // all that were ever known, by Slot
	current   []*Node // those in the latest metadata, or else bootstrap
	topics    []*Topic
	byName    map[string]*Topic
	listing   bool // requests are for all topics
	listed    []Listed
	refresher refresher
	closed    bool
}

// Node is a broker, or a bootstrap address.
type Node struct {
	ID   int32 // NoLeader for a bootstrap address
	Slot int   // small and lasting, so that clients can keep a slice of their own state
	Peer *wire.Peer
}

// Ready reports whether a request would go out at once. If not, it sees to it
// that the cluster reports a change.
func (n *Node) Ready() bool {
	n.Peer.Connect()
	return n.Peer.Ready()
}

// New starts to fetch metadata from one of the bootstrap addresses.
func New(process *sim.Process, network *netsim.Network, bootstrap []netsim.Address, settings config.Client, random *sim.Rand) *Cluster {
	c := &Cluster{Process: process, Random: random, OnChange: func() {}, CreateTopics: true, settings: settings, byName: map[string]*Topic{}}
	c.dialer = wire.NewDialer(process, network, wire.DialerOptions{
		ClientID:     settings.ClientID,
		SetupTimeout: wire.Backoff{First: settings.ConnectionSetupTimeout, Max: settings.ConnectionSetupTimeoutMax},
		Reconnect:    wire.Backoff{First: settings.ReconnectBackoff, Max: settings.ReconnectBackoffMax},
	})
	for _, address := range bootstrap {
		c.bootstrap = append(c.bootstrap, c.addNode(NoLeader, address))
	}
	c.current = c.bootstrap
	c.refresher.timer = process.NewTimer(c.refreshIfDue)
	c.Refresh()
	return c
}

// RetryAt is when to try again after that many failures in a row, from one up.
func (c *Cluster) RetryAt(failures int) time.Duration {
	backoff := wire.Backoff{First: c.settings.RetryBackoff, Max: c.settings.RetryBackoffMax}
	return c.Process.Deadline(backoff.After(failures-1, c.Random))
}

// Close hangs up on every broker, which fails the outstanding requests.
func (c *Cluster) Close() {
	c.closed = true
	c.refresher.timer.Stop()
	for _, node := range c.nodes {
		node.Peer.Close()
	}
	c.Changed.Notify()
}

// Usable says why the client can no longer be used, if that is so.
func (c *Cluster) Usable() error {
	if c.Process.Alive() && !c.closed {
		return nil
	}
	if !c.Process.Alive() && c.Process.InTask() {
		c.Process.Sleep(0) // unwinds the task
	}
	return ErrClosed
}

// MayBlock says why the caller cannot wait, if that is so.
func (c *Cluster) MayBlock() error {
	if err := c.Usable(); err != nil {
		return err
	}
	if !c.Process.InTask() {
		return ErrNotInTask
	}
	return nil
}

// Wait blocks until Changed is notified or the deadline comes. It fails if the
// deadline has passed already, so that callers look once more before they give up.
func (c *Cluster) Wait(deadline time.Duration) error {
	if err := c.MayBlock(); err != nil {
		return err
	}
	if err := c.Interrupted(); err != nil {
		return err
	}
	if c.Process.Now() >= deadline {
		return ErrTimedOut
	}
	c.Process.Wait(&c.Changed, deadline)
	return c.Usable()
}

// Interrupted returns ErrWakeup once after Wakeup was set.
func (c *Cluster) Interrupted() error {
	if !c.Wakeup {
		return nil
	}
	c.Wakeup = false
	return ErrWakeup
}

// AnyReady returns the least loaded broker that is ready for a request. If
// there is none it returns nil, and a change will be reported.
func (c *Cluster) AnyReady() *Node {
	if node := c.leastLoaded(); node.Ready() {
		return node
	}
	return nil
}

// Call sends a request to any broker and waits for the outcome.
func (c *Cluster) Call(request kmsg.Request, deadline time.Duration) (response kmsg.Response, err error) {
	if err := c.MayBlock(); err != nil {
		return nil, err
	}
	node := c.AnyReady()
	for ; node == nil; node = c.AnyReady() {
		if err := c.Wait(deadline); err != nil {
			return nil, err
		}
	}
	node.Peer.Send(request, c.settings.RequestTimeout, func(answer kmsg.Response, failure error) {
		response, err = answer, failure
		c.Changed.Notify()
	})
	for response == nil && err == nil {
		if err := c.Wait(deadline); err != nil {
			return nil, err
		}
	}
	return response, err
}

// leastLoaded prefers an open connection, then one that is being opened, and
// then the broker whose backoff ends first. Chance breaks ties.
func (c *Cluster) leastLoaded() *Node {
	start := c.Random.Int(len(c.current))
	best := c.current[start]
	for i := range c.current {
		if node := c.current[(start+i)%len(c.current)]; lessLoaded(node.Peer, best.Peer) {
			best = node
		}
	}
	return best
}

func lessLoaded(a, b *wire.Peer) bool {
	switch {
	case a.Ready() || b.Ready():
		return a.Ready() && (!b.Ready() || a.InFlight() < b.InFlight())
	case a.Connecting() || b.Connecting():
		return !b.Connecting()
	case a.Connected() || b.Connected(): // but full
		return !a.Connected()
	default:
		return a.RetryAt() < b.RetryAt()
	}
}

func (c *Cluster) addNode(id int32, address netsim.Address) *Node {
	node := &Node{ID: id, Slot: len(c.nodes)}
	c.dial(node, address)
	c.nodes = append(c.nodes, node)
	return node
}

func (c *Cluster) dial(node *Node, address netsim.Address) {
	node.Peer = c.dialer.Peer(address, func() {
		if !node.Peer.Connected() {
			c.refresher.wanted = true
		}
		c.reportChange()
	})
}

func (c *Cluster) node(id int32) *Node {
	for _, node := range c.nodes[len(c.bootstrap):] {
		if node.ID == id {
			return node
		}
	}
	return nil
}

// LearnBroker notes where a broker listens.
func (c *Cluster) LearnBroker(id int32, host string, port int32) *Node {
	address := netsim.Address{Host: host, Port: int(port)}
	node := c.node(id)
	if node == nil {
		return c.addNode(id, address)
	}
	if old := node.Peer; old.Address() != address {
		c.dial(node, address)
		old.Close()
	}
	return node
}

func (c *Cluster) reportChange() {
	c.scheduleRefresh()
	c.Changed.Notify()
	c.OnChange()
}

// Refusal is the error for a broker's error code and its message, or nil.
func Refusal(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err == nil || message == nil || *message == "" {
		return err
	}
	return fmt.Errorf("%s: %w", *message, err)
}
