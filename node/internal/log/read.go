package log

import (
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
)

// Read returns the batches from the one that holds offset up to, but without, the
// one that holds limitOffset. As in Kafka, it stops at the end of a segment, and
// bytesMax may cut the last batch short. A first batch larger than bytesMax comes
// whole if atLeastOne is set, and else not at all.
//
// The bytes are the file's own: they never change, and the caller must not change them.
func (l *Log) Read(offset, limitOffset int64, bytesMax int, atLeastOne bool) ([]byte, error) {
	if offset < l.StartOffset() || offset > l.EndOffset() {
		return nil, fmt.Errorf("%w: %d is not within %d to %d", kerr.OffsetOutOfRange, offset, l.StartOffset(), l.EndOffset())
	}
	if offset >= min(limitOffset, l.EndOffset()) {
		return nil, nil
	}
	s := l.segments[l.segmentFor(offset)]
	data, err := s.between(offset, limitOffset)
	if err != nil || len(data) <= max(bytesMax, 0) {
		return data, err
	}
	first, _, err := record.Cut(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: at offset %d: %w", kerr.CorruptMessage, offset, err)
	case len(first) <= bytesMax:
		return data[:bytesMax:bytesMax], nil
	case atLeastOne:
		return first, nil
	}
	return nil, nil
}

// BytesBetween is how much Read would give from offset to limitOffset, over all
// segments. Where Read would fail it is math.MaxInt32, so that no fetch waits for that.
func (l *Log) BytesBetween(offset, limitOffset int64) (bytes int) {
	if offset < l.StartOffset() || offset > l.EndOffset() {
		return math.MaxInt32
	}
	for limitOffset = min(limitOffset, l.EndOffset()); offset < limitOffset; {
		s := l.segments[l.segmentFor(offset)]
		data, err := s.between(offset, limitOffset)
		if err != nil {
			return math.MaxInt32
		}
		bytes += len(data)
		offset = s.endOffset
	}
	return bytes
}

func (s *segment) between(offset, limitOffset int64) ([]byte, error) {
	start, err := s.position(offset)
	if err != nil {
		return nil, err
	}
	end, err := s.position(limitOffset)
	if err != nil {
		return nil, err
	}
	if end < start {
		return nil, s.damagedAt(end)
	}
	data, err := s.file.Bytes()
	if err != nil {
		return nil, err
	}
	return data[start:end:end], nil
}

// TimedOffset is the record that a search by time found. If there is none, every
// field is -1, as ListOffsets answers.
type TimedOffset struct {
	Offset    int64
	Timestamp int64
	Epoch     int32
}

func noTimedOffset() TimedOffset { return TimedOffset{-1, record.NoTimestamp, NoEpoch} }

// OffsetForTime finds the first record with a timestamp of at least millis,
// committed or not.
func (l *Log) OffsetForTime(millis int64) (TimedOffset, error) {
	millis = max(millis, 0)
	for _, s := range l.segments {
		if s.timestampMax < millis || s.endOffset <= l.startOffset {
			continue
		}
		if found, err := s.offsetForTime(&l.store.codecs, millis, l.startOffset); err != nil || found.Offset >= 0 {
			return found, err
		}
	}
	return noTimedOffset(), nil
}

// OffsetOfMaxTimestamp finds the first record with the latest timestamp, committed or not.
func (l *Log) OffsetOfMaxTimestamp() (TimedOffset, error) {
	var latest int64
	for _, s := range l.segments {
		if s.endOffset > l.startOffset {
			latest = max(latest, s.timestampMax)
		}
	}
	return l.OffsetForTime(latest)
}

func (s *segment) offsetForTime(codecs *record.Codecs, millis, startOffset int64) (TimedOffset, error) {
	data, err := s.between(max(s.baseOffset+int64(s.timeIndex.floor(millis)), startOffset), s.endOffset)
	if err != nil {
		return noTimedOffset(), err
	}
	for batch, broken := range record.Batches(data) {
		if broken != nil {
			return noTimedOffset(), s.damagedAt(s.size - len(data))
		}
		if batch.MaxTimestamp() < millis {
			continue
		}
		records := codecs.Records(batch)
		for records.Next() {
			if found := &records.Record; found.Timestamp >= millis && found.Offset >= startOffset {
				return TimedOffset{found.Offset, found.Timestamp, batch.LeaderEpoch()}, nil
			}
		}
	}
	return noTimedOffset(), nil
}
