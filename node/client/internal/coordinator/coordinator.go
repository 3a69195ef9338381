// Package coordinator finds the broker that coordinates a group or a
// transactional id, and keeps a connection of its own to it, so that a request
// which the coordinator holds back delays no fetch or produce.
package coordinator

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/sim"
)

// Kind is what a key names, numbered as on the wire.
type Kind int8

// The kinds of coordinator.
const (
	Group Kind = iota
	Transaction
)

// Coordinator is a client's link to the coordinator of one key. It works only
// when Ready is called, and reports progress as the cluster does: through its
// OnChange and its Changed. Closing the cluster closes it.
type Coordinator struct {
	view           *cluster.Cluster
	kind           Kind
	key            string
	requestTimeout time.Duration
	backoff        *sim.Timer // pending while no search may start

	node     *cluster.Node // nil while unknown
	failures int           // of the node's connection, when it was last found or seen to be up
	asking   bool
	misses   int // searches since the coordinator last answered
	refusal  error
}

// New returns a link that has not begun to search.
func New(view *cluster.Cluster, kind Kind, key string, requestTimeout time.Duration) *Coordinator {
	c := &Coordinator{view: view, kind: kind, key: key, requestTimeout: requestTimeout}
	c.backoff = view.Process.NewTimer(c.reportChange)
	return c
}

// Ready reports whether the coordinator is known and connected. If not, it
// searches or connects, and a change will be reported.
func (c *Coordinator) Ready() bool {
	if !c.view.Process.Alive() || c.view.Usable() != nil {
		return false
	}
	if c.node != nil && !c.node.Peer.Connected() && c.node.Peer.Failures() > c.failures {
		c.Forget()
	}
	if c.node == nil {
		c.search()
		return false
	}
	c.node.Peer.Connect()
	c.failures = c.node.Peer.Failures()
	return c.node.Peer.Connected()
}

// Known reports whether a coordinator has been found and not forgotten since.
func (c *Coordinator) Known() bool { return c.node != nil }

// Refusal is the error of the latest search, if waiting will not cure it.
func (c *Coordinator) Refusal() error { return c.refusal }

// Versions is what the coordinator supports. Ready must have just reported true.
func (c *Coordinator) Versions() *kmsg.ApiVersionsResponse { return c.node.Peer.Versions() }

// Send is wire.Send to the coordinator, for which Ready must have just reported
// true. A request that gets no response makes it forget the coordinator.
func Send[R kmsg.Response](c *Coordinator, request kmsg.Request, timeout time.Duration, done func(R, error)) {
	node := c.node
	wire.Send(node.Peer, request, timeout, func(response R, err error) {
		if err == nil {
			c.misses = 0
		} else if c.node == node && !errors.Is(err, wire.ErrUnsupported) {
			c.Forget()
		}
		done(response, err)
	})
}

// Moved reports whether an error code says that the broker is not the
// coordinator, and if so forgets it.
func (c *Coordinator) Moved(code int16) bool {
	moved := code == kerr.NotCoordinator.Code || code == kerr.CoordinatorNotAvailable.Code
	if moved {
		c.Forget()
	}
	return moved
}

// Forget makes Ready search again, after a backoff. Requests that are out go on.
func (c *Coordinator) Forget() {
	if c.node != nil {
		c.node = nil
		c.backOff()
	}
}

func (c *Coordinator) backOff() {
	c.misses++
	c.backoff.ResetAt(c.view.RetryAt(c.misses))
}

func (c *Coordinator) search() {
	if c.asking || c.backoff.Pending() {
		return
	}
	if node := c.view.AnyReady(); node != nil {
		c.asking = true
		request := &kmsg.FindCoordinatorRequest{CoordinatorType: int8(c.kind), CoordinatorKey: c.key, CoordinatorKeys: []string{c.key}}
		wire.Send(node.Peer, request, c.requestTimeout, c.found)
	}
}

func (c *Coordinator) found(response *kmsg.FindCoordinatorResponse, err error) {
	defer c.reportChange()
	c.asking, c.refusal = false, nil
	var answer kmsg.FindCoordinatorResponseCoordinator
	if err == nil {
		answer = onlyAnswer(response)
		err = cluster.Refusal(answer.ErrorCode, answer.ErrorMessage)
	}
	if err == nil {
		// As in Java, an id that no broker has gives it a connection of its own.
		c.node = c.view.LearnBroker(math.MaxInt32-answer.NodeID, answer.Host, answer.Port)
		c.failures = c.node.Peer.Failures()
		return
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable {
		c.refusal = fmt.Errorf("could not find the coordinator of %q: %w", c.key, err)
	}
	c.backOff()
}

// onlyAnswer reads a response from before or after KIP-699.
func onlyAnswer(r *kmsg.FindCoordinatorResponse) kmsg.FindCoordinatorResponseCoordinator {
	if len(r.Coordinators) > 0 {
		return r.Coordinators[0]
	}
	return kmsg.FindCoordinatorResponseCoordinator{NodeID: r.NodeID, Host: r.Host, Port: r.Port, ErrorCode: r.ErrorCode, ErrorMessage: r.ErrorMessage}
}

func (c *Coordinator) reportChange() {
	c.view.Changed.Notify()
	c.view.OnChange()
}
