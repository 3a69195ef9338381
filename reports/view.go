package reports

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports/internal/chart"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/reports/internal/timeline"
	"github.com/kafsim/kafsim/reports/internal/trail"
	"github.com/kafsim/kafsim/reports/internal/window"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// heading opens every page with the verdict.
type heading struct {
	Verdict  campaign.Verdict
	Subject  string // such as "queue, seed 3"
	Headline string
	Detail   string
	// Gravest is the anomaly that the verdict is about, if there is one.
	Gravest  *anomalyView
	Page     string // the link to the report of one run among many
	Replay   string
	Note     string
	Warnings []string
	Figures  []Fact
}

// Word is the verdict as the terminal gives it.
func (h heading) Word() string {
	return strings.ToUpper(strings.ReplaceAll(string(h.Verdict), "-", " "))
}

// blame makes the first of the anomalies the news.
func (h *heading) blame(anomalies []anomalyView) {
	h.Gravest = &anomalies[0]
	h.Verdict, h.Headline, h.Detail = campaign.Fail, headlineOf(anomalies[0], anomalies), cmp.Or(anomalies[0].Witnesses...)
}

func shrinkNote(s *campaign.Shrunk, subject string) string {
	if s == nil || s.After == s.Before {
		return ""
	}
	return fmt.Sprintf("%s was shrunk to %s; it began as %s.", subject, sizeOf(s.After), sizeOf(s.Before))
}

// warningsOf keeps a planted defect from being taken for one of Kafka today.
func warningsOf(s *scenario.Scenario) []string {
	if s.Defect == "" {
		return s.Warnings
	}
	return append([]string{"The defect " + s.Defect + " was planted in this Kafka on purpose."}, s.Warnings...)
}

func recordFigures(r workloads.Records) []Fact {
	return []Fact{{"records acknowledged", number(r.Acked)}, {"failed", number(r.Failed)}, {"of unknown fate", number(r.Unknown)}, {"read", number(r.Read)}}
}

// runView is the page of one history, with or without the cluster's side of it.
type runView struct {
	heading
	Anomalies []anomalyView
	Checks    checksView
	Stack     string
	Charts    []chartView
	Axis      axis
	Timelines []timelineView
	// TimelinesOmitted counts the partitions that a page has no room for.
	TimelinesOmitted int
	Faults           []faultView
	FaultsOmitted    int
	Setup            setupView
	Files            []string
}

type anomalyView struct {
	workloads.Finding
	Meaning, CauseMeaning string
	Flags                 string
	Reasons, Witnesses    []string
	Explain               string
	Sequence              *sequence
	Logs                  *trail.Logs
	Window                *window.View
}

func newAnomalyView(f workloads.Finding, settings []scenario.Setting) anomalyView {
	return anomalyView{
		Finding: f, Meaning: meaningOf(f.Kind), CauseMeaning: causeMeanings[f.Cause],
		Flags: strings.Join(adviceFlags(f), " "), Reasons: reasonsOf(f, settings), Witnesses: []string{f.Witness},
	}
}

// checksView is what the checkers looked for.
type checksView struct {
	Promises []string
	AllHeld  bool
}

type chartView struct {
	chart.Chart
	Image template.HTML
}

type timelineView struct {
	timeline.Timeline
	Anomalies []float64 // the places of those in this partition
}

type faultView struct {
	Kind, Target, When, Remark string
	Scheduled                  string // as a scenario would give it
	Bar                        timeline.Bar
	Skipped                    bool
}

// axis is the scale of time that timelines and faults share.
type axis struct {
	Scale timeline.Scale
	Ticks []timeline.Bar
}

// newAxis begins at zero, unless that would leave much of it empty.
func newAxis(h *history.History, end time.Duration) axis {
	var start time.Duration
	if len(h.Ops) > 0 {
		first := slices.MinFunc(h.Ops, func(a, b history.Op) int { return cmp.Compare(a.Invoked.Time, b.Invoked.Time) }).Invoked.Time
		if first > end/4 && end-first > time.Millisecond {
			start = first - (end-first)/50
		}
	}
	a := axis{Scale: timeline.Scale{Start: start, End: max(end, start+time.Millisecond)}}
	for _, tick := range chart.Ticks(a.Scale.Start.Seconds(), a.Scale.End.Seconds()) {
		a.Ticks = append(a.Ticks, timeline.Bar{Left: a.Scale.At(time.Duration(tick.Value * float64(time.Second))), Label: tick.Label + "s"})
	}
	return a
}

func (a axis) fault(f history.Fault) faultView {
	return faultView{
		Kind: f.Kind, Target: f.Target, When: journal.Instant(f.Start) + journal.Lasting(f.Start, f.End),
		Bar: a.Scale.Bar("fault", f.Start, f.End, f.Kind+" "+f.Target),
	}
}

func (v *runView) addFault(row faultView) {
	if len(v.Faults) < faultsMax {
		v.Faults = append(v.Faults, row)
	} else {
		v.FaultsOmitted++
	}
}

// addCharts returns Jepsen's images.
func (v *runView) addCharts(h *history.History, faults []history.Fault, anomalies []time.Duration) ([]file, error) {
	const jepsenCharts = 3
	frame := chart.Frame{Start: v.Axis.Scale.Start, End: v.Axis.Scale.End, Anomalies: anomalies}
	for _, fault := range faults {
		frame.Faults = append(frame.Faults, chart.Span{From: fault.Start, To: fault.End})
	}
	var images []file
	for i, c := range chart.All(h, frame) {
		svg, err := c.SVG()
		if err != nil {
			return nil, err
		}
		if len(c.Series) > 0 {
			v.Charts = append(v.Charts, chartView{c, template.HTML(svg)}) // it holds no text of a user's
		}
		if i < jepsenCharts {
			images = append(images, file{c.Name + ".png", c.PNG})
		}
	}
	return images, nil
}

// write puts the page beside the files that it links. While those are written, finish completes it.
func (v *runView) write(directory string, files []file, finish func() error) (string, error) {
	for _, f := range files {
		v.Files = append(v.Files, f.name)
	}
	page := file{pageName, func(out io.Writer) error {
		if err := finish(); err != nil {
			return err
		}
		return pageFile(pageName, "run.html", v).write(out)
	}}
	return writeFiles(directory, append([]file{page}, files...)...)
}
