package log

import (
	"maps"
	"slices"
)

// ProducerState is what a log remembers of one producer.
type ProducerState struct {
	ID               int64
	Epoch            int16
	LastSequence     int32 // or -1 if it has written nothing in this epoch
	LastTimestamp    int64
	CoordinatorEpoch int32
	TransactionStart int64 // the first offset of its open transaction, or -1
}

// Producers lists the producers that have not expired, by id.
func (l *Log) Producers() (states []ProducerState) {
	for _, id := range slices.Sorted(maps.Keys(l.producers)) {
		p := l.producers[id]
		state := ProducerState{
			ID: id, Epoch: p.epoch, LastSequence: -1, LastTimestamp: p.timestamp, CoordinatorEpoch: p.coordinatorEpoch, TransactionStart: noOffset,
		}
		if len(p.batches) > 0 {
			state.LastSequence = p.last().lastSequence
		}
		if open := l.transactions.open(id); open != nil {
			state.TransactionStart = open.FirstOffset
		}
		states = append(states, state)
	}
	return states
}

// Size is the bytes of all segments, without their indexes.
func (l *Log) Size() int64 { return l.size() }
