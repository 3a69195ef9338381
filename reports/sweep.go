package reports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/workloads/campaign"
)

// Sweep writes what was run and tried, what went wrong, and last the verdict,
// where a terminal leaves it in view.
func (t Terminal) Sweep(sweep *campaign.Sweep) error {
	p := page{Terminal: t}
	s := sweep.Plan.Scenario
	p.scenario(s.Name, setupOf(s, drawnBy(sweep)...), safetyOf(sweep))
	if sweep.Runs > 0 {
		p.heading("Tried")
		p.field("Seeds", seedRange(sweep))
		p.totals(&sweep.Summary)
	}
	p.examples(sweep.Failures)
	if sweep.Shrunk != nil {
		p.shrunk(sweep.Shrunk)
	}
	p.examples(sweep.Inconclusive)
	if others := slices.Concat(sweep.Failures, sweep.Inconclusive); len(others) > 1 {
		p.heading("Seeds that did not pass")
		p.table(seedsByProblem(others))
	}
	p.verdict(sweep.Verdict(), sweepSentence(sweep))
	p.howToRepeat(sweep)
	if sweep.Report != "" {
		p.reportLine(sweep.Report)
	}
	return p.flush()
}

func seedRange(sweep *campaign.Sweep) string {
	plan, runs := sweep.Plan, sweep.Runs-sweep.Stragglers
	seeds := strconv.FormatUint(plan.Seed(0), 10)
	if runs > 1 {
		seeds += fmt.Sprintf(" to %d", plan.Seed(uint64(runs)-1))
	}
	switch {
	case plan.Shard.Count > 1:
		seeds += fmt.Sprintf(", in steps of %d (shard %d of %[1]d)", plan.Shard.Count, plan.Shard.Index)
	case sweep.Stragglers > 0:
		seeds += fmt.Sprintf(", and %s beyond that did not pass", number(sweep.Stragglers))
	}
	return seeds
}

// problem names what is gravest about a run.
func problem(o campaign.Outcome) string {
	switch {
	case len(o.Findings) > 0:
		return fmt.Sprintf("%s (cause: %s)", o.Findings[0].Kind, o.Findings[0].Cause)
	case o.Stack != "":
		return "a fault in kafsim itself"
	}
	return "no verdict"
}

// examples tells in full the first run of each problem, up to a few.
func (p *page) examples(outcomes []campaign.Outcome) {
	const examplesMax = 3
	var told []string
	for _, o := range outcomes {
		if len(told) < examplesMax && !slices.Contains(told, problem(o)) {
			told = append(told, problem(o))
			p.outcome(o)
		}
	}
}

func seedsByProblem(outcomes []campaign.Outcome) [][]string {
	var problems []string
	seeds := map[string][]string{}
	for _, o := range outcomes {
		name := problem(o)
		if seeds[name] == nil {
			problems = append(problems, name)
		}
		seeds[name] = append(seeds[name], strconv.FormatUint(o.Seed, 10))
	}
	rows := make([][]string, len(problems))
	for i, name := range problems {
		rows[i] = []string{name, few(seeds[name], 10)}
	}
	return rows
}

func sweepSentence(sweep *campaign.Sweep) string {
	var sentences []string
	runs := count(sweep.Runs, "seed")
	if sweep.Interrupted {
		sentences = append(sentences, "Interrupted after "+runs+".")
	}
	switch failures := sweep.Failures; {
	case len(failures) > 0 && sweep.Plan.KeepGoing:
		sentences = append(sentences, fmt.Sprintf("%s of %s failed; the first is seed %d.", number(len(failures)), runs, failures[0].Seed))
	case len(failures) > 0:
		sentences = append(sentences, fmt.Sprintf("Seed %d shows %s.", failures[0].Seed, problem(failures[0])))
	case sweep.Verdict() == campaign.Pass && len(sweep.Allowed) > 0:
		sentences = append(sentences, "No anomaly in "+runs+" but those that the scenario allows.")
	case sweep.Verdict() == campaign.Pass && sweep.Plan.Scenario.Varies():
		sentences = append(sentences, "No anomaly in "+runs+".")
	case sweep.Verdict() == campaign.Pass:
		sentences = append(sentences, promiseOf(sweep.Plan.Scenario.Workload)+", in "+runs+".")
	case sweep.Runs > len(sweep.Inconclusive):
		sentences = append(sentences, "No failure so far.")
	}
	if len(sweep.Inconclusive) > 0 {
		sentences = append(sentences, fmt.Sprintf("%s of %s proved nothing.", number(len(sweep.Inconclusive)), runs))
	}
	return strings.Join(sentences, " ")
}

func (p *page) howToRepeat(sweep *campaign.Sweep) {
	others := slices.Concat(sweep.Failures, sweep.Inconclusive)
	switch {
	case len(others) == 0:
	case others[0].Case == "":
		p.line(plain, fmt.Sprintf("To see it again, run the same scenario with --seed %d --seeds 1.", others[0].Seed))
	default:
		p.replayLine(fmt.Sprintf("Replay seed %d with:", others[0].Seed), others[0].Case)
	}
}
