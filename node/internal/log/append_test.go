package log

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

func TestLeaderStampsACopy(t *testing.T) {
	f := newFixture(t, 1)
	f.fill(3, 2)
	batch := f.plain(3)
	sent := slices.Clone(batch)

	assert.Equal(t, Append{BaseOffset: 2, LastOffset: 4, LogAppendTime: -1}, f.produce(4, batch))
	assert.Equal(t, sent, batch)
	assert.Equal(t, event.Appended{Partition: orders, BaseOffset: 2, LastOffset: 4, Epoch: 4, CRC: batch.CRC(), Bytes: int32(len(batch)), AsLeader: true}, f.events[3])
	sent.SetBaseOffset(2)
	sent.SetLeaderEpoch(4)
	assert.Equal(t, sent, f.batches()[2])
}

func TestLeaderRefusesWithKafkasCodes(t *testing.T) {
	f := newFixture(t, 1, segmentsOf(2), func(b *config.Broker) {
		b.Topic.MessageBytesMax, b.Topic.TimestampBeforeMax = 300, time.Minute
	})
	now := f.machine.WallMillis()
	changed := func(change func(record.Batch)) []byte {
		batch := f.plain(1)
		change(batch)
		return batch
	}
	for name, test := range map[string]struct {
		records []byte
		want    *kerr.Error
	}{
		"nothing":          {nil, kerr.InvalidRecord},
		"half a batch":     {f.plain(1)[:70], kerr.InvalidRecord},
		"two batches":      {slices.Concat(f.plain(1), f.plain(1)), kerr.InvalidRecord},
		"an offset":        {changed(func(b record.Batch) { b.SetBaseOffset(1) }), kerr.InvalidRecord},
		"no sequence":      {f.idempotent(1, 0, -1, 1), kerr.InvalidRecord},
		"a flipped bit":    {changed(func(b record.Batch) { b[70] ^= 1 }), kerr.CorruptMessage},
		"a large batch":    {f.plain(20), kerr.MessageTooLarge},
		"beyond a segment": {f.plain(10), kerr.RecordListTooLarge},
		"the future":       {f.timed(now, now+3_600_001), kerr.InvalidTimestamp},
		"the past":         {f.timed(now, now-60_001), kerr.InvalidTimestamp},
	} {
		assert.ErrorIs(t, f.refusalOf(test.records), test.want, name)
	}
	assert.Zero(t, f.EndOffset())
	assert.NoError(t, f.refusalOf(f.timed(now-60_000, record.NoTimestamp, now+3_600_000)))

	f.broker.Topic.CleanupPolicy.Compact = true
	f.SetConfig(f.broker.Topic)
	assert.ErrorIs(t, f.refusalOf(f.plain(1)), kerr.InvalidRecord, "no key")
}

func TestLeaderAppliesTheTopicsCodecAndTime(t *testing.T) {
	f := newFixture(t, 1, func(b *config.Broker) {
		b.Topic.Compression, b.Topic.TimestampType = config.CompressionSnappy, config.LogAppendTime
	})
	assert.Equal(t, f.machine.WallMillis(), f.produce(0, f.timed(5)).LogAppendTime)
	stored := f.batches()[0]
	assert.NoError(t, stored.Verify())
	assert.Equal(t, record.Snappy, stored.Codec())
	assert.True(t, stored.HasLogAppendTime())
}

func TestLeaderCorrectsTheLatestTimestamp(t *testing.T) {
	f := newFixture(t, 1)
	batch := f.timed(5, 9)
	batch.SetCreateTime(6)
	f.produce(0, batch)
	assert.EqualValues(t, 9, f.batches()[0].MaxTimestamp())
	assert.EqualValues(t, 6, batch.MaxTimestamp())
}

func TestFollowerTakesOnlySoundBatchesThatContinueItsLog(t *testing.T) {
	leader, follower := newFixture(t, 1), newFixture(t, 2)
	leader.fill(1, 2)
	retried := leader.idempotent(9, 0, 0, 1)
	leader.produce(2, retried)
	b := leader.batches()
	damaged := slices.Clone(b[2])
	damaged[70] ^= 1

	require.NoError(t, follower.AppendAsFollower(slices.Concat(b[0], b[1][:70])))
	assert.ErrorIs(t, follower.AppendAsFollower(b[0]), kerr.InvalidRecord, "it goes back")
	assert.ErrorIs(t, follower.AppendAsFollower(slices.Concat(b[2], b[1])), kerr.InvalidRecord, "it is out of order")
	assert.ErrorIs(t, follower.AppendAsFollower(slices.Concat(b[1], damaged)), kerr.CorruptMessage)
	require.NoError(t, follower.AppendAsFollower(slices.Concat(b[1], b[2])))

	assert.Equal(t, b, follower.batches())
	assert.Equal(t, leader.epochs, follower.epochs)
	assert.True(t, follower.produce(3, retried).Duplicate, "it deduplicates once it leads")
}

func TestSequencesAndEpochsOfAProducer(t *testing.T) {
	f := newFixture(t, 1)
	for sequence := int32(40); sequence < 52; sequence += 2 {
		f.produce(0, f.idempotent(1, 3, sequence, 2)) // an unknown producer may begin anywhere
	}
	assert.Equal(t, Append{2, 3, f.machine.WallMillis(), true}, f.produce(0, f.idempotent(1, 3, 42, 2)))
	assert.ErrorIs(t, f.refusalOf(f.idempotent(1, 3, 40, 2)), kerr.OutOfOrderSequenceNumber, "six batches ago")
	assert.ErrorIs(t, f.refusalOf(f.idempotent(1, 3, 51, 1)), kerr.OutOfOrderSequenceNumber, "part of a batch")
	assert.ErrorIs(t, f.refusalOf(f.idempotent(1, 3, 53, 1)), kerr.OutOfOrderSequenceNumber, "a hole")
	assert.ErrorIs(t, f.refusalOf(f.idempotent(1, 4, 52, 1)), kerr.OutOfOrderSequenceNumber, "a new epoch begins at zero")
	f.produce(0, f.idempotent(1, 4, 0, 1))
	assert.ErrorIs(t, f.refusalOf(f.idempotent(1, 3, 50, 2)), kerr.InvalidProducerEpoch)

	f.produce(0, f.idempotent(2, 0, math.MaxInt32, 1))
	assert.False(t, f.produce(0, f.idempotent(2, 0, 0, 1)).Duplicate, "sequences wrap between batches")
	f.produce(0, f.idempotent(3, 0, math.MaxInt32, 3))
	assert.True(t, f.produce(0, f.idempotent(3, 0, math.MaxInt32, 3)).Duplicate)
	assert.False(t, f.produce(0, f.idempotent(3, 0, 2, 1)).Duplicate, "and within one")
}

func TestIdleProducersExpire(t *testing.T) {
	f := newFixture(t, 1, func(b *config.Broker) { b.ProducerIDExpiration = 15 * time.Minute })
	batch := f.idempotent(1, 0, 0, 1)
	f.produce(0, batch)
	f.world.RunFor(19 * time.Minute)
	assert.True(t, f.produce(0, batch).Duplicate, "the check runs every ten minutes")
	f.world.RunFor(2 * time.Minute)
	assert.False(t, f.produce(0, batch).Duplicate)
}

func TestSegmentsRoll(t *testing.T) {
	for name, configure := range map[string]func(*config.Broker){
		"by size":       segmentsOf(3),
		"by time":       func(b *config.Broker) { b.Topic.SegmentAge = 2 * time.Millisecond },
		"by full index": func(b *config.Broker) { b.Topic.IndexIntervalBytes, b.Topic.SegmentIndexBytes = 0, 36 },
	} {
		f := newFixture(t, 1, configure)
		for timestamp := range int64(7) {
			f.produce(0, f.timed(timestamp))
		}
		assert.Equal(t, []int64{0, 3, 6}, listOffsets(f.files, "orders-0", logSuffix), name)
		assert.Equal(t, []int64{3, 6}, listOffsets(f.files, "orders-0", snapshotSuffix), name)
		assert.Zero(t, f.recoveryPoint)
		f.world.RunFor(time.Second)
		assert.EqualValues(t, 6, f.recoveryPoint, name)
	}
}

func TestFlushMessagesHoldsBackTheSettledOffset(t *testing.T) {
	f := newFixture(t, 1, flushEvery(3))
	require.NoError(t, f.AssignEpoch(0))
	f.await(f.WhenSettled)
	resume := f.disk.Stall()
	f.fill(0, 2)
	assert.False(t, f.Busy())
	f.fill(0, 2)
	settled := false
	f.WhenSettled(func() { settled = true })
	f.world.RunFor(time.Second)
	assert.True(t, f.Busy())
	assert.False(t, settled)
	assert.EqualValues(t, 2, f.SettledOffset())

	resume()
	f.world.RunFor(time.Second)
	assert.True(t, settled)
	assert.EqualValues(t, 4, f.SettledOffset())
	assert.EqualValues(t, 3, f.recoveryPoint)
}

func TestFlushIntervalNeedsTheScheduler(t *testing.T) {
	for interval, want := range map[time.Duration]int64{config.Forever: 1, time.Second: 2} {
		f := newFixture(t, 1, func(b *config.Broker) { b.Topic.FlushInterval, b.FlushSchedulerInterval = time.Second, interval })
		f.fill(0, 1)
		f.world.RunFor(29 * time.Second)
		assert.Zero(t, f.recoveryPoint)
		f.world.RunFor(2 * time.Second)
		f.fill(0, 1)
		f.world.RunFor(time.Minute)
		assert.Equal(t, want, f.recoveryPoint)
	}
}

func TestDiskErrorsAreNoProtocolErrors(t *testing.T) {
	f := newFixture(t, 1)
	f.fill(0, 1)
	f.SetHighWatermark(1)
	f.disk.Fill()
	err := f.refusalOf(f.plain(1))
	assert.ErrorIs(t, err, disk.ErrFull)
	assert.NotErrorAs(t, err, new(*kerr.Error))
	f.world.RunFor(6 * time.Second)
	assert.ErrorIs(t, f.failure, disk.ErrFull, "the checkpoint failed too")
}

// One batch is appended and then read as by two followers and two consumers, who each ask once more in vain.
func BenchmarkAppendAndRead(b *testing.B) {
	f := newFixture(b, 1, func(b *config.Broker) { b.Topic.SegmentBytes = 1 << 20 })
	f.store.options.Emit = func(event.Event) {}
	var builder record.Builder
	builder.Append(record.Record{Timestamp: f.machine.WallMillis(), Value: make([]byte, 100)})
	batch := builder.Build()
	b.ReportAllocs()
	for sequence := int32(0); b.Loop(); sequence++ {
		batch.SetProducer(1, 0, sequence)
		appended, err := f.AppendAsLeader(batch, 0, NoGuard)
		for i := int64(0); i < 8 && err == nil; i++ {
			_, err = f.Read(appended.BaseOffset+i%2, f.EndOffset(), 1<<20, true)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
