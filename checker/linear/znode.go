package linear

import (
	"math"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/kafsim/kafsim/node/event"
)

// Unanswered is the Return of a write that may take effect at any later time, or never.
const Unanswered = math.MaxInt64

// ZnodeWrite is what one write to ZooKeeper, or the end of a session, does to one node.
type ZnodeWrite struct {
	Session      int64
	Steps        []ZnodeStep // none for the end of the session
	Refused      bool        // so it changed nothing
	Call, Return int64
}

// ZnodeStep is an operation on the node, with what its client was told.
type ZnodeStep struct {
	event.ZnodeOperation
	Refusal event.ZnodeRefusal // empty unless this operation is the one that was refused, for what its own node was like
	Left    int32              // the version after a set, in a write that was applied
}

// znode is the state of the sequential model.
type znode struct {
	exists  bool
	version int32
	owner   int64 // zero unless it is ephemeral
	over    bool  // the history has ended, and the unanswered writes that are left never happened
}

// CheckZnode judges the writes to one node, which does not exist at first. If they
// have no linearization, culprit is the index of the first to return that leaves none.
func CheckZnode(writes []ZnodeWrite) (culprit int, legal, gaveUp bool) {
	if legal, gaveUp = znodeAllows(writes, Unanswered-1); legal || gaveUp {
		return 0, legal, gaveUp
	}
	var returns []int64
	for _, w := range writes {
		if w.Return != Unanswered {
			returns = append(returns, w.Return)
		}
	}
	slices.Sort(returns)
	first, _ := slices.BinarySearchFunc(returns[:len(returns)-1], 0, func(until int64, _ int) int {
		if legal, _ := znodeAllows(writes, until); legal {
			return -1
		}
		return 1
	})
	return slices.IndexFunc(writes, func(w ZnodeWrite) bool { return w.Return == returns[first] }), false, false
}

// znodeAllows judges the history as it stood at a time.
func znodeAllows(writes []ZnodeWrite, until int64) (legal, gaveUp bool) {
	const end = Unanswered - 1
	operations := []porcupine.Operation{{Input: (*ZnodeWrite)(nil), Call: end, Return: end}}
	for _, w := range writes {
		if w.Return > until {
			w.Return = Unanswered
		}
		if w.Call <= until && (w.Return != Unanswered || !w.Refused && !w.OnlyChecks()) {
			operations = append(operations, porcupine.Operation{Input: &w, Call: w.Call, Return: w.Return})
		}
	}
	budget := stepsPerOpMax * len(operations)
	legal = porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return znode{} },
		Step: func(state, input, _ any) (bool, any) {
			if budget--; budget < 0 {
				return false, state
			}
			return input.(*ZnodeWrite).apply(state.(znode))
		},
	}, operations)
	return legal, !legal && budget < 0
}

// OnlyChecks reports whether the write looks at the node without changing it.
func (w *ZnodeWrite) OnlyChecks() bool {
	return len(w.Steps) > 0 && !slices.ContainsFunc(w.Steps, func(s ZnodeStep) bool { return s.Action != event.ZnodeCheck })
}

// apply is the sequential model. A nil write is the end of the history.
func (w *ZnodeWrite) apply(before znode) (bool, znode) {
	switch {
	case w == nil || before.over:
		return true, znode{over: true}
	case len(w.Steps) == 0 && before.owner == w.Session:
		return true, znode{}
	}
	node := before
	for _, step := range w.Steps {
		if step.Refusal != node.refusal(step.ZnodeOperation) {
			return false, before
		}
		switch step.Action {
		case event.ZnodeCreate:
			node = znode{exists: true}
		case event.ZnodeCreateEphemeral:
			node = znode{exists: true, owner: w.Session}
		case event.ZnodeDelete:
			node = znode{}
		case event.ZnodeSet:
			if node.version++; !w.Refused && w.Return != Unanswered && step.Left != node.version {
				return false, before
			}
		}
	}
	if w.Refused {
		return true, before
	}
	return true, node
}

func (n znode) refusal(o event.ZnodeOperation) event.ZnodeRefusal {
	switch creates := o.Action == event.ZnodeCreate || o.Action == event.ZnodeCreateEphemeral; {
	case creates && n.exists:
		return event.ZnodeExists
	case creates:
		return ""
	case !n.exists:
		return event.ZnodeMissing
	case o.Version != event.AnyVersion && o.Version != n.version:
		return event.ZnodeBadVersion
	default:
		return ""
	}
}
