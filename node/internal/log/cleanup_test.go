package log

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

const checkInterval = 100 * time.Millisecond

func eager(b *config.Broker) {
	b.InitialTaskDelay, b.RetentionCheckInterval, b.CleanerBackoff = 0, checkInterval, checkInterval
}

func compacted(b *config.Broker) {
	eager(b)
	b.Topic.CleanupPolicy, b.Topic.DirtyRatioMin = config.CleanupPolicy{Compact: true}, 0
	b.Topic.DeleteRetention, b.Topic.SegmentAge = tombstoneRetention, time.Millisecond
}

// keyed builds a batch with a new value for each key, or a tombstone if a minus comes before it.
func (f *fixture) keyed(keys ...string) record.Batch {
	var builder record.Builder
	for _, key := range keys {
		f.serial++
		r := record.Record{Timestamp: f.machine.WallMillis(), Value: fmt.Appendf(nil, "%010d", f.serial)}
		if strings.HasPrefix(key, "-") {
			r.Value = nil
		}
		r.Key = []byte(strings.TrimPrefix(key, "-"))
		builder.Append(r)
	}
	return builder.Build()
}

// put appends a batch into a segment of its own, commits it, and lets the cleaner work.
func (f *fixture) put(keys ...string) {
	f.produce(0, f.keyed(keys...))
	f.commitAndWait()
}

func (f *fixture) commitAndWait() {
	f.SetHighWatermark(f.EndOffset())
	f.world.RunFor(2 * checkInterval)
}

func (f *fixture) recordsOf(batch record.Batch) (found []record.Record) {
	records := f.store.codecs.Records(batch)
	for !batch.IsControl() && records.Next() {
		found = append(found, records.Record)
	}
	require.NoError(f.t, records.Err())
	return found
}

func (f *fixture) belowStart(r record.Record) bool { return r.Offset < f.StartOffset() }

func (f *fixture) records() (found []record.Record) {
	for _, batch := range f.batches() {
		require.NoError(f.t, batch.Verify())
		found = append(found, slices.DeleteFunc(f.recordsOf(batch), f.belowStart)...)
	}
	return found
}

// readCommitted drops aborted records as a consumer does, by the list that comes with each batch.
func (f *fixture) readCommitted() (found []record.Record) {
	for _, batch := range f.batches() {
		aborted := slices.ContainsFunc(f.AbortedIn(batch.BaseOffset(), batch), func(t Transaction) bool { return t.ProducerID == batch.ProducerID() })
		if batch.LastOffset() < f.LastStableOffset() && !aborted {
			found = append(found, slices.DeleteFunc(f.recordsOf(batch), f.belowStart)...)
		}
	}
	return found
}

// keys describes the log, such as "0:a 3:-b".
func (f *fixture) keys() string {
	var words []string
	for _, r := range f.records() {
		sign := ""
		if r.Value == nil {
			sign = "-"
		}
		words = append(words, fmt.Sprintf("%d:%s%s", r.Offset, sign, r.Key))
	}
	return strings.Join(words, " ")
}

func (f *fixture) lastTrim() (last event.LogTrimmed) {
	for _, e := range f.events {
		if trim, ok := e.(event.LogTrimmed); ok {
			last = trim
		}
	}
	return last
}

func TestRetentionByTimeTakesWholeCommittedSegmentsByTheBrokersClock(t *testing.T) {
	f := newFixture(t, 1, eager, segmentsOf(2), func(b *config.Broker) { b.Topic.Retention = time.Minute })
	now := f.machine.WallMillis()
	old := now - time.Hour.Milliseconds()
	for _, timestamp := range []int64{old, old, old, now, old, old, old} {
		f.produce(0, f.timed(timestamp))
	}
	f.SetHighWatermark(1)
	f.world.RunFor(time.Second)
	assert.Zero(t, f.StartOffset(), "the first segment is not wholly committed")

	f.commitAndWait()
	assert.EqualValues(t, 2, f.StartOffset(), "one young record keeps its segment, and all after it")
	assert.Equal(t, event.TrimmedByTime, f.lastTrim().Reason)

	f.world.RunFor(time.Minute)
	assert.Equal(t, []int64{7}, listOffsets(f.files, f.directory, logSuffix), "the active segment rolls to be deleted")
	f.machine.PowerOff()
	f.start()
	assert.Equal(t, []int64{7, 7}, []int64{f.StartOffset(), f.EndOffset()})
}

func TestRetentionBySizeNeverLeavesLessThanTheLimit(t *testing.T) {
	f := newFixture(t, 1, eager, segmentsOf(2), func(b *config.Broker) { b.Topic.RetentionBytes = 4 * oneRecord })
	f.fill(0, 9)
	f.commitAndWait()
	assert.EqualValues(t, 4, f.StartOffset())
	trim := f.lastTrim()
	assert.Equal(t, event.TrimmedBySize, trim.Reason)
	assert.Equal(t, []int64{9 * oneRecord, 5 * oneRecord}, []int64{trim.BytesBefore, trim.BytesAfter})
}

func TestASegmentRollsByTheTimestampsOfItsRecords(t *testing.T) {
	f := newFixture(t, 1, func(b *config.Broker) { b.Topic.SegmentAge = time.Second })
	for _, timestamp := range []int64{5000, 6000, 6001, 1000, 7002} {
		f.produce(0, f.timed(timestamp))
	}
	assert.Equal(t, []int64{0, 2, 4}, listOffsets(f.files, f.directory, logSuffix))
}

func TestDeleteRecordsCutsInsideABatchAndKeepsItsProducer(t *testing.T) {
	f := newFixture(t, 1, eager, segmentsOf(2))
	first := f.idempotent(1, 0, 0, 2)
	f.produce(0, first)
	f.produce(0, f.plain(4))
	f.SetHighWatermark(5)
	assert.ErrorIs(t, f.DeleteBefore(6), kerr.OffsetOutOfRange)
	require.NoError(t, f.DeleteBefore(3))
	require.NoError(t, f.DeleteBefore(1))
	_, err := f.Read(2, 6, 1000, true)
	assert.ErrorIs(t, err, kerr.OffsetOutOfRange)
	found, err := f.OffsetForTime(0)
	require.NoError(t, err)
	assert.EqualValues(t, 3, found.Offset)

	f.commitAndWait()
	assert.Equal(t, []int64{2}, listOffsets(f.files, f.directory, logSuffix))
	f.shutDown()
	f.start()
	assert.EqualValues(t, 3, f.StartOffset())
	assert.True(t, f.produce(0, first).Duplicate, "KIP-360")
}

func TestACompactedTopicRefusesNullKeysAndDeleteRecords(t *testing.T) {
	f := newFixture(t, 1, compacted)
	assert.ErrorIs(t, f.refusalOf(f.plain(1)), kerr.InvalidRecord)
	f.put("a")
	assert.ErrorIs(t, f.DeleteBefore(1), kerr.PolicyViolation)
}

func TestCompactionSparesTheActiveSegmentAndLetsTombstonesExpire(t *testing.T) {
	f := newFixture(t, 1, compacted)
	f.put("a", "b", "c", "a")
	f.put("-b", "c")
	assert.Equal(t, "1:b 2:c 3:a 4:-b 5:c", f.keys())
	f.put("d")
	f.put("d")
	assert.Equal(t, "3:a 4:-b 5:c 6:d 7:d", f.keys())
	f.world.RunFor(tombstoneRetention)
	assert.Contains(t, f.keys(), "-b", "only a new round removes it")
	f.put("d")
	assert.Equal(t, "3:a 5:c 7:d 8:d", f.keys())
	assert.Len(t, f.segments, 2)
}

func TestCompactionWaitsForTheHighWatermark(t *testing.T) {
	f := newFixture(t, 1, compacted)
	f.put("a")
	for range 2 {
		f.produce(0, f.keyed("a"))
		f.world.RunFor(time.Second)
	}
	assert.Equal(t, "0:a 1:a 2:a", f.keys(), "KAFKA-13194")
	f.commitAndWait()
	assert.Equal(t, "1:a 2:a", f.keys())
}

func TestCompactionLagsAndTheDirtyRatio(t *testing.T) {
	for name, change := range map[string]func(*config.Topic){
		"young": func(topic *config.Topic) { topic.CompactionLagMin = 5 * time.Second },
		"clean": func(topic *config.Topic) { topic.DirtyRatioMin, topic.CompactionLagMax = million, 5*time.Second },
	} {
		f := newFixture(t, 1, compacted, func(b *config.Broker) { change(&b.Topic) })
		f.put("a", "a")
		f.put("b")
		f.world.RunFor(4 * time.Second)
		assert.Equal(t, "0:a 1:a 2:b", f.keys(), name)
		f.world.RunFor(time.Second)
		assert.Equal(t, "1:a 2:b", f.keys(), name)
	}
}

func TestAMarkerOutlivesItsTransactionsRecords(t *testing.T) {
	f := newFixture(t, 1, compacted)
	f.put("first")
	for sequence, commit := range []bool{false, true} {
		batch := f.keyed("a")
		batch.SetTransactional(1, 0, int32(sequence))
		_, err := f.AppendAsLeader(batch, 0, Unguarded)
		require.NoError(t, err)
		_, err = f.AppendMarker(record.Marker{ProducerID: 1, Commit: commit}, 1, 0)
		require.NoError(t, err)
	}
	markers := func() (offsets []int64) {
		for _, batch := range f.batches() {
			if _, ok := batch.Marker(); ok {
				offsets = append(offsets, batch.BaseOffset())
			}
		}
		return offsets
	}
	f.commitAndWait()
	for range 3 {
		f.put("z")
	}
	assert.Equal(t, "0:first 3:a 6:z 7:z", f.keys())
	assert.Equal(t, []int64{2, 4}, markers())
	f.world.RunFor(tombstoneRetention)
	f.put("z")
	assert.Equal(t, []int64{4}, markers())
	assert.Empty(t, f.transactions.aborted)
}

func TestTheTopicsCodecSurvivesCompaction(t *testing.T) {
	for codec, name := range []string{"uncompressed", "gzip", "snappy", "lz4", "zstd"} {
		f := newFixture(t, 1, compacted, func(b *config.Broker) {
			var err error
			b.Topic, err = b.Topic.With(map[string]string{"compression.type": name})
			require.NoError(t, err)
		})
		sent, err := f.store.codecs.Recode(f.keyed("a", "b", "a"), record.Snappy)
		require.NoError(t, err)
		f.produce(0, sent)
		f.commitAndWait()
		f.put("c")
		assert.Equal(t, "1:b 2:a 3:c", f.keys(), name)
		for _, batch := range f.batches() {
			assert.Equal(t, record.Codec(codec), batch.Codec(), name)
		}
	}
}

func TestTheCleanerLeavesADamagedLogAlone(t *testing.T) {
	f := newFixture(t, 1, compacted)
	f.put("a", "a")
	f.shutDown()
	f.flipBit(segmentPath(0), record.HeaderSize+10)
	f.start()
	damaged := f.file(segmentPath(0))
	f.commitAndWait()
	f.put("a")
	f.put("a")
	assert.Equal(t, damaged, f.file(segmentPath(0)), "a new CRC would hide the damage")
	assert.NoError(t, f.failure)
}
