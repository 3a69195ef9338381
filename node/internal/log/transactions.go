package log

import (
	"cmp"
	"slices"
	"sort"

	"github.com/kafsim/kafsim/internal/record"
)

const noOffset = -1

// Transaction is one producer's transaction in one log.
type Transaction struct {
	ProducerID  int64
	FirstOffset int64

	markerOffset int64 // noOffset while it is open
	stableOffset int64 // if aborted: every transaction that begins below this had ended by then
}

// transactions is what read_committed needs to know of a log.
type transactions struct {
	unstable []Transaction // open, or with a marker that is not committed; by first offset
	aborted  []Transaction // by marker offset
}

// LastStableOffset is the offset below which every transaction has a committed marker.
func (l *Log) LastStableOffset() int64 {
	if len(l.transactions.unstable) == 0 {
		return l.highWatermark
	}
	return min(max(l.transactions.unstable[0].FirstOffset, l.StartOffset()), l.highWatermark)
}

// AbortedIn returns the aborted transactions that overlap the batches
// which Read has just returned for offset.
func (l *Log) AbortedIn(offset int64, records []byte) (found []Transaction) {
	candidates := l.transactions.abortedFrom(offset)
	if len(candidates) == 0 {
		return nil
	}
	end := offset
	for batch, broken := range record.Batches(records) {
		if broken == nil {
			end = batch.LastOffset() + 1
		}
	}
	for _, aborted := range candidates {
		if aborted.FirstOffset < end {
			found = append(found, aborted)
		}
		if aborted.stableOffset >= end {
			break
		}
	}
	return found
}

// abortedFrom returns the aborted transactions whose markers are at or after offset.
func (ts *transactions) abortedFrom(offset int64) []Transaction {
	return ts.aborted[sort.Search(len(ts.aborted), func(i int) bool { return ts.aborted[i].markerOffset >= offset }):]
}

// open returns the producer's open transaction, or nil.
func (ts *transactions) open(producerID int64) *Transaction {
	for i := range ts.unstable {
		if t := &ts.unstable[i]; t.ProducerID == producerID && t.markerOffset == noOffset {
			return t
		}
	}
	return nil
}

// note takes in the log's next batch, and reports whether it aborts a transaction.
// Of any but a control batch, the header is enough.
func (ts *transactions) note(batch record.Batch) bool {
	if !batch.IsTransactional() || batch.ProducerID() <= record.NoProducerID {
		return false
	}
	open := ts.open(batch.ProducerID())
	if open == nil && !batch.IsControl() {
		ts.unstable = append(ts.unstable, Transaction{ProducerID: batch.ProducerID(), FirstOffset: batch.BaseOffset(), markerOffset: noOffset})
	}
	marker, isMarker := batch.Marker()
	if open == nil || !isMarker {
		return false
	}
	open.markerOffset = batch.BaseOffset()
	if marker.Commit {
		return false
	}
	open.stableOffset = open.markerOffset + 1
	if i := slices.IndexFunc(ts.unstable, func(t Transaction) bool { return t.markerOffset == noOffset }); i >= 0 {
		open.stableOffset = ts.unstable[i].FirstOffset
	}
	ts.aborted = append(ts.aborted, *open)
	return true
}

// resume notes an open transaction whose first batch is no longer in the log.
func (ts *transactions) resume(earlier Transaction) {
	if open := ts.open(earlier.ProducerID); open != nil {
		*open = earlier
	} else {
		ts.unstable = append(ts.unstable, earlier)
	}
	slices.SortStableFunc(ts.unstable, func(a, b Transaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
}

// stabilize lets go of the transactions whose markers are committed.
func (ts *transactions) stabilize(highWatermark int64) {
	if len(ts.unstable) > 0 {
		ts.unstable = slices.DeleteFunc(ts.unstable, func(t Transaction) bool {
			return t.markerOffset != noOffset && t.markerOffset < highWatermark
		})
	}
}

// isAborted reports whether a batch of the log belongs to an aborted transaction.
func (ts *transactions) isAborted(batch record.Batch) bool {
	if !batch.IsTransactional() || batch.ProducerID() <= record.NoProducerID {
		return false
	}
	for _, aborted := range ts.abortedFrom(batch.BaseOffset()) {
		if aborted.ProducerID == batch.ProducerID() || aborted.stableOffset > batch.BaseOffset() {
			return aborted.ProducerID == batch.ProducerID() && aborted.FirstOffset <= batch.BaseOffset()
		}
	}
	return false
}
