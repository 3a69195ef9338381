// Package zookeeper is as much of ZooKeeper as Kafka needs: an ensemble that keeps
// a tree of versioned nodes, with sessions, ephemeral nodes and watches, and a client.
//
// Clients speak ZooKeeper's own protocol. Among themselves the servers use Raft in
// place of Zab, to the same effect: writes are linearizable, while a read
// is answered by the client's server alone, and may be stale.
package zookeeper

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/node/event"
)

// The operation codes.
const (
	opError        int32 = -1
	opCreate       int32 = 1
	opDelete       int32 = 2
	opExists       int32 = 3
	opGetData      int32 = 4
	opSetData      int32 = 5
	opGetChildren  int32 = 8
	opSync         int32 = 9
	opPing         int32 = 11
	opCheck        int32 = 13
	opMulti        int32 = 14
	opSetWatches   int32 = 101
	opCloseSession int32 = -11
)

// The request numbers that stand for themselves.
const (
	xidNotification int32 = -1
	xidPing         int32 = -2
	xidSetWatches   int32 = -8
)

// Code is the outcome of an operation.
type Code int32

// The codes.
const (
	OK             Code = 0
	notAttempted   Code = -2
	NoNode         Code = -101
	BadVersion     Code = -103
	Childless      Code = -108 // the parent is ephemeral
	NodeExists     Code = -110
	NotEmpty       Code = -111
	SessionExpired Code = -112
)

var refusals = map[Code]event.ZnodeRefusal{
	NoNode: event.ZnodeMissing, BadVersion: event.ZnodeBadVersion, Childless: event.ZnodeChildless,
	NodeExists: event.ZnodeExists, NotEmpty: event.ZnodeNotEmpty,
}

// notice is what a watch reports.
type notice int32

const (
	nodeCreated notice = iota + 1
	nodeDeleted
	dataChanged
	childrenChanged
)

const (
	sizeBytes      = 4
	passwordBytes  = 16
	stateConnected = 3
	flagEphemeral  = 1
	permitAll      = 31
)

// Stat is what ZooKeeper knows about a node.
type Stat struct {
	Created, Modified, ChildrenModified int64 // the zxids of those transactions
	Version                             int32
	Owner                               int64 // the session of an ephemeral node; otherwise zero
}

// Operation is one part of a write.
type Operation struct {
	event.ZnodeOperation
	Data []byte
}

func operation(action event.ZnodeAction, path string, data []byte, version int32) Operation {
	return Operation{event.ZnodeOperation{Action: action, Path: path, Version: version}, data}
}

// Create makes a node, whose parent must exist.
func Create(path string, data []byte) Operation {
	return operation(event.ZnodeCreate, path, data, event.AnyVersion)
}

// CreateEphemeral makes a node that ends with the session.
func CreateEphemeral(path string, data []byte) Operation {
	return operation(event.ZnodeCreateEphemeral, path, data, event.AnyVersion)
}

// Set replaces a node's data and raises its version, if it has the one given.
func Set(path string, data []byte, version int32) Operation {
	return operation(event.ZnodeSet, path, data, version)
}

// Delete removes a node without children, whatever its version.
func Delete(path string) Operation { return operation(event.ZnodeDelete, path, nil, event.AnyVersion) }

// Check lets the write go on only if a node has that version.
func Check(path string, version int32) Operation {
	return operation(event.ZnodeCheck, path, nil, version)
}

func (o *Operation) code() int32 {
	switch o.Action {
	case event.ZnodeSet:
		return opSetData
	case event.ZnodeDelete:
		return opDelete
	case event.ZnodeCheck:
		return opCheck
	default:
		return opCreate
	}
}

// message builds bytes in ZooKeeper's serialization, Jute.
type message []byte

// newFrame leaves room for the size that sealed fills in.
func newFrame() message { return make(message, sizeBytes, 64) }

func (m message) sealed() []byte {
	binary.BigEndian.PutUint32(m, uint32(len(m)-sizeBytes))
	return m
}

func (m message) int(value int32) message    { return kbin.AppendInt32(m, value) }
func (m message) long(value int64) message   { return kbin.AppendInt64(m, value) }
func (m message) flag(value bool) message    { return kbin.AppendBool(m, value) }
func (m message) bytes(value []byte) message { return kbin.AppendBytes(m, value) }
func (m message) text(value string) message  { return append(m.int(int32(len(value))), value...) }

func (m message) texts(values []string) message {
	m = m.int(int32(len(values)))
	for _, value := range values {
		m = m.text(value)
	}
	return m
}

// stat leaves zero what nobody here reads: the times, and the versions of the children and the ACL.
func (m message) stat(n *znode) message {
	return m.long(n.Created).long(n.Modified).long(0).long(0).int(n.Version).int(0).int(0).
		long(n.Owner).int(int32(len(n.data))).int(int32(len(n.children))).long(n.ChildrenModified)
}

// greeting ends the first message in either direction. A timeout of zero in the answer means that the session has expired.
func (m message) greeting(timeoutMillis int32, session int64) message {
	return m.int(timeoutMillis).long(session).bytes(make([]byte, passwordBytes)).flag(false)
}

func (m message) part(code int32, outcome Code) message {
	return m.int(code).flag(false).int(int32(outcome))
}
func (m message) lastPart() message { return m.int(-1).flag(true).int(-1) }

func (m message) operations(operations []Operation) message {
	for _, o := range operations {
		switch m = m.part(o.code(), -1).text(o.Path); o.Action {
		case event.ZnodeCreate:
			m = m.bytes(o.Data).openACL().int(0)
		case event.ZnodeCreateEphemeral:
			m = m.bytes(o.Data).openACL().int(flagEphemeral)
		case event.ZnodeSet:
			m = m.bytes(o.Data).int(o.Version)
		default:
			m = m.int(o.Version)
		}
	}
	return m.lastPart()
}

func (m message) openACL() message { return m.int(1).int(permitAll).text("world").text("anyone") }

// reader takes a message apart. What it returns after the end is zero.
type reader struct{ kbin.Reader }

func newReader(data []byte) *reader { return &reader{kbin.Reader{Src: data}} }

func (r *reader) text() string { return string(r.Bytes()) }

func (r *reader) texts() (values []string) {
	for range r.ArrayLen() {
		values = append(values, r.text())
	}
	return values
}

func (r *reader) stat() (s Stat) {
	s.Created, s.Modified = r.Int64(), r.Int64()
	r.Span(8 + 8)
	s.Version = r.Int32()
	r.Span(4 + 4)
	s.Owner = r.Int64()
	r.Span(4 + 4)
	s.ChildrenModified = r.Int64()
	return s
}

// part begins the next part of a multi, and reports whether there is one.
func (r *reader) part() (code int32, more bool) {
	code, last, _ := r.Int32(), r.Bool(), r.Int32()
	return code, !last && r.Ok()
}

func (r *reader) operations() (operations []Operation) {
	for code, more := r.part(); more; code, more = r.part() {
		switch path := r.text(); code {
		case opCreate:
			created := Create(path, r.Bytes())
			for range r.ArrayLen() {
				_, _, _ = r.Int32(), r.Bytes(), r.Bytes() // an entry of the ACL
			}
			if r.Int32() == flagEphemeral {
				created.Action = event.ZnodeCreateEphemeral
			}
			operations = append(operations, created)
		case opSetData:
			operations = append(operations, Set(path, r.Bytes(), r.Int32()))
		case opDelete:
			operations = append(operations, operation(event.ZnodeDelete, path, nil, r.Int32()))
		default:
			operations = append(operations, Check(path, r.Int32()))
		}
	}
	return operations
}
