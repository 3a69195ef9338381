package linear

import (
	"math"

	"github.com/anishathalye/porcupine"
)

const (
	// windowSize weighs the cost of starting porcupine against its cost for each
	// operation, which grows with the window. It also keeps most states below
	// 256, which Go puts in an interface without allocating.
	windowSize = 127

	// stepsPerOpMax bounds the search. A legal window needs at most one step for
	// each pair of its operations.
	stepsPerOpMax = 4096
)

// state is the log within a window: in the low half how many appends are
// written, in the high half how many are known to be committed.
type state uint32

func (s state) written() int   { return int(s & 0xffff) }
func (s state) committed() int { return int(s >> 16) }

// step is one operation of a window.
type step struct {
	op        Op
	call, ret int64
	// length counts the window's appends up to and including the one that this
	// step writes or commits, or the last one that a query's answer covers.
	length int
	stale  bool
}

// apply is the sequential model of a partition.
func (s *step) apply(log state) (legal bool, next state) {
	switch s.op.Kind {
	case AppendOp:
		return log.written() == s.length-1, log + 1
	case CommitOp:
		return true, state(max(log.committed(), s.length)<<16 | log.written())
	default:
		return s.length <= log.written() && (s.stale || s.length >= log.committed()), log
	}
}

// mustPrecede tells whether the model needs s to take effect before other.
func (s *step) mustPrecede(other *step) bool {
	switch s.op.Kind {
	case AppendOp:
		return other.op.Kind != CommitOp && s.length <= other.length
	case QueryOp:
		return other.op.Kind == CommitOp && !s.stale && s.length < other.length
	default:
		return false
	}
}

// window is the part of a partition that one call of porcupine judges. Its
// appends come first, in the order of the log.
type window struct {
	steps      []step
	operations []porcupine.Operation
}

func (w *window) reset() { w.steps, w.operations = w.steps[:0], w.operations[:0] }

func (w *window) addAppend(index int, a Append) {
	w.steps = append(w.steps, step{op: Op{AppendOp, index}, call: a.Call, ret: a.Written, length: len(w.steps) + 1})
}

func (w *window) addQuery(index int, q Query, length int) {
	w.steps = append(w.steps, step{op: Op{QueryOp, index}, call: q.Call, ret: q.Return, length: length, stale: q.Stale})
}

// addCommit puts a commit at the last moment when it can have happened, which
// is the one that refutes the fewest queries.
func (w *window) addCommit(index int, a Append, length int) {
	op := Op{CommitOp, index}
	if repeated := len(w.steps) >= 2 && w.steps[len(w.steps)-2].op == op; a.Committed != math.MaxInt64 && !repeated {
		w.steps = append(w.steps, step{op: op, call: a.Committed, ret: a.Committed, length: length})
	}
}

func (w *window) judge(verdict *Verdict, stepsPerOp int) {
	if w.linearizable(stepsPerOp * len(w.steps)) {
		return
	}
	conflicts := w.conflicts()
	verdict.Conflicts = append(verdict.Conflicts, conflicts...)
	verdict.GaveUp = verdict.GaveUp || len(conflicts) == 0
}

// linearizable tells whether porcupine finds a linearization within the budget.
// With one partition and no timeout it searches on one goroutine and waits for
// it, so the answer and the number of steps are always the same.
func (w *window) linearizable(budget int) bool {
	for i := range w.steps {
		s := &w.steps[i]
		w.operations = append(w.operations, porcupine.Operation{Input: s, Call: s.call, Return: s.ret})
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return state(0) },
		Step: func(log, input, _ any) (bool, any) {
			budget--
			if legal, next := input.(*step).apply(log.(state)); legal && budget >= 0 {
				return true, next
			}
			return false, log
		},
	}, w.operations)
}

// conflicts explains why a window was rejected.
func (w *window) conflicts() []Conflict {
	var conflicts []Conflict
	for i := range w.steps {
		earlier := &w.steps[i]
		for j := range w.steps {
			if later := &w.steps[j]; later.call > earlier.ret && later.mustPrecede(earlier) {
				conflicts = append(conflicts, Conflict{earlier.op, later.op})
				break
			}
		}
	}
	return conflicts
}
