package reports

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// summaryJSON holds the keys that every command with runs gives. They are a
// contract: keys may be added, but never renamed.
type summaryJSON struct {
	Format           int                    `json:"format"`
	Valid            bool                   `json:"valid"`
	Verdict          campaign.Verdict       `json:"verdict"`
	Interrupted      bool                   `json:"interrupted"`
	Runs             int                    `json:"runs"`
	Anomalies        map[string]int         `json:"anomalies"`
	Allowed          map[string]int         `json:"allowed_anomalies"`
	Faults           map[nemesis.Kind]int   `json:"faults"`
	SkippedFaults    map[nemesis.Kind]int   `json:"skipped_faults"`
	Marks            map[workloads.Mark]int `json:"marks"`
	Unreached        []workloads.Mark       `json:"marks_unreached"`
	SimulatedSeconds float64                `json:"simulated_seconds"`
	RecordsAcked     int                    `json:"records_acked"`
	RecordsFailed    int                    `json:"records_failed"`
	RecordsUnknown   int                    `json:"records_unknown"`
	RecordsRead      int                    `json:"records_read"`
	Copies           workloads.Copies       `json:"copies,omitzero"`
	Digest           string                 `json:"digest"`
	Failures         []outcomeJSON          `json:"failures"`
	Inconclusive     []outcomeJSON          `json:"inconclusive"`
}

type outcomeJSON struct {
	Seed       uint64              `json:"seed"`
	Anomalies  []string            `json:"anomalies"`
	Cause      workloads.Cause     `json:"cause,omitempty"`
	Trace      string              `json:"trace"`
	Case       string              `json:"case"`
	Faults     int                 `json:"faults"`
	Findings   []workloads.Finding `json:"findings,omitempty"`
	Reason     string              `json:"reason,omitempty"`
	Stack      string              `json:"stack,omitempty"`
	ShrunkFrom *sizeJSON           `json:"shrunk_from,omitempty"`
}

type caseJSON struct {
	Case          string           `json:"case"`
	Seed          uint64           `json:"seed"`
	Expect        campaign.Verdict `json:"expect"`
	Status        campaign.Status  `json:"status"`
	Trace         string           `json:"trace"`
	TraceRecorded string           `json:"trace_recorded"`
	SameTrace     bool             `json:"same_trace"`
	Updated       bool             `json:"updated"`
}

// SweepJSON writes a sweep as one JSON object.
func SweepJSON(out io.Writer, sweep *campaign.Sweep) error {
	s, summary := sweep.Plan.Scenario, summarize(&sweep.Summary, sweep.Verdict())
	if sweep.Shrunk != nil {
		summary.Failures[0].ShrunkFrom = originalJSON(sweep.Shrunk)
	}
	return JSON(out, struct {
		summaryJSON
		Scenario  string             `json:"scenario"`
		FirstSeed uint64             `json:"first_seed"`
		Settings  []scenario.Setting `json:"settings"`
		Ignored   []string           `json:"ignored"`
		Warnings  []string           `json:"warnings"`
		Report    string             `json:"report,omitempty"`
	}{summary, s.Name, sweep.Plan.First, safetyOf(sweep), append([]string{}, s.Ignored...), append([]string{}, s.Warnings...), sweep.Report})
}

// ReplayJSON writes a replay as one JSON object.
func ReplayJSON(out io.Writer, replay *campaign.Replay) error {
	cases := make([]caseJSON, len(replay.Cases))
	for i, r := range replay.Cases {
		cases[i] = caseJSON{r.Case.Path, r.Outcome.Seed, r.Case.Expect, r.Status, r.Outcome.Trace, r.Case.Trace, r.SameTrace(), r.Updated}
	}
	return JSON(out, struct {
		summaryJSON
		Cases []caseJSON `json:"cases"`
	}{summarize(&replay.Summary, replay.Verdict()), cases})
}

func summarize(s *campaign.Summary, verdict campaign.Verdict) summaryJSON {
	return summaryJSON{
		Format: 1, Valid: verdict == campaign.Pass, Verdict: verdict, Interrupted: s.Interrupted, Runs: s.Runs,
		Anomalies: s.Anomalies, Allowed: s.Allowed, Faults: s.Faults, SkippedFaults: s.Skipped, Marks: s.Marks, Unreached: s.Unreached(),
		SimulatedSeconds: float64(s.Simulated.Milliseconds()) / 1000,
		RecordsAcked:     s.Records.Acked, RecordsFailed: s.Records.Failed, RecordsUnknown: s.Records.Unknown, RecordsRead: s.Records.Read,
		Copies: s.Copies, Digest: s.Digest(), Failures: outcomesJSON(s.Failures), Inconclusive: outcomesJSON(s.Inconclusive),
	}
}

func outcomesJSON(outcomes []campaign.Outcome) []outcomeJSON {
	converted := make([]outcomeJSON, len(outcomes))
	for i, o := range outcomes {
		converted[i] = outcomeJSON{
			Seed: o.Seed, Anomalies: o.Kinds(), Trace: o.Trace, Case: o.Case, Faults: o.Faults,
			Findings: o.Findings, Reason: o.Inconclusive, Stack: o.Stack,
		}
		if len(o.Findings) > 0 {
			converted[i].Cause = o.Findings[0].Cause
		}
	}
	return converted
}

// JSON writes a value indented, with every character that could steer a terminal escaped.
func JSON[T any](out io.Writer, value T) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	var escaped strings.Builder
	for _, r := range string(content) + "\n" {
		if r == '\n' || unicode.IsGraphic(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err = io.WriteString(out, escaped.String())
	return err
}
