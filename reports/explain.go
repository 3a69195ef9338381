package reports

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/reports/internal/trail"
	"github.com/kafsim/kafsim/workloads"
)

var toneStyles = map[trail.Tone]style{trail.Plain: plain, trail.Background: faint, trail.Fault: yellow, trail.Grave: red}

// Explain tells the story of a record or, given history.NoRecord, of the run's gravest anomaly.
func (t Terminal) Explain(r *workloads.Recording, record history.RecordID) error {
	p := page{Terminal: t}
	var story *trail.Trail
	switch gravest := gravestOf(r); {
	case record != history.NoRecord && r.History.Send(record) == nil:
		return fmt.Errorf("there is no record %d: the run sent %s, numbered from 1", record, count(len(r.History.Sends), "record"))
	case record != history.NoRecord:
		story = trail.OfRecord(r, record)
		p.heading(fmt.Sprintf("Record %d of %s, seed %d", record, r.Scenario.Name, r.Seed))
	case gravest < 0:
		return errors.New("the run shows no anomaly: name a record with --record")
	default:
		p.finding(r.Seed, r.Findings[gravest], false)
		for _, reason := range reasonsOf(r.Findings[gravest], settingsOf(r.Scenario)) {
			p.field("Why", reason)
		}
		if r.Examples[gravest].Kind == "" {
			return p.flush()
		}
		story = trail.OfAnomalies(r, r.Examples[gravest])[0]
		p.heading("Step by step")
	}
	p.steps(story)
	if story.Logs != nil {
		p.logs(story.Logs)
	}
	if len(story.Records) > 0 {
		p.heading("In the end")
	}
	for _, record := range story.Records {
		p.hang(plain, "  ", endOf(r, record))
	}
	return p.flush()
}

// gravestOf returns the index of the finding that fails a run, or else of the first that is allowed, or -1.
func gravestOf(r *workloads.Recording) int {
	return max(slices.IndexFunc(r.Findings, func(f workloads.Finding) bool { return !f.Allowed }), min(0, len(r.Findings)-1))
}

func (p *page) steps(story *trail.Trail) {
	for _, step := range story.Steps {
		who, text := step.Machine, step.Text
		switch {
		case step.Tone == trail.Fault:
			who = "FAULT"
		case step.To != "":
			text = "→ " + step.To + ": " + text
		}
		if step.Aside != "" && step.Tone != trail.Fault {
			text += " (" + step.Aside + ")"
		}
		p.paint(faint, fmt.Sprintf("%12s  ", journal.Seconds(step.Time)))
		p.paint(toneStyles[step.Tone], fmt.Sprintf("%-12s", who))
		p.wrap(26, strings.Fields(Printable(text)))
	}
	if story.Omitted > 0 {
		p.line(faint, "  "+count(story.Omitted, "step")+" left out; `replay --log` has them all.")
	}
}

func (p *page) logs(logs *trail.Logs) {
	p.heading(fmt.Sprintf("The logs of %v just before %s (e is the leader's epoch; * does not last)", logs.Partition, journal.Instant(logs.Time)))
	rows := [][]string{slices.Concat([]string{"offset"}, logs.Replicas, []string{"in the end", ""})}
	for _, row := range logs.Rows {
		if row.AfterGap {
			rows = append(rows, []string{"...", ""})
		}
		cells := []string{fmt.Sprint(row.Offset)}
		for _, cell := range row.Cells {
			cells = append(cells, cellText(cell))
		}
		rows = append(rows, append(cells, ""))
	}
	p.table(rows)
}

func cellText(cell trail.Cell) string {
	if !cell.Present {
		return "-"
	}
	text := fmt.Sprintf("%s e%d", cell.Content(), cell.Epoch)
	if cell.Doomed {
		text += " *"
	}
	return text
}

// endOf says what the final read found of a record, and which anomalies name it.
func endOf(r *workloads.Recording, record history.RecordID) string {
	h, final := r.History, map[history.Process]bool{}
	var places, kinds []string
	for i := range h.Ops {
		op := &h.Ops[i]
		final[op.Process] = final[op.Process] || op.Function == history.OpFinalRead
		for _, read := range h.ReadsOf(op) {
			if read.Record == record && final[op.Process] {
				places = append(places, fmt.Sprintf("offset %d of %v", read.Offset, h.Partitions[read.Partition]))
			}
		}
	}
	for _, anomaly := range r.Anomalies {
		if !slices.Contains(kinds, string(anomaly.Kind)) && slices.ContainsFunc(anomaly.Witness, func(e checker.Evidence) bool { return e.Record == record }) {
			kinds = append(kinds, string(anomaly.Kind))
		}
	}
	text := fmt.Sprintf("The final read did not find record %d%s.", record, excuseOf(h, record, len(kinds) > 0))
	if len(places) > 0 {
		text = fmt.Sprintf("The final read found record %d at %s.", record, strings.Join(places, " and at "))
	}
	if len(kinds) == 0 {
		return text + " No anomaly names it."
	}
	return text + " It is in the witness of: " + strings.Join(kinds, ", ") + "."
}

// excuseOf says why a record need not be in the log, if there is a reason.
func excuseOf(h *history.History, record history.RecordID, isWitness bool) string {
	send := h.Send(record)
	switch op := &h.Ops[send.Op]; {
	case op.Outcome != history.OK:
		return ", which was never acknowledged"
	case op.Transaction != history.NoTransaction && h.Ops[h.Transaction(op.Transaction).Op].Outcome != history.OK:
		return ", whose transaction is not known to have committed"
	case isWitness || send.Partition == history.NoPartition:
	case slices.ContainsFunc(h.Trims, func(t history.Trim) bool {
		return t.Partition == h.Partitions[send.Partition] && t.StartOffset > send.Offset
	}):
		return ", since the start of the log had moved past it"
	case h.Policies[h.Partitions[send.Partition].Topic].Compacted:
		return ", which compaction may have removed"
	}
	return ""
}
