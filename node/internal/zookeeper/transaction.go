package zookeeper

import "slices"

// transaction is what a server asks of the leader. All but a touch go into the log, and
// every server decides their outcome alike as it applies them.
type transaction struct {
	kind       transactionKind
	session    int64 // zero in the greeting that asks for a new one
	connection int64
	number     int32  // in a greeting the timeout; in a request how many the connection has made before
	request    []byte // as the client sent it
}

type transactionKind int32

const (
	touch transactionKind = iota // the session's client lives
	greeting
	request
	expiry
)

func (t transaction) appendTo(m message) message {
	return m.int(int32(t.kind)).long(t.session).long(t.connection).int(t.number).bytes(t.request)
}

func readTransactions(data []byte) (transactions []transaction, err error) {
	r := newReader(data)
	for len(r.Src) > 0 {
		transactions = append(transactions, transaction{transactionKind(r.Int32()), r.Int64(), r.Int64(), r.Int32(), r.Bytes()})
	}
	if err := r.Complete(); err != nil {
		return nil, err
	}
	return transactions, nil
}

func (s *Server) apply(t transaction) {
	s.tree.zxid++
	var origin *connection // nil unless the client is on this server
	if i := slices.IndexFunc(s.connections, func(c *connection) bool { return c.id == t.connection }); i >= 0 {
		origin = s.connections[i]
	}
	switch session := s.tree.sessions[t.session]; {
	case t.kind == greeting:
		s.applyGreeting(t, origin)
	case t.kind == expiry && session != nil:
		s.endSession(t.session, true)
		s.disconnect(t.session)
	case t.kind == request && session != nil && session.connection == t.connection && session.writes == t.number:
		session.writes++
		s.applyRequest(t, origin)
	case origin != nil:
		origin.close()
	}
}

// applyGreeting begins a session, or moves it to a new connection. Since that goes
// through the log, a client never meets a server that is behind what it has seen.
func (s *Server) applyGreeting(t transaction, origin *connection) {
	id := t.session
	if id == 0 {
		id = s.tree.zxid
		s.tree.sessions[id] = &session{timeoutMillis: t.number}
	}
	session := s.tree.sessions[id]
	if session != nil {
		s.disconnect(id)
		session.connection, session.writes = t.connection, 0
		if s.sessions != nil {
			s.sessions.track(id)
		}
	}
	if origin != nil {
		origin.welcome(id, session)
	}
}

func (s *Server) applyRequest(t transaction, origin *connection) {
	r := newReader(t.request)
	xid, code := r.Int32(), r.Int32()
	var answer message
	switch code {
	case opSync:
		answer = answer.text(r.text())
	case opCloseSession:
		s.endSession(t.session, false)
	case opMulti:
		var applied bool
		operations := r.operations()
		if answer, applied = s.tree.write(t.session, operations); applied {
			s.publish(Change{Session: t.session, Operations: operations})
		}
	}
	if origin != nil {
		origin.answerWrite(xid, answer)
	}
	if code == opCloseSession {
		s.disconnect(t.session)
	}
}

func (s *Server) endSession(id int64, expired bool) {
	s.publish(Change{Session: id, Operations: s.tree.end(id), Ended: true, Expired: expired})
}

func (s *Server) disconnect(session int64) {
	for _, c := range slices.Clone(s.connections) {
		if c.session == session {
			c.close()
		}
	}
}

// publish fires the watches before the writer, or any reader, is answered.
func (s *Server) publish(change Change) {
	change.Zxid = s.tree.zxid
	s.options.Committed(change)
	for _, c := range s.connections {
		for i := range change.Operations {
			c.notice(&change.Operations[i])
		}
	}
}
