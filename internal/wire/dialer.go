package wire

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// The ways a request fails without a response.
var (
	// ErrNotSent means that the server certainly did not get the request.
	ErrNotSent = errors.New("could not connect")
	// ErrDisconnected means that the server may have got the request, or may yet.
	ErrDisconnected = errors.New("disconnected before the response")
	// ErrTimedOut is ErrDisconnected where we hung up because a request took too long.
	ErrTimedOut = errors.New("no response in time")
	// ErrUnsupported means that the server has no version of the request that we have.
	ErrUnsupported error = kerr.UnsupportedVersion
)

// DialerOptions are Kafka's connection settings.
type DialerOptions struct {
	ClientID     string
	SetupTimeout Backoff // socket.connection.setup.timeout.ms and its maximum; covers the ApiVersions exchange
	Reconnect    Backoff // reconnect.backoff.ms and its maximum
}

// Dialer is what the connections of one client share.
type Dialer struct {
	process       *sim.Process
	network       *netsim.Network
	options       DialerOptions
	random        *sim.Rand
	correlationID int32
	decoder       decoder // one response is handled at a time
}

// NewDialer returns a dialer for a process.
func NewDialer(process *sim.Process, network *netsim.Network, options DialerOptions) *Dialer {
	return &Dialer{process: process, network: network, options: options, random: process.Rand("dialer/" + options.ClientID)}
}

// Peer returns a connection to the address that is not open yet. If changed is
// not nil it runs when the peer becomes Ready, and after each disconnection.
func (d *Dialer) Peer(address netsim.Address, changed func()) *Peer {
	if changed == nil {
		changed = func() {}
	}
	p := &Peer{dialer: d, address: address, changed: changed}
	p.timer = d.process.NewTimer(p.checkTime)
	return p
}

// Send is Peer.Send with a typed response, which is nil if there is an error.
func Send[R kmsg.Response](peer *Peer, request kmsg.Request, timeout time.Duration, done func(R, error)) {
	peer.Send(request, timeout, func(response kmsg.Response, err error) {
		typed, _ := response.(R)
		done(typed, err)
	})
}
