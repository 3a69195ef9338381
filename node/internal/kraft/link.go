// Package kraft is a broker's link to a KRaft quorum. It registers the broker,
// keeps its session alive, follows the metadata log and carries its requests.
package kraft

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/sim"
)

// Options describe one incarnation of a broker.
type Options struct {
	BrokerID  int32
	Rack      string
	Address   netsim.Address // where clients and followers reach it
	ClusterID string
	// PreviousBrokerEpoch is the epoch in which it shut down cleanly, or else
	// metadata.NoBrokerEpoch. Zero is a real epoch.
	PreviousBrokerEpoch int64
	Voters              []quorum.Voter
	Config              config.Broker
}

type link struct {
	process *sim.Process
	options Options
	broker  control.Broker
	dialer  *wire.Dialer
	image   *metadata.Image

	follower   *follower
	lifecycle  *lifecycle
	forwarding *control.Channel
	*control.ISRChanges
}

// Connect starts the link. It calls the broker only after it has returned.
func Connect(process *sim.Process, network *netsim.Network, options Options, broker control.Broker) control.Controller {
	l := &link{process: process, options: options, broker: broker, image: metadata.NewImage(options.ClusterID)}
	l.dialer = quorum.NewDialer(process, network, "controller-link", &options.Config)
	l.follower = newFollower(l)
	l.lifecycle = newLifecycle(l)
	l.ISRChanges = control.NewISRChanges(l.newChannel(options.Config.RequestTimeout), options.BrokerID, l.BrokerEpoch)
	l.forwarding = l.newChannel(options.Config.RequestTimeout)
	return l
}

func (l *link) Image() *metadata.Image { return l.image }

func (l *link) BrokerEpoch() int64 { return l.lifecycle.epoch }

func (l *link) Shutdown(done func()) { l.lifecycle.shutdown(done) }

func (l *link) Forward(request kmsg.Request, done func(kmsg.Response, error)) {
	l.forwarding.Send(request, control.ForwardTimeout, done)
}

func (l *link) AllocateProducerIDs(done func(control.ProducerIDBlock, error)) {
	l.forwarding.AllocateProducerIDs(l.options.BrokerID, l.BrokerEpoch(), done)
}

// newChannel leads to the voter that the follower takes for the active controller.
func (l *link) newChannel(tryTimeout time.Duration) *control.Channel {
	peers := l.peers()
	return &control.Channel{Process: l.process, TryTimeout: tryTimeout, Locate: func() *wire.Peer {
		if !l.follower.found {
			return nil
		}
		return peers[l.follower.voter]
	}}
}

// peers returns a new connection, not open yet, to each voter.
func (l *link) peers() (peers []*wire.Peer) {
	for _, voter := range l.options.Voters {
		peers = append(peers, l.dialer.Peer(voter.Address, nil))
	}
	return peers
}
