// Package timeline lays out what became of each partition over a run. Places are percentages of its width.
package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads"
)

// Scale is the times at the left and the right edge.
type Scale struct{ Start, End time.Duration }

// At returns the place of a time.
func (s Scale) At(at time.Duration) float64 {
	return math.Round(10000*max(0, min(1, float64(at-s.Start)/float64(max(s.End-s.Start, 1))))) / 100
}

// Bar returns a bar between two times.
func (s Scale) Bar(class string, from, to time.Duration, about string) Bar {
	return Bar{Class: class, Left: s.At(from), Width: math.Round(100*(s.At(to)-s.At(from))) / 100, About: journal.Instant(from) + ": " + about}
}

// Bar is a stretch of a lane.
type Bar struct {
	Class        string
	Left, Width  float64
	Label, About string
}

// Lane is one replica's roles, with its downtimes and cuts on top.
type Lane struct {
	Machine string
	Bars    []Bar
}

// Timeline is one partition.
type Timeline struct {
	Partition event.Partition
	Lanes     []Lane
	// Watermark is the leaders' high watermark, as the points of a polyline in a square of 100.
	Watermark    string
	WatermarkMax int64

	Elections, Cuts int
	ISRMin          int
}

// builder collects the events of one partition.
type builder struct {
	Timeline
	scale      Scale
	state      event.PartitionChanged
	since      time.Duration
	roles      map[int32][]Bar
	cuts       map[int32][]Bar
	ends       map[int32]int64 // of each replica's log
	watermarks []watermark
}

type watermark struct {
	at     float64
	offset int64
}

// All returns the timelines of the partitions outside the internal topics, and of the others that are wanted.
func All(events []workloads.Event, scale Scale, wanted []event.Partition) []Timeline {
	builders, down := map[event.Partition]*builder{}, downtimes(events, scale)
	for _, e := range events {
		partition := partitionOf(e.Event)
		if partition.Topic == "" || partition.IsInternal() && !slices.Contains(wanted, partition) {
			continue
		}
		if builders[partition] == nil {
			builders[partition] = &builder{
				Timeline: Timeline{Partition: partition, ISRMin: math.MaxInt}, scale: scale,
				roles: map[int32][]Bar{}, cuts: map[int32][]Bar{}, ends: map[int32]int64{},
			}
		}
		builders[partition].observe(e.Entry)
	}
	var timelines []Timeline
	for _, b := range builders {
		timelines = append(timelines, b.finish(down))
	}
	slices.SortFunc(timelines, func(a, b Timeline) int {
		return cmp.Or(cmp.Compare(a.Partition.Topic, b.Partition.Topic), cmp.Compare(a.Partition.Index, b.Partition.Index))
	})
	return timelines
}

func partitionOf(e event.Event) event.Partition {
	switch e := e.(type) {
	case event.PartitionChanged:
		return e.Partition
	case event.WatermarkAdvanced:
		return e.Partition
	case event.BecameLeader:
		return e.Partition
	case event.Appended:
		return e.Partition
	case event.Truncated:
		return e.Partition
	case event.LogOpened:
		return e.Partition
	}
	return event.Partition{}
}

func downtimes(events []workloads.Event, scale Scale) map[int32][]Bar {
	down := map[int32][]Bar{}
	for i, e := range events {
		if _, stopped := e.Event.(event.NodeStopped); !stopped {
			continue
		}
		until := scale.End
		if next := slices.IndexFunc(events[i:], func(later workloads.Event) bool {
			return later.Node == e.Node && later.Event == event.Event(event.NodeStarted{})
		}); next >= 0 {
			until = events[i+next].Time
		}
		down[e.Node] = append(down[e.Node], scale.Bar("down", e.Time, until, journal.Node(e.Node)+" "+journal.Event(e.Event)))
	}
	return down
}

func (b *builder) observe(e event.Entry) {
	switch what := e.Event.(type) {
	case event.PartitionChanged:
		b.closeRoles(e.Time)
		if what.Election != event.NoElection && what.PartitionEpoch > 0 {
			b.Elections++
		}
		b.state, b.since, b.ISRMin = what, e.Time, min(b.ISRMin, len(what.ISR))
	case event.WatermarkAdvanced:
		if what.AsLeader {
			b.noteWatermark(e.Time, what.Offset)
		}
	case event.BecameLeader:
		if n := len(b.watermarks); n > 0 && what.EndOffset < b.watermarks[n-1].offset {
			b.noteWatermark(e.Time, what.EndOffset)
		}
	case event.Appended:
		b.ends[e.Node] = what.LastOffset + 1
	case event.Truncated:
		b.noteCut(e, what.To)
	case event.LogOpened:
		b.noteCut(e, what.EndOffset)
	}
}

// noteWatermark keeps one point for each quarter of a percent.
func (b *builder) noteWatermark(at time.Duration, offset int64) {
	point := watermark{math.Round(4*b.scale.At(at)) / 4, offset}
	if n := len(b.watermarks); n > 0 && b.watermarks[n-1].at == point.at {
		b.watermarks = b.watermarks[:n-1]
	}
	b.watermarks, b.WatermarkMax = append(b.watermarks, point), max(b.WatermarkMax, offset)
}

func (b *builder) noteCut(e event.Entry, end int64) {
	if before := b.ends[e.Node]; end < before {
		b.Cuts++
		b.cuts[e.Node] = append(b.cuts[e.Node], b.scale.Bar("cut", e.Time, e.Time, journal.Node(e.Node)+" loses "+journal.Offsets(end, before-1)))
	}
	b.ends[e.Node] = end
}

// closeRoles ends the latest state, and lengthens each bar whose role it did not change.
func (b *builder) closeRoles(at time.Duration) {
	for _, node := range b.state.Replicas {
		class, label, about := b.role(node)
		bar, bars := b.scale.Bar(class, b.since, at, journal.Node(node)+" "+about), b.roles[node]
		bar.Label = label
		if n := len(bars); n > 0 && bar.Left-(bars[n-1].Left+bars[n-1].Width) < 0.02 && bars[n-1].Label == label && strings.HasPrefix(bars[n-1].Class, class) {
			bars[n-1].Width = math.Round(100*(b.scale.At(at)-bars[n-1].Left)) / 100
		} else {
			b.roles[node] = append(bars, bar)
		}
	}
}

func (b *builder) role(node int32) (class, label, about string) {
	switch s := b.state; {
	case node == s.Leader:
		class, about = "leader", fmt.Sprintf("leads in epoch %d", s.LeaderEpoch)
		if s.Election != event.NoElection {
			about += fmt.Sprintf(" (%s election)", s.Election)
		}
		if s.Election == event.UncleanElection || s.Election == event.LastKnownElection {
			class += " unsafe"
		}
		return class, fmt.Sprintf("e%d", s.LeaderEpoch), about
	case slices.Contains(s.ISR, node):
		return "isr", "", "is in the ISR"
	case slices.Contains(s.ELR, node):
		return "elr", "", "is out of the ISR, but eligible to lead"
	}
	return "out", "", "is out of the ISR"
}

func (b *builder) finish(down map[int32][]Bar) Timeline {
	b.closeRoles(b.scale.End)
	for _, node := range slices.Sorted(maps.Keys(b.roles)) {
		b.Lanes = append(b.Lanes, Lane{journal.Node(node), slices.Concat(b.roles[node], down[node], b.cuts[node])})
	}
	var points strings.Builder
	height := 100.0
	points.WriteString("0,100")
	for _, w := range b.watermarks {
		fmt.Fprintf(&points, " %g,%.1f", w.at, height)
		height = 100 - 96*float64(w.offset)/float64(max(1, b.WatermarkMax))
		fmt.Fprintf(&points, " %g,%.1f", w.at, height)
	}
	b.Watermark = fmt.Sprintf("%s 100,%.1f", points.String(), height)
	return b.Timeline
}
