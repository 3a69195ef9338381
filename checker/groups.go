package checker

import (
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// group is what the history says about one consumer group.
type group struct {
	*analysis
	history.Group
	id     history.GroupID
	tracks []track // by PartitionID
	// depositions holds for each broker, and for AnyBroker, those that ended later than any before.
	depositions map[int32][]*history.Op
}

// track is a group's dealings with one partition, each in the order of the history.
type track struct {
	commits, fetches, expiries, expectations []placed
	// advances are the commits, seeks and resets that each went further than any before.
	advances []placed
	stuck    bool // it did not catch up
}

// placed is one of the places that an operation names.
type placed struct {
	history.Mark
	op int32
}

func (a *analysis) checkGroups() {
	for i, declared := range a.History.Groups {
		g := group{analysis: a, Group: declared, id: history.GroupID(i)}
		g.gather()
		g.checkOwners()
		for partition := range g.tracks {
			g.checkOffsets(&g.tracks[partition])
			g.checkCaughtUp(&g.tracks[partition])
		}
		g.checkProcessing()
		g.checkHandovers()
	}
}

func (g *group) gather() {
	h := g.History
	g.tracks, g.depositions = make([]track, len(h.Partitions)), map[int32][]*history.Op{}
	for i := range h.Ops {
		op := &h.Ops[i]
		for _, mark := range h.MarksOf(op) {
			switch op.Function {
			case history.OpSeek, history.OpResetOutOfRange, history.OpResetTruncated:
				if g.has(op.Process) {
					g.tracks[mark.Partition].advance(placed{mark, int32(i)})
				}
			case history.OpCommitOffsets, history.OpFetchOffsets, history.OpOffsetsExpired, history.OpExpectCommitted, history.OpDeposed:
				if mark.Group == g.id {
					g.add(op, placed{mark, int32(i)})
				}
			}
		}
	}
}

func (g *group) add(op *history.Op, at placed) {
	if op.Function == history.OpDeposed {
		for _, broker := range [...]int32{at.Broker, history.AnyBroker} {
			if known := g.depositions[broker]; len(known) == 0 || known[len(known)-1].Completed.Order < op.Completed.Order {
				g.depositions[broker] = append(known, op)
			}
		}
		return
	}
	switch t := &g.tracks[at.Partition]; op.Function {
	case history.OpCommitOffsets:
		if t.commits = append(t.commits, at); g.mayStore(op) {
			t.advance(at)
		}
	case history.OpFetchOffsets:
		t.fetches = append(t.fetches, at)
	case history.OpOffsetsExpired:
		t.expiries = append(t.expiries, at)
	default:
		t.expectations = append(t.expectations, at)
	}
}

func (t *track) advance(to placed) {
	if len(t.advances) == 0 || to.Offset > t.advances[len(t.advances)-1].Offset {
		t.advances = append(t.advances, to)
	}
}

func (g *group) has(process history.Process) bool {
	return process != history.NoProcess && g.History.Clients[process].Group == g.id
}

// mayStore tells whether a commit can have taken effect.
func (g *group) mayStore(commit *history.Op) bool {
	return commit.Outcome != history.Fail &&
		(commit.Transaction == history.NoTransaction || g.Transaction(commit.Transaction).State != ledger.Aborted)
}

// storedBy returns the order of the instant by which a commit had taken effect, or Never.
func (g *group) storedBy(commit *history.Op) int64 {
	switch {
	case commit.Outcome != history.OK:
		return history.Never
	case commit.Transaction == history.NoTransaction:
		return commit.Completed.Order
	default:
		return max(commit.Completed.Order, g.Transaction(commit.Transaction).CommittedBy)
	}
}

// checkCaughtUp asks whether the committed offset got as far as was expected in time.
func (g *group) checkCaughtUp(t *track) {
	h := g.History
	for _, expected := range t.expectations {
		metAt := never
		for _, at := range slices.Concat(t.commits, t.fetches) {
			op := &h.Ops[at.op]
			if op.Transaction != history.NoTransaction && op.Outcome == history.OK {
				op = &h.Ops[h.Transaction(op.Transaction).Op]
			}
			if op.Outcome == history.OK && max(at.Offset, 0) >= expected.Offset {
				metAt = min(metAt, op.Completed.Time)
			}
		}
		t.stuck = t.stuck || metAt > expected.Deadline
		g.checkExpectation(expected.op, expected.Mark, metAt)
	}
}

func (g *group) show(at placed) Evidence { return g.markedAt(at.op, at.Mark) }

func (g *group) accuse(anomaly Anomaly) {
	anomaly.Group = g.Name
	g.report(anomaly)
}
