package reports

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Overview writes the report of many runs, as a page and as Markdown.
type Overview struct {
	// Command is the words that start kafsim, for the lines that a user pastes.
	Command []string
	// Pages has the paths of the runs' own reports, by those of their cases.
	Pages map[string]string
}

type overviewView struct {
	heading
	Groups   []*problemView
	Allowed  []string
	Faults   []countView
	Marks    []countView
	Checks   checksView
	Untested []Fact
	Setup    setupView
	Runs     int
	Digest   string
}

// problemView is the runs that show one kind of anomaly with one cause, or that give no verdict.
type problemView struct {
	anomalyView
	Runs  int
	Seeds []seedView // the first few
}

type seedView struct {
	Seed       uint64
	Case, Page string // links
}

type countView struct {
	Name, About    string
	Count, Skipped int
	Share          int // of the widest bar, in percent
}

// WriteSweep puts report.html and summary.md into the sweep's directory, and returns the path of the page.
func (o Overview) WriteSweep(sweep *campaign.Sweep) (string, error) {
	s := sweep.Plan.Scenario
	view := o.view(&sweep.Summary, settingsOf(s), sweep.Plan.Out)
	view.Verdict, view.Subject, view.Warnings, view.Setup = sweep.Verdict(), s.Name+", seeds "+seedRange(sweep), warningsOf(s), scenarioView(s, drawnBy(sweep)...)
	view.Note = shrinkNote(sweep.Shrunk, "The first failure")
	if sweep.Runs == 1 {
		view.Subject = s.Name + ", seed " + seedRange(sweep)
	}
	if view.Headline == "" {
		view.Headline = strings.TrimSuffix(sweepSentence(sweep), ".")
	} else {
		view.Detail = sweepSentence(sweep)
	}
	checked, untouched := scopeOf(sweep)
	view.Checks, view.Untested = checksView{checked, view.Verdict == campaign.Pass && len(sweep.Allowed) == 0}, untested(sweep, untouched)
	view.Page = cmp.Or(view.Page, link(sweep.Plan.Out, o.Pages[""]))
	return writeFiles(sweep.Plan.Out, pageFile(pageName, "overview.html", view), file{"summary.md", view.markdown})
}

// WriteCases puts cases.html and cases.md into a directory, and returns the path of the page.
func (o Overview) WriteCases(directory string, replay *campaign.Replay) (string, error) {
	view := o.view(&replay.Summary, nil, directory)
	view.Verdict, view.Subject, view.Detail = replay.Verdict(), count(len(replay.Cases), "case"), replaySentence(replay)
	if view.Verdict == campaign.Pass {
		view.heading = heading{Verdict: view.Verdict, Subject: view.Subject, Headline: "Each case does what it expects", Detail: view.Detail, Figures: view.Figures}
	}
	view.Headline = cmp.Or(view.Headline, "Not every case does what it expects")
	return writeFiles(directory, pageFile("cases.html", "overview.html", view), file{"cases.md", view.markdown})
}

func (o Overview) view(s *campaign.Summary, settings []scenario.Setting, directory string) *overviewView {
	view := &overviewView{Runs: s.Runs, Digest: s.Digest(), Allowed: tally(s.Allowed)}
	view.Figures = append(append(recordFigures(s.Records), copyFigures(s.Copies)...), Fact{"simulated in " + count(s.Runs, "run"), span(s.Simulated)})
	for _, outcome := range slices.Concat(s.Failures, s.Inconclusive) {
		seed := seedView{outcome.Seed, link(directory, outcome.Case), ""}
		if outcome.Case != "" {
			seed.Page = link(directory, o.Pages[outcome.Case])
		}
		for _, f := range outcome.Findings {
			view.addProblem(newAnomalyView(f, settings), seed)
		}
		if len(outcome.Findings) == 0 {
			view.addProblem(anomalyView{
				Finding: workloads.Finding{Kind: "no verdict", Count: 1}, Meaning: "A run proved nothing", Witnesses: []string{capital(outcome.Inconclusive) + "."},
			}, seed)
		}
	}
	if len(s.Failures) > 0 {
		anomalies := make([]anomalyView, len(view.Groups))
		for i, group := range view.Groups {
			anomalies[i] = group.anomalyView
		}
		if view.blame(anomalies); s.Failures[0].Case != "" {
			view.Replay = commandLine(o.Command, s.Failures[0].Case, "replay")
		}
		view.Page = view.Groups[0].Seeds[0].Page
	}
	for _, info := range nemesis.Kinds() {
		if s.Faults[info.Kind]+s.Skipped[info.Kind] > 0 {
			view.Faults = append(view.Faults, countView{Name: string(info.Kind), About: info.About, Count: s.Faults[info.Kind], Skipped: s.Skipped[info.Kind]})
		}
	}
	for _, mark := range slices.Sorted(maps.Keys(s.Marks)) {
		view.Marks = append(view.Marks, countView{Name: string(mark), Count: s.Marks[mark]})
	}
	rank(view.Faults, 1)
	rank(view.Marks, s.Runs)
	return view
}

// rank puts the largest first, and gives a full bar to that or to full.
func rank(counts []countView, full int) {
	slices.SortStableFunc(counts, func(a, b countView) int { return b.Count - a.Count })
	for i := range counts {
		counts[i].Share = 100 * counts[i].Count / max(full, counts[0].Count)
	}
}

func (v *overviewView) addProblem(f anomalyView, seed seedView) {
	const seedsMax = 100
	i := slices.IndexFunc(v.Groups, func(g *problemView) bool { return g.Kind == f.Kind && g.Cause == f.Cause })
	if i < 0 {
		i, v.Groups = len(v.Groups), append(v.Groups, &problemView{anomalyView: f})
	} else {
		v.Groups[i].Count += f.Count
	}
	group := v.Groups[i]
	if group.Runs++; len(group.Seeds) < seedsMax {
		group.Seeds = append(group.Seeds, seed)
	}
}

// SeedList names the first few seeds.
func (p *problemView) SeedList() string {
	var seeds []string
	for _, seed := range p.Seeds[:min(len(p.Seeds), 10)] {
		seeds = append(seeds, fmt.Sprint(seed.Seed))
	}
	if more := p.Runs - len(seeds); more > 0 {
		return strings.Join(seeds, ", ") + " and " + number(more) + " more"
	}
	return strings.Join(seeds, ", ")
}

// link is the relative URL of a file, or empty if there is none.
func link(directory, path string) string {
	from, errFrom := filepath.Abs(directory)
	to, errTo := filepath.Abs(path)
	relative, err := filepath.Rel(from, to)
	if path == "" || cmp.Or(errFrom, errTo, err) != nil {
		return ""
	}
	return (&url.URL{Path: "./" + filepath.ToSlash(relative)}).String()
}
