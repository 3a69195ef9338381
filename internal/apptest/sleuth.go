package apptest

import (
	"regexp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
)

// sleuth finds the records behind an effect, and what became of them on the wire.
type sleuth struct {
	*stage
	history *history.History
	wire    []workloads.Finding // what the checkers found
	logs    []client.ConsumerRecord
}

// spot is a record's place.
type spot struct {
	partition event.Partition
	offset    int64
}

// sighting is an operation that concerns a spot.
type sighting struct {
	spot
	op *history.Op
	by string // the instance
	// committed is the offset that a commit or an offset fetch names, and group whose it is.
	committed int64
	group     string
}

// spotsOf finds the records that have the effect's key as theirs or, if none has, as a word of their key or value.
func (s *sleuth) spotsOf(key string) []spot {
	if s.logs == nil {
		s.readLogs()
	}
	find := func(matches func(client.ConsumerRecord) bool) (spots []spot) {
		for _, r := range s.logs {
			if matches(r) {
				spots = append(spots, spot{r.Partition, r.Offset})
			}
		}
		return spots
	}
	spots := find(func(r client.ConsumerRecord) bool { return string(r.Key) == key })
	if word, err := regexp.Compile(`(^|[^\w-])` + regexp.QuoteMeta(key) + `($|[^\w-])`); len(spots) == 0 && key != "" && err == nil {
		spots = find(func(r client.ConsumerRecord) bool { return word.Match(r.Key) || word.Match(r.Value) })
	}
	return spots
}

func (s *sleuth) readLogs() {
	var topics []string
	for _, state := range s.Partitions() {
		if topic := state.Partition.Topic; !state.Partition.IsInternal() && !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	s.Perform(func(process *sim.Process) {
		for _, topic := range topics {
			records, _ := s.read(process, topic) // the checkers have told of a log that cannot be read
			s.logs = append(s.logs, records...)
		}
	})
}

// deliveries lists the fetch responses that gave an application one of the spots, in order.
func (s *sleuth) deliveries(spots []spot) (found []sighting) {
	h := s.history
	for i := range h.Ops {
		op := &h.Ops[i]
		for _, read := range h.ReadsOf(op) {
			if at, by := (spot{h.Partitions[read.Partition], read.Offset}), s.tap.OwnerOf(op.Process); by != "" && slices.Contains(spots, at) {
				found = append(found, sighting{spot: at, op: op, by: by})
			}
		}
	}
	return found
}

// writeOf returns the send that was acknowledged at a spot.
func (s *sleuth) writeOf(at spot) (sighting, bool) {
	h := s.history
	for _, send := range slices.Backward(h.Sends) {
		if op := &h.Ops[send.Op]; send.Offset == at.offset && h.Partitions[send.Partition] == at.partition {
			return sighting{spot: at, op: op, by: s.tap.OwnerOf(op.Process)}, true
		}
	}
	return sighting{}, false
}

// offsets lists the commits, or the offset fetches, that name a spot's partition and began by a time.
func (s *sleuth) offsets(function history.Function, at spot, by time.Duration) (found []sighting) {
	h := s.history
	for i := range h.Ops {
		op := &h.Ops[i]
		for _, mark := range h.MarksOf(op) {
			if op.Function == function && op.Invoked.Time <= by && h.Partitions[mark.Partition] == at.partition {
				found = append(found, sighting{at, op, s.tap.OwnerOf(op.Process), mark.Offset, h.Groups[mark.Group].Name})
			}
		}
	}
	return found
}

// causeAmong is that of a finding of one of the kinds on the wire, and otherwise the application.
func (s *sleuth) causeAmong(kinds ...string) workloads.Cause {
	for _, finding := range s.wire {
		if slices.Contains(kinds, finding.Kind) {
			return finding.Cause
		}
	}
	return workloads.CauseApplication
}

func lastOf(sightings []sighting, wanted func(sighting) bool) (sighting, bool) {
	for _, s := range slices.Backward(sightings) {
		if wanted(s) {
			return s, true
		}
	}
	return sighting{}, false
}
