package checker

import (
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
	"github.com/kafsim/kafsim/node/event"
)

// checkRetention judges each trim that went further than any replica had before.
func (a *analysis) checkRetention() {
	h := a.History
	if len(h.Trims) == 0 {
		return
	}
	requested, next := make([]int64, len(h.Partitions)), 0
	for i := 0; next < len(h.Trims); i++ {
		switch op := &h.Ops[i]; op.Function {
		case history.OpDeleteRecords:
			mark := h.Mark(op)
			if mark.Offset == history.End {
				mark.Offset = history.Never
			}
			requested[mark.Partition] = max(requested[mark.Partition], mark.Offset)
		case history.OpTrimmed:
			a.checkTrim(h.Trims[next], &a.Logs[h.Mark(op).Partition], requested[h.Mark(op).Partition])
			next++
		}
	}
}

func (a *analysis) checkTrim(trim history.Trim, log *ledger.Log, requested int64) {
	from, policy := max(a.StartAt(log, trim.Op), requested), log.Policy
	fitsSize := trim.Reason == event.TrimmedBySize && policy.RetentionBytes >= 0 && trim.BytesAfter >= policy.RetentionBytes
	if from >= trim.StartOffset || fitsSize {
		return
	}
	byTime := trim.Reason == event.TrimmedByTime && policy.RetentionMillis >= 0
	trimmedAt := a.History.Ops[trim.Op].Invoked.Order
	var needed []*ledger.Entry
	for _, index := range log.Trusted[a.rank(log.Trusted, from):a.rank(log.Trusted, trim.StartOffset)] {
		entry := &a.Entries[index]
		expired := trim.WallMillis-a.History.Content(entry.Record).TimestampMillis > policy.RetentionMillis
		// A log that was cut back gives its offsets to other records.
		successor := a.SentAt(entry) > trimmedAt || entry.Contested && a.SeenAt(entry) > trimmedAt
		// A segment's age is that of the newest record that compaction left in it.
		if excused := successor || byTime && (expired || a.RemovableAt(index) != history.Never); !excused && entry.Record != history.NoRecord {
			needed = append(needed, entry)
		}
	}
	if byTime && len(needed) == 0 {
		return
	}
	anomaly := about(PrematureDeletion, a.marked(trim.Op))
	anomaly.Offset, anomaly.OffsetLast = from, trim.StartOffset-1
	anomaly.Trim, anomaly.Brokers = trim.LogTrimmed, []int32{trim.Broker}
	if len(needed) > 0 {
		anomaly.Count, anomaly.Offset, anomaly.OffsetLast = len(needed), needed[0].Offset, needed[len(needed)-1].Offset
		anomaly.Witness = append(anomaly.Witness, a.sentTo(needed[0]))
	}
	a.report(anomaly)
}
