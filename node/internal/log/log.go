// Package log keeps a broker's partitions on a disk, in Kafka's own files and formats.
//
// A Store owns the directory and a Log one partition. The batches are the truth:
// indexes and leader epochs are derived from them at every start, so a stale or
// damaged side file cannot mislead.
//
// An error that wraps a *kerr.Error is an answer for the client, and the log is
// unchanged. Any other error is the disk's, and the broker must halt.
package log

import (
	"fmt"
	"sort"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

var errClosed = fmt.Errorf("%w: the log is closed", kerr.KafkaStorageError)

// Log is one replica of a partition: record batches at rising offsets.
type Log struct {
	store         *Store
	partition     event.Partition
	topicID       [16]byte
	directory     string
	checkpointKey string
	config        config.Topic
	closed        bool // deleted or shut down, so nothing may be written

	// segments is never empty. Each begins where the one before ends, even in a
	// compacted log, which is how recovery notices a lost tail. All but the last hold
	// a batch and have had their final sync queued.
	segments      []*segment
	startOffset   int64 // from the first segment's base offset to the high watermark
	highWatermark int64 // from StartOffset to EndOffset
	epochs        epochs
	producers     producers
	transactions  transactions
	verifications map[int64]*verification // by producer id

	cleanedOffset int64 // where the cleaner takes up; at most EndOffset
	reshapes      int   // counts truncations and deletions, which void a cleaning under way
	gaps          bool  // offsets may be missing between batches
	uncleanable   bool  // the cleaner has met damage
	onTrim        func()

	recoveryPoint int64 // everything below is durable; at most flushedOffset
	flushedOffset int64 // everything below is durable or in a queued sync; at most EndOffset
	flushedAt     time.Duration
	syncs         []pendingSync // oldest first
	onSyncEnded   func()        // syncEnded, bound once

	header [record.HeaderSize]byte // where a leader stamps the batch that it appends
}

// StartOffset is the first offset that can be read.
func (l *Log) StartOffset() int64 { return l.startOffset }

// EndOffset is the offset that the next record gets.
func (l *Log) EndOffset() int64 { return l.active().endOffset }

// HighWatermark is the offset below which this replica knows records to be committed.
func (l *Log) HighWatermark() int64 { return l.highWatermark }

// SetHighWatermark moves the high watermark, up or down, but not out of the log.
func (l *Log) SetHighWatermark(offset int64) {
	offset = min(max(offset, l.StartOffset()), l.EndOffset())
	if offset != l.highWatermark {
		l.highWatermark = offset
		l.store.highWatermarks.stale = true
		l.transactions.stabilize(offset)
	}
}

// SetConfig changes the topic's settings from the next append on.
func (l *Log) SetConfig(topic config.Topic) { l.config = topic }

func (l *Log) active() *segment { return l.segments[len(l.segments)-1] }

// segmentFor returns the index of the segment that holds an offset of the log, or would hold it next.
func (l *Log) segmentFor(offset int64) int {
	last := len(l.segments) - 1
	if offset >= l.segments[last].baseOffset {
		return last
	}
	return sort.Search(last, func(i int) bool { return l.segments[i].endOffset > offset })
}

// addSegment opens the segment that begins at baseOffset and makes it the active one.
func (l *Log) addSegment(baseOffset int64) error {
	added, err := openSegment(l.store.fs, l.directory, baseOffset, l.store.process.WallMillis())
	if err == nil {
		l.segments = append(l.segments, added)
	}
	return err
}
