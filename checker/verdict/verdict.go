// Package verdict sums up the anomalies of a history by kind, whichever rules found them.
package verdict

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
)

// examplesMax bounds the examples of a finding.
const examplesMax = 8

// Verdict is the judgement of one history.
type Verdict struct {
	Findings []Finding
	Counts   checker.Counts
	// Inconclusive says why the absence of anomalies would prove nothing, if it would not.
	Inconclusive string
}

// Finding is all anomalies of one kind.
type Finding struct {
	Kind     checker.Kind `json:"kind"`
	Meaning  string       `json:"meaning"`
	Count    int          `json:"count"`
	Allowed  bool         `json:"allowed"` // it does not make the history invalid
	Examples []Example    `json:"examples"`
}

// Example is one anomaly.
type Example struct {
	Witness string        `json:"witness"`         // in a sentence or a few
	Time    time.Duration `json:"time_ns"`         // when it showed
	Lines   []int         `json:"lines,omitempty"` // of a Jepsen history that the witness names
}

// Of sums up the result of checker.Check.
func Of(result checker.Result) Verdict {
	v := Verdict{Counts: result.Counts, Inconclusive: result.Inconclusive}
	for _, anomaly := range result.Anomalies {
		v.Add(anomaly.Kind, anomaly.Count, func() Example { return Example{Witness: anomaly.String(), Time: anomaly.Time} })
	}
	return v
}

// Add counts anomalies, and asks for their example if the kind has too few.
func (v *Verdict) Add(kind checker.Kind, count int, example func() Example) {
	i := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Kind == kind })
	if i < 0 {
		i = len(v.Findings)
		v.Findings = append(v.Findings, Finding{Kind: kind, Meaning: kind.Meaning()})
	}
	finding := &v.Findings[i]
	if finding.Count += count; len(finding.Examples) < examplesMax {
		finding.Examples = append(finding.Examples, example())
	}
}

// Failed tells whether there is an anomaly that is not allowed.
func (v Verdict) Failed() bool {
	return slices.ContainsFunc(v.Findings, func(f Finding) bool { return !f.Allowed })
}

// Valid tells whether the history proves that every promise held.
func (v Verdict) Valid() bool { return !v.Failed() && v.Inconclusive == "" }
