package checker

import (
	"fmt"
	"slices"
	"sort"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
	"github.com/kafsim/kafsim/checker/linear"
)

// table is what one pass over a compacted log left its reader with.
type table struct {
	op     int32                      // the scan or the final read
	end    int64                      // it covers the offsets below
	latest map[history.KeyID]sighting // the last record that it read of each key
}

type sighting struct{ poll, entry int32 }

// checkTables asks whether compacted logs served as key-value stores.
func (a *analysis) checkTables() {
	if !slices.ContainsFunc(a.Logs, func(log ledger.Log) bool { return log.Policy.Compacted }) {
		return
	}
	for partition, tables := range a.rebuildTables() {
		log := &a.Logs[partition]
		// Where the log itself has no single order, that is reported already.
		ordered := !log.Damaged && !log.Transactional && !slices.ContainsFunc(a.result.Anomalies, func(found Anomaly) bool {
			return found.Kind == Nonlinearizable && found.Partition == a.History.Partitions[partition]
		})
		epochLast := a.epochLast(log)
		for _, versions := range log.Keys {
			versions = slices.DeleteFunc(slices.Clone(versions), func(index int32) bool {
				return a.Entries[index].Gone || a.Entries[index].Hidden
			})
			if len(versions) == 0 {
				continue
			}
			if gets, scans := a.getKey(log, versions, tables, epochLast); ordered && len(gets) > 0 {
				a.checkKey(versions, gets, scans)
			}
		}
	}
}

// rebuildTables replays the finished scans and final reads of each compacted partition.
func (a *analysis) rebuildTables() [][]*table {
	h := a.History
	tables, building := make([][]*table, len(a.Logs)), newGrid[*table](h)
	for i := range h.Ops {
		switch op := &h.Ops[i]; op.Function {
		case history.OpScan, history.OpFinalRead:
			mark := h.Mark(op)
			if op.Outcome == history.OK && a.Logs[mark.Partition].Policy.Compacted {
				t := &table{op: int32(i), end: mark.Offset, latest: map[history.KeyID]sighting{}}
				tables[mark.Partition], *building.at(op.Process, mark.Partition) = append(tables[mark.Partition], t), t
			}
		case history.OpPoll:
			for _, index := range a.OfRead[op.Reads.From:op.Reads.To] {
				entry := &a.Entries[index]
				if t := *building.at(op.Process, entry.Partition); t != nil && op.Completed.Order < h.Ops[t.op].Completed.Order {
					t.latest[h.Content(entry.Record).Key], t.end = sighting{int32(i), index}, max(t.end, entry.Offset+1)
				}
			}
		}
	}
	return tables
}

// getKey looks a key up in each table, and reports values that outlived their
// tombstone. It returns the gets that can be held to a moment, and their scans.
func (a *analysis) getKey(log *ledger.Log, versions []int32, tables []*table, epochLast int32) (gets []linear.Access, scans []int32) {
	h := a.History
	key := h.Content(a.Entries[versions[0]].Record).Key
	for _, t := range tables {
		op := &h.Ops[t.op]
		final := op.Function == history.OpFinalRead
		due, shown := a.rank(versions, t.end)-1, -1
		seen, held := t.latest[key]
		if held {
			shown = a.rank(versions, a.Entries[seen.entry].Offset+1) - 1
			held = !a.IsTombstone(&a.Entries[seen.entry])
		}
		if shown < due {
			missed := &a.Entries[versions[due]]
			trimmed := missed.Offset < a.StartAt(log, a.opAfter(op.Completed))
			switch {
			case trimmed || a.SupersededAt(versions[due]) < op.Completed.Order || log.Damaged && !final:
				continue
			case a.IsTombstone(missed) && held:
				a.reportOutlived(seen, missed, t.op)
				continue
			case a.IsTombstone(missed):
				shown = due
			}
		}
		if epoch := h.Mark(op).Epoch; !final && (epoch == history.NoEpoch || epoch >= epochLast) {
			gets = append(gets, linear.Access{Kind: linear.Read, Value: int64(shown), Call: op.Invoked.Order, Return: op.Completed.Order})
			scans = append(scans, t.op)
		}
	}
	return gets, scans
}

// opAfter finds the first trim after an instant, or else the end of the history.
func (a *analysis) opAfter(instant history.Instant) int32 {
	h := a.History
	next := sort.Search(len(h.Trims), func(i int) bool { return h.Ops[h.Trims[i].Op].Invoked.Order > instant.Order })
	if next == len(h.Trims) {
		return int32(len(h.Ops))
	}
	return h.Trims[next].Op
}

func (a *analysis) reportOutlived(value sighting, tombstone *ledger.Entry, pass int32) {
	kind := MissedTombstone
	if a.History.Ops[pass].Function == history.OpFinalRead {
		kind = ResurrectedKey
	}
	anomaly := about(kind, a.read(value.poll, &a.Entries[value.entry]), a.sentTo(tombstone), a.marked(pass))
	anomaly.OffsetLast = tombstone.Offset
	a.report(anomaly)
}

// checkKey hands one key to the porcupine model.
func (a *analysis) checkKey(versions []int32, gets []linear.Access, scans []int32) {
	writes := make([]linear.Access, len(versions))
	for i, index := range versions {
		entry := &a.Entries[index]
		writes[i] = linear.Access{Call: a.SentAt(entry), Return: a.ReadAt(entry)}
		if a.Promised(entry) {
			writes[i].Return = a.SeenAt(entry)
		}
	}
	verdict := linear.CheckKey(writes, gets)
	if verdict.GaveUp {
		a.giveUp(fmt.Sprintf("the search for a linearization of a key of %v ran out of steps", a.partition(a.Entries[versions[0]].Partition)))
	}
	for _, get := range verdict.Rejected {
		due := &a.Entries[versions[min(int(gets[get].Value)+1, len(versions)-1)]]
		anomaly := about(NonlinearizableKey, a.marked(scans[get]), a.seen(due))
		anomaly.Offset, anomaly.OffsetLast = due.Offset, due.Offset
		a.report(anomaly)
	}
}
