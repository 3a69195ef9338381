package reports

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/campaign"
)

// Bench writes a benchmark's tables, and last what it recommends.
func (t Terminal) Bench(r *bench.Result) error {
	p := page{Terminal: t}
	p.heading(benchTitle(r))
	for _, fact := range benchFacts(r) {
		p.field(fact.Name, fact.Text)
	}
	for _, table := range benchTables(r) {
		p.gap()
		p.figures(table)
	}
	if notes := benchNotes(r); notes != nil {
		p.heading("Notes")
		for _, note := range notes {
			p.hang(plain, "  - ", note)
		}
	}
	if introduction, command := lossCommand(t.Command, r); command != "" {
		p.gap()
		p.line(plain, introduction)
		p.line(cyan, "  "+command)
	}
	if sentence := benchSentence(r); sentence != "" {
		p.verdict(r.Verdict(), sentence)
	}
	if r.Recommendation != nil {
		p.gap()
		for line := range strings.Lines(r.Recommendation.Properties) {
			p.line(cyan, strings.TrimSuffix(line, "\n"))
		}
	}
	if introduction, command := confirmCommand(t.Command, r); command != "" {
		p.gap()
		p.line(plain, introduction)
		p.line(cyan, "  "+command)
	}
	if r.Report != "" {
		p.gap()
		p.reportLine(r.Report)
	}
	return p.flush()
}

// figures aligns a table to the right. A reason runs on from its row's settings.
func (p *page) figures(table figureTable) {
	lines := [][]string{table.Above, table.Below}
	for _, row := range table.Rows {
		lines = append(lines, row.Texts())
	}
	widths := make([]int, len(table.Below))
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], columns(text))
		}
	}
	for n, line := range lines {
		var aligned strings.Builder
		for i, text := range line {
			aligned.WriteString(strings.Repeat(" ", 2+widths[i]-columns(text)) + text)
		}
		switch {
		case n < 2:
			p.line(faint, aligned.String())
		case table.Rows[n-2].Reason != "":
			p.hang(plain, aligned.String()+"  ", table.Rows[n-2].Reason)
		case table.Rows[n-2].Recommended:
			p.line(green, aligned.String())
		default:
			p.line(plain, aligned.String())
		}
	}
}

func benchTitle(r *bench.Result) string {
	title := "Measured on " + r.Cluster
	if r.Predicted {
		title = "Predicted for the hardware " + r.Model.Hardware
	}
	if r.Shard != "" {
		title += " (shard " + r.Shard + ")"
	}
	return title
}

func benchFacts(r *bench.Result) []Fact {
	t := r.Traffic
	scenario := fmt.Sprintf("%s: %s, %s of %s, %s, %s, records of %s", r.Scenario, count(t.Brokers, "broker"), count(t.Partitions, "partition"),
		count(t.Replicas, "replica"), count(t.Producers, "producer"), count(t.Consumers, "consumer"), count(t.RecordSize, "byte"))
	// Faults are drawn for the machines, the partitions and the program.
	restaged := slices.ContainsFunc(r.Grid, func(a bench.Axis) bool {
		return strings.HasPrefix(a.Key, "cluster.") || a.Key == "topic.partitions" ||
			strings.HasPrefix(a.Key, "workload.") && a.Key != "workload.rate" && a.Key != "workload.record_size"
	})
	if restaged || r.Grid.Find("workload.record_size") >= 0 || r.Grid.Find("topic.replication.factor") >= 0 {
		scenario += ", unless a row says otherwise"
	}
	facts := []Fact{{"Scenario", scenario}, {"Load", fmt.Sprintf("%s; the median of %s", loadOf(r), count(r.Seeds, "run"))}}
	if f := r.Faults; f != nil {
		risk := fmt.Sprintf("the same %s of %s faults for every cell, each %g s at up to %s records a second",
			count(f.Seeds, "seed"), f.Profile, f.Seconds, number(f.Rate))
		if restaged {
			risk += "; a seed may draw other faults for another cluster, workload or number of partitions"
		}
		facts = append(facts, Fact{"Risk", risk})
	}
	if r.Predicted {
		facts = append(facts, Fact{"Hardware", strings.TrimSpace(r.Model.Hardware + ". " + r.Model.Description)}, Fact{"Error", modelError(r.Model)})
	}
	return facts
}

func loadOf(r *bench.Result) string {
	first := slices.IndexFunc(r.Cells, func(c bench.Cell) bool { return c.Rate != 0 })
	switch {
	case first < 0 || r.Grid.Find("workload.rate") >= 0:
		return "at each row's rate"
	case r.Cells[first].Rate == bench.Max:
		return "the highest sustained rate, at which latency is mostly the wait in buffer.memory"
	case r.Cells[first].Rate == bench.Serial:
		return "each producer awaits a record before it sends the next"
	}
	return number(int(r.Cells[first].Rate)) + " records a second, timed from when each is due"
}

func modelError(model *bench.Model) string {
	if model.Error == nil {
		return "not measured"
	}
	if model.MeasuredOn == model.Hardware {
		return capital(accuracySentence(model.Error))
	}
	return fmt.Sprintf("Not measured for this hardware; kafsim calibrate does that. For %s, %s", model.MeasuredOn, accuracySentence(model.Error))
}

func accuracySentence(a *hardware.Accuracy) string {
	var parts []string
	for _, m := range []struct {
		name string
		hardware.Miss
	}{{"p50 latency", a.Latency}, {"peak throughput", a.Throughput}, {"records per batch", a.Batch}, {"requests", a.Requests}} {
		if m.Count > 0 {
			parts = append(parts, fmt.Sprintf("%s %d%% (%d%%)", m.name, m.Median, m.Worst))
		}
	}
	return fmt.Sprintf("in %s of a real Kafka, the median (worst) error was: %s.", count(a.Cells, "held-out cell"), strings.Join(parts, ", "))
}

// benchNotes tells each note once, with the rows that have it.
func benchNotes(r *bench.Result) (notes []string) {
	rows := map[string][]string{}
	for i, cell := range r.Cells {
		for _, note := range cell.Notes {
			if rows[note] == nil {
				notes = append(notes, note)
			}
			rows[note] = append(rows[note], strconv.Itoa(i+1))
		}
	}
	for i, note := range notes {
		noun := "Row"
		if len(rows[note]) > 1 {
			noun = "Rows"
		}
		notes[i] = fmt.Sprintf("%s %s: %s.", noun, few(rows[note], 10), note)
	}
	return notes
}

func runCommandOf(program []string, r *bench.Result, cell *bench.Cell, flags ...string) string {
	if r.Faults == nil || r.Faults.Arguments == nil {
		return ""
	}
	return shellLine(slices.Concat(program, r.Faults.Arguments, cell.Arguments, flags)...)
}

// lossCommand repeats a run of the last cell that lost records, since grids tend to run from reckless to careful.
func lossCommand(program []string, r *bench.Result) (introduction, command string) {
	for i, cell := range slices.Backward(r.Cells) {
		if cell.LossSeed != nil {
			return fmt.Sprintf("To see how row %d loses records:", i+1), runCommandOf(program, r, &cell, "--seed", strconv.FormatUint(*cell.LossSeed, 10))
		}
	}
	return "", ""
}

func confirmCommand(program []string, r *bench.Result) (introduction, command string) {
	if r.Recommendation == nil {
		return "", ""
	}
	return "A few seeds do not show that settings are safe. To try more:", runCommandOf(program, r, &r.Cells[r.Recommendation.Cell], "--seeds", "200")
}

// benchSentence is empty if the benchmark had nothing to decide.
func benchSentence(r *bench.Result) string {
	switch verdict := r.Verdict(); {
	case r.Interrupted:
		return "Interrupted after " + count(len(r.Cells), "cell") + "."
	case verdict == campaign.NoVerdict && slices.ContainsFunc(r.Cells, func(c bench.Cell) bool { return c.Broken }):
		return "kafsim itself broke in a cell."
	case verdict == campaign.NoVerdict:
		return "No cell could run."
	case verdict == campaign.Fail:
		tallies := make([]string, len(r.Goal))
		for i, condition := range r.Goal {
			meeting := slices.DeleteFunc(slices.Clone(r.Cells), func(c bench.Cell) bool { return !bench.Goal{condition}.MetBy(&c) })
			tallies[i] = fmt.Sprintf("%s by %d", condition.Text, len(meeting))
		}
		return fmt.Sprintf("No cell carries its load and meets %v. Of %s, each condition alone is met: %s.", r.Goal, count(len(r.Cells), "cell"), strings.Join(tallies, ", "))
	case r.Recommendation != nil:
		return fmt.Sprintf("%v is met by %d of %s. Row %d is the best, by the least harm, then the highest throughput, then the fewest requests.",
			r.Goal, r.Recommendation.Among, count(len(r.Cells), "cell"), r.Recommendation.Cell+1)
	}
	return ""
}

// significant writes about three digits, and all before the point.
func significant(value float64) string {
	switch {
	case value >= 99.95 || value == 0:
		return number(int(math.Round(value)))
	case value >= 9.995:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}
