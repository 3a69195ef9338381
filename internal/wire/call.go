package wire

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// Call is the server's end of a connection, and the one request in progress on it.
type Call struct {
	ClientID      string
	CorrelationID int32
	Origin        Origin // of a client outside the simulation

	server     *Server
	stream     stream
	decoder    decoder
	version    int16
	open       bool // a request awaits its handler's answer
	serving    bool // serve is on the stack
	closed     bool
	lastActive time.Duration
	resume     *sim.Timer
	idle       *sim.Timer

	gated     bool // the connection comes from the gateway
	guard     Guard
	amend     func(kmsg.Response)
	dismissed bool
}

func newCall(server *Server, conn *netsim.Conn) *Call {
	c := &Call{
		server:     server,
		stream:     stream{conn: conn, frameSizeMax: server.options.RequestSizeMax},
		lastActive: server.process.Now(),
		gated:      server.Gate != nil && conn.PeerName() == server.Gate.Gateway,
	}
	c.resume = server.process.NewTimer(c.serve)
	c.idle = server.process.NewTimer(c.closeIfIdle)
	if server.options.IdleMax > 0 {
		c.idle.Reset(server.options.IdleMax)
	}
	conn.OnReady(c.serve)
	return c
}

// Reply ends the call with a response, in the request's version. The response
// is encoded at once, so the caller may reuse it.
func (c *Call) Reply(response kmsg.Response) {
	if !c.closed {
		if c.amend != nil {
			c.amend(response)
		}
		response.SetVersion(c.version)
		frame := c.stream.frameResponse(response, c.CorrelationID)
		c.server.process.Spend(c.server.options.Cost.of(len(frame)))
		if frame == nil && c.gated { // the gateway would pass an empty frame on
			c.close()
		} else {
			c.stream.endFrame(frame)
		}
	}
	c.Finish()
}

// Finish ends the call without a response, as for a Produce with acks=0.
func (c *Call) Finish() {
	sim.Assert(c.open, "a request is answered once")
	if c.decoder.direct {
		c.stream.conn.Release()
	}
	c.open, c.amend, c.decoder.direct = false, nil, false
	if c.dismissed && !c.closed {
		c.close()
	}
	c.lastActive = c.server.process.Now()
	if !c.serving && !c.closed && c.stream.readable() {
		c.resume.Reset(0)
	}
}

// Hangup ends the call by closing its connection.
func (c *Call) Hangup() {
	c.close()
	c.Finish()
}

func (c *Call) serve() {
	c.serving = true
	c.stream.flush()
	for !c.open && !c.closed && c.stream.flushed() && c.server.process.Alive() {
		frame, err := c.stream.readFrame()
		if frame == nil && err == nil {
			break
		}
		if err != nil || c.gated && !c.dispatchGuarded(frame) || !c.gated && !c.dispatch(frame) {
			c.close()
		}
	}
	c.serving = false
}

// dispatch hands the frame to its handler, and reports false if it is no valid request.
func (c *Call) dispatch(frame []byte) bool {
	h, ok := readHeader(frame)
	key := h.key
	c.version, c.CorrelationID = h.version, h.correlationID
	if c.ClientID != string(h.clientID) {
		c.ClientID = string(h.clientID)
	}
	c.server.process.Spend(c.server.options.Cost.of(len(frame)))

	api, served := c.server.api(key, c.version)
	if !ok || !served && key != kmsg.ApiVersions.Int16() {
		return false
	}
	if !served {
		c.open = true
		c.server.refuseVersion(c)
		return true
	}
	request := c.decoder.request(key, c.version, h.rest)
	if request == nil {
		return false
	}
	c.open = true
	if c.gated && !c.guard.Admit(request) {
		return true
	}
	if screen := c.server.Screen; screen == nil || !screen(c, request) {
		api.handle(c, request)
	}
	return true
}

func (c *Call) closeIfIdle() {
	if left := c.server.options.IdleMax - (c.server.process.Now() - c.lastActive); left > 0 {
		c.idle.Reset(left)
		return
	}
	c.close()
}

func (c *Call) close() {
	c.closed = true
	c.stream.conn.Close()
	c.idle.Stop()
	c.server.calls = slices.DeleteFunc(c.server.calls, func(other *Call) bool { return other == c })
}
