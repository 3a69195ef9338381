package reports

import (
	"io"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/campaign"
)

type benchView struct {
	heading
	Facts      []Fact
	Tables     []figureTable
	Notes      []string
	Commands   []Fact
	Properties string
	Charts     []cellChart
	Predicted  bool
}

// Word says where the figures are from, which matters more here than a verdict.
func (v benchView) Word() string {
	if v.Predicted {
		return "PREDICTED"
	}
	return "MEASURED"
}

// WriteBench writes a benchmark's page, CSV and JSON into a directory, and returns the path of the page.
// The command is the words that start kafsim.
func WriteBench(directory string, command []string, r *bench.Result) (string, error) {
	view := benchView{
		heading: heading{Subject: r.Scenario + ", " + count(len(r.Cells), "cell"), Headline: benchTitle(r), Detail: benchSentence(r)},
		Facts:   benchFacts(r), Tables: benchTables(r), Notes: benchNotes(r), Predicted: r.Predicted,
	}
	if verdict := r.Verdict(); verdict != campaign.Pass || r.Goal != nil {
		view.Verdict = verdict
	}
	if r.Recommendation != nil {
		view.Properties = r.Recommendation.Properties
	}
	for _, of := range []func([]string, *bench.Result) (string, string){confirmCommand, lossCommand} {
		if introduction, line := of(command, r); line != "" {
			view.Commands = append(view.Commands, Fact{introduction, line})
		}
	}
	view.Charts = chartsOf(r)
	for i := range view.Charts {
		if err := view.Charts[i].draw(); err != nil {
			return "", err
		}
	}
	return writeFiles(directory, pageFile(pageName, "bench.html", view),
		file{"cells.csv", func(out io.Writer) error { return BenchCSV(out, r) }},
		file{"cells.json", func(out io.Writer) error { return JSON(out, r) }})
}
