package bench

import (
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

// Metric names a figure of a cell, as JSON, CSV and goals do.
type Metric string

// What a cell's settings cost.
const (
	RecordsPerSecond   Metric = "records_per_second"
	MegabytesPerSecond Metric = "megabytes_per_second"
	ProduceP50         Metric = "produce_p50_ms"
	ProduceP99         Metric = "produce_p99_ms"
	ProduceP999        Metric = "produce_p999_ms"
	EndToEndP50        Metric = "end_to_end_p50_ms"
	EndToEndP99        Metric = "end_to_end_p99_ms"
	EndToEndP999       Metric = "end_to_end_p999_ms"
	RecordsPerBatch    Metric = "records_per_batch"
	BytesPerBatch      Metric = "bytes_per_batch"
	RequestsPerSecond  Metric = "requests_per_second"
	CompressionRatio   Metric = "compression_ratio"
	NetworkBytes       Metric = "network_bytes_per_second"
	CrossRackBytes     Metric = "cross_rack_bytes_per_second"
	FailedPerSecond    Metric = "failed_per_second"
)

// What they risk. The counts are of all runs with faults together.
const (
	Acknowledged Metric = "acknowledged_under_faults"
	Lost         Metric = "lost"
	Duplicated   Metric = "duplicated"
	Reordered    Metric = "reordered"
	// Unavailable is the mean time of a run in which a new write would stall or fail.
	Unavailable Metric = "unavailable_seconds"
)

// Metrics lists them all, in the order of the columns.
func Metrics() []Metric {
	return []Metric{
		RecordsPerSecond, MegabytesPerSecond, ProduceP50, ProduceP99, ProduceP999, EndToEndP50, EndToEndP99, EndToEndP999,
		RecordsPerBatch, BytesPerBatch, RequestsPerSecond, CompressionRatio, NetworkBytes, CrossRackBytes, FailedPerSecond,
		Acknowledged, Lost, Duplicated, Reordered, Unavailable,
	}
}

func (m Metric) isCount() bool {
	return m == Acknowledged || m == Lost || m == Duplicated || m == Reordered
}

// Figure is a metric over several runs: their median, but the sum of a count and the mean of Unavailable.
type Figure struct {
	Value float64
	// Low and High are the least and the most of one run.
	Low, High float64
}

// Reading is the figures of one run. What could not be measured is absent.
type Reading map[Metric]float64

// Summarize gives a figure for each metric that one of the readings has.
func Summarize(readings []Reading) map[Metric]Figure {
	figures := map[Metric]Figure{}
	for _, metric := range Metrics() {
		var values []float64
		sum := 0.0
		for _, reading := range readings {
			if value, ok := reading[metric]; ok {
				values, sum = append(values, value), sum+value
			}
		}
		if len(values) == 0 {
			continue
		}
		value := median(values)
		if metric.isCount() {
			value = sum
		} else if metric == Unavailable {
			value = sum / float64(len(values))
		}
		figures[metric] = Figure{rounded(value), rounded(slices.Min(values)), rounded(slices.Max(values))}
	}
	return figures
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func readingOf(load traffic.Load, s *traffic.Sample) Reading {
	perSecond := func(count int64) float64 { return float64(count) / s.Elapsed.Seconds() }
	// What the consumers do not keep up with is not sustained.
	carried := s.Acked
	if readings := int64(load.Readings()); readings > 0 {
		carried = min(carried, s.Consumed/readings)
	}
	reading := Reading{RecordsPerSecond: perSecond(carried), RequestsPerSecond: perSecond(s.Requests), FailedPerSecond: perSecond(s.Failed)}
	reading[MegabytesPerSecond] = perSecond(carried) * (float64(s.ValueBytes) / float64(max(s.Acked, 1))) / 1e6
	for histogram, metrics := range map[*traffic.Histogram][3]Metric{
		&s.Produce: {ProduceP50, ProduceP99, ProduceP999}, &s.EndToEnd: {EndToEndP50, EndToEndP99, EndToEndP999},
	} {
		for i, thousandths := range []int64{500, 990, 999} {
			if latency, ok := histogram.Quantile(thousandths); ok {
				reading[metrics[i]] = float64(latency) / float64(time.Millisecond)
			}
		}
	}
	if s.Batches > 0 {
		reading[RecordsPerBatch] = float64(s.BatchedRecords) / float64(s.Batches)
		reading[BytesPerBatch] = float64(s.BatchBytes) / float64(s.Batches)
		if reading[CompressionRatio] = 1; load.Compressed() {
			reading[CompressionRatio] = float64(s.BatchBytesPlain) / float64(s.BatchBytes)
		}
	}
	if s.NetworkBytes > 0 {
		reading[NetworkBytes], reading[CrossRackBytes] = perSecond(s.NetworkBytes), perSecond(s.CrossRackBytes)
	}
	return reading
}
