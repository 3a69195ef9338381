package txn

import (
	"time"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// Network is how a broker reaches the brokers, itself included.
type Network struct {
	Process        *sim.Process
	Dialer         *wire.Dialer
	Image          *metadata.Image
	RequestTimeout time.Duration
}

// leader returns nil while the partition has no live leader.
func (n Network) leader(partition event.Partition) *metadata.Broker {
	if state := n.Image.Topic(partition.Topic).Partition(partition.Index); state != nil {
		if broker := n.Image.Broker(state.Leader); broker != nil && !broker.Fenced {
			return broker
		}
	}
	return nil
}

// outbox keeps one request out to each broker, and gathers the items that come
// meanwhile into the next.
type outbox[T any] struct {
	network Network
	// send makes one request of the items, and calls done when it has ended.
	send  func(peer *wire.Peer, items []T, done func())
	lanes map[int32]*lane[T]
}

type lane[T any] struct {
	peer    *wire.Peer
	timer   *sim.Timer
	waiting []T
	busy    bool
}

func newOutbox[T any](network Network, send func(*wire.Peer, []T, func())) *outbox[T] {
	return &outbox[T]{network: network, send: send, lanes: map[int32]*lane[T]{}}
}

func (o *outbox[T]) post(broker *metadata.Broker, item T) {
	l := o.lanes[broker.ID]
	if l == nil || l.peer.Address() != broker.Address {
		l = &lane[T]{peer: o.network.Dialer.Peer(broker.Address, nil)}
		l.timer = o.network.Process.NewTimer(func() { o.drain(l) })
		o.lanes[broker.ID] = l
	}
	l.waiting = append(l.waiting, item)
	if !l.busy {
		l.busy = true
		l.timer.Reset(0)
	}
}

func (o *outbox[T]) drain(l *lane[T]) {
	items := l.waiting
	l.waiting = nil
	o.send(l.peer, items, func() {
		if l.busy = len(l.waiting) > 0; l.busy {
			l.timer.Reset(0)
		}
	})
}
