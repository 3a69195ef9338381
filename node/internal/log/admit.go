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
	batch, err := onlyBatch(records)
	if err != nil {
		return nil, err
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

func onlyBatch(records []byte) (record.Batch, error) {
	batch, rest, err := record.Cut(records)
	if err != nil {
		return nil, refusal(err)
	}
	if _, _, err := record.Cut(rest); !errors.Is(err, record.ErrPartial) {
		return nil, fmt.Errorf("%w: a partition takes one batch per request", kerr.InvalidRecord)
	}
	if batch.BaseOffset() != 0 {
		return nil, fmt.Errorf("%w: the base offset is %d instead of 0", kerr.InvalidRecord, batch.BaseOffset())
	}
	return batch, nil
}

// refusal gives an error of package record its error code.
func refusal(err error) error {
	if errors.Is(err, record.ErrCorrupt) {
		return fmt.Errorf("%w: %w", kerr.CorruptMessage, err)
	}
	return fmt.Errorf("%w: %w", kerr.InvalidRecord, err)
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
	switch {
	case batch.HasLogAppendTime():
		return fmt.Errorf("%w: only a broker may use LogAppendTime", kerr.InvalidTimestamp)
	case l.config.TimestampType == config.LogAppendTime || summary.TimestampMax == record.NoTimestamp:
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
	} else if batch.MaxTimestamp() != timestampMax {
		batch = slices.Clone(batch)
		batch.SetCreateTime(timestampMax)
	}
	return batch, nil
}
