package log

import (
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
)

// TruncateTo drops the batch that holds offset and all after it, so the log may end
// below offset. Below the start offset it restarts the log. The log is then Busy.
func (l *Log) TruncateTo(offset int64) error {
	endBefore := l.EndOffset()
	switch {
	case l.closed:
		return errClosed
	case offset >= endBefore:
		// An epoch in which this replica led but wrote nothing is unknown to the new leader.
		l.epochs.truncate(endBefore)
		return l.checkpointEpochs()
	case offset < l.StartOffset():
		return l.RestartAt(max(offset, 0))
	}

	l.segments = l.segments[:l.segmentFor(offset)+1]
	below := func(batch record.Batch) bool { return batch.LastOffset() < offset }
	if err := l.active().scan(l.config.IndexIntervalBytes, below); err != nil {
		return err
	}
	if err := l.removeBeyond(l.active().baseOffset, l.EndOffset()); err != nil {
		return err
	}
	if err := l.active().repair(); err != nil {
		return err
	}
	l.epochs.truncate(l.EndOffset())
	l.store.options.Emit(event.Truncated{Partition: l.partition, From: endBefore, To: l.EndOffset()})
	return l.finishTruncation()
}

// RestartAt drops the whole log, which continues, empty, at offset. The log is then Busy.
func (l *Log) RestartAt(offset int64) error {
	if l.closed {
		return errClosed
	}
	if err := l.replaceSegments(offset); err != nil {
		return err
	}
	l.epochs = nil
	l.setStartOffset(offset)
	clear(l.verifications) // the markers that would void them may be skipped
	l.store.options.Emit(event.LogRestarted{Partition: l.partition, Offset: offset})
	return l.finishTruncation()
}

// replaceSegments leaves the log with one empty segment.
func (l *Log) replaceSegments(baseOffset int64) error {
	if err := l.removeBeyond(-1, -1); err != nil {
		return err
	}
	if err := l.addSegment(baseOffset); err != nil {
		return err
	}
	l.segments = []*segment{l.active()}
	return nil
}

// removeBeyond removes the segments and the producer snapshots named after higher offsets.
func (l *Log) removeBeyond(segmentOffset, snapshotOffset int64) error {
	if err := removeAbove(l.store.fs, l.directory, snapshotOffset, snapshotSuffix); err != nil {
		return err
	}
	return removeAbove(l.store.fs, l.directory, segmentOffset, logSuffix, offsetIndexSuffix, timeIndexSuffix, abortedIndexSuffix)
}

// finishTruncation brings all that refers to offsets back within the log, on disk too.
func (l *Log) finishTruncation() error {
	end := l.EndOffset()
	for i := range l.syncs {
		l.syncs[i].durable, l.syncs[i].settled = min(l.syncs[i].durable, end), min(l.syncs[i].settled, end)
	}
	l.reshapes++
	l.setStartOffset(min(l.startOffset, end))
	l.setCleanedOffset(min(l.cleanedOffset, end))
	l.SetHighWatermark(l.highWatermark)
	l.setRecoveryPoint(min(l.recoveryPoint, end))
	if err := l.store.checkpoint(&l.store.recoveryPoints, &l.store.startOffsets, &l.store.cleanedOffsets); err != nil {
		return err
	}
	if err := l.checkpointEpochs(); err != nil {
		return err
	}
	l.flush(pendingSync{kind: truncation})
	return l.rebuildProducers()
}
