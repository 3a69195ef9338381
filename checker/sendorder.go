package checker

import (
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// checkSendOrder asks whether each producer's acknowledged offsets rise in the
// order of its sends. Other copies and unknown sends may land at any time, and
// the offset of a lost record says nothing about the log that remains.
func (a *analysis) checkSendOrder() {
	highest := newGrid[*ledger.Entry](a.History)
	for i := range a.History.Sends {
		record := history.RecordID(i + 1)
		index := a.First(record)
		if index == ledger.None || !a.Entries[index].Acked || !a.Entries[index].Trusted {
			continue
		}
		entry := &a.Entries[index]
		earlier := highest.at(a.SendOp(record).Process, entry.Partition)
		if *earlier == nil || (*earlier).Offset <= entry.Offset {
			*earlier = entry
			continue
		}
		anomaly := about(NonmonotonicSend, a.sent(record), a.sent((*earlier).Record))
		anomaly.OffsetLast = (*earlier).Offset
		a.report(anomaly)
	}
}
