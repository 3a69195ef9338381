package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/live/realcluster"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// RealRun is a run against a real cluster.
type RealRun struct {
	*realcluster.Result
	Report string // the path of its page, if one was written
}

// Verdict sums the run up.
func (r RealRun) Verdict() campaign.Verdict {
	switch {
	case r.Failed():
		return campaign.Fail
	case r.Inconclusive != "":
		return campaign.NoVerdict
	}
	return campaign.Pass
}

// Observed prepares the run's report.
func (r RealRun) Observed() Observed {
	result := workloads.Result{Findings: r.Findings, Inconclusive: r.Inconclusive, Records: r.Records}
	return Observed{
		Subject: r.Scenario.Name + " on " + r.Cluster, History: r.History, Faults: r.Faults, Judgement: judgementOf(result, r.Anomalies),
		Findings: r.Findings, Setup: r.facts(), Settings: slices.DeleteFunc(settingsOf(r.Scenario), realcluster.Ignores), Warnings: r.Warnings,
	}
}

func (r RealRun) facts() []Fact {
	s := r.Scenario
	facts := slices.Concat(
		[]Fact{{"Cluster", count(r.Brokers, "real broker") + " at " + strings.ReplaceAll(r.Cluster, ",", ", ")}},
		slices.DeleteFunc(clusterOf(s), func(f Fact) bool { return f.Name == "Cluster" }),
		[]Fact{{"Traffic", trafficOf(s.Workload) + "; through franz-go, for " + span(s.Workload.Duration)}},
	)
	switch consumer := s.ConsumerFor(r.Seed); {
	case !s.Workload.Program.UsesGroups():
		return facts
	case consumer.GroupProtocol == config.ProtocolConsumer:
		return append(facts, Fact{"Protocol", "consumer (KIP-848) if the cluster has it, and else classic"})
	default:
		return append(facts, Fact{"Protocol", "classic, with the assignor " + consumer.Assignors[0].String()})
	}
}

func (r RealRun) faultCounts() map[nemesis.Kind]int {
	counts := map[nemesis.Kind]int{}
	for _, fault := range r.Faults {
		counts[nemesis.Kind(fault.Kind)]++
	}
	return counts
}

// outcome holds the findings that fail the run.
func (r RealRun) outcome() campaign.Outcome {
	return campaign.Outcome{
		Seed: r.Seed, Faults: len(r.Faults), Inconclusive: r.Inconclusive,
		Findings: slices.DeleteFunc(slices.Clone(r.Findings), func(f workloads.Finding) bool { return f.Allowed }),
	}
}

func (r RealRun) anomalyCounts() (all, allowed map[string]int) {
	all, allowed = map[string]int{}, map[string]int{}
	for _, f := range r.Findings {
		if all[f.Kind] += f.Count; f.Allowed {
			allowed[f.Kind] += f.Count
		}
	}
	return all, allowed
}

// RealRun writes what was run and tried, what went wrong, and last the verdict.
func (t Terminal) RealRun(r RealRun) error {
	p := page{Terminal: t}
	p.heading("Scenario " + r.Scenario.Name)
	for _, f := range r.facts() {
		p.field(f.Name, f.Text)
	}
	p.safety(r.Scenario.Safety)
	p.heading("Tried")
	p.field("Observed", span(r.History.End))
	p.field("Records", fmt.Sprintf("%s acknowledged, %s of unknown fate, %s read", number(r.Records.Acked), number(r.Records.Unknown), number(r.Records.Read)))
	if len(r.Faults) == 0 {
		p.field("Faults", "none; --fault-command adds them")
	}
	p.items("Faults", tally(r.faultCounts()))
	_, allowed := r.anomalyCounts()
	p.items("Allowed", tally(allowed))
	p.items("Left behind", slices.Clone(r.LeftBehind))
	p.findings("", r.outcome().Findings)
	p.verdict(r.Verdict(), r.sentence())
	if r.Report != "" {
		p.reportLine(r.Report)
	}
	return p.flush()
}

func (r RealRun) sentence() string {
	switch {
	case r.Failed() && r.Inconclusive != "":
		return fmt.Sprintf("The run shows %s. It is incomplete: %s.", problem(r.outcome()), r.Inconclusive)
	case r.Failed():
		return fmt.Sprintf("The run shows %s.", problem(r.outcome()))
	case r.Inconclusive != "":
		return fmt.Sprintf("The run proves nothing: %s.", strings.TrimSuffix(r.Inconclusive, "."))
	case len(r.Findings) > 0:
		return "No anomaly but those that the scenario allows."
	case len(r.Faults) == 0:
		return "No record was lost, duplicated or reordered, but no fault struck either."
	}
	return fmt.Sprintf("No record was lost, duplicated or reordered under %s.", count(len(r.Faults), "fault"))
}

// RealRunJSON writes the keys of a sweep with one run. What only a simulation has is empty.
func RealRunJSON(out io.Writer, r RealRun) error {
	verdict := r.Verdict()
	summary := summaryJSON{
		Format: 1, Valid: verdict == campaign.Pass, Verdict: verdict, Interrupted: r.Interrupted, Runs: 1,
		Faults: r.faultCounts(), SkippedFaults: map[nemesis.Kind]int{}, Marks: map[workloads.Mark]int{},
		RecordsAcked: r.Records.Acked, RecordsFailed: r.Records.Failed, RecordsUnknown: r.Records.Unknown, RecordsRead: r.Records.Read,
		Failures: []outcomeJSON{}, Inconclusive: []outcomeJSON{},
	}
	summary.Anomalies, summary.Allowed = r.anomalyCounts()
	if outcomes := outcomesJSON([]campaign.Outcome{r.outcome()}); verdict == campaign.Fail {
		summary.Failures = outcomes
	} else if verdict == campaign.NoVerdict {
		summary.Inconclusive = outcomes
	}
	return JSON(out, struct {
		summaryJSON
		Scenario        string             `json:"scenario"`
		Cluster         string             `json:"cluster"`
		ID              string             `json:"id"`
		Replayable      bool               `json:"replayable"`
		ObservedSeconds float64            `json:"observed_seconds"`
		Settings        []scenario.Setting `json:"settings"`
		Warnings        []string           `json:"warnings"`
		LeftBehind      []string           `json:"left_behind"`
		Report          string             `json:"report,omitempty"`
	}{
		summary, r.Scenario.Name, r.Cluster, r.ID, false, float64(r.History.End.Milliseconds()) / 1000,
		r.Scenario.Safety, append([]string{}, r.Warnings...), append([]string{}, r.LeftBehind...), r.Report,
	})
}
