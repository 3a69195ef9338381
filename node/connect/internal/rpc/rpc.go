// Package rpc carries JSON requests over simulated connections, one at a time on
// each. It stands for the workers' REST API and for a database's protocol.
package rpc

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// ErrNoAnswer means that the request may have taken effect, or may yet.
var ErrNoAnswer = errors.New("no answer")

// end is one end of a connection, for a task.
type end struct {
	process *sim.Process
	conn    *netsim.Conn
	relay   *wire.Relay
	changed sim.Signal
}

func send[T any](e *end, message T) {
	body, err := json.Marshal(message)
	sim.Assert(err == nil, "a message is plain data")
	e.relay.Send(append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(body)), uint32(len(body))), body...))
}

func receive[T any](e *end, deadline time.Duration) (message T, err error) {
	for {
		e.relay.Ready()
		switch frame, err := e.relay.Receive(); {
		case err != nil:
			return message, err
		case frame != nil:
			return message, json.Unmarshal(frame, &message)
		case e.process.Now() >= deadline:
			return message, netsim.ErrTimedOut
		}
		e.process.Wait(&e.changed, deadline)
	}
}

// Serve answers each connection to the port in a task of its own, so handle may block.
func Serve[Request, Response any](process *sim.Process, network *netsim.Network, port int, handle func(Request) Response) {
	network.Listen(process, port, func(conn *netsim.Conn) {
		e := &end{process: process, conn: conn, relay: wire.NewRelay(conn)}
		conn.OnReady(e.changed.Notify)
		process.Go(func() {
			for {
				request, err := receive[Request](e, sim.Never)
				if err != nil {
					conn.Close()
					return
				}
				send(e, handle(request))
			}
		})
	})
}

// Client calls one server, and connects on demand. One task at a time may use it.
type Client[Request, Response any] struct {
	Process *sim.Process
	Network *netsim.Network
	Address netsim.Address

	open *end
}

// Call blocks until the response comes. Every error wraps ErrNoAnswer.
func (c *Client[Request, Response]) Call(request Request, timeout time.Duration) (Response, error) {
	if c.open == nil {
		c.open = &end{process: c.Process}
		c.open.conn = c.Network.Dial(c.Process, c.Address, c.open.changed.Notify)
		c.open.relay = wire.NewRelay(c.open.conn)
	}
	send(c.open, request)
	response, err := receive[Response](c.open, c.Process.Deadline(timeout))
	if err != nil {
		c.Close()
		err = fmt.Errorf("%w from %v: %w", ErrNoAnswer, c.Address, err)
	}
	return response, err
}

// Close hangs up. The client can be used again.
func (c *Client[Request, Response]) Close() {
	if c.open != nil {
		c.open.conn.Close()
		c.open = nil
	}
}
