package report

import (
	"bytes"
	_ "embed" // for the template
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/kafsim/kafsim/internal/apptest"
)

//go:embed page.html
var pageTemplate string

// lane is one machine's instances and faults over time.
type lane struct {
	Machine string
	Bars    []bar
}

// bar's place is in percent of the run.
type bar struct {
	Class, Label string
	Left, Width  float64
}

// Write puts report.html and the history into a directory below out, and sets Page.
func (f *Failure) Write(out, name string) error {
	directory, err := filepath.Abs(filepath.Join(out, name))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	if len(f.Outcome.History) > 0 {
		if err := maybe.WriteFile(filepath.Join(directory, "history.jsonl"), f.Outcome.History, 0o666); err != nil {
			return err
		}
	}
	parsed, err := template.New("").Funcs(template.FuncMap{
		"meaning": apptest.Meaning, "instant": instant, "journal": journalOf, "lanes": lanesOf, "hashes": Hashes,
		"isFault": func(entry apptest.Entry) bool { return entry.Who == faultEntry },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := parsed.Execute(&page, f); err != nil {
		return err
	}
	path := filepath.Join(directory, "report.html")
	if err := maybe.WriteFile(path, page.Bytes(), 0o666); err != nil {
		return err
	}
	f.Page = path
	return nil
}

func lanesOf(o apptest.Outcome) (lanes []lane) {
	add := func(machine, class, label string, from, to time.Duration) {
		i := slices.IndexFunc(lanes, func(l lane) bool { return l.Machine == machine })
		if i < 0 {
			i, lanes = len(lanes), append(lanes, lane{Machine: machine})
		}
		percent := func(at time.Duration) float64 { return float64(10_000*min(at, o.Simulated)/o.Simulated) / 100 }
		lanes[i].Bars = append(lanes[i].Bars, bar{class, label, percent(from), percent(min(to, o.Simulated) - from)})
	}
	if o.Simulated == 0 {
		return nil
	}
	for _, life := range o.Lives {
		add(life.Machine, "life", life.Name+" "+life.Fate, life.From, life.To)
	}
	for _, strike := range o.Faults {
		for _, machine := range strike.Machines {
			if strike.Skipped == "" {
				add(machine, "fault", apptest.DescribeStrike(strike), strike.Time, strike.Until)
			}
		}
	}
	return lanes
}
