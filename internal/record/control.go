package record

import (
	"encoding/binary"
)

// The key of a control record is a version and a type. A marker's value is a
// version and the coordinator's epoch.
const (
	controlKeySize  = 4
	markerValueSize = 6

	abortType  = 0
	commitType = 1
)

// Marker is the control record that ends a transaction in one partition.
type Marker struct {
	ProducerID       int64
	ProducerEpoch    int16
	Commit           bool
	CoordinatorEpoch int32
}

// Batch returns the control batch that holds the marker, at offset zero.
func (m Marker) Batch(timestamp int64) Batch {
	var key [controlKeySize]byte
	var value [markerValueSize]byte
	if m.Commit {
		binary.BigEndian.PutUint16(key[2:], commitType)
	}
	binary.BigEndian.PutUint32(value[2:], uint32(m.CoordinatorEpoch))
	var builder Builder
	builder.Append(Record{Timestamp: timestamp, Key: key[:], Value: value[:]})
	batch := builder.Build()
	batch.putInt16(attributesAt, controlBit)
	batch.SetTransactional(m.ProducerID, m.ProducerEpoch, NoSequence)
	return batch
}

// Marker reads the marker of a control batch. It reports false for any other batch,
// for other kinds of control record, and if compaction has left the batch empty.
func (b Batch) Marker() (Marker, bool) {
	if !b.IsControl() || b.Codec() != None {
		return Marker{}, false
	}
	records := Iterator{batch: b, rest: b[HeaderSize:], remaining: b.Count()}
	if !records.Next() || len(records.Record.Key) < controlKeySize || len(records.Record.Value) < markerValueSize {
		return Marker{}, false
	}
	kind := binary.BigEndian.Uint16(records.Record.Key[2:])
	return Marker{
		ProducerID: b.ProducerID(), ProducerEpoch: b.ProducerEpoch(), Commit: kind == commitType,
		CoordinatorEpoch: int32(binary.BigEndian.Uint32(records.Record.Value[2:])),
	}, kind == commitType || kind == abortType
}

// SetTransactional is SetProducer for a batch that is part of a transaction.
func (b Batch) SetTransactional(id int64, epoch int16, baseSequence int32) {
	b.putInt16(attributesAt, b.Attributes()|transactionalBit)
	b.SetProducer(id, epoch, baseSequence)
}
