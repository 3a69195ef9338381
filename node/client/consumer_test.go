package client_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// reader is a consumer of every partition, from the earliest offset unless changed.
type reader struct {
	*client.Consumer
	t      require.TestingT
	resets []string
}

func orders(index int) client.Partition { return client.Partition{Topic: topic, Index: int32(index)} }

func (f *fake) consumer(changes ...func(*config.Consumer)) *reader {
	settings := config.DefaultConsumer()
	settings.OffsetReset = config.ResetEarliest
	for _, change := range changes {
		change(&settings)
	}
	consumer, err := client.NewConsumer(f.host, settings)
	require.NoError(f.t, err)
	var all []client.Partition
	for index := range f.logs {
		all = append(all, orders(index))
	}
	require.NoError(f.t, consumer.Assign(all...))
	r := &reader{Consumer: consumer, t: f.t}
	consumer.OnReset(func(reset client.Reset) {
		r.resets = append(r.resets, fmt.Sprintf("%s %d to %d", reset.Reason, reset.From, reset.To))
	})
	return r
}

func policy(reset config.OffsetReset) func(*config.Consumer) {
	return func(s *config.Consumer) { s.OffsetReset = reset }
}

func (r *reader) poll() (values []string) {
	records, err := r.Poll(2 * time.Second)
	require.NoError(r.t, err)
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values
}

func (r *reader) pollError(cause error) (failure *client.PartitionError) {
	_, err := r.Poll(2 * time.Second)
	require.ErrorIs(r.t, err, cause)
	require.ErrorAs(r.t, err, &failure)
	return failure
}

func (r *reader) position() int64 {
	offset, err := r.Position(orders(0))
	require.NoError(r.t, err)
	return offset
}

func TestARecordArrivesWhole(t *testing.T) {
	f := newFake(t, 1, 2)
	f.logs[1].epoch = 4
	f.run(func() {
		sent := to(1, "value")
		sent.Key, sent.Timestamp, sent.Headers = []byte("key"), 42, []client.Header{{Key: "trace", Value: []byte("7")}}
		f.producer().place(sent)
		records, err := f.consumer().Poll(time.Second)
		require.NoError(t, err)
		assert.Equal(t, []client.ConsumerRecord{
			{Partition: orders(1), LeaderEpoch: 4, Timestamp: 42, Key: sent.Key, Value: sent.Value, Headers: sent.Headers},
		}, records)
	})
}

func TestPollSeekAndPause(t *testing.T) {
	f := newFake(t, 1, 1)
	f.write(0, "a", "b", "c")
	f.run(func() {
		c := f.consumer(func(s *config.Consumer) { s.PollRecordsMax = 2 })
		assert.Equal(t, []string{"a", "b"}, c.poll())
		assert.EqualValues(t, 2, c.position())
		require.NoError(t, c.Pause())
		assert.Equal(t, 2*time.Second, f.timed(func() { assert.Empty(t, c.poll()) }))
		require.NoError(t, c.Resume(orders(0)))
		assert.Equal(t, []string{"c"}, c.poll())

		require.NoError(t, c.Seek(orders(0), 1))
		assert.Equal(t, []string{"b", "c"}, c.poll())
		require.NoError(t, c.SeekToBeginning())
		assert.Equal(t, []string{"a", "b"}, c.poll())
		require.NoError(t, c.SeekToEnd())
		assert.EqualValues(t, 3, c.position())
		assert.Equal(t, []string{"initial -1 to 0", "requested 3 to 0", "requested 2 to 3"}, c.resets)
	})
}

func TestFetchesAreIncrementalAndAhead(t *testing.T) {
	f := newFake(t, 1, 4) // the first broker leads two partitions
	f.run(func() {
		c := f.consumer(func(s *config.Consumer) { s.FetchBytesMin, s.FetchBytesMax, s.FetchWaitMax = 7, 999, 5*time.Second })
		require.NoError(t, c.Assign(orders(0), orders(3)))
		f.write(3, "a")
		assert.Equal(t, []string{"a"}, c.poll())
		f.write(3, "b")
		f.sleep(time.Second)
		assert.Zero(t, f.timed(func() { assert.Equal(t, []string{"b"}, c.poll()) }))

		require.Len(t, f.fetches, 2)
		first, second := f.fetches[0], f.fetches[1]
		assert.Equal(t, []int32{7, 999, 5000}, []int32{first.MinBytes, first.MaxBytes, first.MaxWaitMillis})
		assert.Len(t, first.Topics[0].Partitions, 2)
		assert.Len(t, second.Topics[0].Partitions, 1)

		clear(f.brokers[0].sessions)
		f.write(0, "c")
		assert.Equal(t, []string{"c"}, c.poll())
	})
}

func TestOffsetResetPolicies(t *testing.T) {
	f := newFake(t, 1, 1)
	f.run(func() {
		f.write(0, "old")
		f.sleep(time.Hour)
		f.write(0, "recent")
		assert.EqualValues(t, 2, f.consumer(policy(config.ResetLatest)).position())
		recent := f.consumer(policy(config.ResetByDuration), func(s *config.Consumer) { s.OffsetResetDuration = time.Minute })
		assert.Equal(t, []string{"recent"}, recent.poll())

		c := f.consumer()
		require.NoError(t, c.Seek(orders(0), 9))
		assert.Equal(t, []string{"old", "recent"}, c.poll())
		assert.Equal(t, []string{"out-of-range 9 to 0"}, c.resets)

		c = f.consumer(policy(config.ResetNone))
		assert.Equal(t, orders(0), c.pollError(client.ErrNoPosition).Partition)
		require.NoError(t, c.Seek(orders(0), 9))
		assert.EqualValues(t, 9, c.pollError(kerr.OffsetOutOfRange).Offset)
	})
}

func TestTruncationIsDetectedAfterTheLogRegrew(t *testing.T) {
	f := newFake(t, 1, 1)
	f.write(0, "kept")
	f.write(0, "lost")
	f.run(func() {
		c, strict := f.consumer(policy(config.ResetLatest)), f.consumer(policy(config.ResetNone))
		for _, each := range []*reader{c, strict} {
			require.NoError(t, each.Seek(orders(0), 0))
			assert.Equal(t, []string{"kept", "lost"}, each.poll())
		}
		f.elect(0, 1, 1)
		f.write(0, "x", "y")

		assert.Equal(t, []string{"x", "y"}, c.poll())
		assert.Equal(t, []string{"truncated 2 to 1"}, c.resets)
		for range 2 {
			failure := strict.pollError(client.ErrTruncated)
			assert.Equal(t, []int64{2, 1}, []int64{failure.Offset, failure.Divergence})
		}

		f.elect(0, 2, math.MaxInt64)
		f.write(0, "z")
		assert.Equal(t, []string{"z"}, c.poll())
		assert.Len(t, c.resets, 1, "a clean election moves nothing")
	})
}

func TestACorruptBatchStopsTheConsumerUntilItSeeks(t *testing.T) {
	f := newFake(t, 1, 1)
	f.write(0, "a")
	damaged := f.write(0, "b")
	damaged[len(damaged)-2] = 'B'
	f.write(0, "c")
	f.run(func() {
		c := f.consumer()
		assert.Equal(t, []string{"a"}, c.poll())
		for range 2 {
			assert.EqualValues(t, 1, c.pollError(client.ErrCorrupt).Offset)
		}
		require.NoError(t, c.Seek(orders(0), 2))
		assert.Equal(t, []string{"c"}, c.poll())
		assert.Equal(t, []string{"a", "B", "c"}, f.consumer(func(s *config.Consumer) { s.CheckCRCs = false }).poll())
	})
}

func TestMarkersAndEmptyBatchesOnlyMoveThePosition(t *testing.T) {
	const lengthLow, attributesLow, controlBit, countLow = 11, 22, 0x20, 60
	f := newFake(t, 1, 1)
	f.write(0, "a")
	marker := f.write(0, "marker")
	marker[attributesLow] |= controlBit
	marker.SetProducer(1, 0, 0)
	emptied := f.write(0, "compacted", "away")[:record.HeaderSize]
	emptied[lengthLow], emptied[countLow] = record.HeaderSize-lengthLow-1, 0
	emptied.SetProducer(1, 0, 1)
	f.logs[0].batches[2] = emptied
	f.run(func() {
		c := f.consumer()
		assert.Equal(t, []string{"a"}, c.poll())
		assert.EqualValues(t, 4, c.position())
	})
}

func TestOffsetQueries(t *testing.T) {
	f := newFake(t, 1, 2)
	f.logs[1].start = 5
	f.run(func() {
		f.write(0, "a")
		f.sleep(time.Second)
		later := f.write(0, "b").MaxTimestamp()
		c := f.consumer()
		starts, err := c.BeginningOffsets(orders(1), orders(0))
		require.NoError(t, err)
		assert.Equal(t, []int64{5, 0}, starts)

		f.elect(0, 2, math.MaxInt64)
		ends, err := c.EndOffsets(orders(0), orders(1))
		require.NoError(t, err)
		assert.Equal(t, []int64{2, 5}, ends)

		found, err := c.OffsetsForTimes(later-1, orders(0), orders(1))
		require.NoError(t, err)
		assert.Equal(t, []int64{1, later, -1}, []int64{found[0].Offset, found[0].Timestamp, found[1].Offset})

		assert.Equal(t, time.Minute, f.timed(func() { _, err = c.EndOffsets(orders(2)) }))
		assert.ErrorIs(t, err, client.ErrTimedOut)
	})
}

func TestConsumerMisuse(t *testing.T) {
	f := newFake(t, 1, 1)
	c := f.consumer()
	_, err := c.Poll(0)
	assert.ErrorIs(t, err, client.ErrNotInTask)
	f.run(func() {
		assert.ErrorIs(t, c.Seek(orders(1), 0), client.ErrNotAssigned)
		assert.ErrorContains(t, c.Seek(orders(0), -1), "offsets start at 0")
		assert.ErrorContains(t, c.Assign(orders(-1)), "is no partition")
		assert.Positive(t, f.timed(func() { _, err = c.Poll(0) }), "a loop of polls lets time pass")

		f.host.Process.After(time.Second, c.Close)
		_, err = c.Poll(time.Hour)
		assert.ErrorIs(t, err, client.ErrClosed)
		_, err = c.Poll(time.Hour)
		assert.ErrorIs(t, err, client.ErrClosed)
	})
}
