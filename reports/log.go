package reports

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads"
)

// LogFilter chooses the lines of a log.
type LogFilter struct {
	Machines []string // or all, if empty
	From, To time.Duration
	Messages bool // adds each request and response
}

// Log writes a line for each fault, event and operation of a run.
func (t Terminal) Log(r *workloads.Recording, filter LogFilter) error {
	stage := r.Scenario.Stage()
	local := slices.Concat(stage.Brokers, stage.Controllers, stage.Clients, stage.Registries, []string{r.MachineOf("")})
	known := append([]string{journal.Nemesis}, local...)
	for _, site := range r.Abroad {
		for _, machine := range local {
			known = append(known, site.Prefix+machine)
		}
	}
	slices.SortFunc(known, compareMachines)
	for _, machine := range filter.Machines {
		if !slices.Contains(known, machine) {
			return fmt.Errorf("there is no machine %q: the run has %s", machine, few(slices.Compact(known), 20))
		}
	}
	out := bufio.NewWriter(t.Out)
	t.Out = out
	p := page{Terminal: t}
	p.line(bold, fmt.Sprintf("%8s %12s  %-12s%s", "step", "seconds", "machine", "event"))
	for _, line := range journal.Lines(r, filter.Messages, func(machine string, at time.Duration) bool {
		return filter.From <= at && at <= filter.To && (len(filter.Machines) == 0 || slices.Contains(filter.Machines, machine))
	}) {
		if err := p.flush(); err != nil {
			return err
		}
		p.text.Reset()
		p.paint(faint, fmt.Sprintf("%8d %12s  ", line.Step, journal.Seconds(line.Time)))
		p.paint(cyan, fmt.Sprintf("%-11s ", line.Machine))
		if line.IsFault {
			p.line(yellow, line.Text)
		} else {
			p.line(plain, line.Text)
		}
	}
	return errors.Join(p.flush(), out.Flush())
}
