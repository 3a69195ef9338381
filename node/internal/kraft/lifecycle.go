package kraft

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// phase is a step in a broker's life. It only moves forward.
type phase uint8

const (
	registering  phase = iota
	catchingUp         // until the image has the registration
	recovering         // until the broker has loaded its logs
	unfencing          // until the controller agrees
	running            // fenced or not
	shuttingDown       // until the controller agrees
	ended
)

// secondShutdownHeartbeatDelay lets a controlled shutdown end early if it can.
const secondShutdownHeartbeatDelay = 50 * time.Millisecond

// lifecycle registers the broker and sends its heartbeats.
type lifecycle struct {
	link        *link
	channel     *control.Channel
	incarnation [16]byte
	epoch       int64
	phase       phase
	recovered   bool // the broker has applied the image, and is owed every delta

	timer      *sim.Timer // not set while a request is in flight
	hurried    bool       // the request in flight is out of date
	refusal    error      // why the last registration failed
	mayStop    func()
	askedToEnd bool
}

func newLifecycle(l *link) *lifecycle {
	settings := &l.options.Config
	c := &lifecycle{
		link: l, channel: l.newChannel(max(settings.HeartbeatInterval, settings.QuorumRequestTimeout)),
		incarnation: l.process.Rand("incarnation").UUID(), epoch: metadata.NoBrokerEpoch, refusal: kerr.RequestTimedOut,
	}
	c.timer = l.process.After(0, c.contact)
	l.process.After(settings.InitialRegistrationTimeout, func() {
		if c.phase == registering {
			c.halt(fmt.Sprintf("could not register within initial.broker.registration.timeout.ms: %v", c.refusal))
		}
	})
	return c
}

func (c *lifecycle) contact() {
	c.hurried = false
	switch c.phase {
	case registering:
		c.register()
	case ended:
	default:
		c.heartbeat()
	}
}

// hurry tells the controller of a new phase without delay.
func (c *lifecycle) hurry() {
	c.hurried = true
	if c.timer.Pending() {
		c.timer.Reset(0)
	}
}

// contactAgain follows each request. One that timed out has done its waiting.
func (c *lifecycle) contactAgain(err error) {
	if c.hurried || err != nil {
		c.timer.Reset(0)
		return
	}
	c.timer.Reset(c.link.options.Config.HeartbeatInterval)
}

func (c *lifecycle) register() {
	options := &c.link.options
	request := &kmsg.BrokerRegistrationRequest{
		BrokerID: options.BrokerID, ClusterID: options.ClusterID, IncarnationID: c.incarnation,
		PreviousBrokerEpoch: options.PreviousBrokerEpoch,
		Listeners: []kmsg.BrokerRegistrationRequestListener{
			{Name: "PLAINTEXT", Host: options.Address.Host, Port: uint16(options.Address.Port)},
		},
	}
	if options.Rack != "" {
		request.Rack = &options.Rack
	}
	c.channel.Send(request, c.channel.TryTimeout, func(untyped kmsg.Response, err error) {
		c.contactAgain(err)
		if err != nil || c.phase != registering {
			return
		}
		response := untyped.(*kmsg.BrokerRegistrationResponse)
		if c.refusal = kerr.ErrorForCode(response.ErrorCode); c.refusal == nil {
			c.epoch, c.phase = response.BrokerEpoch, catchingUp
			c.hurry()
			c.checkRegistration()
		}
	})
}

func (c *lifecycle) heartbeat() {
	request := &kmsg.BrokerHeartbeatRequest{
		BrokerID: c.link.options.BrokerID, BrokerEpoch: c.epoch, CurrentMetadataOffset: c.link.image.NextOffset - 1,
		WantFence: c.phase < unfencing, WantShutdown: c.phase == shuttingDown,
	}
	c.channel.Send(request, c.channel.TryTimeout, func(untyped kmsg.Response, err error) {
		c.contactAgain(err)
		switch response, _ := untyped.(*kmsg.BrokerHeartbeatResponse); {
		case err != nil || response.ErrorCode != 0:
		case c.phase == unfencing && !response.IsFenced:
			c.phase = running
			c.link.broker.Unfenced()
		case c.phase == shuttingDown && response.ShouldShutdown:
			c.phase = ended
			c.mayStop()
		case request.WantShutdown && !c.askedToEnd:
			c.askedToEnd = true
			c.timer.Reset(secondShutdownHeartbeatDelay)
		}
	})
}

func (c *lifecycle) imageChanged(delta *metadata.Delta) {
	if c.recovered {
		c.link.broker.MetadataChanged(delta)
	}
	c.checkRegistration()
}

// checkRegistration looks for this incarnation in the image.
func (c *lifecycle) checkRegistration() {
	switch registered := c.link.image.Broker(c.link.options.BrokerID); {
	case c.phase == registering || registered == nil:
	case registered.Epoch > c.epoch:
		// A predecessor's registration can arrive late, and no controller would hear this one again.
		c.halt(fmt.Sprintf("another incarnation has registered as broker %d", registered.ID))
	case registered.Epoch == c.epoch && c.phase == catchingUp:
		c.phase, c.link.follower.paused = recovering, true
		c.link.broker.Recover(c.finishRecovery)
	}
}

func (c *lifecycle) finishRecovery() {
	if c.phase == recovering {
		c.phase, c.recovered = unfencing, true
		c.hurry()
		c.link.follower.resume()
	}
}

func (c *lifecycle) shutdown(done func()) {
	if c.phase != unfencing && c.phase != running {
		c.phase = ended // it leads nothing
		c.link.process.After(0, done)
		return
	}
	c.phase, c.mayStop = shuttingDown, done
	c.hurry()
}

func (c *lifecycle) halt(reason string) {
	if c.phase != ended {
		c.phase, c.link.follower.paused = ended, true
		c.link.broker.Halt(reason)
	}
}
