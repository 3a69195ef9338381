package log

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/config"
)

func TestReadLimits(t *testing.T) {
	f := newFixture(t, 1, segmentsOf(4))
	f.fill(0, 1)
	f.produce(0, f.plain(3))
	f.fill(0, 3)
	b := f.batches() // 0, 1-3, 4 | 5, 6
	read := func(offset, limit int64, bytesMax int, atLeastOne bool) []byte {
		data, err := f.Read(offset, limit, bytesMax, atLeastOne)
		require.NoError(t, err)
		return data
	}
	assert.EqualValues(t, slices.Concat(b[1], b[2]), read(2, 99, 999, false), "whole batches of one segment")
	assert.EqualValues(t, b[0], read(0, 3, 999, false), "no batch that reaches the limit")
	assert.EqualValues(t, slices.Concat(b[3], b[4][:2]), read(5, 7, oneRecord+2, false))
	assert.EqualValues(t, b[3], read(5, 7, 0, true))
	assert.Empty(t, read(5, 7, oneRecord-1, false))
	assert.Empty(t, read(6, 5, 999, true))
	assert.Empty(t, read(7, 99, 999, true))

	for _, offset := range []int64{-1, 8} {
		_, err := f.Read(offset, 99, 999, true)
		assert.ErrorIs(t, err, kerr.OffsetOutOfRange)
		assert.Equal(t, math.MaxInt32, f.BytesBetween(offset, 99))
	}
	assert.Equal(t, 2*oneRecord, f.BytesBetween(4, 6))
}

func TestIndexesAgreeWithALinearSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, 1, segmentsOf(rapid.Int32Range(2, 80).Draw(t, "segment")), func(b *config.Broker) {
			b.Topic.IndexIntervalBytes = rapid.Int32Range(0, 400).Draw(t, "interval")
		})
		var timestamps []int64
		var owners []Append
		for i := range rapid.Int64Range(0, 60).Draw(t, "batches") {
			batch := rapid.SliceOfN(rapid.Int64Range(max(i-9, -1), i+9), 1, 3).Draw(t, "timestamps")
			timestamps = append(timestamps, batch...)
			owners = append(owners, slices.Repeat([]Append{f.produce(5, f.timed(batch...))}, len(batch))...)
		}
		first := func(millis int64) TimedOffset {
			if i := slices.IndexFunc(timestamps, func(each int64) bool { return each >= millis }); i >= 0 {
				return TimedOffset{int64(i), timestamps[i], 5}
			}
			return TimedOffset{-1, -1, -1}
		}
		for millis := range int64(70) {
			found, err := f.OffsetForTime(millis)
			require.NoError(t, err)
			require.Equal(t, first(millis), found)
		}
		found, err := f.OffsetOfMaxTimestamp()
		require.NoError(t, err)
		require.Equal(t, first(slices.Max(slices.Concat(timestamps, []int64{0}))), found)

		for offset, owner := range owners {
			data, err := f.Read(int64(offset), f.EndOffset(), 1, true)
			require.NoError(t, err)
			require.True(t, follows(data, owner.BaseOffset))
		}
	})
}

func TestLeaderEpochs(t *testing.T) {
	f := newFixture(t, 1)
	assert.EqualValues(t, NoEpoch, f.LatestEpoch())
	f.fill(2, 3)
	require.NoError(t, f.AssignEpoch(4)) // in which nothing is written
	f.fill(5, 2)
	require.NoError(t, f.AssignEpoch(7))
	assert.Equal(t, "0\n3\n2 0\n5 3\n7 5\n", f.file("orders-0/leader-epoch-checkpoint"))

	for asked, want := range map[int32]epochStart{-1: {-1, -1}, 1: {1, 0}, 2: {2, 3}, 4: {2, 3}, 5: {5, 5}, 6: {5, 5}, 7: {7, 5}, 8: {-1, -1}} {
		epoch, end := f.EndOffsetForEpoch(asked)
		assert.Equal(t, want, epochStart{epoch, end}, "epoch %d", asked)
	}
	assert.Equal(t, []int32{NoEpoch, 2, 5, 7}, []int32{f.EpochAt(-1), f.EpochAt(2), f.EpochAt(3), f.EpochAt(5)})

	require.NoError(t, f.TruncateTo(5))
	assert.EqualValues(t, 5, f.LatestEpoch(), "even a truncation that drops no record drops the empty epoch")
}
