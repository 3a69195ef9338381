// Package chart draws a history's latencies and rates over time, with gonum/plot.
package chart

import (
	"iter"
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot/plotter"

	"github.com/kafsim/kafsim/checker/history"
)

// Chart is some series over the time of a run.
type Chart struct {
	Name   string // of its file, without an extension
	Title  string
	About  string
	Series []Series

	unit        string
	logarithmic bool // and in milliseconds
	scattered   bool
	frame       Frame
}

// Series is one line, or one cloud of points.
type Series struct {
	Name   string
	Colour Colour
	points plotter.XYs
}

// Frame is what all charts of a run share.
type Frame struct {
	Start, End time.Duration
	Faults     []Span
	// Anomalies are the times to mark.
	Anomalies []time.Duration
}

// Span is a stretch of time.
type Span struct{ From, To time.Duration }

const (
	bucketCount = 120
	// gapBucketsMax is how far a line reaches across buckets without operations.
	gapBucketsMax = 6.5
	// latencyMin, in milliseconds, keeps an instant answer on the logarithmic axis.
	latencyMin = 0.01
)

var outcomeColours = [...]Colour{history.OK: Blue, history.Info: Amber, history.Fail: Red}

// All returns the charts of a history. The first three are Jepsen's.
func All(h *history.History, frame Frame) []Chart {
	frame.End = max(frame.End, frame.Start+time.Millisecond)
	charts := []Chart{latencies(h), quantiles(h, frame), throughput(h, frame), unseen(h, frame), lag(h, frame)}
	for i := range charts {
		charts[i].frame = frame
		charts[i].Series = slices.DeleteFunc(charts[i].Series, func(s Series) bool { return len(s.points) == 0 })
	}
	return charts
}

func (f Frame) bucketSeconds() float64 { return (f.End - f.Start).Seconds() / bucketCount }

// place returns the seconds of a time, or of the edge beyond which it lies.
func (f Frame) place(at time.Duration) float64 { return max(f.Start, min(at, f.End)).Seconds() }

func (f Frame) bucket(at time.Duration) int {
	return min(int((f.place(at)-f.Start.Seconds())/f.bucketSeconds()), bucketCount-1)
}

// line puts each bucket's value at its middle.
func (f Frame) line(value func(bucket int) float64) plotter.XYs {
	points := make(plotter.XYs, bucketCount)
	for i := range points {
		points[i] = plotter.XY{X: f.Start.Seconds() + (float64(i)+0.5)*f.bucketSeconds(), Y: value(i)}
	}
	return points
}

// writes yields the sends, transactions and offset commits that ended, with their latencies in milliseconds.
func writes(h *history.History) iter.Seq2[*history.Op, float64] {
	return func(yield func(*history.Op, float64) bool) {
		for i := range h.Ops {
			op := &h.Ops[i]
			isWrite := op.Function == history.OpSend || op.Function == history.OpTransaction || op.Function == history.OpCommitOffsets
			if isWrite && op.Completed.Order != history.Never && !yield(op, max(latencyMin, 1000*(op.Completed.Time-op.Invoked.Time).Seconds())) {
				return
			}
		}
	}
}

func byOutcome(points [3]plotter.XYs) []Series {
	var series []Series
	for _, outcome := range []history.Outcome{history.OK, history.Info, history.Fail} {
		series = append(series, Series{outcome.String(), outcomeColours[outcome], points[outcome]})
	}
	return series
}

func latencies(h *history.History) Chart {
	var points [3]plotter.XYs
	for op, latency := range writes(h) {
		points[op.Outcome] = append(points[op.Outcome], plotter.XY{X: op.Invoked.Time.Seconds(), Y: latency})
	}
	return Chart{
		Name: "latency-raw", Title: "Latency by outcome", About: "Each send, transaction and offset commit, at the time it began.",
		Series: byOutcome(points), logarithmic: true, scattered: true,
	}
}

func quantiles(h *history.History, frame Frame) Chart {
	var buckets [bucketCount][]float64
	for op, latency := range writes(h) {
		i := frame.bucket(op.Invoked.Time)
		buckets[i] = append(buckets[i], latency)
	}
	for _, bucket := range buckets {
		slices.Sort(bucket)
	}
	quantile := func(q float64) plotter.XYs {
		return slices.DeleteFunc(frame.line(func(i int) float64 {
			if len(buckets[i]) == 0 {
				return 0
			}
			return buckets[i][int(math.Ceil(q*float64(len(buckets[i]))))-1]
		}), func(point plotter.XY) bool { return point.Y == 0 })
	}
	return Chart{
		Name: "latency-quantiles", Title: "Latency quantiles", About: "Of the same operations, whatever their outcome.", logarithmic: true,
		Series: []Series{{"max", Red, quantile(1)}, {"99%", Amber, quantile(0.99)}, {"95%", Green, quantile(0.95)}, {"median", Blue, quantile(0.5)}},
	}
}

func throughput(h *history.History, frame Frame) Chart {
	var sends [3][bucketCount]int
	for _, send := range h.Sends {
		if op := &h.Ops[send.Op]; op.Completed.Order != history.Never {
			sends[op.Outcome][frame.bucket(op.Completed.Time)]++
		}
	}
	var points [3]plotter.XYs
	for outcome, counts := range sends {
		if slices.Max(counts[:]) > 0 {
			points[outcome] = frame.line(func(i int) float64 { return float64(counts[i]) / frame.bucketSeconds() })
		}
	}
	return Chart{Name: "rate", Title: "Throughput", About: "Sends that ended, by outcome.", Series: byOutcome(points), unit: "records a second"}
}

// isDue reports whether a send's record is one that every reader should get.
func isDue(h *history.History, send history.Send) bool {
	op := &h.Ops[send.Op]
	return op.Outcome == history.OK && (op.Transaction == history.NoTransaction || h.Ops[h.Transaction(op.Transaction).Op].Outcome == history.OK)
}

func unseen(h *history.History, frame Frame) Chart {
	seen := map[history.RecordID]time.Duration{}
	for i := range h.Ops {
		for _, read := range h.ReadsOf(&h.Ops[i]) {
			if _, before := seen[read.Record]; !before {
				seen[read.Record] = h.Ops[i].Completed.Time
			}
		}
	}
	var changes [bucketCount]int
	for i, send := range h.Sends {
		acknowledged := h.Ops[send.Op].Completed.Time
		if at, read := seen[h.Identity(history.RecordID(i+1))]; isDue(h, send) {
			if changes[frame.bucket(acknowledged)]++; read {
				changes[frame.bucket(max(at, acknowledged))]--
			}
		}
	}
	level := 0
	return Chart{
		Name: "unseen", Title: "Unseen records", About: "Acknowledged, and not yet read by anyone. What is left was never read.", unit: "records",
		Series: []Series{{"unseen", Violet, frame.line(func(i int) float64 { level += changes[i]; return float64(level) })}},
	}
}
