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
)

// snapshot is the content of such a file.
type snapshot struct {
	offset    int64
	producers producers
	open      []Transaction
}

// writeSnapshot saves the producer state, which must be the one at offset.
func (l *Log) writeSnapshot(offset int64) error {
	if offset == l.segments[0].baseOffset {
		return nil
	}
	_, err := replaceIfChanged(l.store.fs, offsetPath(l.directory, offset, snapshotSuffix), l.encodeSnapshot())
	return err
}

// rebuildProducers derives the transactions from all batches, and the producer state
// from the latest sound snapshot and the batches after it. No snapshot may lie beyond
// the end offset. Each segment that it replays gets its snapshot back, so that the
// state survives the deletion of the segments before.
func (l *Log) rebuildProducers() error {
	saved, err := l.latestSnapshot()
	if err != nil {
		return err
	}
	l.producers, l.transactions = saved.producers, transactions{}
	if err := l.replay(0, saved.offset, false); err != nil {
		return err
	}
	for _, open := range saved.open {
		if open.FirstOffset < l.segments[0].baseOffset {
			l.transactions.resume(open)
		}
	}
	l.expireProducers()
	if err := l.replay(saved.offset, l.EndOffset(), true); err != nil {
		return err
	}
	for _, s := range l.segments {
		if err := l.repairAbortedIndex(s); err != nil {
			return err
		}
	}
	return nil
}

// replay notes the batches that begin from one offset up to another.
func (l *Log) replay(from, to int64, withProducers bool) error {
	for _, s := range l.segments[l.segmentFor(from):] {
		if withProducers && s.baseOffset > from {
			if err := l.writeSnapshot(s.baseOffset); err != nil {
				return err
			}
		}
		if !withProducers && !s.transactional {
			continue
		}
		data, err := s.file.Bytes()
		if err != nil {
			return err
		}
		for batch, broken := range record.Batches(data) {
			if broken != nil || batch.BaseOffset() < from || batch.BaseOffset() >= to {
				continue
			}
			if withProducers {
				l.producers.note(batch)
			}
			l.transactions.note(batch)
			l.transactions.stabilize(l.highWatermark)
		}
	}
	return nil
}

func (l *Log) latestSnapshot() (snapshot, error) {
	for _, offset := range slices.Backward(listOffsets(l.store.fs, l.directory, snapshotSuffix)) {
		content, err := l.store.fs.ReadFile(offsetPath(l.directory, offset, snapshotSuffix))
		if err != nil {
			return snapshot{}, err
		}
		if saved, ok := decodeSnapshot(offset, content); ok {
			return saved, nil
		}
	}
	return snapshot{offset: l.segments[0].baseOffset, producers: producers{}}, nil
}

func (l *Log) encodeSnapshot() []byte {
	out := append(kbin.AppendInt16(nil, snapshotVersion), make([]byte, 8)...)
	var count uint32
	for _, id := range slices.Sorted(maps.Keys(l.producers)) {
		p, transactionStart := l.producers[id], int64(noOffset)
		if open := l.transactions.open(id); open != nil {
			transactionStart = open.FirstOffset
		}
		for _, batch := range p.snapshotEntries() {
			out = kbin.AppendInt64(out, id)
			out = kbin.AppendInt16(out, p.epoch)
			out = kbin.AppendInt32(out, batch.lastSequence)
			out = kbin.AppendInt64(out, batch.lastOffset)
			out = kbin.AppendInt32(out, batch.offsetDelta)
			out = kbin.AppendInt64(out, batch.timestamp)
			out = kbin.AppendInt32(out, p.coordinatorEpoch)
			out = kbin.AppendInt64(out, transactionStart)
			count++
		}
	}
	binary.BigEndian.PutUint32(out[snapshotCountAt:], count)
	binary.BigEndian.PutUint32(out[snapshotCRCAt:], snapshotCRC(out[snapshotCountAt:]))
	return out
}

// snapshotEntries ends with the one that Kafka would write, which has the time of a later marker.
func (p *producer) snapshotEntries() []producedBatch {
	final := producedBatch{lastSequence: record.NoSequence, lastOffset: noOffset}
	if len(p.batches) > 0 {
		if final = *p.last(); final.timestamp == p.timestamp {
			return p.batches
		}
	}
	final.timestamp = p.timestamp
	return append(slices.Clip(p.batches), final)
}

func decodeSnapshot(offset int64, content []byte) (snapshot, bool) {
	in := kbin.Reader{Src: content}
	if in.Int16() != snapshotVersion {
		return snapshot{}, false
	}
	if crc := in.Uint32(); crc != snapshotCRC(in.Src) {
		return snapshot{}, false
	}
	saved := snapshot{offset: offset, producers: producers{}}
	for count := in.Int32(); count > 0 && in.Ok(); count-- {
		id := in.Int64()
		p := saved.producers.inEpoch(id, in.Int16())
		batch := producedBatch{lastSequence: in.Int32(), lastOffset: in.Int64(), offsetDelta: in.Int32(), timestamp: in.Int64()}
		if batch.lastOffset != noOffset && (len(p.batches) == 0 || p.last().lastOffset != batch.lastOffset) {
			p.add(batch)
		}
		p.timestamp, p.coordinatorEpoch = batch.timestamp, in.Int32()
		if start := in.Int64(); start != noOffset {
			saved.open = append(saved.open, Transaction{ProducerID: id, FirstOffset: start, markerOffset: noOffset})
		}
	}
	return saved, in.Ok()
}

func snapshotCRC(content []byte) uint32 {
	return crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli))
}
