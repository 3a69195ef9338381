package log

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

const million = 1_000_000

// dirtyRange is the part of a log that the cleaner may take keys from.
type dirtyRange struct {
	from, to int64 // to is where a segment begins
	ratio    int64 // its share of the log below to, in parts per million, rounded up
}

// clean is one turn of Kafka's cleaner thread: it compacts the dirtiest log and looks
// again at once, or finds none and backs off.
func (s *Store) clean() {
	var dirtiest *Log
	var most dirtyRange
	for _, l := range s.logs {
		if dirty, due := l.dueForCleaning(); due && dirty.ratio > most.ratio {
			dirtiest, most = l, dirty
		}
	}
	if dirtiest == nil || !s.fs.Ready() {
		s.cleaner.Reset(max(s.options.Broker.CleanerBackoff, time.Millisecond))
		return
	}
	round, err := dirtiest.startCleaning(most)
	if errors.Is(err, kerr.CorruptMessage) {
		dirtiest.uncleanable = true
		s.cleaner.Reset(0)
		return
	}
	s.afterSync(err, func() {
		if s.phase == running && s.check(round.finish()) {
			s.cleaner.Reset(0)
		}
	})
}

func (l *Log) dueForCleaning() (dirty dirtyRange, due bool) {
	if len(l.segments) == 1 || !l.config.CleanupPolicy.Compact || l.uncleanable {
		return dirty, false
	}
	now := l.store.process.WallMillis()
	dirty.from = max(l.cleanedOffset, l.startOffset)
	first := l.segmentFor(dirty.from)
	// A record that is not committed, or may yet be aborted, must not replace another (KAFKA-13194).
	limit := l.segmentFor(l.LastStableOffset())
	if l.LastStableOffset() == l.highWatermark && defect.CompactAboveWatermark.In(l.store.process) {
		limit = len(l.segments) - 1
	}
	for i := first; i < limit && l.config.CompactionLagMin > 0; i++ {
		if l.segments[i].newestTime() > now-l.config.CompactionLagMin.Milliseconds() {
			limit = i
		}
	}
	if first >= limit {
		return dirty, false
	}
	dirty.to = l.segments[limit].baseOffset
	total := sizeOf(l.segments[:limit])
	dirty.ratio = (sizeOf(l.segments[first:limit])*million + total - 1) / total
	overdue := l.config.CompactionLagMax < config.Forever && slices.ContainsFunc(l.segments[first:len(l.segments)-1], func(s *segment) bool {
		return s.timestampFirst >= 0 && s.timestampFirst < now-l.config.CompactionLagMax.Milliseconds()
	})
	return dirty, overdue || dirty.ratio > int64(l.config.DirtyRatioMin)
}

// cleaning is a round whose .cleaned files are written, but not yet part of the log.
type cleaning struct {
	*compaction
	reshapes int
	groups   [][]*segment // each is replaced by one file
}

// startCleaning queues a sync of the new files. Syncs end in order, so by then the
// closed segments, with every record that replaces another, are durable too.
func (l *Log) startCleaning(dirty dirtyRange) (*cleaning, error) {
	round := &cleaning{compaction: newCompaction(l), reshapes: l.reshapes}
	if err := round.mapKeys(dirty); err != nil {
		return nil, err
	}
	var contents [][]byte
	for rest := l.segments[:l.segmentFor(round.endOffset-1)+1]; len(rest) > 0; {
		group := slices.Clone(rest[:groupLength(rest, &l.config)])
		rest = rest[len(group):]
		content, changed, err := round.rewrite(group)
		if err != nil {
			return nil, err
		}
		if changed || len(group) > 1 {
			round.groups, contents = append(round.groups, group), append(contents, content)
		}
	}
	if err := l.allowGaps(); err != nil {
		return nil, err
	}
	for i, group := range round.groups {
		file, err := l.store.fs.Open(offsetPath(l.directory, group[0].baseOffset, cleanedSuffix))
		if err == nil {
			err = file.Append(contents[i])
		}
		if err != nil {
			return nil, err
		}
		file.Sync()
	}
	return round, nil
}

// groupLength is how many of the first segments would fit into one, even if nothing were removed.
func groupLength(segments []*segment, topic *config.Topic) int {
	var bytes, offsetIndexBytes, timeIndexBytes int
	for i, s := range segments {
		bytes += s.size
		offsetIndexBytes += len(s.offsetIndex.entries)
		timeIndexBytes += len(s.timeIndex.entries)
		if i > 0 && (bytes > int(topic.SegmentBytes) || max(offsetIndexBytes, timeIndexBytes) > int(topic.SegmentIndexBytes) ||
			s.endOffset-segments[0].baseOffset > math.MaxInt32) {
			return i
		}
	}
	return len(segments)
}

// finish puts the new files in place, the oldest first: a crash in between then never
// leaves a value without the tombstone, or a batch without the marker, that followed it.
func (c *cleaning) finish() error {
	l := c.log
	if l.closed {
		return nil
	}
	if l.reshapes != c.reshapes {
		return removeAbove(l.store.fs, l.directory, -1, cleanedSuffix)
	}
	// Recovery must neither derive producer state from compacted batches, nor go back
	// to a start offset from which no keys were taken.
	if err := l.store.checkpoint(&l.store.recoveryPoints, &l.store.startOffsets); err != nil {
		return err
	}
	l.transactions.aborted = slices.DeleteFunc(l.transactions.aborted, func(t Transaction) bool {
		_, spent := slices.BinarySearch(c.spentMarkers, t.markerOffset)
		return spent
	})
	// The event comes first, since recovery finishes an exchange that a disk error cuts short.
	l.store.options.Emit(event.LogCompacted{
		Partition: l.partition, EndOffset: c.endOffset, WallMillis: c.nowMillis,
		RecordsRemoved: c.recordsRemoved, TombstonesRemoved: c.tombstonesRemoved,
	})
	for _, group := range c.groups {
		if err := l.replace(group); err != nil {
			return err
		}
	}
	l.setCleanedOffset(c.endOffset)
	return l.store.checkpoint(&l.store.cleanedOffsets)
}

func (l *Log) setCleanedOffset(offset int64) {
	if offset != l.cleanedOffset {
		l.cleanedOffset = offset
		l.store.cleanedOffsets.stale = true
	}
}
