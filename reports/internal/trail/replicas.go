package trail

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads"
)

// replicaCopy is a followed record in one replica's log.
type replicaCopy struct {
	placement
	node int32
}

// storage is a replica's appending of a followed record, and when that was.
type storage struct {
	machine string
	offset  int64
	record  history.RecordID
	time    time.Duration
}

// replicas follows the copies of the records through the nodes' events.
type replicas struct {
	*follower
	wire      *wire
	endings   *endings
	copies    []replicaCopy
	stored    []storage
	states    map[event.Partition]event.PartitionChanged
	committed map[slot]bool
	abandoned map[slot]bool // a later leader lacked it
	// undecided has the producer id of each placement whose transaction has no marker yet.
	undecided map[slot]int64
}

func (f *follower) addReplicas(w *wire, ends *endings) []storage {
	r := replicas{
		follower: f, wire: w, endings: ends, states: map[event.Partition]event.PartitionChanged{},
		committed: map[slot]bool{}, abandoned: map[slot]bool{}, undecided: map[slot]int64{},
	}
	for i, e := range f.Events {
		r.observe(i, e)
	}
	return r.stored
}

func (r *replicas) observe(index int, e workloads.Event) {
	switch what := e.Event.(type) {
	case event.PartitionChanged:
		r.states[what.Partition] = what
	case event.BecameLeader:
		r.takeOver(e, what)
	case event.Appended:
		r.append(e, what)
	case event.Produced:
		r.produced(e, what, r.wire.followedBatches[index])
	case event.WatermarkAdvanced:
		for _, c := range r.copies {
			if what.AsLeader && c.node == e.Node && c.partition == what.Partition && c.offset < what.Offset && !r.committed[c.slot] {
				r.committed[c.slot] = true
				state := r.states[c.partition]
				r.tell(e, Plain, fmt.Sprintf("counts offset %d as replicated; in sync (ISR): %s; minimum %d", c.offset, journal.Nodes(state.ISR), state.MinISR))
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
		r.drop(e, func(c replicaCopy) bool { return c.partition == what.Partition && c.offset < what.StartOffset })
	default:
		if partition, end, ok := cutOf(what); ok {
			r.drop(e, func(c replicaCopy) bool { return c.partition == partition && c.offset >= end })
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
	r.cover(journal.Node(e.Node), e.Time)
}

// takeOver tells of the first leader that lacks a record which does not last.
func (r *replicas) takeOver(e workloads.Event, leader event.BecameLeader) {
	for _, p := range r.placements {
		holds := slices.ContainsFunc(r.copies, func(c replicaCopy) bool { return c.node == e.Node && c.slot == p.slot })
		if p.partition == leader.Partition && p.epoch < leader.Epoch && !holds && !r.abandoned[p.slot] && !r.endings.lasts(p.slot) {
			r.abandoned[p.slot] = true
			r.tell(e, Grave, fmt.Sprintf("%s, without record %d", journal.Event(leader), p.record))
		}
	}
}

func (r *replicas) append(e workloads.Event, batch event.Appended) {
	for _, place := range r.wire.followedSlots {
		if place.offset < batch.BaseOffset || place.offset > batch.LastOffset || place.epoch != batch.Epoch || place.partition != batch.Partition {
			continue
		}
		record := r.wire.contents[place]
		if !r.follows(record) {
			continue
		}
		placed := placement{place, record, e.Time, e.Node}
		r.copies = append(r.copies, replicaCopy{placed, e.Node})
		r.stored = append(r.stored, storage{journal.Node(e.Node), place.offset, record, e.Time})
		if batch.AsLeader {
			r.placements = append(r.placements, placed)
		}
	}
}

func (r *replicas) produced(e workloads.Event, produced event.Produced, batch sentBatch) {
	for i, record := range batch.records {
		if !r.follows(record) {
			continue
		}
		offset := produced.Offset + int64(i)
		if produced.Duplicate {
			r.tell(e, Plain, fmt.Sprintf("recognises a retry: record %d is at offset %d already", record, offset))
			continue
		}
		place := slot{produced.Partition, offset, r.placements[len(r.placements)-1].epoch}
		r.tell(e, Plain, fmt.Sprintf("appends record %d at offset %d, as leader in epoch %d", record, offset, place.epoch))
		if e.Time-batch.request.Time >= lateAfter {
			r.Steps[len(r.Steps)-1].Aside = "from the request that was sent at " + journal.Instant(batch.request.Time)
		}
		if h := r.History; h.Ops[h.Send(record).Op].Transaction != history.NoTransaction {
			r.undecided[place] = produced.ProducerID
		}
	}
}

// drop tells of lost copies. One that the replica gets back has no part in an anomaly.
func (r *replicas) drop(e workloads.Event, gone func(replicaCopy) bool) {
	_, isTrim := e.Event.(event.LogTrimmed)
	r.copies = slices.DeleteFunc(r.copies, func(c replicaCopy) bool {
		if c.node != e.Node || !gone(c) {
			return false
		}
		text := fmt.Sprintf("%s: its copy of record %d is gone", journal.Event(e.Event), c.record)
		if !isTrim && !r.endings.lasts(c.slot) {
			r.note(e.Time, journal.Node(e.Node), Grave, text)
		} else if isTrim || r.isOfRecord() {
			r.note(e.Time, journal.Node(e.Node), Background, text)
		}
		return true
	})
}
