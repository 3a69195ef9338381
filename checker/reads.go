package checker

import (
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// checkReads asks of each offset whether what was seen there should have been,
// and still is. However many consumers saw the same thing, it is one anomaly.
func (a *analysis) checkReads() {
	for i := range a.Logs {
		for rivals := range a.ByOffset(&a.Logs[i]) {
			if len(rivals) > 1 {
				a.reportRivals(rivals)
			}
			for _, index := range rivals {
				if a.Entries[index].Poll != ledger.None {
					a.checkRead(index)
				}
			}
		}
	}
	a.checkCorruptBatches()
}

// reportRivals puts the entries that are gone first, since they need explaining.
func (a *analysis) reportRivals(rivals []int32) {
	var gone, others []Evidence
	for _, index := range rivals {
		if entry := &a.Entries[index]; entry.Gone {
			gone = append(gone, a.seen(entry))
		} else {
			others = append(others, a.seen(entry))
		}
	}
	a.report(about(InconsistentOffsets, append(gone, others...)...))
}

func (a *analysis) checkRead(index int32) {
	entry := &a.Entries[index]
	if entry.Record == history.NoRecord {
		a.report(about(InventedRecord, a.read(entry.Poll, entry)))
		return
	}
	if entry.Gone && !entry.Hidden {
		a.report(about(VanishedRead, a.read(entry.Poll, entry), a.sent(entry.Record)))
	}
	if entry.Altered != ledger.None {
		a.report(about(CorruptedRecord, a.read(entry.Altered, entry), a.sent(entry.Record)))
	}
	if a.SendOp(entry.Record).Outcome == history.Fail || a.State(entry.Record) == ledger.Aborted {
		poll := a.CommittedPoll(index)
		if poll == ledger.None {
			poll = entry.Poll
		}
		a.report(about(AbortedRead, a.read(poll, entry), a.sent(entry.Record)))
	}
	if sentTo := a.History.Send(entry.Record).Partition; sentTo != history.NoPartition && sentTo != entry.Partition {
		a.report(about(MisplacedRecord, a.read(entry.Poll, entry), a.sent(entry.Record)))
	}
}

func (a *analysis) checkCorruptBatches() {
	reported := map[history.Mark]bool{}
	for i := range a.History.Ops {
		if op := &a.History.Ops[i]; op.Function == history.OpPollCorrupt && !reported[a.History.Mark(op)] {
			reported[a.History.Mark(op)] = true
			a.report(about(CorruptedRecord, a.marked(int32(i))))
		}
	}
}
