package log

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

// OnTrim names the one function to call whenever the start offset has risen.
func (l *Log) OnTrim(trimmed func()) { l.onTrim = trimmed }

// DeleteBefore answers DeleteRecords: it raises the start offset, at most to the high
// watermark. The next retention check removes the files. As in Kafka, a crash before
// the next checkpoint may bring the records back.
func (l *Log) DeleteBefore(offset int64) error {
	switch policy := l.config.CleanupPolicy; {
	case l.closed:
		return errClosed
	case policy.Compact && !policy.Delete:
		return fmt.Errorf("%w: cleanup.policy does not allow deletion", kerr.PolicyViolation)
	case offset < 0 || offset > l.highWatermark:
		return fmt.Errorf("%w: %d is not within 0 to the high watermark %d", kerr.OffsetOutOfRange, offset, l.highWatermark)
	}
	l.raiseStart(offset, event.TrimmedOnRequest, l.size())
	return nil
}

// FollowStart copies a leader's start offset, as far as the high watermark allows.
func (l *Log) FollowStart(offset int64) {
	if offset > l.startOffset {
		l.raiseStart(min(offset, l.highWatermark), event.TrimmedByLeader, l.size())
	}
}

func (l *Log) raiseStart(offset int64, reason event.TrimReason, bytesBefore int64) {
	if offset <= l.startOffset {
		return
	}
	l.setStartOffset(offset)
	if defect.ProducerDiesWithLog.In(l.store.process) {
		maps.DeleteFunc(l.producers, func(_ int64, p *producer) bool { return len(p.batches) > 0 && p.last().lastOffset < offset })
	}
	l.store.options.Emit(event.LogTrimmed{
		Partition: l.partition, StartOffset: offset, Reason: reason,
		WallMillis: l.store.process.WallMillis(), BytesBefore: bytesBefore, BytesAfter: l.size(),
	})
	if l.onTrim != nil {
		l.onTrim()
	}
}

func (l *Log) setStartOffset(offset int64) {
	if offset != l.startOffset {
		l.startOffset = offset
		l.store.startOffsets.stale = true
	}
}

func (l *Log) size() int64 { return sizeOf(l.segments) }

func sizeOf(segments []*segment) (bytes int64) {
	for _, s := range segments {
		bytes += int64(s.size)
	}
	return bytes
}

func (s *Store) enforceRetention() {
	for _, l := range s.logs {
		if s.phase == running && s.fs.Ready() && l.segments[0].size > 0 {
			s.check(l.enforceRetention())
		}
	}
}

// enforceRetention deletes what lies below the start offset, then by size, then by time.
func (l *Log) enforceRetention() error {
	err := l.deleteWhile(event.TrimmedOnRequest, func(s *segment) bool { return s != l.active() && s.endOffset <= l.startOffset })
	if err != nil || !l.config.CleanupPolicy.Delete {
		return err
	}
	excess := l.size() - l.config.RetentionBytes
	err = l.deleteWhile(event.TrimmedBySize, func(s *segment) bool {
		excess -= int64(s.size)
		return l.config.RetentionBytes >= 0 && excess >= 0
	})
	if err != nil || l.config.Retention >= config.Forever {
		return err
	}
	oldest := l.store.process.WallMillis() - l.config.Retention.Milliseconds()
	return l.deleteWhile(event.TrimmedByTime, func(s *segment) bool { return s.newestTime() < oldest })
}

// deleteWhile deletes the oldest segments while they have expired and are wholly
// committed. If the active one is among them, it rolls first.
func (l *Log) deleteWhile(reason event.TrimReason, expired func(*segment) bool) error {
	count := slices.IndexFunc(l.segments, func(s *segment) bool {
		return s == l.active() && (s.size == 0 || l.truncating()) || s.endOffset > l.highWatermark || !expired(s)
	})
	if count == 0 {
		return nil
	}
	if count < 0 {
		count = len(l.segments)
		if err := l.roll(); err != nil {
			return err
		}
	}
	bytesBefore := l.size()
	for _, s := range l.segments[:count] { // the oldest first, so that a power loss leaves no hole
		if err := removeSegment(l.store.fs, l.directory, s.baseOffset); err != nil {
			return err
		}
	}
	l.segments = slices.Delete(l.segments, 0, count)
	l.reshapes++
	baseOffset := l.segments[0].baseOffset
	l.transactions.aborted = l.transactions.abortedFrom(baseOffset)
	l.epochs.dropBefore(baseOffset)
	l.raiseStart(baseOffset, reason, bytesBefore)
	return l.checkpointEpochs()
}
