package bridge

import (
	"bufio"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
)

const (
	sizeBytes      = 4
	readBufferSize = 8 << 10
	// pieceSizeMax is all that a frame gets for its word. One piece must arrive before the next has room.
	pieceSizeMax = 128 << 10
	queueLength  = 4 // of frames, each way

	// lingerTime is how long a client that has finished sending still gets answers.
	lingerTime = 200 * time.Millisecond
	// farewellTime is how long a client may take to read what a broker sent before it hung up.
	farewellTime = 5 * time.Second
)

var errFrameSize = errors.New("frame size out of range")

// link is one real connection and its simulated twin.
type link struct {
	bridge    *Bridge
	socket    net.Conn
	watcher   Watcher
	requests  chan request // closed when the client has sent its last
	responses chan []byte  // closed when the simulated connection has ended
	aborted   chan struct{}
	starved   atomic.Bool // the world waits for room in responses

	// These belong to the world.
	conn     *netsim.Conn
	relay    *wire.Relay
	sending  int // bytes of the request that the relay has yet to pass on
	finished bool
	hungUp   bool
}

type request struct {
	frame []byte // with its size
	sent  func()
}

func newLink(b *Bridge, socket net.Conn, watcher Watcher) *link {
	return &link{
		bridge: b, socket: socket, watcher: watcher,
		requests: make(chan request, queueLength), responses: make(chan []byte, queueLength), aborted: make(chan struct{}),
	}
}

// abort closes the socket without waiting for anything. It is called once.
func (l *link) abort() {
	close(l.aborted)
	socket := l.socket
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn() // TLS would wait to say goodbye
	}
	_ = socket.Close() // nothing is left to do for it either way
}

func (l *link) readRequests() {
	loop, pump := l.bridge.options.Loop, l.pump
	defer loop.Post(pump)
	defer close(l.requests)
	if l.introduce() != nil {
		return
	}
	reader := bufio.NewReaderSize(l.socket, readBufferSize)
	for {
		frame, err := l.readFrame(reader)
		if err != nil {
			return
		}
		sent, err := l.watcher.Screen(frame[sizeBytes:])
		if err != nil {
			return
		}
		select {
		case l.requests <- request{frame, sent}:
			loop.Post(pump)
		case <-l.aborted:
			return
		}
	}
}

func (l *link) readFrame(reader *bufio.Reader) ([]byte, error) {
	prefix, err := reader.Peek(sizeBytes)
	if err != nil {
		return nil, err
	}
	size := int(int32(binary.BigEndian.Uint32(prefix)))
	if size <= 0 || size > l.bridge.options.RequestSizeMax {
		return nil, errFrameSize
	}
	var pieces [][]byte
	for left := sizeBytes + size; left > 0; left -= pieceSizeMax {
		piece := make([]byte, min(left, pieceSizeMax))
		l.bridge.hold(l, len(piece))
		if _, err := io.ReadFull(reader, piece); err != nil {
			return nil, err
		}
		if len(piece) == sizeBytes+size {
			return piece, nil
		}
		pieces = append(pieces, piece)
	}
	return slices.Concat(pieces...), nil
}

func (l *link) writeResponses() {
	var prefix [sizeBytes]byte
	for {
		select {
		case frame, open := <-l.responses:
			if !open {
				return
			}
			if l.starved.Swap(false) {
				l.bridge.options.Loop.Post(l.pump)
			}
			binary.BigEndian.PutUint32(prefix[:], uint32(len(frame)))
			if _, err := (&net.Buffers{prefix[:], frame}).WriteTo(l.socket); err != nil {
				return
			}
			l.bridge.hold(l, -len(frame))
		case <-l.aborted:
			return
		}
	}
}

func (l *link) dial(target netsim.Address) {
	options := &l.bridge.options
	l.conn = options.Network.Dial(options.Process, target, l.pump)
	l.relay = wire.NewRelay(l.conn)
}

// pump moves whatever can move, both ways.
func (l *link) pump() {
	for moved := true; moved && !l.hungUp; {
		moved = l.passRequest() || l.passResponse()
	}
}

func (l *link) passRequest() bool {
	if l.finished || !l.relay.Ready() {
		return false
	}
	if l.sending > 0 {
		l.bridge.hold(l, -l.sending)
		l.sending = 0
	}
	select {
	case next, open := <-l.requests:
		if !open {
			l.finished = true
			l.watcher.Closed()
			l.bridge.options.Process.World().After(lingerTime, l.hangUp)
			return false
		}
		if next.sent != nil {
			next.sent()
		}
		l.sending = len(next.frame)
		l.relay.Send(next.frame)
		return true
	default:
		return false
	}
}

func (l *link) passResponse() bool {
	l.starved.Store(true) // before the look, or the writer could make room unnoticed
	if len(l.responses) == cap(l.responses) {
		return false
	}
	l.starved.Store(false)
	frame, err := l.relay.Receive()
	if err != nil {
		l.hangUp()
	}
	if frame == nil {
		return false
	}
	if !l.finished {
		l.watcher.Answered(frame)
	}
	l.bridge.hold(l, len(frame))
	l.responses <- frame
	return true
}

// hangUp ends the simulated connection. The socket closes once it has been given what was answered.
func (l *link) hangUp() {
	if l.hungUp {
		return
	}
	l.hungUp = true
	if !l.finished {
		l.watcher.Closed()
	}
	l.conn.Close()
	close(l.responses)
	_ = l.socket.SetWriteDeadline(time.Now().Add(farewellTime)) // it fails only on a closed socket
}
