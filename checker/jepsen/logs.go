package jepsen

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
)

// sighting is one item of one operation.
type sighting struct{ op, item int32 }

var unsighted = sighting{none, none}

// facts is what the whole history says about a record.
type facts struct {
	send sighting // in the last completion that holds it, or else in an open invocation
	read sighting // the first by an :ok operation
	// first and last are its places in the log of its key, or none.
	first, last int32
	// index is its last place apart from those that a rival holds, or none.
	index int32
}

// place is one occupied offset. Places are numbered without gaps, so only the
// records that the history knows can be skipped.
type place struct {
	offset int64
	holder sighting   // the first of the record that gets the place's index
	rivals []sighting // the first of each other record that was seen there
}

// sightings yields every record that was sent or polled, in the order of operations.
func (h *History) sightings(yield func(sighting, *item) bool) {
	for i := range h.ops {
		items := h.ops[i].items
		for j := range items {
			if items[j].record >= 0 && !yield(sighting{int32(i), int32(j)}, &items[j]) {
				return
			}
		}
	}
}

func (h *History) item(at sighting) *item { return &h.ops[at.op].items[at.item] }

func (a *analysis) factsOf(at sighting) *facts { return &a.facts[a.item(at).record] }

func (a *analysis) gatherFacts() {
	a.facts = slices.Repeat([]facts{{unsighted, unsighted, none, none, none}}, len(a.records))
	for at, it := range a.sightings {
		switch o, f := &a.ops[at.op], &a.facts[it.record]; {
		case it.sent && (!o.open || f.send == unsighted):
			f.send = at
		case !it.sent && o.outcome == history.OK && f.read == unsighted:
			f.read = at
		}
	}
	a.committed = make([]bool, len(a.ops))
	for i := range a.ops {
		o := &a.ops[i]
		a.committed[i] = o.outcome == history.OK || o.outcome == history.Info && a.firstReadOf(o) != unsighted
	}
}

// firstReadOf returns the earliest read, by an :ok operation, of anything that o sent.
func (a *analysis) firstReadOf(o *op) sighting {
	first := unsighted
	for _, it := range o.items {
		if !it.sent {
			continue
		}
		if read := a.facts[it.record].read; read != unsighted && (first == unsighted || read.op < first.op) {
			first = read
		}
	}
	return first
}

func (a *analysis) buildLogs() {
	a.logs = make([][]place, len(a.keys))
	// Most sightings of a record repeat the one before, and need not be sorted.
	latest := slices.Repeat([]int64{history.NoOffset}, len(a.records))
	for at, it := range a.sightings {
		if it.offset != history.NoOffset && it.offset != latest[it.record] && (!it.sent || a.committed[at.op]) {
			latest[it.record] = it.offset
			log := &a.logs[a.keyOf(it)]
			*log = append(roomy(*log), place{offset: it.offset, holder: at})
		}
	}
	for key, seen := range a.logs {
		slices.SortFunc(seen, func(x, y place) int {
			if x.offset != y.offset {
				return cmp.Compare(x.offset, y.offset)
			}
			return cmp.Or(cmp.Compare(a.precedence(x.holder), a.precedence(y.holder)), cmp.Compare(x.holder.op, y.holder.op))
		})
		a.logs[key] = a.merge(seen)
	}
}

// merge folds sorted sightings into one place for each offset.
func (a *analysis) merge(seen []place) []place {
	log := seen[:0]
	for _, next := range seen {
		f, index := a.factsOf(next.holder), int32(len(log)-1)
		switch {
		case index < 0 || log[index].offset != next.offset:
			log = append(log, next)
			index++
			f.index = index
		case f.last != index:
			log[index].rivals = append(log[index].rivals, next.holder)
		}
		if f.last = index; f.first == none {
			f.first = index
		}
	}
	return log
}

// precedence decides which of the records at one offset gets its index. Jepsen
// takes the first of a Clojure set. Values other than integers go by first use.
func (a *analysis) precedence(at sighting) uint64 {
	index := a.item(at).record
	if r := a.records[index]; r.isInteger {
		return clojureSetOrder(r.value)
	}
	return 1<<40 + uint64(index)
}

// clojureSetOrder sorts integers as a Clojure set lists them: by their
// MurmurHash3, five bits at a time from the lowest.
func clojureSetOrder(number int64) (order uint64) {
	if number == 0 {
		return 0
	}
	var hash uint32
	for _, word := range [...]uint32{uint32(number), uint32(number >> 32)} {
		hash ^= bits.RotateLeft32(word*0xcc9e2d51, 15) * 0x1b873593
		hash = bits.RotateLeft32(hash, 13)*5 + 0xe6546b64
	}
	hash ^= 8
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	hash ^= hash >> 16
	for shift := 0; shift < 32; shift += 5 {
		order = order<<5 | uint64(hash>>shift&31)
	}
	return order
}

// position returns the place that a sighting stands for, or none. Jepsen goes by
// the value alone; kafsim goes by the offset, so a duplicate is not also a skip.
func (a *analysis) position(at sighting) int32 {
	it := a.item(at)
	f := &a.facts[it.record]
	switch {
	case a.asJepsen:
		return f.index
	case f.first == f.last || it.offset == history.NoOffset:
		return f.first
	}
	index, found := slices.BinarySearchFunc(a.logs[a.keyOf(it)], it.offset, func(p place, offset int64) int { return cmp.Compare(p.offset, offset) })
	if !found {
		return none
	}
	return int32(index)
}
