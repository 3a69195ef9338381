package checker

import (
	"fmt"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
	"github.com/kafsim/kafsim/checker/linear"
)

// checkLinearizable hands one partition to the porcupine model. It leaves out
// what other analyses have reported: records that are gone, and the end offsets
// of a log that was seen to shrink.
func (a *analysis) checkLinearizable(partition history.PartitionID, regressed bool) {
	log := &a.Logs[partition]
	appends, entries := a.appends(log)
	var queries []linear.Query
	if !log.Damaged && !regressed {
		queries = a.queries(log)
	}
	verdict := linear.Check(appends, queries)
	if verdict.GaveUp {
		a.giveUp(fmt.Sprintf("the search for a linearization of %v ran out of steps", a.partition(partition)))
	}
	for _, conflict := range verdict.Conflicts {
		var later Evidence
		if conflict.Later.Kind == linear.QueryOp {
			later = a.marked(log.Queries[conflict.Later.Index])
		} else {
			later = a.sentTo(entries[conflict.Later.Index])
		}
		earlier := a.earlier(conflict.Earlier, log, entries)
		anomaly := about(Nonlinearizable, later, earlier)
		anomaly.Time, anomaly.OffsetLast = later.Invoked, earlier.Offset
		if earlier.Function == history.OpEndOffset {
			anomaly.OffsetLast--
		}
		a.report(anomaly)
	}
}

// earlier is the evidence that an operation of the model had taken effect.
func (a *analysis) earlier(op linear.Op, log *ledger.Log, entries []*ledger.Entry) Evidence {
	if op.Kind == linear.QueryOp {
		return a.marked(log.Queries[op.Index])
	}
	entry := entries[op.Index]
	if op.Kind == linear.CommitOp && !a.Promised(entry) {
		return a.read(entry.Poll, entry)
	}
	return a.seen(entry)
}

// appends turns each trusted record of a log into an append, whatever its send's
// outcome was. Its first read bounds the append just as an acknowledgement does.
func (a *analysis) appends(log *ledger.Log) ([]linear.Append, []*ledger.Entry) {
	appends := make([]linear.Append, 0, len(log.Trusted))
	entries := make([]*ledger.Entry, 0, len(log.Trusted))
	// A retry can put a record back at the offset that it had before a cut. So
	// for records sent before the rewritten log was read, sightings bound nothing.
	afterCut, rewrittenAt := false, int64(0)
	for rivals := range a.ByOffset(log) {
		var entry *ledger.Entry
		for _, index := range rivals {
			afterCut = afterCut || a.Entries[index].Gone
			if rival := &a.Entries[index]; rival.Trusted && rival.Record != history.NoRecord {
				entry = rival
			}
		}
		if entry == nil {
			continue
		}
		if afterCut {
			afterCut, rewrittenAt = false, max(rewrittenAt, a.ReadAt(entry))
		}
		next := linear.Append{
			Offset: entry.Offset, Call: a.SentAt(entry),
			Written: a.SeenAt(entry), Committed: a.ReadAt(entry),
		}
		if next.Call < rewrittenAt {
			next.Written, next.Committed = history.Never, history.Never
		} else if a.Promised(entry) {
			next.Committed = next.Written
		}
		appends, entries = append(appends, next), append(entries, entry)
	}
	return appends, entries
}

// epochLast is the highest leader epoch that any answer named.
func (a *analysis) epochLast(log *ledger.Log) int32 {
	epoch := history.NoEpoch
	for _, queries := range [...][]int32{log.Queries, log.StableQueries, log.Scans} {
		for _, query := range queries {
			epoch = max(epoch, a.answer(query).Epoch)
		}
	}
	return epoch
}

func (a *analysis) queries(log *ledger.Log) []linear.Query {
	epochLast := a.epochLast(log)
	queries := make([]linear.Query, len(log.Queries))
	for i, query := range log.Queries {
		op, answer := &a.History.Ops[query], a.answer(query)
		queries[i] = linear.Query{
			End: answer.Offset, Call: op.Invoked.Order, Return: op.Completed.Order,
			Stale: answer.Epoch != history.NoEpoch && answer.Epoch < epochLast,
		}
	}
	return queries
}
