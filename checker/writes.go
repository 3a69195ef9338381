package checker

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// checkWrites asks of each send whether its record is in the log, and only once.
func (a *analysis) checkWrites() {
	var copies []*ledger.Entry
	for i := range a.History.Sends {
		record := history.RecordID(i + 1)
		sends := a.Resends(record)
		if sends == nil {
			sends = []history.RecordID{record}
		} else if sends[0] != record {
			continue
		}
		copies = copies[:0]
		for _, send := range sends {
			copies = a.appendCopies(copies, send)
		}
		if len(copies) > 1 {
			a.reportDuplicate(copies)
		}
		for _, send := range sends {
			if a.SendOp(send).Outcome == history.OK && a.State(send) == ledger.Committed {
				a.checkAcknowledged(send, copies)
			}
		}
	}
}

func (a *analysis) appendCopies(copies []*ledger.Entry, send history.RecordID) []*ledger.Entry {
	for index := a.First(send); index != ledger.None; index = a.Entries[index].Next {
		if entry := &a.Entries[index]; !entry.Gone && !entry.Hidden {
			copies = append(copies, entry)
		}
	}
	return copies
}

func (a *analysis) reportDuplicate(copies []*ledger.Entry) {
	witness := make([]Evidence, len(copies))
	for i, entry := range copies {
		witness[i] = a.seen(entry)
	}
	slices.SortStableFunc(witness, func(x, y Evidence) int { return cmp.Compare(x.Offset, y.Offset) })
	anomaly := about(Duplicate, witness...)
	anomaly.OffsetLast = witness[len(witness)-1].Offset
	a.report(anomaly)
}

// checkAcknowledged judges an acknowledged send by its copies that are not gone.
func (a *analysis) checkAcknowledged(record history.RecordID, copies []*ledger.Entry) {
	send, first := a.History.Send(record), a.First(record)
	switch {
	case first == ledger.None && (len(copies) > 0 || a.MayDrop(send.Partition)):
		// Without an offset, nobody can tell whether it was its turn to go.
	case len(copies) == 0 && first != ledger.None && a.isLastValue(first):
		a.report(about(LastValueLost, a.sent(record)))
	case len(copies) == 0 && (first != ledger.None || a.missedByFinalRead(send)):
		a.report(about(LostWrite, a.sent(record)))
	case len(copies) == 0 || len(copies) == 1 && copies[0].Poll == ledger.None && !copies[0].Dispensable:
		a.report(about(Unseen, a.sent(record)))
	default:
		// A contested offset, or another partition, has a report of its own.
		acked := &a.Entries[first]
		if acked.Acked && acked.Gone && !acked.Contested && copies[0].Partition == acked.Partition {
			a.report(about(MisplacedRecord, a.sent(record), a.seen(copies[0])))
		}
	}
}

func (a *analysis) isLastValue(index int32) bool {
	entry := &a.Entries[index]
	return a.Logs[entry.Partition].Policy.Compacted && !entry.Dispensable
}

func (a *analysis) missedByFinalRead(send *history.Send) bool {
	return send.Partition != history.NoPartition &&
		a.FinalReadCovers(&a.Logs[send.Partition], a.History.Ops[send.Op].Completed.Order)
}
