package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// run is a line that the command measure wrote.
type run struct {
	Role     string `json:"role"`
	Settings string `json:"settings"`
	Figures  struct {
		Seconds      float64 `json:"seconds"`
		Acknowledged float64 `json:"acknowledged"`
		Consumed     float64 `json:"consumed"`
		Sent         float64 `json:"sent"`
		Batches      float64 `json:"batches"`
		Requests     float64 `json:"requests"`
		Produce      latency `json:"produce_ms"`
		EndToEnd     latency `json:"end_to_end_ms"`
	} `json:"figures"`
}

type latency struct {
	P50 float64 `json:"p50"`
}

func (r run) reading() bench.Reading {
	f := r.Figures
	return bench.Reading{
		bench.RecordsPerSecond: min(f.Acknowledged, f.Consumed) / f.Seconds, bench.RequestsPerSecond: f.Requests / f.Seconds,
		bench.RecordsPerBatch: f.Sent / f.Batches, bench.ProduceP50: f.Produce.P50, bench.EndToEndP50: f.EndToEnd.P50,
	}
}

// readCells returns the cells of one role, each with the figures of all its runs.
func readCells(path, role string) (cells []bench.Cell, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var order []string
	readings := map[string][]bench.Reading{}
	for lines := json.NewDecoder(strings.NewReader(string(content))); ; {
		var r run
		if err := lines.Decode(&r); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if r.Role != role {
			continue
		}
		if !slices.Contains(order, r.Settings) {
			order = append(order, r.Settings)
		}
		readings[r.Settings] = append(readings[r.Settings], r.reading())
	}
	for _, settings := range order {
		// This is what Driver.java sets up.
		cell, err := cellOf(settings, "cluster.racks=1", "workload.producers=1", "workload.consumers=1", "workload.keys=0")
		if err != nil {
			return nil, err
		}
		cell.Figures = bench.Summarize(readings[settings])
		cells = append(cells, cell)
	}
	return cells, nil
}

// cellOf lays assignments, and then KEY=VALUE words, over the reference scenario.
func cellOf(words string, assignments ...string) (cell bench.Cell, err error) {
	grid, err := bench.ParseGrid(strings.Fields(words))
	if err != nil {
		return cell, err
	}
	cell.Settings = map[string]string{}
	for _, axis := range grid {
		if cell.Settings[axis.Name] = axis.Values[0]; axis.Name != "rate" {
			assignments = append(assignments, axis.Key+"="+axis.Values[0])
		}
	}
	s, err := scenario.Load(scenario.Reference, scenario.Overrides{Sets: assignments})
	if err != nil {
		return cell, err
	}
	cell.Scenario, err = s.MarshalJSON()
	return cell, errors.Join(err, cell.Rate.UnmarshalText([]byte(cell.Settings["rate"])))
}
