package reports

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/verdict"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/reports/internal/timeline"
	"github.com/kafsim/kafsim/reports/internal/trail"
	"github.com/kafsim/kafsim/reports/internal/window"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// Run is one simulated run to report on.
type Run struct {
	Recording *workloads.Recording
	// Case is the path of its case, if it has one.
	Case string
	// Command is the words that start kafsim, for the lines that a user pastes.
	Command []string
	// Shrunk is set if the run is what was left of a larger one.
	Shrunk   *campaign.Shrunk
	Warnings []string
}

// Bounds that keep a page small.
const (
	trailsMax    = 8
	witnessesMax = 3
	timelinesMax = 48
	faultsMax    = 500 // in the table; the charts shade them all
)

// Write puts report.html, the history and Jepsen's files into a directory, and returns the path of the page.
func (run Run) Write(directory string) (string, error) {
	r := run.Recording
	view := &runView{Stack: r.Stack, Axis: newAxis(r.History, r.Simulated), Setup: scenarioView(r.Scenario)}
	run.addTimelines(view)
	run.addFaults(view)
	faults := struck(r.Faults)
	var times []time.Duration
	for _, anomaly := range r.Examples {
		if anomaly.Kind != "" {
			times = append(times, anomaly.Time)
		}
	}
	images, err := view.addCharts(r.History, faults, times)
	if err != nil {
		return "", err
	}
	files := append(historyFiles(r.History, faults, judgementOf(r.Result, r.Examples), ""), images...)
	return view.write(directory, files, func() error { return run.addVerdict(view) })
}

// addVerdict does the run once more, to follow the anomalies' records over the network.
func (run Run) addVerdict(view *runView) error {
	r := run.Recording
	if err := run.addAnomalies(view); err != nil {
		return err
	}
	if view.heading = run.heading(view.Anomalies); view.Verdict == campaign.Pass {
		view.Checks.Promises, _ = checksOf(r.Scenario.Workload)
		view.Checks.AllHeld = len(r.Findings) == 0
	}
	return nil
}

func (run Run) heading(anomalies []anomalyView) heading {
	r := run.Recording
	h := heading{
		Verdict: campaign.Pass, Subject: fmt.Sprintf("%s, seed %d", r.Scenario.Name, r.Seed), Headline: promiseOf(r.Scenario.Workload),
		Note: shrinkNote(run.Shrunk, "This run"), Warnings: slices.Concat(run.Warnings, warningsOf(r.Scenario)), Figures: append(append(recordFigures(r.Records), copyFigures(r.Copies)...), Fact{"simulated", span(r.Simulated)}),
	}
	if run.Case != "" {
		h.Replay = commandLine(run.Command, run.Case, "replay")
	}
	switch {
	case r.Failed():
		h.blame(anomalies)
	case r.Inconclusive != "":
		h.Verdict, h.Headline, h.Detail = campaign.NoVerdict, "This run gives no verdict", capital(r.Inconclusive)+"."
	case len(anomalies) > 0:
		h.Headline = "No anomaly but those that the scenario allows"
	}
	return h
}

func (run Run) addAnomalies(view *runView) error {
	r := run.Recording
	trails := trail.OfAnomalies(r, r.Examples[:min(len(r.Examples), trailsMax)]...)
	for i, f := range r.Findings {
		anomaly := newAnomalyView(f, settingsOf(r.Scenario))
		if i < len(trails) && r.Examples[i].Kind != "" {
			anomaly.Sequence, anomaly.Logs = newSequence(trails[i]), trails[i].Logs
			if records := trails[i].Records; len(records) > 0 && run.Case != "" {
				anomaly.Explain = commandLine(run.Command, run.Case, "explain", "--record", fmt.Sprint(records[0]))
			}
			var err error
			if anomaly.Window, err = window.Around(r.History, r.Examples[i]); err != nil {
				return err
			}
		}
		view.Anomalies = append(view.Anomalies, anomaly)
	}
	slices.SortStableFunc(view.Anomalies, allowedLast)
	return nil
}

func allowedLast(a, b anomalyView) int {
	switch {
	case a.Allowed == b.Allowed:
		return 0
	case a.Allowed:
		return 1
	}
	return -1
}

// addTimelines puts the partitions with an anomaly first.
func (run Run) addTimelines(view *runView) {
	r, scale := run.Recording, view.Axis.Scale
	var wanted []event.Partition
	places := map[event.Partition][]float64{}
	for _, anomaly := range r.Examples {
		wanted, places[anomaly.Partition] = append(wanted, anomaly.Partition), append(places[anomaly.Partition], scale.At(anomaly.Time))
	}
	for _, t := range timeline.All(r.Events, scale, wanted) {
		view.Timelines = append(view.Timelines, timelineView{t, places[t.Partition]})
	}
	slices.SortStableFunc(view.Timelines, func(a, b timelineView) int { return len(b.Anomalies) - len(a.Anomalies) })
	view.TimelinesOmitted = max(0, len(view.Timelines)-timelinesMax)
	view.Timelines = view.Timelines[:len(view.Timelines)-view.TimelinesOmitted]
}

func (run Run) addFaults(view *runView) {
	for _, strike := range run.Recording.Faults {
		row := view.Axis.fault(faultOf(strike))
		row.Remark, row.Scheduled = journal.Effect(strike.Fault.Kind), strike.Fault.String()
		if row.Skipped = strike.Skipped != ""; row.Skipped {
			row.Remark = "Skipped: " + strike.Skipped + "."
		}
		if strike.Beyond != "" {
			row.Remark += " Beyond Kafka's promise: " + strike.Beyond + "."
		}
		view.addFault(row)
	}
}

func faultOf(strike nemesis.Strike) history.Fault {
	return history.Fault{Kind: string(strike.Fault.Kind), Target: strings.Join(strike.Machines, ", "), Start: strike.Time, End: strike.Until}
}

// struck leaves out the faults that were skipped.
func struck(strikes []nemesis.Strike) (faults []history.Fault) {
	for _, strike := range strikes {
		if strike.Skipped == "" {
			faults = append(faults, faultOf(strike))
		}
	}
	return faults
}

// judgementOf sums findings up by kind alone. The examples, if there are any, give their times.
func judgementOf(r workloads.Result, examples []checker.Anomaly) verdict.Verdict {
	judgement := verdict.Verdict{
		Inconclusive: r.Inconclusive,
		Counts:       checker.Counts{SendsOK: r.Records.Acked, SendsFail: r.Records.Failed, SendsInfo: r.Records.Unknown, RecordsRead: r.Records.Read},
	}
	for i, f := range r.Findings {
		example := verdict.Example{Witness: f.Witness}
		if i < len(examples) {
			example.Time = examples[i].Time
		}
		judgement.Add(checker.Kind(f.Kind), f.Count, func() verdict.Example { return example })
	}
	for i, kind := range judgement.Findings {
		judgement.Findings[i].Allowed = !slices.ContainsFunc(r.Findings, func(f workloads.Finding) bool { return f.Kind == string(kind.Kind) && !f.Allowed })
	}
	return judgement
}
