package log

import (
	"math"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
)

// allDurable is the recovery point of every log after a clean shutdown.
const allDurable = math.MaxInt64

// load reads the log's directory, or creates it. It keeps the longest run of sound
// batches, cuts off the rest, and queues a sync of what is left: after a process
// crash, that may be in the page cache only.
func (l *Log) load(saved checkpointed) error {
	if _, err := replaceIfChanged(l.store.fs, l.directory+"/"+metadataName, encodeMetadata(l.topicID)); err != nil {
		return err
	}
	if l.gaps = l.store.fs.Exists(l.directory + "/" + gapsName); l.gaps {
		if err := l.recoverSwaps(); err != nil {
			return err
		}
	}
	recoveryPoint, baseOffsets := saved.recoveryPoint, listOffsets(l.store.fs, l.directory, logSuffix)
	if len(baseOffsets) == 0 {
		baseOffsets = []int64{0}
	}
	tornBytes, err := l.scanSegments(baseOffsets, recoveryPoint)
	if err == nil && recoveryPoint != allDurable && len(l.segments) < len(baseOffsets) {
		// A power loss can bring back a checkpoint from before a truncation, so
		// the segment that turns out to be last is never taken on trust.
		recoveryPoint = min(recoveryPoint, l.active().baseOffset)
		tornBytes, err = l.scanSegments(baseOffsets, recoveryPoint)
	}
	if err != nil {
		return err
	}

	// After an unclean stop, a snapshot in the unsynced part may describe other batches.
	trustedOffset := l.EndOffset()
	if recoveryPoint != allDurable {
		trustedOffset = l.segments[l.segmentFor(recoveryPoint)].baseOffset
	}
	if err := l.repairFiles(trustedOffset); err != nil {
		return err
	}
	l.recoveryPoint = trustedOffset
	l.flush(pendingSync{})
	l.startOffset = min(max(saved.startOffset, l.segments[0].baseOffset), l.EndOffset())
	if saved.cleanedOffset <= l.EndOffset() {
		l.cleanedOffset = saved.cleanedOffset
	}
	l.SetHighWatermark(saved.highWatermark)
	l.store.options.Emit(event.LogOpened{Partition: l.partition, StartOffset: l.StartOffset(), EndOffset: l.EndOffset(), TornBytes: tornBytes})
	return l.rebuildProducers()
}

// scanSegments finds the segments, indexes and leader epochs, and counts the bytes that
// are no part of them. It checks the CRCs of the segments that reach beyond recoveryPoint.
func (l *Log) scanSegments(baseOffsets []int64, recoveryPoint int64) (tornBytes int64, err error) {
	l.segments, l.epochs = nil, nil
	for i, baseOffset := range baseOffsets {
		if i > 0 && (tornBytes > 0 || baseOffset != l.EndOffset()) {
			dropped, err := l.store.fs.ReadFile(offsetPath(l.directory, baseOffset, logSuffix))
			if err != nil {
				return 0, err
			}
			tornBytes += int64(len(dropped))
			continue
		}
		trusted := recoveryPoint == allDurable || i+1 < len(baseOffsets) && baseOffsets[i+1] <= recoveryPoint
		if err := l.scanSegment(baseOffset, trusted); err != nil {
			return 0, err
		}
		tornBytes = int64(l.active().file.Size() - l.active().size)
	}
	return tornBytes, nil
}

func (l *Log) scanSegment(baseOffset int64, trusted bool) error {
	if err := l.addSegment(baseOffset); err != nil {
		return err
	}
	return l.active().scan(l.config.IndexIntervalBytes, func(batch record.Batch) bool {
		// An epoch that falls is damage, or a segment whose removal a power loss undid.
		if batch.LeaderEpoch() < l.epochs.latest() || !l.gaps && batch.BaseOffset() != l.EndOffset() || !trusted && batch.Verify() != nil {
			return false
		}
		l.epochs.assign(batch.LeaderEpoch(), batch.BaseOffset())
		return true
	})
}

// repairFiles makes the directory match what the scan found.
func (l *Log) repairFiles(trustedOffset int64) error {
	if err := l.removeBeyond(l.active().baseOffset, trustedOffset); err != nil {
		return err
	}
	for _, s := range l.segments {
		if s != l.active() {
			s.indexTimestampMax()
		}
		if err := s.repair(); err != nil {
			return err
		}
		if s != l.active() && s.endOffset > trustedOffset {
			s.file.Sync()
		}
	}
	return l.checkpointEpochs()
}
