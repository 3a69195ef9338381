package record_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/golang/snappy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/internal/record"
)

var allCodecs = []record.Codec{record.None, record.Gzip, record.Snappy, record.LZ4, record.Zstd}

func build(records ...record.Record) record.Batch {
	var builder record.Builder
	for _, r := range records {
		builder.Append(r)
	}
	return builder.Build()
}

func decode(codecs *record.Codecs, batch record.Batch) (all []record.Record, err error) {
	records := codecs.Records(batch)
	for records.Next() {
		all = append(all, records.Record)
	}
	return all, records.Err()
}

// edit changes a batch through kmsg, and repairs its length and CRC.
func edit(t *testing.T, batch record.Batch, change func(*kmsg.RecordBatch)) record.Batch {
	var decoded kmsg.RecordBatch
	require.NoError(t, decoded.ReadFrom(slices.Clone(batch)))
	change(&decoded)
	decoded.Length = int32(record.HeaderSize - 12 + len(decoded.Records))
	decoded.CRC = int32(crc32.Checksum(decoded.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	return decoded.AppendTo(nil)
}

func TestRecordsSurviveEveryCodec(t *testing.T) {
	var codecs record.Codecs
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.Just([]byte{}), rapid.SliceOfN(rapid.Byte(), 1, 200))
	rapid.Check(t, func(t *rapid.T) {
		var builder record.Builder
		want := make([]record.Record, rapid.IntRange(1, 8).Draw(t, "count"))
		for i := range want {
			r := record.Record{Offset: int64(i), Timestamp: rapid.Int64Min(-1).Draw(t, "time"), Key: field.Draw(t, "key"), Value: field.Draw(t, "value")}
			for range rapid.IntRange(0, 2).Draw(t, "headers") {
				r.Headers = append(r.Headers, record.Header{Key: rapid.String().Draw(t, "name"), Value: field.Draw(t, "header")})
			}
			size := builder.SizeWith(r)
			require.Equal(t, i == 0, builder.HasRoom(r, size-1))
			require.True(t, builder.HasRoom(r, size))
			require.GreaterOrEqual(t, record.SizeUpperBound(r), len(build(r)))
			builder.Append(r)
			require.Equal(t, size, builder.Size())
			want[i] = r
		}
		batch := builder.Build()
		for _, codec := range rapid.SliceOfN(rapid.SampledFrom(allCodecs), 1, 2).Draw(t, "codecs") {
			var err error
			batch, err = codecs.Recode(batch, codec)
			require.NoError(t, err)
			require.Equal(t, codec, batch.Codec())
			require.NoError(t, batch.Verify())
			got, err := decode(&codecs, batch)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestKmsgReadsTheSameBatch(t *testing.T) {
	batch := build(record.Record{Timestamp: 1000, Key: []byte("k"), Headers: []record.Header{{Key: "h", Value: []byte("v")}}}, record.Record{Timestamp: 990})
	batch.SetBaseOffset(40)
	batch.SetLeaderEpoch(3)
	batch.SetProducer(7, 2, math.MaxInt32)

	var theirs kmsg.RecordBatch
	require.NoError(t, theirs.ReadFrom(batch))
	assert.Equal(t, kmsg.RecordBatch{
		FirstOffset: 40, Length: int32(len(batch) - 12), PartitionLeaderEpoch: 3, Magic: 2, CRC: int32(batch.CRC()),
		LastOffsetDelta: 1, FirstTimestamp: 1000, MaxTimestamp: 1000,
		ProducerID: 7, ProducerEpoch: 2, FirstSequence: math.MaxInt32, NumRecords: 2, Records: batch[record.HeaderSize:],
	}, theirs)
	var first kmsg.Record
	require.NoError(t, first.ReadFrom(theirs.Records))
	assert.Equal(t, []byte("k"), first.Key)
	assert.Nil(t, first.Value)
	assert.Equal(t, []kmsg.Header{{Key: "h", Value: []byte("v")}}, first.Headers)

	assert.Equal(t, batch, edit(t, batch, func(*kmsg.RecordBatch) {}), "the CRC is the one computed independently")
	assert.EqualValues(t, 41, batch.LastOffset())
	assert.EqualValues(t, 0, batch.LastSequence(), "sequences wrap")
	assert.True(t, edit(t, batch, func(b *kmsg.RecordBatch) { b.Attributes = 0x10 }).IsTransactional())
}

func TestLogAppendTimeStandsForEveryRecord(t *testing.T) {
	batch := build(record.Record{Timestamp: 1}, record.Record{Timestamp: 2})
	batch.SetLogAppendTime(500)
	require.NoError(t, batch.Verify())
	got, err := decode(new(record.Codecs), batch)
	require.NoError(t, err)
	assert.Equal(t, []record.Record{{Offset: 0, Timestamp: 500}, {Offset: 1, Timestamp: 500}}, got)
}

func TestBatchesStopsSilentlyAtAPartialBatchAndLoudlyAtGarbage(t *testing.T) {
	batch := build(record.Record{Value: []byte("v")})
	for size := range batch {
		var got []record.Batch
		for each, err := range record.Batches(slices.Concat(batch, batch[:size])) {
			require.NoError(t, err)
			got = append(got, each)
		}
		require.Equal(t, []record.Batch{batch}, got)
	}
	var errs []error
	for _, err := range record.Batches(slices.Concat(batch, make([]byte, 12))) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 2)
	assert.ErrorIs(t, errs[1], record.ErrCorrupt)
}

func TestValidateRefusesMalformedBatches(t *testing.T) {
	var codecs record.Codecs
	good := build(record.Record{Timestamp: 9, Key: []byte("k")}, record.Record{Timestamp: 4})
	summary, err := codecs.Validate(good)
	require.NoError(t, err)
	assert.Equal(t, record.Summary{TimestampMin: 4, TimestampMax: 9, HasNullKey: true}, summary)

	for cause, change := range map[string]func(*kmsg.RecordBatch){
		"claims 0 records":             func(b *kmsg.RecordBatch) { b.NumRecords = 0 },
		"spans 6 offsets":              func(b *kmsg.RecordBatch) { b.LastOffsetDelta = 5 },
		"control records":              func(b *kmsg.RecordBatch) { b.Attributes = 0x20 },
		"sequence -1":                  func(b *kmsg.RecordBatch) { b.ProducerID = 1 },
		"record 3 of 3 is malformed":   func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 3, 2 },
		"bytes follow its last record": func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 1, 0 },
		"offset 1 where 0 belongs":     func(b *kmsg.RecordBatch) { b.Records[3] = 2 },
		"codec 7":                      func(b *kmsg.RecordBatch) { b.Attributes = 7 },
	} {
		_, err := codecs.Validate(edit(t, good, change))
		assert.ErrorIs(t, err, record.ErrInvalid, cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestSnappyWithoutFraming(t *testing.T) {
	want := record.Record{Value: []byte("bare")}
	got, err := decode(new(record.Codecs), edit(t, build(want), func(b *kmsg.RecordBatch) {
		b.Attributes, b.Records = int16(record.Snappy), snappy.Encode(nil, b.Records)
	}))
	require.NoError(t, err)
	assert.Equal(t, []record.Record{want}, got)
}

func TestDecompressedSizeIsCapped(t *testing.T) {
	var codecs record.Codecs
	huge := build(record.Record{Value: make([]byte, record.DecompressedSizeMax)})
	for _, codec := range []record.Codec{record.Snappy, record.LZ4, record.Zstd} {
		bomb, err := codecs.Recode(huge, codec)
		require.NoError(t, err)
		_, err = codecs.Validate(bomb)
		assert.ErrorContains(t, err, "exceed", codec)
	}
}

// A trace hash covers compressed bytes, so they may depend neither on the CPU nor on earlier batches.
func TestCompressedBytesArePinned(t *testing.T) {
	var value []byte
	for i := range uint32(20_000) {
		value = fmt.Appendf(value, "order %d,", i*i%977)
		value = binary.AppendUvarint(value, uint64(i*2654435761>>29))
	}
	var codecs record.Codecs
	for range 2 {
		got := map[string]uint32{}
		for _, codec := range allCodecs {
			batch, err := codecs.Recode(build(record.Record{Value: value}), codec)
			require.NoError(t, err)
			got[codec.String()] = batch.CRC()
		}
		assert.Equal(t, map[string]uint32{"none": 0x40a55c62, "gzip": 0x1b421239, "snappy": 0xf11005e5, "lz4": 0xbcf66807, "zstd": 0x3d2a334f}, got)
	}
}

func FuzzDecode(f *testing.F) {
	var codecs record.Codecs
	for _, codec := range allCodecs {
		batch, err := codecs.Recode(build(record.Record{Value: bytes.Repeat([]byte("ab"), 9), Headers: []record.Header{{Key: "h"}}}), codec)
		require.NoError(f, err)
		for i := record.HeaderSize - 4; i < len(batch); i++ {
			damaged := slices.Clone(batch)
			damaged[i] ^= 0x81
			f.Add([]byte(damaged))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for batch, err := range record.Batches(data) {
			if err != nil {
				return
			}
			records, decodeErr := decode(&codecs, batch)
			if _, err := codecs.Validate(batch); err == nil {
				require.NoError(t, decodeErr)
				require.Len(t, records, int(batch.Count()))
			}
		}
	})
}
