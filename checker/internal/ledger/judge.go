package ledger

import (
	"iter"

	"github.com/kafsim/kafsim/checker/history"
)

// ByOffset yields the entries of a log, grouped by rising offset.
func (l *Ledger) ByOffset(log *Log) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for rest := log.Entries; len(rest) > 0; {
			size := 1
			for size < len(rest) && l.Entries[rest[size]].Offset == l.Entries[rest[0]].Offset {
				size++
			}
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// findAbsent marks the entries that the final read should have returned, unless they aborted.
func (l *Ledger) findAbsent(log *Log) {
	start := l.StartAt(log, int32(len(l.History.Ops)))
	for _, index := range log.Entries {
		entry := &l.Entries[index]
		entry.Dispensable = entry.Offset < start || l.RemovableAt(index) != history.Never
		entry.Absent = !entry.Final && !entry.Dispensable &&
			(entry.Offset < log.finalNext || l.FinalReadCovers(log, l.SeenAt(entry)))
	}
}

// judge decides which entries of a log are gone and which can be trusted.
func (l *Ledger) judge(log *Log) {
	for rivals := range l.ByOffset(log) {
		for _, index := range rivals {
			entry := &l.Entries[index]
			entry.Contested = len(rivals) > 1
			entry.Hidden = log.Transactional && !entry.Final && l.State(entry.Record) != Committed
			entry.Gone = entry.Absent && !entry.Hidden || !entry.Final && l.replaced(entry, rivals)
			log.Damaged = log.Damaged || entry.Gone || entry.Contested
		}
	}
	// In a log that lost something, the loss may reach further than is proven.
	log.Trusted = make([]int32, 0, len(log.Entries))
	for _, index := range log.Entries {
		entry := &l.Entries[index]
		entry.Trusted = entry.Final || !log.Damaged && !entry.Hidden && (entry.Poll != None || l.Promised(entry))
		if entry.Trusted {
			log.Trusted = append(log.Trusted, index)
		}
	}
}

// replaced tells whether a rival was first read at the entry's offset after the
// entry had been seen there.
func (l *Ledger) replaced(entry *Entry, rivals []int32) bool {
	for _, index := range rivals {
		rival := &l.Entries[index]
		if readAt := l.ReadAt(rival); rival != entry && readAt != history.Never && readAt > l.SeenAt(entry) {
			return true
		}
	}
	return false
}
