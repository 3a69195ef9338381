package record

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Builder gathers records into a batch. The zero value is an empty builder.
// It allocates room for the first record only, unless Grow asks for more.
type Builder struct {
	bytes         []byte // room for the header, then the records; empty while count is zero
	count         int32
	baseTimestamp int64
	maxTimestamp  int64
}

// Grow makes room for size more bytes, so that appending them does not allocate.
func (b *Builder) Grow(size int) { b.bytes = slices.Grow(b.bytes, size) }

// Count is the number of records so far.
func (b *Builder) Count() int { return int(b.count) }

// Size is the size of the batch so far, before compression.
func (b *Builder) Size() int { return max(len(b.bytes), HeaderSize) }

// SizeWith is what Size would be after appending r.
func (b *Builder) SizeWith(r Record) int {
	var timestampDelta int64
	if b.count > 0 {
		timestampDelta = r.Timestamp - b.baseTimestamp
	}
	size := bodySize(&r, timestampDelta, int64(b.count))
	return b.Size() + varintSize(int64(size)) + size
}

// HasRoom reports whether r fits in a batch of sizeMax bytes before compression.
// The first record always does.
func (b *Builder) HasRoom(r Record, sizeMax int) bool {
	return b.count == 0 || b.SizeWith(r) <= sizeMax
}

// Append copies r into the batch, at the next offset. It ignores r.Offset.
func (b *Builder) Append(r Record) {
	if b.count == 0 {
		b.Grow(b.SizeWith(r))
		b.bytes = b.bytes[:HeaderSize]
		b.baseTimestamp, b.maxTimestamp = r.Timestamp, r.Timestamp
	}
	b.bytes = appendRecord(b.bytes, &r, r.Timestamp-b.baseTimestamp, int64(b.count))
	b.count++
	b.maxTimestamp = max(b.maxTimestamp, r.Timestamp)
}

func appendRecord(out []byte, r *Record, timestampDelta, offsetDelta int64) []byte {
	out = binary.AppendVarint(out, int64(bodySize(r, timestampDelta, offsetDelta)))
	out = append(out, 0) // attributes, of which Kafka defines none
	out = binary.AppendVarint(out, timestampDelta)
	out = binary.AppendVarint(out, offsetDelta)
	out = appendNullable(out, r.Key)
	out = appendNullable(out, r.Value)
	out = binary.AppendVarint(out, int64(len(r.Headers)))
	for _, header := range r.Headers {
		out = binary.AppendVarint(out, int64(len(header.Key)))
		out = append(out, header.Key...)
		out = appendNullable(out, header.Value)
	}
	return out
}

// Build hands over the batch, uncompressed, at offset zero and without a producer,
// and leaves the builder empty. It returns nil if there are no records.
// Codecs.Recode compresses the result.
func (b *Builder) Build() Batch {
	if b.count == 0 {
		return nil
	}
	batch := Batch(slices.Clip(b.bytes))
	batch.SetLeaderEpoch(NoLeaderEpoch)
	batch[magicAt] = magic
	batch.putInt32(lastOffsetDeltaAt, b.count-1)
	batch.putInt64(baseTimestampAt, b.baseTimestamp)
	batch.putInt64(maxTimestampAt, b.maxTimestamp)
	batch.putProducer(NoProducerID, NoProducerEpoch, NoSequence)
	batch.putInt32(countAt, b.count)
	batch.seal()
	*b = Builder{}
	return batch
}

// SizeUpperBound is the most that a batch of r alone can take. The Java producer
// compares it with max.request.size and buffer.memory.
func SizeUpperBound(r Record) int {
	const overheadMax = 2*binary.MaxVarintLen32 + binary.MaxVarintLen64 + 1
	return HeaderSize + overheadMax + contentSize(&r)
}

// bodySize is the size of a record without its length prefix.
func bodySize(r *Record, timestampDelta, offsetDelta int64) int {
	return 1 + varintSize(timestampDelta) + varintSize(offsetDelta) + contentSize(r)
}

func contentSize(r *Record) int {
	size := prefixedSize(len(r.Key)) + prefixedSize(len(r.Value)) + varintSize(int64(len(r.Headers)))
	for _, header := range r.Headers {
		size += prefixedSize(len(header.Key)) + prefixedSize(len(header.Value))
	}
	return size
}

// prefixedSize also holds for null, whose length of -1 takes one byte as 0 does.
func prefixedSize(length int) int { return varintSize(int64(length)) + length }

func varintSize(value int64) int {
	zigzag := uint64(value<<1) ^ uint64(value>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}

func appendNullable(out, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(out, -1)
	}
	return append(binary.AppendVarint(out, int64(len(field))), field...)
}
