package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/config/internal/value"
)

// Topic holds the settings of one topic. The comments give their Kafka names.
type Topic struct {
	MinInsyncReplicas     int32         // min.insync.replicas
	UncleanLeaderElection bool          // unclean.leader.election.enable
	FlushMessages         int64         // flush.messages; math.MaxInt64 by default
	FlushInterval         time.Duration // flush.ms; Forever by default
	SegmentBytes          int32         // segment.bytes
	SegmentAge            time.Duration // segment.ms
	SegmentIndexBytes     int32         // segment.index.bytes
	IndexIntervalBytes    int32         // index.interval.bytes
	MessageBytesMax       int32         // max.message.bytes
	TimestampType         TimestampType // message.timestamp.type
	TimestampBeforeMax    time.Duration // message.timestamp.before.max.ms; Forever is no limit
	TimestampAfterMax     time.Duration // message.timestamp.after.max.ms; Forever is no limit
	Compression           Compression   // compression.type

	CleanupPolicy    CleanupPolicy // cleanup.policy
	Retention        time.Duration // retention.ms; Forever is no limit
	RetentionBytes   int64         // retention.bytes; negative is no limit
	DeleteRetention  time.Duration // delete.retention.ms
	CompactionLagMin time.Duration // min.compaction.lag.ms
	CompactionLagMax time.Duration // max.compaction.lag.ms; Forever is no limit
	DirtyRatioMin    int32         // min.cleanable.dirty.ratio, in parts per million
}

// TimestampType says whose clock stamps a record.
type TimestampType int8

// The values of message.timestamp.type.
const (
	CreateTime TimestampType = iota
	LogAppendTime
)

// CleanupPolicy says how old records leave a log. Both may be set, or neither.
type CleanupPolicy struct {
	Delete  bool
	Compact bool
}

const longMax = "9223372036854775807"

// segmentBytes has the lower bound of Kafka before 4.0, so that short runs can roll segments.
var segmentBytes = value.Int(14)

func (t *Topic) settings() []setting {
	const minute, hour = 60_000, 3_600_000
	return []setting{
		{name: "min.insync.replicas", safety: unsafeByDefault, initial: "1", value: value.Number(&t.MinInsyncReplicas, value.Int(1)),
			about: "Fewest in-sync replicas with which a partition takes acks=all writes and commits records."},
		{name: "unclean.leader.election.enable", safety: safeByDefault, initial: "false", value: value.Bool(&t.UncleanLeaderElection),
			about: "Lets a replica that may lack committed records lead when no safe one is left."},
		{name: "flush.messages", safety: unsafeByDefault, initial: longMax, value: value.Number(&t.FlushMessages, value.Long(1)),
			synonyms: []synonym{{name: "log.flush.interval.messages"}},
			about:    "Records appended between two syncs of the log."},
		{name: "flush.ms", initial: longMax, value: value.Millis(&t.FlushInterval, value.Long(0)),
			synonyms: []synonym{{name: "log.flush.interval.ms"}},
			about:    "Time since the last sync after which the flush scheduler syncs the log."},
		{name: "segment.bytes", initial: "1073741824", value: value.Number(&t.SegmentBytes, segmentBytes),
			synonyms: []synonym{{name: "log.segment.bytes"}},
			about:    "Size at which a segment rolls. Kafka itself refuses less than 1048576."},
		{name: "segment.ms", initial: "604800000", value: value.Millis(&t.SegmentAge, value.Long(1)),
			synonyms: []synonym{{name: "log.roll.ms"}, {"log.roll.hours", hour}},
			about:    "Age at which a segment rolls."},
		{name: "segment.index.bytes", initial: "10485760", value: value.Number(&t.SegmentIndexBytes, value.Int(4)),
			synonyms: []synonym{{name: "log.index.size.max.bytes"}},
			about:    "Size of a full index, which rolls its segment."},
		{name: "index.interval.bytes", initial: "4096", value: value.Number(&t.IndexIntervalBytes, value.Int(0)),
			synonyms: []synonym{{name: "log.index.interval.bytes"}},
			about:    "Bytes of log between two index entries."},
		{name: "max.message.bytes", initial: "1048588", value: value.Number(&t.MessageBytesMax, value.Int(0)),
			synonyms: []synonym{{name: "message.max.bytes"}},
			about:    "Largest batch that a leader accepts."},
		{name: "message.timestamp.type", initial: "CreateTime",
			value:    value.OneOf(&t.TimestampType, value.Is("CreateTime", CreateTime), value.Is("LogAppendTime", LogAppendTime)),
			synonyms: []synonym{{name: "log.message.timestamp.type"}},
			about:    "Whether the producer's clock or the leader's stamps a record."},
		{name: "message.timestamp.before.max.ms", initial: longMax, value: value.Millis(&t.TimestampBeforeMax, value.Long(0)),
			synonyms: []synonym{{name: "log.message.timestamp.before.max.ms"}},
			about:    "How far a record's timestamp may trail the leader's clock."},
		{name: "message.timestamp.after.max.ms", initial: "3600000", value: value.Millis(&t.TimestampAfterMax, value.Long(0)),
			synonyms: []synonym{{name: "log.message.timestamp.after.max.ms"}},
			about:    "How far a record's timestamp may run ahead of the leader's clock."},
		{name: "compression.type", initial: "producer",
			value: compression(&t.Compression, value.Is("producer", CompressionProducer), value.Is("uncompressed", CompressionNone)),
			about: "Codec in which batches are stored; producer keeps the one they came in."},
		{name: "cleanup.policy", initial: "delete", value: t.CleanupPolicy.value(),
			synonyms: []synonym{{name: "log.cleanup.policy"}},
			about:    "Whether old segments are deleted, and whether only the last record of each key is kept."},
		{name: "retention.ms", initial: "604800000", value: value.Millis(&t.Retention, value.Long(-1)),
			synonyms: []synonym{{name: "log.retention.ms"}, {"log.retention.minutes", minute}, {"log.retention.hours", hour}},
			about:    "Age of its newest record at which a segment is deleted; -1 is no limit."},
		{name: "retention.bytes", initial: "-1", value: value.Number(&t.RetentionBytes, value.Long(math.MinInt64)),
			synonyms: []synonym{{name: "log.retention.bytes"}},
			about:    "Size of a partition beyond which its oldest segments are deleted; -1 is no limit."},
		{name: "delete.retention.ms", initial: "86400000", value: value.Millis(&t.DeleteRetention, value.Long(0)),
			synonyms: []synonym{{name: "log.cleaner.delete.retention.ms"}},
			about:    "How long a tombstone outlives the compaction that first meets it."},
		{name: "min.compaction.lag.ms", initial: "0", value: value.Millis(&t.CompactionLagMin, value.Long(0)),
			synonyms: []synonym{{name: "log.cleaner.min.compaction.lag.ms"}},
			about:    "Age below which a record is never compacted."},
		{name: "max.compaction.lag.ms", initial: longMax, value: value.Millis(&t.CompactionLagMax, value.Long(1)),
			synonyms: []synonym{{name: "log.cleaner.max.compaction.lag.ms"}},
			about:    "Age of a record at which its log is compacted, however little of it is new."},
		{name: "min.cleanable.dirty.ratio", initial: "0.5", value: value.PartsPerMillion(&t.DirtyRatioMin),
			synonyms: []synonym{{name: "log.cleaner.min.cleanable.ratio"}},
			about:    "Share of a log that must be new before it is compacted."},
	}
}

// With returns t with a topic's own settings applied, named as in a
// CreateTopics request. Like Kafka, it refuses a name that no topic setting has.
func (t Topic) With(overrides map[string]string) (Topic, error) {
	if len(overrides) == 0 {
		return t, nil
	}
	settings := t.settings()
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if s, ok := find(settings, name); ok {
			if err := s.value.Set(strings.TrimSpace(overrides[name])); err != nil {
				return Topic{}, fmt.Errorf("%s %w", name, err)
			}
		} else if _, known := lookup(ScopeTopic, name); !known {
			return Topic{}, fmt.Errorf("%.128q is not a topic setting", name)
		}
	}
	if err := t.checkCompactionLags(); err != nil {
		return Topic{}, err
	}
	return t, nil
}

func (t *Topic) checkCompactionLags() error {
	if t.CompactionLagMin > t.CompactionLagMax {
		return errors.New("min.compaction.lag.ms must not exceed max.compaction.lag.ms")
	}
	return nil
}

// compression binds field to the real codecs and to the given other choices.
func compression(field *Compression, others ...value.Choice[Compression]) value.Value {
	return value.OneOf(field, append(others,
		value.Is("gzip", CompressionGzip), value.Is("snappy", CompressionSnappy),
		value.Is("lz4", CompressionLZ4), value.Is("zstd", CompressionZstd))...)
}

func (p *CleanupPolicy) value() value.Value {
	return value.Value{Type: "list", Range: "compact, delete, both or neither", Set: p.set, Get: p.get}
}

func (p *CleanupPolicy) set(text string) error {
	var parsed CleanupPolicy
	for word := range strings.SplitSeq(text, ",") {
		switch strings.TrimSpace(word) {
		case "delete":
			parsed.Delete = true
		case "compact":
			parsed.Compact = true
		default:
			if text != "" {
				return errors.New("must be compact, delete or compact,delete")
			}
		}
	}
	*p = parsed
	return nil
}

func (p *CleanupPolicy) get() string {
	var words []string
	if p.Compact {
		words = append(words, "compact")
	}
	if p.Delete {
		words = append(words, "delete")
	}
	return strings.Join(words, ",")
}
