package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/workloads/bench"
)

// within says whether a value is as near to the real figure as the target for its metric asks.
// Throughput has no such target: only its order is judged.
func within(metric bench.Metric, value, measured float64) bool {
	switch off := math.Abs(value - measured); metric {
	case bench.ProduceP50, bench.EndToEndP50:
		return off <= max(0.25*measured, 1)
	case bench.RecordsPerBatch, bench.RequestsPerSecond:
		return off <= 0.15*measured
	}
	return true
}

func metricsOf(saturated bool) []bench.Metric {
	if saturated {
		return []bench.Metric{bench.RecordsPerBatch, bench.RequestsPerSecond, bench.RecordsPerSecond}
	}
	return []bench.Metric{bench.RecordsPerBatch, bench.RequestsPerSecond, bench.ProduceP50, bench.EndToEndP50}
}

func short(value float64) string {
	switch {
	case value >= 10_000:
		return fmt.Sprintf("%.0fk", value/1000)
	case value >= 100:
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'f', 1, 64)
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHead(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

// printTable gives each figure as the prediction, the real median and the real range. A miss is bold.
func printTable(comparisons []bench.Comparison) {
	for _, saturated := range []bool{false, true} {
		head := []string{"acks, linger, batch, rate, bytes", "Records per batch", "Requests/s"}
		if saturated {
			printHead(append(head, "Records/s")...)
		} else {
			printHead(append(head, "Produce p50, ms", "End to end p50, ms")...)
		}
		for _, c := range comparisons {
			if c.Measured.Saturated() != saturated {
				continue
			}
			s := c.Measured.Settings
			row := []string{strings.Join([]string{s["acks"], s["linger.ms"], s["batch.size"], s["rate"], s["record-size"]}, ", ")}
			for _, metric := range metricsOf(saturated) {
				predicted, measured := c.Predicted[metric].Value, c.Measured.Figures[metric]
				text := short(predicted)
				if !within(metric, predicted, measured.Value) {
					text = "**" + text + "**"
				}
				if text += " / " + short(measured.Value); short(measured.Low) != short(measured.High) {
					text += fmt.Sprintf(" (%s–%s)", short(measured.Low), short(measured.High))
				}
				row = append(row, text)
			}
			printRow(row...)
		}
	}
}

// printScores also counts the cells whose real runs would all meet the target themselves, if each predicted their median.
func printScores(comparisons []bench.Comparison) {
	printHead("Figure", "Predictions within the target", "Cells whose real runs all are")
	for _, metric := range metricsOf(false) {
		judged, hits, steady := 0, 0, 0
		for _, c := range comparisons {
			if c.Measured.Saturated() && (metric == bench.ProduceP50 || metric == bench.EndToEndP50) {
				continue
			}
			measured := c.Measured.Figures[metric]
			if judged++; within(metric, c.Predicted[metric].Value, measured.Value) {
				hits++
			}
			if within(metric, measured.Low, measured.Value) && within(metric, measured.High, measured.Value) {
				steady++
			}
		}
		printRow(string(metric), fmt.Sprintf("%d of %d", hits, judged), fmt.Sprintf("%d of %d", steady, judged))
	}
	var predicted, measured []float64
	for _, c := range comparisons {
		if c.Measured.Saturated() {
			predicted = append(predicted, c.Predicted[bench.RecordsPerSecond].Value)
			measured = append(measured, c.Measured.Figures[bench.RecordsPerSecond].Value)
		}
	}
	fmt.Printf("\nRank correlation of saturated throughput: %.2f over %d cells\n", spearman(predicted, measured), len(measured))
}

// spearman is the rank correlation of two series without ties.
func spearman(a, b []float64) float64 {
	rank := func(values []float64, i int) (below float64) {
		for _, value := range values {
			if value < values[i] {
				below++
			}
		}
		return below
	}
	squares, n := 0.0, float64(len(a))
	for i := range a {
		difference := rank(a, i) - rank(b, i)
		squares += difference * difference
	}
	return 1 - 6*squares/(n*(n*n-1))
}
