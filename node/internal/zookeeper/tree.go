package zookeeper

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/kafsim/kafsim/node/event"
)

// tree is the state that the ensemble replicates.
type tree struct {
	zxid     int64 // of the latest transaction
	nodes    map[string]*znode
	sessions map[int64]*session // by id, which is the zxid of their creation
}

type znode struct {
	Stat
	data     []byte
	children []string // sorted
}

type session struct {
	timeoutMillis int32
	// Only the latest connection may write, and only in the order in which it asked.
	// So no write overtakes another, or lands after its client has moved on.
	connection int64
	writes     int32
}

func newTree() *tree {
	return &tree{nodes: map[string]*znode{"/": {}}, sessions: map[int64]*session{}}
}

// write applies all operations or none. It returns the body of the answer.
func (t *tree) write(owner int64, operations []Operation) (answer message, applied bool) {
	var undo []func()
	for i := range operations {
		o := &operations[i]
		if code := t.check(o); code != OK {
			for _, revert := range slices.Backward(undo) {
				revert()
			}
			return refusal(len(operations), i, code), false
		}
		answer = answer.part(o.code(), OK)
		switch node := t.nodes[o.Path]; o.Action {
		case event.ZnodeCreate, event.ZnodeCreateEphemeral:
			node = &znode{Stat: Stat{Created: t.zxid, Modified: t.zxid, ChildrenModified: t.zxid}, data: o.Data}
			if o.Action == event.ZnodeCreateEphemeral {
				node.Owner = owner
			}
			undo, answer = append(undo, t.replace(o.Path, node)), answer.text(o.Path)
		case event.ZnodeSet:
			before := *node
			node.data, node.Version, node.Modified = o.Data, node.Version+1, t.zxid
			undo = append(undo, func() { node.data, node.Version, node.Modified = before.data, before.Version, before.Modified })
			answer = answer.stat(node)
		case event.ZnodeDelete:
			undo = append(undo, t.replace(o.Path, nil))
		}
	}
	return answer.lastPart(), true
}

func (t *tree) check(o *Operation) Code {
	node := t.nodes[o.Path]
	if o.code() == opCreate {
		switch parent := t.nodes[path.Dir(o.Path)]; {
		case node != nil:
			return NodeExists
		case parent == nil:
			return NoNode
		case parent.Owner != 0:
			return Childless
		}
		return OK
	}
	switch {
	case node == nil:
		return NoNode
	case o.Version != event.AnyVersion && o.Version != node.Version:
		return BadVersion
	case o.Action == event.ZnodeDelete && len(node.children) > 0:
		return NotEmpty
	}
	return OK
}

func refusal(operations, refused int, code Code) (answer message) {
	for i := range operations {
		outcome := OK
		if i == refused {
			outcome = code
		} else if i > refused {
			outcome = notAttempted
		}
		answer = answer.part(opError, outcome).int(int32(outcome))
	}
	return answer.lastPart()
}

// replace adds a node where there is none, or with nil removes one.
func (t *tree) replace(at string, node *znode) (undo func()) {
	parent, before := t.nodes[path.Dir(at)], t.nodes[at]
	modified := parent.ChildrenModified
	t.link(at, node)
	parent.ChildrenModified = t.zxid
	return func() {
		t.link(at, before)
		parent.ChildrenModified = modified
	}
}

func (t *tree) link(at string, node *znode) {
	parent, name := t.nodes[path.Dir(at)], path.Base(at)
	if i, _ := slices.BinarySearch(parent.children, name); node == nil {
		delete(t.nodes, at)
		parent.children = slices.Delete(parent.children, i, i+1)
	} else {
		t.nodes[at], parent.children = node, slices.Insert(parent.children, i, name)
	}
}

// end removes a session, and returns the deletions of its ephemeral nodes.
func (t *tree) end(id int64) (deletions []Operation) {
	delete(t.sessions, id)
	t.walk("/", func(at string, node *znode) {
		if node.Owner == id {
			deletions = append(deletions, Delete(at))
		}
	})
	t.write(id, deletions)
	return deletions
}

// walk visits parents before their children.
func (t *tree) walk(from string, visit func(string, *znode)) {
	node := t.nodes[from]
	visit(from, node)
	if from != "/" {
		from += "/"
	}
	for _, child := range node.children {
		t.walk(from+child, visit)
	}
}

func (t *tree) sessionIDs() []int64 { return slices.Sorted(maps.Keys(t.sessions)) }

func (t *tree) snapshot() []byte {
	m := message{}.long(t.zxid).int(int32(len(t.sessions)))
	for _, id := range t.sessionIDs() {
		s := t.sessions[id]
		m = m.long(id).int(s.timeoutMillis).long(s.connection).int(s.writes)
	}
	t.walk("/", func(at string, node *znode) { m = m.text(at).bytes(node.data).stat(node) })
	return m
}

func restoreTree(snapshot []byte) (*tree, error) {
	t, r := newTree(), newReader(snapshot)
	t.zxid = r.Int64()
	for range r.ArrayLen() {
		id := r.Int64()
		t.sessions[id] = &session{r.Int32(), r.Int64(), r.Int32()}
	}
	for len(r.Src) > 0 {
		switch at, node := r.text(), (&znode{data: r.Bytes(), Stat: r.stat()}); {
		case at == "/":
			t.nodes[at] = node
		case t.nodes[path.Dir(at)] != nil:
			t.link(at, node)
		default:
			return nil, errors.New("a snapshot holds a node without its parent")
		}
	}
	return t, r.Complete()
}
