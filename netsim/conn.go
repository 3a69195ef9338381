package netsim

import (
	"io"
	"slices"

	"github.com/kafsim/kafsim/sim"
)

// Conn is one end of a connection. Nothing blocks: the ready callback runs when
// the connection is established, bytes arrive, there is room to write again, or
// it ends. It runs once per change, not for as long as bytes are unread.
type Conn struct {
	network *Network
	port    int // the listener's, on both ends
	host    *host
	process *sim.Process
	ready   *sim.Timer
	peer    *Conn
	out     *pipe

	accepted    bool // this is the listener's end
	established bool
	closed      bool         // by its owner; whatever arrives now is answered with a reset
	err         error        // reported once the inbox is empty
	inbox       fifo[[]byte] // a chunk has room to spare if, and only if, it may be released
	releasable  []byte       // of the latest Read
	wantsRoom   bool
	spy         Spy   // mostly nil
	toll        *toll // nil unless the network is metered
}

// OnReady sets the callback of an accepted connection.
func (c *Conn) OnReady(ready func()) { c.ready = c.process.NewTimer(ready) }

// PeerName names the machine that an accepted connection comes from.
func (c *Conn) PeerName() string { return c.peer.host.machine.Name() }

// Established reports whether the handshake has succeeded.
func (c *Conn) Established() bool { return c.established }

// Readable reports whether Read would return bytes or an error, or begin to pay a Meter for them.
func (c *Conn) Readable() bool {
	if c.inbox.empty() {
		return c.err != nil
	}
	return c.toll == nil || !c.toll.read.paying
}

// Read returns the next bytes, which the caller may keep but not modify. It
// returns nil if none have arrived, and an error once none ever will.
func (c *Conn) Read() ([]byte, error) {
	if c.inbox.empty() {
		return nil, c.err
	}
	if c.network.meterFor != nil && !c.mayRead() {
		return nil, nil
	}
	chunk := c.inbox.pop()
	if c.spy != nil {
		c.spy.Read(chunk)
	}
	if c.releasable = nil; cap(chunk) > len(chunk) {
		c.releasable = chunk
	}
	c.peer.out.buffered -= len(chunk)
	if c.peer.wantsRoom {
		c.peer.wantsRoom = false
		c.out.send(segment{kind: windowUpdate})
	}
	return slices.Clip(chunk), nil
}

// Write sends as much of data as the buffers have room for, and returns how
// much that was. It does not copy: the bytes must never be modified again.
// Bytes written to a broken connection vanish; Read reports the error.
func (c *Conn) Write(data []byte) int { return c.write(data, false) }

func (c *Conn) write(data []byte, givenUp bool) int {
	switch {
	case c.closed || c.broken():
		return len(data)
	case !c.established:
		return 0
	}
	size := min(len(data), c.network.profile.BufferBytes-c.out.buffered)
	if c.network.meterFor != nil && !c.mayWrite(len(data), size) {
		return 0
	}
	c.wantsRoom = size < len(data)
	if size > 0 {
		c.out.buffered += size
		if c.spy != nil {
			c.spy.Wrote(data[:size])
		}
		c.network.catch(c, data)
		c.network.world.Trace(c.out.link.place, data[:size])
		if !givenUp || c.wantsRoom {
			data = data[:size:size]
		}
		c.out.send(segment{kind: payload, data: data})
	}
	return size
}

// Close gives the connection up. What was written before still goes out.
func (c *Conn) Close() {
	if c.closed {
		return
	}
	c.closed = true
	if c.spy != nil {
		c.spy.Closed()
	}
	c.inbox = fifo[[]byte]{}
	c.ready.Stop()
	c.host.conns = slices.DeleteFunc(c.host.conns, func(other *Conn) bool { return other == c })
	switch {
	case c.out == nil || c.broken():
	case c.established:
		c.out.send(segment{kind: fin})
	default:
		c.out.discard()
	}
}

func (c *Conn) open(h *host, process *sim.Process) {
	c.host, c.process = h, process
	c.ready = process.NewTimer(func() {})
	h.conns = append(h.conns, c)
}

func (c *Conn) broken() bool { return c.err != nil && c.err != io.EOF } //nolint:errorlint // never wrapped

// receive is the kernel's handling of one segment from the peer.
func (c *Conn) receive(s segment) {
	switch {
	case s.kind == syn:
		c.answerDial()
	case s.kind == reset && !c.established:
		c.abort(ErrRefused)
	case s.kind == reset:
		c.abort(ErrReset)
	case c.closed || c.broken():
		if s.kind == payload || s.kind == synAck {
			c.out.sendReset()
		}
	default:
		switch s.kind {
		case synAck:
			c.established = true
		case payload:
			c.inbox.push(s.data)
		case fin:
			c.err = io.EOF
		}
		c.ready.FireNow()
	}
}

func (c *Conn) answerDial() {
	h := c.out.link.from
	c.out.boots = h.boots
	l := h.listener(c.port)
	if l == nil {
		c.closed = true
		c.out.sendReset()
		return
	}
	c.open(h, l.process)
	c.accepted, c.established = true, true
	c.out.send(segment{kind: synAck})
	accept := l.accept
	c.process.After(0, func() {
		accept(c)
		if !c.closed {
			c.ready.FireNow() // bytes may have come while the process was paused
		}
	})
}

// abort breaks this end. Bytes that have arrived can still be read.
func (c *Conn) abort(err error) {
	c.out.discard()
	if !c.closed && !c.broken() && c.process != nil {
		c.err = err
		c.ready.Reset(0)
	}
}
