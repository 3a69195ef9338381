package reports

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Notices writes a scenario's warnings, and the keys that it ignores.
func (t Terminal) Notices(s *scenario.Scenario) error {
	p := page{Terminal: t}
	for _, warning := range s.Warnings {
		p.hang(yellow, "warning: ", warning)
	}
	if len(s.Ignored) > 0 {
		p.hang(faint, "ignored: ", strings.Join(s.Ignored, ", ")+" (specific to a host, or not modelled)")
	}
	return p.flush()
}

// Error writes each line of an error.
func (t Terminal) Error(failure error) error {
	p := page{Terminal: t}
	for line := range strings.Lines(failure.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			p.paint(red, "error: ")
			p.line(plain, line)
		}
	}
	return p.flush()
}

// Table writes a heading and rows of equal length, the last column wrapped.
func (t Terminal) Table(heading string, rows [][]string) error {
	p := page{Terminal: t}
	p.heading(heading)
	p.table(rows)
	return p.flush()
}

func (p *page) scenario(s *scenario.Scenario) {
	p.heading("Scenario " + s.Name)
	c, w := s.Cluster, s.Workload
	controllers := fmt.Sprintf("%d of them also controllers", c.Controllers)
	if c.Dedicated {
		controllers = "and " + count(c.Controllers, "dedicated controller")
	}
	p.field("Cluster", fmt.Sprintf("%s in %s, %s", count(c.Brokers, "broker"), count(c.Racks, "rack"), controllers))
	topics := make([]string, len(s.Topics))
	for i, topic := range s.Topics {
		topics[i] = fmt.Sprintf("%s (%s)", topic.Name, count(topic.Partitions, "partition"))
	}
	p.field("Topics", few(topics, 5))
	p.field("Traffic", fmt.Sprintf("%s, %s, %s a second of %s each",
		count(w.Producers, "producer"), count(w.Consumers, "consumer"), count(w.Rate, "record"), count(w.RecordSize, "byte")))
	faults := "profile " + s.Faults.String()
	if len(s.Schedule) > 0 {
		faults += " and " + count(len(s.Schedule), "scheduled fault")
	}
	p.field("Faults", faults+", for "+span(w.Duration))
	p.safety(s.Safety)
}

func (p *page) safety(settings []scenario.Setting) {
	p.heading("Safety settings")
	rows := make([][]string, len(settings))
	for i, setting := range settings {
		source := setting.Source.String()
		if len(setting.Topics) > 0 {
			source += ", for " + few(setting.Topics, 3)
		}
		if setting.Flattering {
			source += " (safer than yours)"
		}
		value := setting.Value
		if value == strconv.FormatInt(math.MaxInt64, 10) || value == strconv.Itoa(math.MaxInt32) {
			value = "unlimited"
		}
		rows[i] = []string{string(setting.Scope) + "." + setting.Name, value, source}
	}
	p.table(rows)
}

// totals writes what the runs went through.
func (p *page) totals(s *campaign.Summary) {
	p.field("Simulated", span(s.Simulated))
	r := s.Records
	p.field("Records", fmt.Sprintf("%s acknowledged, %s failed, %s of unknown fate, %s read",
		number(r.Acked), number(r.Failed), number(r.Unknown), number(r.Read)))
	if len(s.Faults) == 0 {
		p.field("Faults", "none")
	}
	p.items("Faults", tally(s.Faults))
	p.items("Skipped", tally(s.Skipped))
	marks := tally(s.Marks)
	if len(marks) > 0 {
		marks[len(marks)-1] += " (of " + count(s.Runs, "run") + ")"
	}
	p.items("Reached", marks)
	p.items("Allowed", tally(s.Allowed))
	p.field("Digest", s.Digest())
}
