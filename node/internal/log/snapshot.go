package log

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/internal/record"
)

// A .snapshot file holds the producer state below the offset in its name: a version,
// a CRC of the rest, a count, and that many entries of one batch each.
//
// Kafka writes only each producer's last batch, and so forgets the four before it at
// a restart. Here all five are written, oldest first; Kafka would keep the last.
const (
	snapshotVersion = 1
	snapshotCRCAt   = 2
	snapshotCountAt = 6

	noCoordinatorEpoch = -1
	noTransaction      = -1
)

// writeSnapshot saves the producer state at the end offset.
func (l *Log) writeSnapshot() error {
	if l.EndOffset() == l.StartOffset() {
		return nil
	}
	_, err := replaceIfChanged(l.store.fs, offsetPath(l.directory, l.EndOffset(), snapshotSuffix), l.producers.encode())
	return err
}

// rebuildProducers derives the producer state from the latest sound snapshot and the
// batches after it. No snapshot may lie beyond the end offset.
func (l *Log) rebuildProducers() error {
	offset, err := l.loadSnapshot()
	if err != nil {
		return err
	}
	for _, s := range l.segments[l.segmentFor(offset):] {
		data, err := s.file.Bytes()
		if err != nil {
			return err
		}
		for batch, broken := range record.Batches(data) {
			if broken == nil && batch.BaseOffset() >= offset {
				l.producers.note(batch)
			}
		}
	}
	return nil
}

// loadSnapshot sets the producer state to an earlier one, and returns its offset.
func (l *Log) loadSnapshot() (int64, error) {
	for _, offset := range slices.Backward(listOffsets(l.store.fs, l.directory, snapshotSuffix)) {
		content, err := l.store.fs.ReadFile(offsetPath(l.directory, offset, snapshotSuffix))
		if err != nil {
			return 0, err
		}
		if loaded, ok := decodeProducers(content); ok {
			l.producers = loaded
			l.expireProducers()
			return offset, nil
		}
	}
	l.producers = producers{}
	return l.StartOffset(), nil
}

func (l *Log) expireProducers() {
	l.producers.expire(l.store.process.WallMillis(), l.store.options.Broker.ProducerIDExpiration)
}

func (ps producers) encode() []byte {
	out := append(kbin.AppendInt16(nil, snapshotVersion), make([]byte, 8)...)
	var count uint32
	for _, id := range slices.Sorted(maps.Keys(ps)) {
		for _, batch := range ps[id].batches {
			out = kbin.AppendInt64(out, id)
			out = kbin.AppendInt16(out, ps[id].epoch)
			out = kbin.AppendInt32(out, batch.lastSequence)
			out = kbin.AppendInt64(out, batch.lastOffset)
			out = kbin.AppendInt32(out, batch.offsetDelta)
			out = kbin.AppendInt64(out, batch.timestamp)
			out = kbin.AppendInt32(out, noCoordinatorEpoch)
			out = kbin.AppendInt64(out, noTransaction)
			count++
		}
	}
	binary.BigEndian.PutUint32(out[snapshotCountAt:], count)
	binary.BigEndian.PutUint32(out[snapshotCRCAt:], snapshotCRC(out[snapshotCountAt:]))
	return out
}

func decodeProducers(content []byte) (producers, bool) {
	in := kbin.Reader{Src: content}
	if in.Int16() != snapshotVersion {
		return nil, false
	}
	if crc := in.Uint32(); crc != snapshotCRC(in.Src) {
		return nil, false
	}
	decoded := producers{}
	for count := in.Int32(); count > 0 && in.Ok(); count-- {
		id, epoch := in.Int64(), in.Int16()
		decoded.add(id, epoch, producedBatch{lastSequence: in.Int32(), lastOffset: in.Int64(), offsetDelta: in.Int32(), timestamp: in.Int64()})
		in.Int32() // the coordinator's epoch
		in.Int64() // where the open transaction begins
	}
	return decoded, in.Ok()
}

func snapshotCRC(content []byte) uint32 {
	return crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli))
}
