package kraft

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/control"
)

// retryBackoff is the pause before a request to the controller is tried again.
const retryBackoff = 50 * time.Millisecond

// channel carries requests to whichever voter the follower takes for the active
// controller. Each has its own connections, so that it holds up no other.
type channel struct {
	link       *link
	peers      []*wire.Peer // by voter
	tryTimeout time.Duration
}

func (l *link) newChannel(tryTimeout time.Duration) *channel {
	return &channel{link: l, peers: l.peers(), tryTimeout: tryTimeout}
}

// send tries until the active controller answers or the timeout has passed.
func (c *channel) send(request kmsg.Request, timeout time.Duration, done func(kmsg.Response, error)) {
	c.try(request, c.link.process.Deadline(timeout), done)
}

func (c *channel) try(request kmsg.Request, deadline time.Duration, done func(kmsg.Response, error)) {
	follower := c.link.follower
	if !follower.found {
		c.retry(request, deadline, done)
		return
	}
	timeout := min(c.tryTimeout, deadline-c.link.process.Now())
	c.peers[follower.voter].Send(request, timeout, func(response kmsg.Response, err error) {
		if err == nil && !control.IsRefusal(response, kerr.NotController) || errors.Is(err, wire.ErrUnsupported) {
			done(response, err)
			return
		}
		c.retry(request, deadline, done)
	})
}

func (c *channel) retry(request kmsg.Request, deadline time.Duration, done func(kmsg.Response, error)) {
	process := c.link.process
	process.After(retryBackoff, func() {
		if process.Now() >= deadline {
			done(nil, kerr.RequestTimedOut)
			return
		}
		c.try(request, deadline, done)
	})
}
