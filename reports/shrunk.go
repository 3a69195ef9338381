package reports

import (
	"fmt"
	"io"
	"slices"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
)

// Shrunk writes what is left of a case, and how to replay that.
func (t Terminal) Shrunk(shrunk *campaign.Shrunk) error {
	p := page{Terminal: t}
	p.outcome(shrunk.Outcome)
	p.shrunk(shrunk)
	p.gap()
	p.replayLine("Replay it with:", shrunk.Case.Path)
	return p.flush()
}

func (p *page) shrunk(s *campaign.Shrunk) {
	const faultsMax = 12
	if s.After == s.Before {
		p.heading(fmt.Sprintf("Seed %d got no smaller in %s", s.Outcome.Seed, count(s.Runs, "run")))
		return
	}
	p.heading(fmt.Sprintf("Seed %d was shrunk in %s", s.Outcome.Seed, count(s.Runs, "run")))
	p.field("From", sizeOf(s.Before))
	p.field("To", sizeOf(s.After))
	name := "Faults"
	for _, fault := range s.Case.Schedule[:min(len(s.Case.Schedule), faultsMax)] {
		p.field(name, fault.String())
		name = ""
	}
	if more := len(s.Case.Schedule) - faultsMax; more > 0 {
		p.field("", "and "+number(more)+" more")
	}
	if len(s.Case.Schedule) > 0 {
		p.field("", "(these times count from the start of the workload)")
	}
	name = "Left out"
	for _, f := range s.Original.Findings {
		if !slices.ContainsFunc(s.Outcome.Findings, func(kept workloads.Finding) bool { return kept.Kind == f.Kind && kept.Cause == f.Cause }) {
			p.field(name, fmt.Sprintf("%s × %s (cause: %s), which --no-shrink explains", f.Kind, number(f.Count), f.Cause))
			name = ""
		}
	}
}

func sizeOf(size campaign.Size) string {
	return fmt.Sprintf("%s, %s, %s", count(size.Faults, "fault"), count(size.Clients, "client"), span(size.Duration))
}

type sizeJSON struct {
	Trace   string  `json:"trace"`
	Faults  int     `json:"faults"`
	Clients int     `json:"clients"`
	Seconds float64 `json:"seconds"`
}

func originalJSON(s *campaign.Shrunk) *sizeJSON {
	return &sizeJSON{s.Original.Trace, s.Before.Faults, s.Before.Clients, s.Before.Duration.Seconds()}
}

// ShrunkJSON writes a shrunk case as one JSON object.
func ShrunkJSON(out io.Writer, s *campaign.Shrunk) error {
	outcome := outcomesJSON([]campaign.Outcome{s.Outcome})[0]
	outcome.ShrunkFrom = originalJSON(s)
	return JSON(out, struct {
		Format int `json:"format"`
		outcomeJSON
		Clients int     `json:"clients"`
		Seconds float64 `json:"seconds"`
		Runs    int     `json:"runs"`
	}{1, outcome, s.After.Clients, s.After.Duration.Seconds(), s.Runs})
}
