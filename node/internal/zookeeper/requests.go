package zookeeper

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
)

// Znode is a node as one server had it.
type Znode struct {
	Exists bool
	Data   []byte
	Stat
}

// Outcome is what became of a write.
type Outcome struct {
	Code    Code // after SessionExpired it may or may not have been applied
	Refused int  // the operation that any other code is about
	// Retried says that an earlier attempt went unanswered. If that was applied, this one may be refused for it.
	Retried bool
}

// watch is the client's note of one, from which it can set it again on another server.
type watch struct {
	path string
	kind watchKind
	fire func()
}

// watchKind is in the order of the lists of a SetWatches request.
type watchKind int

const (
	onData watchKind = iota
	onCreation
	onChildren
)

// Write applies all operations, or none.
func (c *Client) Write(operations []Operation, done func(Outcome)) {
	request := &call{code: opMulti, body: message{}.operations(operations), operations: operations}
	request.done = func(code Code, r *reader) {
		outcome := Outcome{Code: code, Retried: request.tries > 1}
		if code == OK {
			answered := event.ZnodeWriteAnswered{Session: c.session, Number: request.xid, Zxid: c.zxid}
			outcome.Code, outcome.Refused, answered.Versions = readResults(r)
			answered.Refusal, answered.Refused = refusals[outcome.Code], outcome.Refused
			c.options.Emit(answered)
		}
		done(outcome)
	}
	c.send(request)
}

func readResults(r *reader) (outcome Code, refused int, versions []int32) {
	for code, more := r.part(); more; code, more = r.part() {
		var version int32
		switch code {
		case opCreate:
			r.Bytes()
		case opSetData:
			version = r.stat().Version
		case opError:
			if outcome = Code(r.Int32()); outcome != OK {
				return outcome, len(versions), nil
			}
		}
		versions = append(versions, version)
	}
	return OK, 0, versions
}

// Sync makes the reads that follow see every write that was applied before it.
func (c *Client) Sync() {
	c.send(&call{code: opSync, body: message{}.text("/"), done: func(Code, *reader) {}})
}

// Then calls done when all requests so far have been answered.
func (c *Client) Then(done func()) {
	c.send(&call{code: opExists, body: message{}.text("/").flag(false), done: func(Code, *reader) { done() }})
}

// Get reads a node.
func (c *Client) Get(path string, done func(Znode)) {
	c.send(&call{code: opGetData, body: message{}.text(path).flag(false), done: func(code Code, r *reader) {
		if code != OK {
			done(Znode{})
			return
		}
		done(Znode{Exists: true, Data: r.Bytes(), Stat: r.stat()})
	}})
}

// Follow reads a node now, and again whenever it may have changed. It can skip a state that is soon replaced.
func (c *Client) Follow(path string, read func(Znode)) {
	c.send(&call{code: opExists, body: message{}.text(path).flag(true), done: func(code Code, _ *reader) {
		w := watch{path, onData, func() { c.Follow(path, read) }}
		if code != OK {
			w.kind = onCreation
		}
		c.watches = append(c.watches, w)
	}})
	c.Get(path, read)
}

// Children lists those of a node that exists, by name. Unless changed is nil, it
// runs once when the list may have changed.
func (c *Client) Children(path string, changed func(), done func(names []string)) {
	c.send(&call{code: opGetChildren, body: message{}.text(path).flag(changed != nil), done: func(code Code, r *reader) {
		if code == OK && changed != nil {
			c.watches = append(c.watches, watch{path, onChildren, changed})
		}
		done(r.texts())
	}})
}

func (c *Client) restoreWatches() {
	if len(c.watches) == 0 {
		return
	}
	var paths [3][]string
	for _, w := range c.watches {
		paths[w.kind] = append(paths[w.kind], w.path)
	}
	c.write(newFrame().int(xidSetWatches).int(opSetWatches).long(c.zxid).texts(paths[onData]).texts(paths[onCreation]).texts(paths[onChildren]))
}

func (c *Client) fireWatches(path string, what notice) {
	var fired []watch
	c.watches = slices.DeleteFunc(c.watches, func(w watch) bool {
		concerned := w.path == path && (what == nodeDeleted || (what == childrenChanged) == (w.kind == onChildren))
		if concerned {
			fired = append(fired, w)
		}
		return concerned
	})
	for _, w := range fired {
		w.fire()
	}
}
