package jepsen

import (
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

// checkTiming holds each log against real time. A record entered its log only
// after every send below it had been invoked, so by then it cannot have been
// acknowledged, nor its transaction committed.
func (a *analysis) checkTiming() {
	firstReads := make([]sighting, len(a.ops))
	for i := range a.ops {
		firstReads[i] = a.firstReadOf(&a.ops[i])
	}
	for _, log := range a.logs {
		// Where records were replaced, the offsets are not those of one log.
		if !slices.ContainsFunc(log, func(p place) bool { return len(p.rivals) > 0 }) {
			a.checkTimingOf(log, firstReads)
		}
	}
}

func (a *analysis) checkTimingOf(log []place, firstReads []sighting) {
	newest, newestLine := unsighted, 0 // the send below that was invoked last
	for _, p := range log {
		f := a.factsOf(p.holder)
		if f.send == unsighted || f.first != f.last || !a.committed[f.send.op] {
			continue
		}
		switch writer, read := &a.ops[f.send.op], firstReads[f.send.op]; {
		case writer.invoked.line >= newestLine:
			newest, newestLine = f.send, writer.invoked.line
		case writer.outcome == history.OK && writer.completed.line < newestLine && a.item(f.send).offset != history.NoOffset:
			if writer.process != a.ops[newest.op].process { // or else it is a nonmonotonic-send
				a.report(checker.Nonlinearizable, "%s, below a record that had been acknowledged before it began: %s.", newest, f.send)
			}
		case read == unsighted || a.ops[read.op].completed.line > newestLine:
		case a.factsOf(read) == f:
			a.report(checker.Nonlinearizable, "%s, below a record that had been read before it began: %s.", newest, read)
		default:
			a.report(checker.OpenTransactionRead, "%s while its transaction was open: only afterwards %s, and behind that, in the same transaction, %s.",
				read, newest, f.send)
		}
	}
}
