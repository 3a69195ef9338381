package campaign

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"time"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// Summary adds up runs. It grows only by those that did not pass.
type Summary struct {
	Runs      int
	Simulated time.Duration
	Records   workloads.Records
	Copies    workloads.Copies
	// Faults counts the faults that struck, and Skipped those that came due and did not.
	Faults, Skipped map[nemesis.Kind]int
	// Marks counts the runs that reached each rare situation.
	Marks map[workloads.Mark]int
	// Anomalies adds up the counts of all findings by kind. Allowed is the part that fails no run.
	Anomalies, Allowed map[string]int

	// Failures are the runs with an anomaly that is not allowed, and
	// Inconclusive the others that give no verdict.
	Failures, Inconclusive []Outcome
	// Interrupted is set if the runs were cancelled before their end.
	Interrupted bool

	digest hash.Hash
}

// Outcome is what is kept of a run that did not pass.
type Outcome struct {
	Seed   uint64
	Trace  string
	Faults int // in its schedule
	// Findings are those that are not allowed, the gravest first.
	Findings []workloads.Finding
	// Inconclusive and Stack are as in workloads.Result.
	Inconclusive, Stack string
	// Case is the path of its case, if there is one.
	Case string
}

// Kinds returns the kinds of anomaly, once each and the gravest first.
func (o Outcome) Kinds() []string {
	kinds := []string{}
	for _, finding := range o.Findings {
		if !slices.Contains(kinds, finding.Kind) {
			kinds = append(kinds, finding.Kind)
		}
	}
	return kinds
}

// Verdict is what runs say on the whole.
type Verdict string

// The verdicts.
const (
	Pass      Verdict = "pass"
	Fail      Verdict = "fail"
	NoVerdict Verdict = "no-verdict"
)

func newSummary() Summary {
	return Summary{
		Faults: map[nemesis.Kind]int{}, Skipped: map[nemesis.Kind]int{}, Marks: map[workloads.Mark]int{},
		Anomalies: map[string]int{}, Allowed: map[string]int{}, digest: sha256.New(),
	}
}

// Digest stands for the trace hashes of all runs, in order.
func (s *Summary) Digest() string { return hex.EncodeToString(s.digest.Sum(nil)[:16]) }

// Unreached lists the rare situations that no run came to.
func (s *Summary) Unreached() []workloads.Mark {
	return slices.DeleteFunc(workloads.Marks(), func(mark workloads.Mark) bool { return s.Marks[mark] > 0 })
}

func (s *Summary) add(t trial, casePath string) {
	s.Runs++
	s.digest.Write(binary.BigEndian.AppendUint64(nil, t.Trace))
	s.Simulated += t.Simulated
	s.Records.Acked += t.Records.Acked
	s.Records.Failed += t.Records.Failed
	s.Records.Unknown += t.Records.Unknown
	s.Copies.Add(t.Copies)
	s.Records.Read += t.Records.Read
	for kind, count := range t.struck {
		s.Faults[kind] += count
	}
	for kind, count := range t.skipped {
		s.Skipped[kind] += count
	}
	for mark, count := range t.Marks {
		if count > 0 {
			s.Marks[mark]++
		}
	}
	for _, finding := range t.Findings {
		s.Anomalies[finding.Kind] += finding.Count
		if finding.Allowed {
			s.Allowed[finding.Kind] += finding.Count
		}
	}
	switch {
	case t.Failed():
		s.Failures = append(s.Failures, t.outcome(casePath))
	case t.Inconclusive != "":
		s.Inconclusive = append(s.Inconclusive, t.outcome(casePath))
	}
}

func (t trial) outcome(casePath string) Outcome {
	return Outcome{
		Seed: t.seed, Trace: fmt.Sprintf("%016x", t.Trace), Faults: len(t.schedule),
		Findings:     slices.DeleteFunc(slices.Clone(t.Findings), func(f workloads.Finding) bool { return f.Allowed }),
		Inconclusive: t.Inconclusive, Stack: t.Stack, Case: casePath,
	}
}
