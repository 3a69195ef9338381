package apptest

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// socketBufferBytes is what a connection holds in each direction, beyond its twin's buffers.
const socketBufferBytes = 256 << 10

// conn is a net.Conn whose bytes cross the simulated network.
type conn struct {
	loop          *loop
	local, remote netsim.Address
	dialled       chan arrival // takes the outcome of the dial
	kick          func()       // is posted to have the world look at the connection

	mutex            sync.Mutex
	inbox            []arrival
	received         []byte // holds the inbox's bytes, so that the network can use its buffers again
	outbox           [][]byte
	unread, unsent   int
	closed           error // why this end is of no more use
	reading, writing gate

	twin *twin // belongs to the world; nil once it has hung up
}

// arrival is bytes, or the end of the connection, and when that reached the machine.
type arrival struct {
	at   time.Duration
	data []byte
	err  error
}

func newConn(l *loop, local, remote netsim.Address) *conn {
	c := &conn{loop: l, local: local, remote: remote, dialled: make(chan arrival, 1), reading: newGate(l), writing: newGate(l)}
	c.kick = func() {
		if c.twin != nil {
			c.twin.pump.FireNow()
		}
	}
	return c
}

func (c *conn) Read(buffer []byte) (int, error) {
	c.reading.turn <- struct{}{}
	defer func() { <-c.reading.turn }()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for {
		next := sim.Never
		if len(c.inbox) > 0 {
			next = c.inbox[0].at
		}
		switch now := c.loop.now(); {
		case c.closed != nil:
			return 0, c.failure("read", c.closed)
		case now >= c.reading.deadline:
			return 0, c.failure("read", os.ErrDeadlineExceeded)
		case now < next:
			c.reading.wait(&c.mutex, next)
		case c.inbox[0].err != nil:
			return 0, c.failure("read", c.inbox[0].err)
		default:
			return c.take(buffer), nil
		}
	}
}

// deliver adds a copy to the inbox.
func (c *conn) deliver(a arrival) {
	if len(c.inbox) == 0 {
		c.received = c.received[:0]
	} else if len(c.received) > socketBufferBytes {
		c.received = nil
	}
	start := len(c.received)
	c.received = append(c.received, a.data...)
	a.data = c.received[start:]
	c.inbox, c.unread = append(c.inbox, a), c.unread+len(a.data)
}

func (c *conn) take(buffer []byte) int {
	first := &c.inbox[0]
	count := copy(buffer, first.data)
	if first.data = first.data[count:]; len(first.data) == 0 {
		c.inbox = c.inbox[:copy(c.inbox, c.inbox[1:])]
	}
	if c.unread -= count; c.unread < socketBufferBytes && c.unread+count >= socketBufferBytes {
		c.loop.post(c.kick)
	}
	return count
}

func (c *conn) Write(data []byte) (int, error) {
	c.writing.turn <- struct{}{}
	defer func() { <-c.writing.turn }()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for {
		switch now := c.loop.now(); {
		case c.closed != nil:
			return 0, c.failure("write", c.closed)
		case now >= c.writing.deadline:
			return 0, c.failure("write", os.ErrDeadlineExceeded)
		case c.isBroken(now):
			return 0, c.failure("write", syscall.EPIPE)
		case c.unsent >= socketBufferBytes:
			c.writing.wait(&c.mutex, sim.Never)
		default:
			c.outbox, c.unsent = append(c.outbox, bytes.Clone(data)), c.unsent+len(data)
			c.loop.postSoon(c.kick)
			return len(data), nil
		}
	}
}

func (c *conn) isBroken(now time.Duration) bool {
	if len(c.inbox) == 0 {
		return false
	}
	last := &c.inbox[len(c.inbox)-1]
	return last.err != nil && last.at <= now && !errors.Is(last.err, io.EOF)
}

func (c *conn) Close() error {
	if !c.shut(net.ErrClosed) {
		return c.failure("close", net.ErrClosed)
	}
	c.loop.post(c.kick)
	return nil
}

// shut fails all calls from now on, and reports whether the connection was open.
func (c *conn) shut(reason error) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closed != nil {
		return false
	}
	c.closed, c.inbox, c.received = reason, nil, nil
	c.reading.wakeBy(0)
	c.writing.wakeBy(0)
	return true
}

func (c *conn) SetDeadline(deadline time.Time) error {
	return c.setDeadline(deadline, &c.reading, &c.writing)
}
func (c *conn) SetReadDeadline(deadline time.Time) error { return c.setDeadline(deadline, &c.reading) }
func (c *conn) SetWriteDeadline(deadline time.Time) error {
	return c.setDeadline(deadline, &c.writing)
}

func (c *conn) setDeadline(deadline time.Time, gates ...*gate) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, g := range gates {
		g.setDeadline(deadline)
	}
	return nil
}

type address struct{ netsim.Address }

func (address) Network() string { return "tcp" }

func (c *conn) LocalAddr() net.Addr  { return address{c.local} }
func (c *conn) RemoteAddr() net.Addr { return address{c.remote} }

// failure spells an error as package net does, since clients decide by that whether to retry.
func (c *conn) failure(operation string, err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, netsim.ErrRefused):
		err = syscall.ECONNREFUSED
	case errors.Is(err, netsim.ErrReset):
		err = syscall.ECONNRESET
	case errors.Is(err, netsim.ErrTimedOut):
		err = syscall.ETIMEDOUT
	}
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		err = os.NewSyscallError(operation, number)
	}
	return &net.OpError{Op: operation, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}
