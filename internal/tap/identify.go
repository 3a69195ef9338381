package tap

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
)

// content stands for all records that look alike. With a producer id there is one such send at most.
type content struct {
	partition history.PartitionID
	checksum  uint64
}

// sighting is a read that no acknowledgement explains.
type sighting struct {
	read *history.Read
	op   int32
}

// identifyReads says which send each read shows. Records without a producer id
// can look alike, so it takes the most innocent reading: the send that was
// acknowledged at that offset, else the earliest that was told none, else one
// that was retried, and only then any other.
func (t *Tap) identifyReads(h *history.History) {
	sightings := identifyAcknowledged(h)
	if len(sightings) == 0 {
		return
	}
	slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Compare(a.read.Offset, b.read.Offset) })
	candidates, others := t.candidates(h, sightings)
	placed := map[history.Read]history.RecordID{}
	for _, s := range sightings {
		key := content{s.read.Partition, s.read.Checksum}
		record, known := placed[*s.read]
		if queue := candidates[key]; !known && len(queue) > 0 && h.Send(queue[0]).Op < s.op {
			record, candidates[key] = queue[0], queue[1:]
		} else if !known && !t.Partial() {
			record = others[key]
		}
		placed[*s.read], s.read.Record = record, record
	}
	if t.Partial() {
		dropUnidentified(h)
	}
}

func identifyAcknowledged(h *history.History) (rest []sighting) {
	acknowledged := make([][]history.RecordID, len(h.Partitions))
	for i, send := range h.Sends {
		if send.Offset != history.NoOffset {
			acknowledged[send.Partition] = append(acknowledged[send.Partition], history.RecordID(i+1))
		}
	}
	byOffset := func(record history.RecordID, offset int64) int { return cmp.Compare(h.Send(record).Offset, offset) }
	for _, records := range acknowledged {
		slices.SortStableFunc(records, func(a, b history.RecordID) int { return byOffset(a, h.Send(b).Offset) })
	}
	for op := range int32(len(h.Ops)) {
		reads := h.ReadsOf(&h.Ops[op])
		for i := range reads {
			read, records := &reads[i], acknowledged[reads[i].Partition]
			first, _ := slices.BinarySearchFunc(records, read.Offset, byOffset)
			for ; first < len(records) && byOffset(records[first], read.Offset) == 0; first++ {
				if send := h.Send(records[first]); send.Checksum == read.Checksum && send.Op < op {
					read.Record = records[first]
				}
			}
			if read.Record == history.NoRecord {
				rest = append(rest, sighting{read, op})
			}
		}
	}
	return rest
}

// candidates returns, for the contents that were sighted, the sends that can each explain one place, and any send at all.
func (t *Tap) candidates(h *history.History, sightings []sighting) (queues map[content][]history.RecordID, others map[content]history.RecordID) {
	queues, others = map[content][]history.RecordID{}, map[content]history.RecordID{}
	for _, s := range sightings {
		others[content{s.read.Partition, s.read.Checksum}] = history.NoRecord
	}
	for i, send := range h.Sends {
		key, record := content{send.Partition, send.Checksum}, history.RecordID(i+1)
		other, sighted := others[key]
		if !sighted {
			continue
		}
		failed := h.Ops[send.Op].Outcome == history.Fail
		if other == history.NoRecord || !failed && h.Ops[h.Send(other).Op].Outcome == history.Fail {
			others[key] = record
		}
		if send.Offset == history.NoOffset && !failed {
			queues[key] = append(queues[key], record)
		}
	}
	for _, b := range t.retried {
		for record := b.first; record < b.first+history.RecordID(b.count); record++ {
			key := content{b.key.partition.id, h.Send(record).Checksum}
			if _, sighted := others[key]; sighted {
				queues[key], others[key] = append(queues[key], record), record
			}
		}
	}
	return queues, others
}

// dropUnidentified removes the reads of records whose sends went unrecorded.
func dropUnidentified(h *history.History) {
	kept := h.Reads[:0]
	for i := range h.Ops {
		op, from := &h.Ops[i], len(kept)
		if op.Function != history.OpPoll {
			continue
		}
		for _, read := range h.ReadsOf(op) {
			if read.Record != history.NoRecord {
				kept = append(kept, read)
			}
		}
		op.Reads = history.Span{From: int32(from), To: int32(len(kept))}
	}
	h.Reads = kept
}
