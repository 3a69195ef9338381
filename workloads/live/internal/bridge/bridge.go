// Package bridge joins real sockets to simulated connections, frame by frame.
//
// Each socket has a goroutine that reads and one that writes, so the world
// never waits for a client. Whatever a client sends, or fails to read, costs at
// most its own connection.
package bridge

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/live/internal/pace"
)

const (
	connectionsMax = 2048
	heldBytesMin   = 256 << 20
	acceptBackoff  = 50 * time.Millisecond
)

// Watcher sees the frames of one connection, without their sizes.
type Watcher interface {
	// Screen runs on the connection's own goroutine, and the rest in the world. An
	// error closes the connection. Unless sent is nil, it runs when the request goes to the broker.
	Screen(request []byte) (sent func(), err error)
	Answered(response []byte)
	// Closed says that the client will see no more answers.
	Closed()
}

// Options say where a Bridge leads.
type Options struct {
	Loop           *pace.Loop
	Network        *netsim.Network
	Process        *sim.Process // that dials for the clients
	RequestSizeMax int
}

// Bridge is the real connections of one cluster.
type Bridge struct {
	options Options
	// heldMax bounds the frames that are on their way, for all connections together.
	heldMax int
	workers sync.WaitGroup

	mutex     sync.Mutex
	listeners []net.Listener
	links     map[*link]int // the bytes that each holds
	held      int
	closed    bool
}

// New returns a bridge that has no listeners.
func New(options Options) *Bridge {
	return &Bridge{options: options, heldMax: max(heldBytesMin, 2*options.RequestSizeMax), links: map[*link]int{}}
}

// Serve leads the listener's connections to a simulated address, until Close.
func (b *Bridge) Serve(listener net.Listener, target netsim.Address, watch func() Watcher) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.listeners = append(b.listeners, listener)
	b.workers.Go(func() {
		for {
			switch socket, err := listener.Accept(); {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // such as a lack of file descriptors, which passes
				time.Sleep(acceptBackoff)
			default:
				b.admit(newLink(b, socket, watch()), target)
			}
		}
	})
}

func (b *Bridge) admit(l *link, target netsim.Address) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed || len(b.links) >= connectionsMax {
		l.abort()
		return
	}
	b.links[l] = 0
	b.options.Loop.Post(func() { l.dial(target) })
	b.workers.Go(l.readRequests)
	b.workers.Go(func() {
		l.writeResponses()
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.drop(l)
	})
}

// InUse reports whether any client is connected.
func (b *Bridge) InUse() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return len(b.links) > 0
}

// Close closes every listener and connection.
func (b *Bridge) Close() {
	b.mutex.Lock()
	b.closed = true
	for _, listener := range b.listeners {
		_ = listener.Close() // it fails only if it is closed already
	}
	for l := range b.links {
		b.drop(l)
	}
	b.mutex.Unlock()
	b.workers.Wait()
}

// hold notes that a link holds more bytes, or fewer. Beyond the bound, the
// link that holds the most is closed: waiting would let it stall the others.
func (b *Bridge) hold(l *link, bytes int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if _, open := b.links[l]; !open {
		return
	}
	b.links[l] += bytes
	for b.held += bytes; b.held > b.heldMax; {
		var greediest *link
		for other, held := range b.links {
			if held > b.links[greediest] {
				greediest = other
			}
		}
		b.drop(greediest)
	}
}

// drop needs the mutex.
func (b *Bridge) drop(l *link) {
	if held, open := b.links[l]; open {
		b.held -= held
		delete(b.links, l)
		l.abort()
		b.options.Loop.Post(l.hangUp)
	}
}
