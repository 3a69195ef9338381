package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/workloads/campaign"
)

// Replay writes one case in full. Of several, it lists all and tells what went
// wrong in those whose expectation did not hold.
func (t Terminal) Replay(replay *campaign.Replay) error {
	p := page{Terminal: t}
	alone := len(replay.Cases) == 1 && !replay.Interrupted
	if alone {
		s := replay.Cases[0].Case.Scenario
		p.scenario(s.Name, setupOf(s), s.Safety)
		p.heading("Tried")
		p.field("Seed", fmt.Sprint(replay.Cases[0].Outcome.Seed))
		p.field("Trace", replay.Cases[0].Outcome.Trace)
		p.totals(&replay.Summary)
	}
	for _, r := range replay.Cases {
		if !alone && (r.Status == campaign.Broken || r.Status == campaign.Undecided) {
			p.heading(r.Case.Path)
		} else if !alone {
			continue
		}
		p.outcome(r.Outcome)
	}
	p.heading("Cases")
	for _, r := range replay.Cases {
		p.paint(statusStyles[r.Status], fmt.Sprintf("  %-13s", r.Status))
		p.line(plain, r.Case.Path)
		p.hang(plain, strings.Repeat(" ", 15), expectation(r)+" "+traceNote(r))
	}
	p.verdict(replay.Verdict(), replaySentence(replay))
	if i := slices.IndexFunc(replay.Cases, func(r campaign.Replayed) bool { return r.Status == campaign.Stale }); i >= 0 {
		p.replayLine("Search for the failure again with:", replay.Cases[i].Case.Path, "--update")
	}
	return p.flush()
}

var statusStyles = map[campaign.Status]style{campaign.Held: green, campaign.Broken: red, campaign.Stale: yellow, campaign.Undecided: yellow}

func expectation(r campaign.Replayed) string {
	expected := "a pass"
	if r.Case.Expect == campaign.Fail {
		expected = fmt.Sprintf("%s (cause: %s)", r.Case.Anomalies[0], r.Case.Cause)
	}
	switch {
	case r.Status == campaign.Held:
		return "Expected " + expected + ", and got it."
	case len(r.Outcome.Findings) == 0 && r.Outcome.Inconclusive == "":
		return "Expected " + expected + ", but it passes."
	}
	return "Expected " + expected + ", but got " + problem(r.Outcome) + "."
}

func traceNote(r campaign.Replayed) string {
	switch {
	case r.Updated:
		return fmt.Sprintf("Updated to seed %d and trace %s.", r.Case.Seed, r.Case.Trace)
	case r.SameTrace():
		return "The trace is the same."
	}
	return fmt.Sprintf("The trace differs: it is %s, and was %s in kafsim %s.", r.Outcome.Trace, r.Case.Trace, r.Case.Version)
}

func replaySentence(replay *campaign.Replay) string {
	var parts []string
	for _, status := range []campaign.Status{campaign.Broken, campaign.Stale, campaign.Undecided, campaign.Held} {
		if n := replay.Count(status); n > 0 {
			parts = append(parts, number(n)+" "+string(status))
		}
	}
	sentence := "Replayed " + count(len(replay.Cases), "case")
	if replay.Interrupted {
		sentence = "Interrupted after " + count(len(replay.Cases), "case")
	}
	if len(parts) > 0 {
		sentence += ": " + strings.Join(parts, ", ")
	}
	return sentence + "."
}
