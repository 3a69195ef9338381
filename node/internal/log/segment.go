package log

import (
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
)

// recentCount is how many of a segment's last batches are found without reading.
const recentCount = 16

// segment is one .log file and its two indexes.
type segment struct {
	baseOffset  int64
	openedAt    int64 // wall clock
	modifiedAt  int64 // likewise
	file        *disk.File
	offsetIndex index
	timeIndex   index
	contents
}

// contents sums up the batches of a segment. Like the indexes, it follows from them alone.
type contents struct {
	endOffset          int64
	size               int // equals the file's size, except between scan and repair
	sizeIndexed        int // position of the last batch in the offset index
	timestampFirst     int64
	timestampMax       int64
	timestampMaxOffset int64 // last offset of the first batch with timestampMax
	transactional      bool  // some batch is

	batches int
	recent  [recentCount]batchStart // batch number n is at n % recentCount
}

type batchStart struct {
	offset   int64
	position int
}

// openSegment opens or creates the files. The segment counts as empty until scanned.
func openSegment(files *disk.FS, directory string, baseOffset, nowMillis int64) (*segment, error) {
	file, fileErr := files.Open(offsetPath(directory, baseOffset, logSuffix))
	offsets, offsetsErr := files.Open(offsetPath(directory, baseOffset, offsetIndexSuffix))
	times, timesErr := files.Open(offsetPath(directory, baseOffset, timeIndexSuffix))
	s := &segment{
		baseOffset:  baseOffset,
		openedAt:    nowMillis,
		modifiedAt:  nowMillis,
		file:        file,
		offsetIndex: index{file: offsets, keyWidth: offsetKeyWidth},
		timeIndex:   index{file: times, keyWidth: timeKeyWidth},
	}
	s.forget()
	return s, errors.Join(fileErr, offsetsErr, timesErr)
}

func (s *segment) forget() {
	s.contents = contents{endOffset: s.baseOffset, timestampFirst: record.NoTimestamp, timestampMax: record.NoTimestamp}
	s.offsetIndex.entries, s.timeIndex.entries = nil, nil
}

// isFullFor reports whether a batch, of which header is enough, belongs into a new segment.
func (s *segment) isFullFor(header record.Batch, topic *config.Topic, nowMillis int64) bool {
	if s.size == 0 {
		return false
	}
	age := nowMillis - s.openedAt
	if s.timestampFirst >= 0 {
		age = header.MaxTimestamp() - s.timestampFirst
	}
	ageMax := topic.SegmentAge
	if topic.CleanupPolicy.Compact {
		ageMax = min(ageMax, topic.CompactionLagMax)
	}
	return int64(s.size)+header.DeclaredSize() > int64(topic.SegmentBytes) ||
		age > ageMax.Milliseconds() ||
		s.offsetIndex.room(topic.SegmentIndexBytes) <= 0 ||
		s.timeIndex.room(topic.SegmentIndexBytes) <= 1 || // the last entry is for seal
		!s.canIndex(header)
}

// newestTime is what retention and the compaction lag judge a segment by.
func (s *segment) newestTime() int64 {
	if s.timestampMax >= 0 {
		return s.timestampMax
	}
	return s.modifiedAt
}

func (s *segment) canIndex(header record.Batch) bool {
	return header.LastOffset()-s.baseOffset <= math.MaxInt32
}

func (s *segment) append(header record.Batch, body []byte, indexInterval int32) error {
	if err := s.file.Append(header, body); err != nil {
		return err
	}
	s.note(header, indexInterval)
	return errors.Join(s.offsetIndex.writeAdded(), s.timeIndex.writeAdded())
}

// note takes the file's next batch into the contents and indexes in memory.
func (s *segment) note(header record.Batch, indexInterval int32) {
	if s.size == 0 {
		s.timestampFirst = header.MaxTimestamp()
	}
	if header.MaxTimestamp() > s.timestampMax {
		s.timestampMax, s.timestampMaxOffset = header.MaxTimestamp(), header.LastOffset()
	}
	if s.size-s.sizeIndexed > int(indexInterval) {
		s.offsetIndex.add(header.LastOffset()-s.baseOffset, s.size)
		s.indexTimestampMax()
		s.sizeIndexed = s.size
	}
	s.recent[s.batches%recentCount] = batchStart{offset: s.endOffset, position: s.size}
	s.batches++
	s.transactional = s.transactional || header.IsTransactional()
	s.endOffset = header.LastOffset() + 1
	s.size += int(header.DeclaredSize())
}

func (s *segment) indexTimestampMax() {
	s.timeIndex.add(s.timestampMax, int(s.timestampMaxOffset-s.baseOffset))
}

// seal ends the time index with the latest timestamp, as a segment that takes
// no more batches must, and queues a sync of both indexes.
func (s *segment) seal() error {
	s.indexTimestampMax()
	err := s.timeIndex.writeAdded()
	s.offsetIndex.file.Sync()
	s.timeIndex.file.Sync()
	return err
}

// scan rebuilds the contents and indexes in memory from the file's batches, up to
// the first that is broken, out of sequence or not accepted.
func (s *segment) scan(indexInterval int32, accept func(record.Batch) bool) error {
	data, err := s.file.Bytes()
	if err != nil {
		return err
	}
	s.forget()
	for batch, broken := range record.Batches(data) {
		if broken != nil || !follows(batch, s.endOffset) || !s.canIndex(batch) || !accept(batch) {
			break
		}
		s.note(batch, indexInterval)
	}
	return nil
}

// repair makes the files match what scan found.
func (s *segment) repair() error {
	return errors.Join(s.file.Truncate(s.size), s.offsetIndex.repair(), s.timeIndex.repair())
}

// follows reports whether a batch may come next in a log that ends at endOffset.
func follows(batch record.Batch, endOffset int64) bool {
	return batch.BaseOffset() >= endOffset && batch.LastOffsetDelta() >= 0
}

// position returns where the batch that holds offset, or else the next, begins. Beyond the last batch, that is the size.
func (s *segment) position(offset int64) (int, error) {
	if offset >= s.endOffset {
		return s.size, nil
	}
	for n := s.batches - 1; n >= max(s.batches-recentCount, 0); n-- {
		if start := &s.recent[n%recentCount]; start.offset <= offset {
			return start.position, nil
		}
	}
	data, err := s.file.Bytes()
	if err != nil {
		return 0, err
	}
	position := s.offsetIndex.floor(offset - s.baseOffset)
	for batch, broken := range record.Batches(data[position:]) {
		if broken != nil {
			break
		}
		if batch.LastOffset() >= offset {
			return position, nil
		}
		position += len(batch)
	}
	return 0, s.damagedAt(position)
}

func (s *segment) damagedAt(position int) error {
	return fmt.Errorf("%w: segment %d is damaged near byte %d", kerr.CorruptMessage, s.baseOffset, position)
}
