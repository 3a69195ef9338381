package control

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/sim"
)

const (
	// ForwardTimeout bounds the tries of a forwarded request, as in Kafka.
	ForwardTimeout = time.Minute
	// retryBackoff is the pause before a request to the controller is tried again.
	retryBackoff = 50 * time.Millisecond
)

// Channel carries requests to whichever node a broker takes for the active
// controller. Each has its own connections, so that it holds up no other.
type Channel struct {
	Process    *sim.Process
	TryTimeout time.Duration
	// Locate returns the connection to the controller, or nil while none is known.
	Locate func() *wire.Peer
}

// Send tries until the active controller answers or the timeout has passed.
func (c *Channel) Send(request kmsg.Request, timeout time.Duration, done func(kmsg.Response, error)) {
	c.try(request, c.Process.Deadline(timeout), done)
}

// AllocateProducerIDs is that of Controller, for the broker with that id and epoch.
func (c *Channel) AllocateProducerIDs(brokerID int32, brokerEpoch int64, done func(ProducerIDBlock, error)) {
	c.Send(&kmsg.AllocateProducerIDsRequest{BrokerID: brokerID, BrokerEpoch: brokerEpoch}, ForwardTimeout, func(response kmsg.Response, err error) {
		if err != nil {
			done(ProducerIDBlock{}, err)
			return
		}
		block := response.(*kmsg.AllocateProducerIDsResponse)
		done(ProducerIDBlock{First: block.ProducerIDStart, Count: block.ProducerIDLen}, kerr.ErrorForCode(block.ErrorCode))
	})
}

func (c *Channel) try(request kmsg.Request, deadline time.Duration, done func(kmsg.Response, error)) {
	peer := c.Locate()
	if peer == nil {
		c.retry(request, deadline, done)
		return
	}
	peer.Send(request, min(c.TryTimeout, deadline-c.Process.Now()), func(response kmsg.Response, err error) {
		if err == nil && !IsRefusal(response, kerr.NotController) || errors.Is(err, wire.ErrUnsupported) {
			done(response, err)
			return
		}
		c.retry(request, deadline, done)
	})
}

func (c *Channel) retry(request kmsg.Request, deadline time.Duration, done func(kmsg.Response, error)) {
	c.Process.After(retryBackoff, func() {
		if c.Process.Now() >= deadline {
			done(nil, kerr.RequestTimedOut)
			return
		}
		c.try(request, deadline, done)
	})
}
