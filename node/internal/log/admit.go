package log

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
)

// admit checks a producer's records in the order that Kafka does, and returns the
// batch as the topic stores it. That is a copy only if more than the offset and
// leader epoch must change.
func (l *Log) admit(records []byte) (record.Batch, error) {
	batch, malformed := OnlyBatch(records)
	if malformed != nil {
		return nil, fmt.Errorf("%w: a partition takes one whole batch of format v2 per request", malformed)
	}
	if batch.BaseOffset() != 0 {
		return nil, fmt.Errorf("%w: the base offset is %d instead of 0", kerr.InvalidRecord, batch.BaseOffset())
	}
	if err := l.checkMessageSize(batch); err != nil {
		return nil, err
	}
	if err := batch.Verify(); err != nil {
		return nil, refusal(err)
	}
	summary, err := l.store.codecs.Validate(batch)
	if err != nil {
		return nil, refusal(err)
	}
	if err := l.checkTimestamps(batch, summary, l.store.process.WallMillis()); err != nil {
		return nil, err
	}
	if summary.HasNullKey && l.config.CleanupPolicy.Compact {
		return nil, fmt.Errorf("%w: a compacted topic takes no record without a key", kerr.InvalidRecord)
	}
	return l.fit(batch, summary.TimestampMax)
}

// fit converts a batch for the topic, and checks the size that it then has.
func (l *Log) fit(batch record.Batch, timestampMax int64) (record.Batch, error) {
	batch, err := l.convert(batch, timestampMax)
	if err != nil {
		return nil, refusal(err)
	}
	if err := l.checkMessageSize(batch); err != nil {
		return nil, err
	}
	if len(batch) > int(l.config.SegmentBytes) {
		return nil, fmt.Errorf("%w: %d bytes exceed segment.bytes of %d", kerr.RecordListTooLarge, len(batch), l.config.SegmentBytes)
	}
	return batch, nil
}

// Culprits lists the records of a well-formed batch that the topic refuses for their times or keys.
func (l *Log) Culprits(batch record.Batch) (indexes []int32) {
	if _, err := l.store.codecs.Validate(batch); err != nil || batch.BaseOffset() != 0 {
		return nil
	}
	for records := l.store.codecs.Records(batch); records.Next(); {
		r := &records.Record
		if r.Key == nil && l.config.CleanupPolicy.Compact ||
			l.checkTimestamps(batch, record.Summary{TimestampMin: r.Timestamp, TimestampMax: r.Timestamp}, l.store.process.WallMillis()) != nil {
			indexes = append(indexes, int32(r.Offset))
		}
	}
	return indexes
}

// OnlyBatch returns the first batch of a producer's records, and an error unless it is whole and alone.
func OnlyBatch(records []byte) (record.Batch, *kerr.Error) {
	batch, rest, err := record.Cut(records)
	if err != nil {
		return nil, codeFor(err)
	}
	if len(rest) > 0 {
		if _, _, err := record.Cut(rest); !errors.Is(err, record.ErrPartial) {
			return batch, kerr.InvalidRecord
		}
	}
	return batch, nil
}

// refusal gives an error of package record its error code.
func refusal(err error) error { return fmt.Errorf("%w: %w", codeFor(err), err) }

func codeFor(err error) *kerr.Error {
	switch {
	case errors.Is(err, record.ErrCorrupt):
		return kerr.CorruptMessage
	case errors.Is(err, record.ErrDecompress) && !record.IsTooLarge(err):
		return kerr.UnknownServerError // Kafka does not catch what its codecs throw
	default:
		return kerr.InvalidRecord
	}
}

func (l *Log) checkMessageSize(batch record.Batch) error {
	if len(batch) > int(l.config.MessageBytesMax) {
		return fmt.Errorf("%w: %d bytes exceed max.message.bytes of %d", kerr.MessageTooLarge, len(batch), l.config.MessageBytesMax)
	}
	return nil
}

func (l *Log) checkTimestamps(batch record.Batch, summary record.Summary, now int64) error {
	exceeds := func(millis int64, limit time.Duration) bool {
		return limit < config.Forever && millis > limit.Milliseconds()
	}
	switch unchecked := l.config.TimestampType == config.LogAppendTime || summary.TimestampMax == record.NoTimestamp; {
	case unchecked && batch.HasLogAppendTime():
		return fmt.Errorf("%w: only a broker may use LogAppendTime", kerr.InvalidTimestamp)
	case unchecked:
		return nil
	case exceeds(now-summary.TimestampMin, l.config.TimestampBeforeMax):
		return fmt.Errorf("%w: %d is further before %d than message.timestamp.before.max.ms", kerr.InvalidTimestamp, summary.TimestampMin, now)
	case exceeds(summary.TimestampMax-now, l.config.TimestampAfterMax):
		return fmt.Errorf("%w: %d is further after %d than message.timestamp.after.max.ms", kerr.InvalidTimestamp, summary.TimestampMax, now)
	}
	return nil
}

// convert gives a batch the topic's compression and kind of timestamp.
func (l *Log) convert(batch record.Batch, timestampMax int64) (_ record.Batch, err error) {
	if l.config.Compression != config.CompressionProducer {
		if batch, err = l.store.codecs.Recode(batch, record.Codec(l.config.Compression)); err != nil {
			return nil, err
		}
	}
	if l.config.TimestampType == config.LogAppendTime {
		batch = slices.Clone(batch)
		batch.SetLogAppendTime(l.store.process.WallMillis())
	} else if batch.MaxTimestamp() != timestampMax || batch.HasLogAppendTime() {
		batch = slices.Clone(batch)
		batch.SetCreateTime(timestampMax)
	}
	return batch, nil
}
