package workloads

import (
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/workloads/internal/program"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Copies counts what connectors or mirrors did, in one run or in many.
type Copies struct {
	// Copied counts the records that arrived, and Repeated their further copies.
	Copied   int `json:"records_copied"`
	Repeated int `json:"repeated_copies"`
	// Translations counts the checkpoints of mirrors.
	Translations int `json:"offsets_translated,omitempty"`

	// Failovers counts the sites that were lost. Lost and ProcessedAgain count records.
	Failovers      int `json:"failovers,omitempty"`
	Lost           int `json:"records_lost"`
	ProcessedAgain int `json:"records_processed_again"`
	// Recovery adds up the times from a loss until the moved group had caught up, and RecoveryMax is the longest.
	Recovery    time.Duration `json:"recovery_ns,omitempty"`
	RecoveryMax time.Duration `json:"recovery_max_ns,omitempty"`
}

// Add takes in the counts of other runs.
func (c *Copies) Add(other Copies) {
	c.Copied, c.Repeated, c.Translations = c.Copied+other.Copied, c.Repeated+other.Repeated, c.Translations+other.Translations
	c.Failovers, c.Lost, c.ProcessedAgain = c.Failovers+other.Failovers, c.Lost+other.Lost, c.ProcessedAgain+other.ProcessedAgain
	c.Recovery, c.RecoveryMax = c.Recovery+other.Recovery, max(c.RecoveryMax, other.RecoveryMax)
}

// judgeCopies adds the verdict on each route of a program that has records copied.
func (t *trial) judgeCopies(result *Result) {
	courier, ok := t.program.(program.Courier)
	if !ok {
		return
	}
	if t.scenario.Workload.Program == scenario.ConnectSource {
		result.Findings = t.asSourceFindings(result.Findings)
	}
	copies := &result.Copies
	for _, route := range courier.Routes() {
		verdict := transfer.Check(route)
		copies.Add(Copies{
			Copied: verdict.Copied, Repeated: verdict.Repeated, Translations: len(route.Translations),
			Lost: verdict.Cost.Lost, ProcessedAgain: verdict.Cost.ProcessedAgain,
		})
		if route.Failover != nil {
			copies.Failovers, copies.Recovery = 1, max(copies.Recovery, verdict.Cost.Recovery)
		}
		inquest := newInquest(t, route, courier.Failure())
		for _, anomaly := range verdict.Anomalies {
			b := inquest.blame(anomaly)
			finding := Finding{
				Kind: string(anomaly.Kind), Count: 1, Cause: b.cause, Advice: b.advice, Ticket: b.ticket,
				Allowed: b.cause != CauseBug && slices.Contains(t.scenario.Allow, string(anomaly.Kind)),
			}
			if !slices.ContainsFunc(result.Findings, func(f Finding) bool { return f.Kind == finding.Kind && f.Cause == finding.Cause }) {
				finding.Witness, finding.Story = anomaly.String(), b.story()
			}
			result.Findings = merged(result.Findings, finding)
		}
	}
	if copies.RecoveryMax = copies.Recovery; copies.Copied == 0 && result.Inconclusive == "" {
		result.Inconclusive = "no record was copied"
	}
}

// asSourceFindings drops the duplicates of a producer without idempotence, since the route
// is judged by its own promise, and turns advice for a producer into that for the connector's.
func (t *trial) asSourceFindings(findings []Finding) []Finding {
	findings = slices.DeleteFunc(findings, func(f Finding) bool {
		return f.Kind == string(checker.Duplicate) && f.Cause == CauseSettings && !t.scenario.Connect.Worker.ExactlyOnce
	})
	for i := range findings {
		findings[i].Advice = rescoped(findings[i].Advice, "producer.", "connector.producer.override.")
	}
	return findings
}

func rescoped(advice []string, from, to string) []string {
	advice = slices.Clone(advice)
	for i, assignment := range advice {
		if rest, found := strings.CutPrefix(assignment, from); found {
			advice[i] = to + rest
		}
	}
	return advice
}
