package reports

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/jsonl"
	"github.com/kafsim/kafsim/checker/stored"
	"github.com/kafsim/kafsim/checker/verdict"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/reports/internal/trail"
	"github.com/kafsim/kafsim/reports/internal/window"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Observed is a history that cannot be run again: a file's, a real cluster's or a server's.
// Its report has what the clients saw, and nothing of the inside of the cluster.
type Observed struct {
	Subject   string // such as "queue on localhost:9092"
	History   *history.History
	Faults    []history.Fault
	Judgement verdict.Verdict
	// Findings take the place of the judgement's, where their causes are known.
	Findings []workloads.Finding
	Setup    []Fact
	Settings []scenario.Setting
	Warnings []string

	source stored.Format // of the file that it came from, if any
	// foreign is set if other rules than checker.Check gave the judgement.
	foreign bool
}

// ObservedServer is what real clients did to a simulated cluster.
func ObservedServer(s *scenario.Scenario, result workloads.Result, h *history.History) Observed {
	ofClient := func(setting scenario.Setting) bool {
		return setting.Scope == config.ScopeProducer || setting.Scope == config.ScopeConsumer
	}
	return Observed{
		Subject: "real clients on " + s.Name, History: h, Faults: struck(result.Faults), Judgement: judgementOf(result, nil),
		Findings: result.Findings, Setup: clusterOf(s), Settings: slices.DeleteFunc(settingsOf(s), ofClient),
	}
}

// Observed prepares the report of a stored history.
func (c *Checked) Observed() Observed {
	return Observed{
		Subject: c.Name, History: c.File.History(), Faults: c.File.Faults, Judgement: c.Judgement, Warnings: c.Warnings,
		Setup: []Fact{{"Format", c.format()}, {"Rules", c.rules()}}, source: c.File.Format, foreign: c.Jepsen != nil || c.File.Format == stored.EDN,
	}
}

// Write puts report.html, the history and Jepsen's files into a directory, and returns the path of the page.
func (o Observed) Write(directory string) (string, error) {
	if o.Findings != nil {
		o.Judgement.Findings = judgementOf(workloads.Result{Findings: o.Findings}, nil).Findings
	}
	view := &runView{Axis: newAxis(o.History, o.History.End), Setup: newSetupView("", o.Setup, o.Settings)}
	view.Anomalies = o.anomalies()
	times, err := o.illustrate(view.Anomalies)
	if err != nil {
		return "", err
	}
	view.heading = o.heading(view.Anomalies, o.History.End-view.Axis.Scale.Start)
	for _, fault := range o.Faults {
		view.addFault(view.Axis.fault(fault))
	}
	images, err := view.addCharts(o.History, o.Faults, times)
	if err != nil {
		return "", err
	}
	return view.write(directory, append(historyFiles(o.History, o.Faults, o.Judgement, o.source), images...), func() error { return nil })
}

func (o Observed) heading(anomalies []anomalyView, observed time.Duration) heading {
	c := o.Judgement.Counts
	h := heading{
		Verdict: campaign.Pass, Subject: o.Subject, Headline: "The history shows no anomaly", Warnings: o.Warnings,
		Figures: append(recordFigures(workloads.Records{Acked: c.SendsOK, Failed: c.SendsFail, Unknown: c.SendsInfo, Read: c.RecordsRead}), Fact{"observed", span(observed)}),
	}
	switch {
	case o.Judgement.Failed():
		h.blame(anomalies)
	case o.Judgement.Inconclusive != "":
		h.Verdict, h.Headline, h.Detail = campaign.NoVerdict, "This history proves nothing", capital(o.Judgement.Inconclusive)+"."
	case len(anomalies) > 0:
		h.Headline += " but those that are allowed"
	}
	return h
}

func (o Observed) anomalies() (views []anomalyView) {
	for _, f := range o.Findings {
		views = append(views, newAnomalyView(f, o.Settings))
	}
	if o.Findings == nil {
		for _, f := range o.Judgement.Findings {
			anomaly := anomalyView{Finding: workloads.Finding{Kind: string(f.Kind), Count: f.Count, Allowed: f.Allowed}, Meaning: capital(cmp.Or(f.Meaning, string(f.Kind)))}
			for _, example := range f.Examples[:min(len(f.Examples), witnessesMax)] {
				anomaly.Witnesses = append(anomaly.Witnesses, example.Witness)
			}
			views = append(views, anomaly)
		}
	}
	slices.SortStableFunc(views, allowedLast)
	return views
}

// illustrate draws what the clients saw of each anomaly, and returns the times to mark. Only
// kafsim's own checker says which operations make a witness, so it is asked once more.
func (o Observed) illustrate(views []anomalyView) (times []time.Duration, err error) {
	if o.foreign || len(views) == 0 {
		for _, f := range o.Judgement.Findings {
			if len(f.Examples) > 0 && f.Examples[0].Time > 0 {
				times = append(times, f.Examples[0].Time)
			}
		}
		return times, nil
	}
	found := checker.Check(o.History).Anomalies
	for i := range views {
		view := &views[i]
		at := slices.IndexFunc(found, func(a checker.Anomaly) bool {
			return string(a.Kind) == view.Kind && a.String() == cmp.Or(view.Witnesses...)
		})
		if at < 0 {
			continue
		}
		times, view.Sequence = append(times, found[at].Time), newSequence(trail.OfHistory(o.History, o.Faults, found[at]))
		if view.Window, err = window.Around(o.History, found[at]); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// historyFiles leaves out the form that the history was read from. Jepsen's
// histories say less than kafsim's, so they are not passed off as those.
func historyFiles(h *history.History, faults []history.Fault, judgement verdict.Verdict, source stored.Format) (files []file) {
	if source == "" {
		files = append(files, file{"history.jsonl", func(out io.Writer) error { return jsonl.Write(out, h, faults) }})
	}
	if source != stored.EDN {
		files = append(files, file{"history.edn", func(out io.Writer) error { return jepsen.WriteHistory(out, h, faults) }})
	}
	return append(files, file{"results.edn", func(out io.Writer) error { return jepsen.WriteResults(out, judgement) }})
}
