package chart

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/kafsim/kafsim/checker/history"
)

// reader is a group, or a consumer outside any with all its restarts.
type reader struct {
	name string
	// reached has, by partition, the end of what it had read in each bucket, or zero if it read nothing then.
	reached map[history.PartitionID]*[bucketCount]int64
	last    int // the bucket of its last read
}

func lag(h *history.History, frame Frame) Chart {
	ends := make([][bucketCount]int64, len(h.Partitions))
	for _, send := range h.Sends {
		if isDue(h, send) && send.Partition != history.NoPartition {
			end := &ends[send.Partition][frame.bucket(h.Ops[send.Op].Completed.Time)]
			*end = max(*end, send.Offset+1)
		}
	}
	var series []Series
	for _, r := range readersOf(h, frame) {
		var behind [bucketCount]int64
		for partition, reached := range r.reached {
			var end, position int64
			for i := range behind {
				if end, position = max(end, ends[partition][i]), cmp.Or(reached[i], position); position > 0 {
					behind[i] += max(0, end-position)
				}
			}
		}
		series = append(series, Series{Name: r.name, points: frame.line(func(i int) float64 { return float64(behind[i]) })[:r.last+1]})
	}
	colours := []Colour{Blue, Green, Violet, Amber, Red}
	about := "How far each consumer or group was behind the acknowledged offsets, up to its last read."
	if len(series) > len(colours) {
		slices.SortStableFunc(series, func(a, b Series) int { return cmp.Compare(b.peak(), a.peak()) })
		series, about = series[:len(colours)], about+" These five fell furthest behind."
	}
	for i := range series {
		series[i].Colour = colours[i]
	}
	return Chart{Name: "lag", Title: "Consumer lag", About: about, Series: series, unit: "offsets"}
}

func (s Series) peak() float64 {
	return slices.MaxFunc(s.points, func(a, b plotter.XY) int { return cmp.Compare(a.Y, b.Y) }).Y
}

// readersOf leaves out the final read, which is behind by design.
func readersOf(h *history.History, frame Frame) []*reader {
	var readers []*reader
	byName, final := map[string]*reader{}, map[history.Process]bool{}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Function == history.OpFinalRead {
			final[op.Process] = true
		}
		if op.Function != history.OpPoll || final[op.Process] {
			continue
		}
		client := h.Clients[op.Process]
		name, _, _ := strings.Cut(client.Name, "#")
		if client.Group != history.NoGroup {
			name = "group " + h.Groups[client.Group].Name
		}
		if byName[name] == nil {
			byName[name] = &reader{name: name, reached: map[history.PartitionID]*[bucketCount]int64{}}
			readers = append(readers, byName[name])
		}
		r := byName[name]
		for _, read := range h.ReadsOf(op) {
			if r.reached[read.Partition] == nil {
				r.reached[read.Partition] = new([bucketCount]int64)
			}
			r.last = frame.bucket(op.Completed.Time)
			r.reached[read.Partition][r.last] = read.Offset + 1
		}
	}
	slices.SortFunc(readers, func(a, b *reader) int { return cmp.Compare(a.name, b.name) })
	return readers
}
