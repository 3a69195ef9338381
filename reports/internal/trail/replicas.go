package trail

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads"
)

// replicaCopy is a followed record in one replica's log.
type replicaCopy struct {
	placement
	node int32
}

// replicas follows the copies of the records through the nodes' events.
type replicas struct {
	*follower
	wire      *wire
	copies    []replicaCopy
	states    map[event.Partition]event.PartitionChanged
	committed map[slot]bool
	// undecided has the producer id of each placement whose transaction has no marker yet.
	undecided map[slot]int64
}

func (f *follower) addReplicas(w *wire) {
	r := replicas{follower: f, wire: w, states: map[event.Partition]event.PartitionChanged{}, committed: map[slot]bool{}, undecided: map[slot]int64{}}
	for _, e := range f.Events {
		r.observe(e)
	}
}

func (r *replicas) observe(e workloads.Event) {
	switch what := e.Event.(type) {
	case event.PartitionChanged:
		r.states[what.Partition] = what
	case event.Appended:
		r.append(e, what)
	case event.Produced:
		r.produced(e, what)
	case event.WatermarkAdvanced:
		for _, c := range r.copies {
			if what.AsLeader && c.node == e.Node && c.partition == what.Partition && c.offset < what.Offset && !r.committed[c.slot] {
				r.committed[c.slot] = true
				state := r.states[c.partition]
				r.tell(e, Plain, fmt.Sprintf("commits offset %d; the ISR is %s, and its minimum %d", c.offset, journal.Nodes(state.ISR), state.MinISR))
			}
		}
	case event.MarkerWritten:
		ended := false
		for place, producer := range r.undecided {
			if place.partition == what.Partition && producer == what.ProducerID {
				delete(r.undecided, place)
				ended = true
			}
		}
		if ended {
			r.tell(e, Plain, journal.Event(what))
		}
	case event.LogTrimmed:
		r.drop(e, Background, func(c replicaCopy) bool { return c.partition == what.Partition && c.offset < what.StartOffset })
	default:
		if partition, end, ok := cutOf(what); ok {
			r.drop(e, Grave, func(c replicaCopy) bool { return c.partition == partition && c.offset >= end })
		}
	}
}

// cutOf returns the offset from which an event leaves a replica's log empty, if it is such an event.
func cutOf(e event.Event) (partition event.Partition, end int64, ok bool) {
	switch e := e.(type) {
	case event.Truncated:
		return e.Partition, e.To, true
	case event.LogOpened:
		return e.Partition, e.EndOffset, true
	case event.LogRestarted:
		return e.Partition, 0, true
	}
	return partition, 0, false
}

func (r *replicas) tell(e workloads.Event, tone Tone, text string) {
	r.note(e.Time, journal.Node(e.Node), tone, text)
	r.cover(e.Time)
}

func (r *replicas) append(e workloads.Event, batch event.Appended) {
	for offset := batch.BaseOffset; offset <= batch.LastOffset; offset++ {
		place := slot{batch.Partition, offset, batch.Epoch}
		record := r.wire.contents[place]
		if !r.follows(record) {
			continue
		}
		placed := placement{place, record, e.Time}
		r.copies = append(r.copies, replicaCopy{placed, e.Node})
		if batch.AsLeader {
			r.placements = append(r.placements, placed)
			r.tell(e, Plain, fmt.Sprintf("appends record %d at offset %d, as leader in epoch %d", record, offset, batch.Epoch))
		}
	}
}

func (r *replicas) produced(e workloads.Event, batch event.Produced) {
	for i, record := range r.wire.recordsOf(e.Entry, batch) {
		switch h := r.History; {
		case !r.follows(record) || batch.ErrorCode != 0:
		case batch.Duplicate:
			r.tell(e, Plain, fmt.Sprintf("recognises a retry: record %d is at offset %d already", record, batch.Offset+int64(i)))
		case h.Ops[h.Send(record).Op].Transaction != 0:
			r.undecided[r.placements[len(r.placements)-1].slot] = batch.ProducerID
		}
	}
}

func (r *replicas) drop(e workloads.Event, tone Tone, gone func(replicaCopy) bool) {
	r.copies = slices.DeleteFunc(r.copies, func(c replicaCopy) bool {
		if c.node != e.Node || !gone(c) {
			return false
		}
		r.note(e.Time, journal.Node(e.Node), tone, fmt.Sprintf("%s: its copy of record %d is gone", journal.Event(e.Event), c.record))
		if tone == Grave {
			r.cover(e.Time)
		}
		return true
	})
}
