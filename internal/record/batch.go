// Package record reads and writes Kafka's record batches (format v2).
//
// A batch stays a run of bytes from the producer, over the wire and the disk, to
// the consumer. Its header is read in place; its records are decoded only on demand.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
)

// Where each header field starts. The CRC covers the attributes and all that follows.
const (
	baseOffsetAt      = 0
	lengthAt          = 8
	leaderEpochAt     = 12
	magicAt           = 16
	crcAt             = 17
	attributesAt      = 21
	lastOffsetDeltaAt = 23
	baseTimestampAt   = 27
	maxTimestampAt    = 35
	producerIDAt      = 43
	producerEpochAt   = 51
	baseSequenceAt    = 53
	countAt           = 57

	// HeaderSize is the number of bytes before a batch's first record.
	HeaderSize = 61
)

const (
	magic = 2

	codecMask        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

// What the header holds where it has nothing to say.
const (
	NoProducerID    = -1
	NoProducerEpoch = -1
	NoSequence      = -1
	NoLeaderEpoch   = -1
	NoTimestamp     = -1
)

// Every error of this package wraps one of these.
var (
	// ErrPartial means that the bytes end inside a batch, as a fetch response may.
	ErrPartial = errors.New("partial record batch")
	// ErrCorrupt means that the bytes were damaged: an impossible length, or a wrong CRC.
	ErrCorrupt = errors.New("corrupt record batch")
	// ErrInvalid means that the batch is not well formed.
	ErrInvalid = errors.New("invalid record batch")
	// ErrDecompress is the ErrInvalid of records that their codec cannot read.
	ErrDecompress = fmt.Errorf("%w: decompress", ErrInvalid)
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Batch is the bytes of exactly one record batch, so at least HeaderSize of them.
// Get one from Cut, Batches or a Builder. The setters write in place: use them
// only on bytes that nobody else holds.
type Batch []byte

// Cut splits the first batch off data, without checking its CRC.
func Cut(data []byte) (first Batch, rest []byte, err error) {
	if len(data) < leaderEpochAt {
		return nil, data, ErrPartial
	}
	size := Batch(data).DeclaredSize()
	switch {
	case len(data) > magicAt && data[magicAt] < magic:
		return nil, data, fmt.Errorf("%w: format v%d is not supported", ErrInvalid, data[magicAt])
	case len(data) > magicAt && data[magicAt] > magic:
		return nil, data, fmt.Errorf("%w: unknown format v%d", ErrCorrupt, data[magicAt])
	case size < HeaderSize:
		return nil, data, fmt.Errorf("%w: %d bytes cannot hold a header", ErrCorrupt, size)
	case size > int64(len(data)):
		return nil, data, ErrPartial
	}
	return Batch(data[:size:size]), data[size:], nil
}

// Batches yields the whole batches in data, without checking their CRCs. It stops
// silently at a partial batch, and with an error at bytes that are no batch.
func Batches(data []byte) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		for len(data) > 0 {
			batch, rest, err := Cut(data)
			if err != nil && errors.Is(err, ErrPartial) {
				return
			}
			if !yield(batch, err) || err != nil {
				return
			}
			data = rest
		}
	}
}

// DeclaredSize is the size of the whole batch according to its header. Like all
// getters it needs only the header, so it tells how much more there is to read.
func (b Batch) DeclaredSize() int64 { return leaderEpochAt + int64(b.int32At(lengthAt)) }

// BaseOffset is the offset of the first record. The CRC does not cover it.
func (b Batch) BaseOffset() int64 { return b.int64At(baseOffsetAt) }

// LastOffsetDelta is the distance from the first offset to the last.
func (b Batch) LastOffsetDelta() int32 { return b.int32At(lastOffsetDeltaAt) }

// LastOffset is the offset of the last record.
func (b Batch) LastOffset() int64 { return b.BaseOffset() + int64(b.LastOffsetDelta()) }

// LeaderEpoch is the epoch of the leader that first appended the batch. The CRC does not cover it.
func (b Batch) LeaderEpoch() int32 { return b.int32At(leaderEpochAt) }

// CRC is the checksum that the header claims.
func (b Batch) CRC() uint32 { return binary.BigEndian.Uint32(b[crcAt:]) }

// Attributes is the raw field behind Codec, HasLogAppendTime, IsTransactional and IsControl.
func (b Batch) Attributes() int16 { return int16(binary.BigEndian.Uint16(b[attributesAt:])) }

// Codec is how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.Attributes() & codecMask) }

// HasLogAppendTime reports whether MaxTimestamp is the broker's time, and stands for every record.
func (b Batch) HasLogAppendTime() bool { return b.Attributes()&logAppendTimeBit != 0 }

// IsTransactional reports whether the batch is part of a transaction.
func (b Batch) IsTransactional() bool { return b.Attributes()&transactionalBit != 0 }

// IsControl reports whether the batch holds markers instead of a producer's records.
func (b Batch) IsControl() bool { return b.Attributes()&controlBit != 0 }

// BaseTimestamp is the time that the producer gave the first record, in Unix
// milliseconds, unless the batch has a DeleteHorizon.
func (b Batch) BaseTimestamp() int64 { return b.int64At(baseTimestampAt) }

// MaxTimestamp is the latest time of any record, in Unix milliseconds.
func (b Batch) MaxTimestamp() int64 { return b.int64At(maxTimestampAt) }

// ProducerID is NoProducerID unless the producer is idempotent.
func (b Batch) ProducerID() int64 { return b.int64At(producerIDAt) }

// ProducerEpoch is NoProducerEpoch unless the producer is idempotent.
func (b Batch) ProducerEpoch() int16 { return int16(binary.BigEndian.Uint16(b[producerEpochAt:])) }

// BaseSequence is the sequence number of the first record, or NoSequence.
func (b Batch) BaseSequence() int32 { return b.int32At(baseSequenceAt) }

// LastSequence is the sequence number of the last record, or NoSequence.
func (b Batch) LastSequence() int32 {
	if b.BaseSequence() == NoSequence {
		return NoSequence
	}
	return AddSequence(b.BaseSequence(), b.LastOffsetDelta())
}

// Count is the number of records that the header claims.
func (b Batch) Count() int32 { return b.int32At(countAt) }

// AddSequence moves a sequence number by delta. After the largest int32 comes zero.
func AddSequence(sequence, delta int32) int32 { return (sequence + delta) & (1<<31 - 1) }

// Verify checks the CRC.
func (b Batch) Verify() error {
	if actual := b.checksum(); actual != b.CRC() {
		return fmt.Errorf("%w: its CRC is %08x, its header says %08x", ErrCorrupt, actual, b.CRC())
	}
	return nil
}

// SetBaseOffset moves the batch to offset.
func (b Batch) SetBaseOffset(offset int64) { b.putInt64(baseOffsetAt, offset) }

// SetLeaderEpoch names the leader that appends the batch.
func (b Batch) SetLeaderEpoch(epoch int32) { b.putInt32(leaderEpochAt, epoch) }

// SetLogAppendTime gives every record the broker's time, and renews the CRC.
func (b Batch) SetLogAppendTime(millis int64) {
	b.putInt16(attributesAt, b.Attributes()|logAppendTimeBit)
	b.putInt64(maxTimestampAt, millis)
	b.seal()
}

// SetCreateTime lets the records keep their own times, of which millisMax is the
// latest, and renews the CRC.
func (b Batch) SetCreateTime(millisMax int64) {
	b.putInt16(attributesAt, b.Attributes()&^logAppendTimeBit)
	b.putInt64(maxTimestampAt, millisMax)
	b.seal()
}

// SetProducer gives the batch its identity for deduplication, and renews the CRC.
func (b Batch) SetProducer(id int64, epoch int16, baseSequence int32) {
	b.putProducer(id, epoch, baseSequence)
	b.seal()
}

func (b Batch) putProducer(id int64, epoch int16, baseSequence int32) {
	b.putInt64(producerIDAt, id)
	b.putInt16(producerEpochAt, epoch)
	b.putInt32(baseSequenceAt, baseSequence)
}

// seal makes the length and the CRC agree with the bytes.
func (b Batch) seal() {
	b.putInt32(lengthAt, int32(len(b)-leaderEpochAt))
	binary.BigEndian.PutUint32(b[crcAt:], b.checksum())
}

func (b Batch) checksum() uint32 { return crc32.Checksum(b[attributesAt:], castagnoli) }

func (b Batch) int32At(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b Batch) putInt16(at int, value int16) { binary.BigEndian.PutUint16(b[at:], uint16(value)) }
func (b Batch) putInt32(at int, value int32) { binary.BigEndian.PutUint32(b[at:], uint32(value)) }
func (b Batch) putInt64(at int, value int64) { binary.BigEndian.PutUint64(b[at:], uint64(value)) }
