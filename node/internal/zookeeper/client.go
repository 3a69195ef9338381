package zookeeper

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// reconnectPauseMax bounds the random pause before the next server is tried.
const reconnectPauseMax = time.Second

// ClientOptions describe a client. All are required.
type ClientOptions struct {
	Servers        []netsim.Address
	SessionTimeout time.Duration
	// Emit is told of each attempt to write, and of its answer.
	Emit func(event.Event)
	// Expired runs when a server has said that the session is over, before anything else
	// learns of it. A client that reaches no server cannot know.
	Expired func()
}

// Client is ZooKeeper's client together with what Kafka wraps it in: it sends a request again
// after a lost connection, and begins a new session when one has expired. Requests
// are answered in order, and never before the call returns.
type Client struct {
	process *sim.Process
	network *netsim.Network
	options ClientOptions
	random  *sim.Rand
	timer   *sim.Timer // for the next dial, ping or timeout
	closed  bool

	server  int // among options.Servers
	conn    *netsim.Conn
	frames  *wire.Relay
	greeted bool
	ready   bool // the greeting was answered
	heardAt time.Duration
	sentAt  time.Duration

	session int64
	zxid    int64 // the latest seen
	xid     int32
	calls   []*call // not answered yet; if ready, all are sent
	watches []watch
}

type call struct {
	code       int32
	body       message
	operations []Operation // of a write
	xid        int32
	tries      int
	done       func(Code, *reader)
}

// Dial returns a client that begins to connect.
func Dial(process *sim.Process, network *netsim.Network, options ClientOptions) *Client {
	c := &Client{process: process, network: network, options: options, random: process.Rand("zookeeper-client")}
	c.server = c.random.Int(len(options.Servers))
	c.timer = process.After(0, c.checkTime)
	return c
}

// Session is the id of the current session, or zero between two.
func (c *Client) Session() int64 { return c.session }

// Close ends the session, which deletes its ephemeral nodes at once, and calls
// done. Without a connection it leaves the session to expire. No other callback runs afterwards.
func (c *Client) Close(done func()) {
	c.calls, c.watches = nil, nil
	if !c.ready {
		c.hangUp()
		c.process.After(0, done)
	}
	c.send(&call{code: opCloseSession, done: func(Code, *reader) {
		c.hangUp()
		done()
	}})
	c.closed = true
}

func (c *Client) send(request *call) {
	if !c.closed {
		if c.calls = append(c.calls, request); c.ready {
			c.transmit(request)
		}
	}
}

func (c *Client) transmit(request *call) {
	c.xid++
	request.xid = c.xid
	if request.tries++; request.code == opMulti {
		sent := event.ZnodeWriteSent{Session: c.session, Number: c.xid, Operations: make([]event.ZnodeOperation, len(request.operations))}
		for i := range request.operations {
			sent.Operations[i] = request.operations[i].ZnodeOperation
		}
		c.options.Emit(sent)
	}
	c.write(append(newFrame().int(c.xid).int(request.code), request.body...))
}

func (c *Client) write(frame message) {
	c.sentAt = c.process.Now()
	c.frames.Send(frame.sealed())
}

// checkTime pings after a third of the session's timeout, and tries another server after two thirds.
func (c *Client) checkTime() {
	now, timeout := c.process.Now(), c.options.SessionTimeout
	if c.conn == nil {
		c.server = (c.server + 1) % len(c.options.Servers)
		c.conn, c.heardAt = c.network.Dial(c.process, c.options.Servers[c.server], c.poll), now
		c.frames = wire.NewRelay(c.conn)
	}
	deadline := c.heardAt + timeout/time.Duration(len(c.options.Servers))
	if c.ready {
		deadline = c.heardAt + timeout*2/3
	}
	if now >= deadline {
		c.reconnect()
		return
	}
	if c.ready {
		if now >= c.sentAt+timeout/3 {
			c.write(newFrame().int(xidPing).int(opPing))
		}
		deadline = min(deadline, c.sentAt+timeout/3)
	}
	c.timer.ResetAt(deadline)
}

func (c *Client) poll() {
	conn := c.conn
	if !c.greeted && conn.Established() {
		c.greeted = true
		c.write(newFrame().int(0).long(c.zxid).greeting(int32(c.options.SessionTimeout.Milliseconds()), c.session))
	}
	c.frames.Ready()
	for c.conn == conn && c.process.Alive() {
		frame, err := c.frames.Receive()
		switch {
		case err != nil:
			c.reconnect()
		case frame == nil:
			return
		case c.ready:
			c.received(newReader(frame))
		default:
			c.welcomed(newReader(frame))
		}
	}
}

func (c *Client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn, c.greeted, c.ready = nil, false, false
	c.timer.Stop()
}

func (c *Client) reconnect() {
	if c.closed {
		c.calls[0].done(OK, nil)
		return
	}
	c.hangUp()
	c.timer.Reset(c.random.Between(time.Millisecond, min(reconnectPauseMax, c.options.SessionTimeout/18)))
}

func (c *Client) welcomed(r *reader) {
	r.Int32() // the protocol's version
	if r.Int32() == 0 {
		c.expire()
		return
	}
	c.session, c.ready, c.heardAt = r.Int64(), true, c.process.Now()
	c.restoreWatches()
	for _, request := range c.calls {
		c.transmit(request)
	}
	c.checkTime()
}

// expire fails the writes, keeps the reads for the next session, and fires every watch.
func (c *Client) expire() {
	c.hangUp()
	c.timer.Reset(0)
	calls, watches := slices.Clone(c.calls), c.watches
	c.session, c.watches = 0, nil
	c.calls = slices.DeleteFunc(c.calls, func(request *call) bool { return request.code == opMulti })
	c.options.Expired()
	for _, request := range calls {
		if request.code == opMulti {
			request.done(SessionExpired, nil)
		}
	}
	for _, w := range watches {
		w.fire()
	}
}

func (c *Client) received(r *reader) {
	c.heardAt = c.process.Now()
	xid, zxid, outcome := r.Int32(), r.Int64(), Code(r.Int32())
	if xid != xidNotification {
		c.zxid = zxid
	}
	switch {
	case xid == xidNotification:
		what, _, at := notice(r.Int32()), r.Int32(), r.text()
		c.fireWatches(at, what)
	case xid < 0 || c.closed && xid != c.calls[0].xid:
	default:
		request := c.calls[0]
		sim.Assert(xid == request.xid, "ZooKeeper answers in order")
		c.calls = c.calls[1:]
		request.done(outcome, r)
	}
}
