package zookeeper

import (
	"path"
	"slices"
	"time"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/sim"
)

// connection is a server's end of one client's. It answers in order: writes go
// to the leader back to back, and a read waits for those ahead of it.
type connection struct {
	server *Server
	id     int64 // unique in the ensemble, and not zero
	conn   *netsim.Conn
	frames *wire.Relay
	resume *sim.Timer
	closed bool

	greeted bool
	session int64 // zero until the greeting is answered
	tick    time.Duration
	writes  int32  // so far
	open    int    // of those, not answered yet
	waiting []byte // a read

	// A watch fires once, and ends with the connection.
	dataWatches, childWatches map[string]bool
}

func (s *Server) accept(conn *netsim.Conn) {
	if leader, _ := s.quorum.Leader(); leader == quorum.NoLeader {
		conn.Close()
		return
	}
	c := &connection{
		server: s, id: int64(s.random.Uint64() | 1), conn: conn, frames: wire.NewRelay(conn),
		dataWatches: map[string]bool{}, childWatches: map[string]bool{},
	}
	c.resume = s.process.NewTimer(c.serve)
	conn.OnReady(c.serve)
	s.connections = append(s.connections, c)
}

func (c *connection) close() {
	c.closed = true
	c.conn.Close()
	c.server.connections = slices.DeleteFunc(c.server.connections, func(other *connection) bool { return other == c })
}

func (c *connection) serve() {
	c.frames.Ready()
	for !c.closed && (c.waiting == nil || c.open == 0) {
		frame, err := c.waiting, error(nil)
		if c.waiting = nil; frame == nil {
			frame, err = c.frames.Receive()
		}
		switch {
		case err != nil:
			c.close()
		case frame == nil:
			return
		default:
			c.server.process.Spend(c.server.options.Cost.PerMessage)
			c.handle(frame)
		}
	}
}

func (c *connection) handle(frame []byte) {
	r := newReader(frame)
	if !c.greeted {
		c.greeted = true
		r.Span(4 + 8) // the protocol's version, and the last zxid seen
		c.server.submit(transaction{kind: greeting, connection: c.id, number: r.Int32(), session: r.Int64()}, 0)
		return
	}
	switch xid, code := r.Int32(), r.Int32(); {
	case code == opMulti || code == opSync || code == opCloseSession:
		c.server.submit(transaction{kind: request, session: c.session, connection: c.id, number: c.writes, request: frame}, 0)
		c.writes++
		c.open++
	case c.open > 0:
		c.waiting = frame
	default:
		c.server.submit(transaction{kind: touch, session: c.session}, c.tick/2)
		outcome, body := c.read(code, r)
		c.answer(xid, outcome, body)
	}
}

func (c *connection) read(code int32, r *reader) (Code, message) {
	switch code {
	case opPing:
		return OK, nil
	case opSetWatches:
		c.restoreWatches(r)
		return OK, nil
	}
	at, watch := r.text(), r.Bool()
	node := c.server.tree.nodes[at]
	switch {
	case watch && code == opGetChildren && node != nil:
		c.childWatches[at] = true
	case watch && (code == opExists || node != nil):
		c.dataWatches[at] = true
	}
	switch {
	case node == nil:
		return NoNode, nil
	case code == opGetChildren:
		return OK, message{}.texts(node.children)
	case code == opGetData:
		return OK, message{}.bytes(node.data).stat(node)
	default:
		return OK, message{}.stat(node)
	}
}

// restoreWatches takes those of an earlier connection, and fires the ones whose nodes have changed since.
func (c *connection) restoreWatches(r *reader) {
	seen, nodes := r.Int64(), c.server.tree.nodes
	for _, at := range r.texts() {
		if c.dataWatches[at] = true; nodes[at] == nil {
			c.fire(c.dataWatches, at, nodeDeleted)
		} else if nodes[at].Modified > seen {
			c.fire(c.dataWatches, at, dataChanged)
		}
	}
	for _, at := range r.texts() {
		if c.dataWatches[at] = true; nodes[at] != nil {
			c.fire(c.dataWatches, at, nodeCreated)
		}
	}
	for _, at := range r.texts() {
		if c.childWatches[at] = true; nodes[at] == nil {
			c.fire(c.childWatches, at, nodeDeleted)
		} else if nodes[at].ChildrenModified > seen {
			c.fire(c.childWatches, at, childrenChanged)
		}
	}
}

// notice fires the watches that an applied operation concerns.
func (c *connection) notice(o *Operation) {
	switch o.Action {
	case event.ZnodeCheck:
		return
	case event.ZnodeSet:
		c.fire(c.dataWatches, o.Path, dataChanged)
		return
	case event.ZnodeDelete:
		c.fire(c.dataWatches, o.Path, nodeDeleted)
		c.fire(c.childWatches, o.Path, nodeDeleted)
	default:
		c.fire(c.dataWatches, o.Path, nodeCreated)
	}
	c.fire(c.childWatches, path.Dir(o.Path), childrenChanged)
}

func (c *connection) fire(watches map[string]bool, at string, what notice) {
	if watches[at] {
		delete(watches, at)
		c.frames.Send(newFrame().int(xidNotification).long(-1).int(int32(OK)).int(int32(what)).int(stateConnected).text(at).sealed())
	}
}

// welcome answers the greeting. The session is nil if it has expired.
func (c *connection) welcome(id int64, session *session) {
	if session == nil {
		c.frames.Send(newFrame().int(0).greeting(0, 0).sealed())
		c.close()
		return
	}
	c.session, c.tick = id, tickOf(session.timeout())
	c.frames.Send(newFrame().int(0).greeting(session.timeoutMillis, id).sealed())
}

func (c *connection) answerWrite(xid int32, body message) {
	c.answer(xid, OK, body)
	if c.open--; c.open == 0 && c.waiting != nil {
		c.resume.Reset(0)
	}
}

func (c *connection) answer(xid int32, outcome Code, body message) {
	c.frames.Send(append(newFrame().int(xid).long(c.server.tree.zxid).int(int32(outcome)), body...).sealed())
}
