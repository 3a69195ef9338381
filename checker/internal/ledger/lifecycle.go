package ledger

import (
	"slices"
	"sort"

	"github.com/kafsim/kafsim/checker/history"
)

// StartAt returns the highest start offset that any replica had before an operation.
func (l *Ledger) StartAt(log *Log, op int32) int64 {
	trims := l.History.Trims
	before := sort.Search(len(log.Trims), func(i int) bool { return trims[log.Trims[i]].Op >= op })
	if before == 0 {
		return 0
	}
	return trims[log.Trims[before-1]].StartOffset
}

// MayDrop tells whether compaction or retention may have removed any record of a partition.
func (l *Ledger) MayDrop(partition history.PartitionID) bool {
	return partition != history.NoPartition && (l.Logs[partition].Policy.Compacted || len(l.Logs[partition].Trims) > 0)
}

// SupersededAt returns the order of the instant from which a later record of an
// entry's key may have been in the log, or Never.
func (l *Ledger) SupersededAt(index int32) int64 {
	if l.supersededAt == nil {
		return history.Never
	}
	return l.supersededAt[index]
}

// RemovableAt returns the order of the instant from which compaction may have
// removed an entry, or Never. A tombstone expires by a broker's clock, so at any time.
func (l *Ledger) RemovableAt(index int32) int64 {
	if entry := &l.Entries[index]; l.supersededAt != nil && l.Logs[entry.Partition].Policy.Compacted && l.IsTombstone(entry) {
		return 0
	}
	return l.SupersededAt(index)
}

// Unremovable returns those of Trusted[from:to] that compaction cannot have removed by an instant.
func (log *Log) Unremovable(from, to int, order int64) []int32 {
	if !log.Policy.Compacted {
		return log.Trusted[from:to]
	}
	var kept []int32
	for i := log.removable.nextAbove(from, order); i < to; i = log.removable.nextAbove(i+1, order) {
		kept = append(kept, log.Trusted[i])
	}
	return kept
}

// indexRemovable spares each scan a walk over all that was compacted before it.
func (l *Ledger) indexRemovable(log *Log) {
	if log.Policy.Compacted {
		log.removable = newMaxTree(len(log.Trusted), func(i int) int64 { return l.RemovableAt(log.Trusted[i]) })
	}
}

// IsTombstone tells whether an entry deletes its key.
func (l *Ledger) IsTombstone(entry *Entry) bool { return l.History.Content(entry.Record).Tombstone }

func (l *Ledger) indexTrims() {
	h := l.History
	for i, trim := range h.Trims {
		if log := &l.Logs[h.Mark(&h.Ops[trim.Op]).Partition]; trim.StartOffset > l.StartAt(log, trim.Op) {
			log.Trims = append(log.Trims, int32(i))
		}
	}
}

// strays are the sends of one key that may have landed, but nobody saw where.
type strays struct {
	firstAt   int64 // the order of the first one's invocation
	tombstone bool  // one of them is
}

type keyPlace struct {
	key       history.KeyID
	partition history.PartitionID // or NoPartition
}

func (l *Ledger) indexKeys() {
	if !slices.ContainsFunc(l.Logs, func(log Log) bool { return log.Policy.Compacted }) {
		return
	}
	l.supersededAt = slices.Repeat([]int64{history.Never}, len(l.Entries))
	unplaced := l.findStrays()
	for i := range l.Logs {
		log := &l.Logs[i]
		if !log.Policy.Compacted {
			continue
		}
		l.groupByKey(log)
		for _, versions := range log.Keys {
			key, all := l.History.Content(l.Entries[versions[0]].Record).Key, strays{firstAt: history.Never}
			for _, partition := range [...]history.PartitionID{history.PartitionID(i), history.NoPartition} {
				if some, found := unplaced[keyPlace{key, partition}]; found {
					all = strays{min(all.firstAt, some.firstAt), all.tombstone || some.tombstone}
				}
			}
			l.supersede(log, versions, all)
		}
	}
}

func (l *Ledger) findStrays() map[keyPlace]strays {
	found := map[keyPlace]strays{}
	for i, send := range l.History.Sends {
		record := history.RecordID(i + 1)
		op, content := l.SendOp(record), l.History.Content(record)
		if l.First(record) != None || op.Outcome == history.Fail || l.declaredAborted(op.Transaction) {
			continue
		}
		at := keyPlace{content.Key, send.Partition}
		known, repeated := found[at]
		if !repeated {
			known.firstAt = op.Invoked.Order
		}
		found[at] = strays{known.firstAt, known.tombstone || content.Tombstone}
	}
	return found
}

func (l *Ledger) groupByKey(log *Log) {
	slots := map[history.KeyID]int{}
	for _, index := range log.Entries {
		record := l.Entries[index].Record
		key := l.History.Content(record).Key
		if key == history.NoKey || l.declaredAborted(l.SendOp(record).Transaction) {
			continue
		}
		slot, known := slots[key]
		if !known {
			slot, slots[key], log.Keys = len(log.Keys), len(log.Keys), append(log.Keys, nil)
		}
		log.Keys[slot] = append(log.Keys[slot], index)
	}
}

// supersede works out from when each version of a key had a successor. A stray
// value after the last version would have been in the final read, unless a stray
// tombstone followed it.
func (l *Ledger) supersede(log *Log, versions []int32, unplaced strays) {
	at := int64(history.Never)
	if unplaced.tombstone || !l.FinalReadCovers(log, 0) {
		at = unplaced.firstAt
	}
	for _, index := range slices.Backward(versions) {
		l.supersededAt[index] = at
		at = min(at, unplaced.firstAt, l.SentAt(&l.Entries[index]))
	}
}
