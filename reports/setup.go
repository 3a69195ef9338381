package reports

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Notices writes a scenario's warnings, and the keys that it ignores.
func (t Terminal) Notices(s *scenario.Scenario) error {
	p := page{Terminal: t}
	p.warnings(s.Warnings)
	if len(s.Ignored) > 0 {
		p.hang(faint, "ignored: ", strings.Join(s.Ignored, ", ")+" (specific to a host, or not modelled)")
	}
	return p.flush()
}

// Warnings writes each warning.
func (t Terminal) Warnings(warnings []string) error {
	p := page{Terminal: t}
	p.warnings(warnings)
	return p.flush()
}

func (p *page) warnings(warnings []string) {
	for _, warning := range warnings {
		p.hang(yellow, "warning: ", warning)
	}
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

func (p *page) scenario(name string, setup []Fact, safety []scenario.Setting) {
	p.heading("Scenario " + name)
	for _, f := range setup {
		p.field(f.Name, f.Text)
	}
	p.safety(safety)
}

func (p *page) safety(settings []scenario.Setting) {
	p.heading("Safety settings")
	var rows [][]string
	for _, setting := range settings {
		source := setting.Source.String() + topicsOf(setting, ", for ")
		if setting.Flattering {
			source += " (safer than yours)"
		}
		rows = append(rows, []string{nameOf(setting), settingValue(setting.Value), source})
	}
	p.table(rows)
}

// Fact is a text with a name.
type Fact struct{ Name, Text string }

// setupOf describes a scenario, with the faults of its draws if there are any.
func setupOf(s *scenario.Scenario, draws ...*scenario.Scenario) []Fact {
	if len(draws) == 0 {
		draws = append(draws, s)
	}
	var faults []string
	for _, drawn := range draws {
		text := "profile " + drawn.Faults.String()
		if len(drawn.Schedule) > 0 {
			text += " and " + count(len(drawn.Schedule), "scheduled fault")
		}
		if text += ", for " + span(drawn.Workload.Duration); !slices.Contains(faults, text) {
			faults = append(faults, text)
		}
	}
	facts := slices.Concat(clusterOf(s), workersOf(s), []Fact{{"Traffic", trafficOf(s.Workload)}})
	if s.Varies() {
		facts = []Fact{{"Setup", "drawn by each seed; a case holds what its seed drew"}}
	}
	facts = append(facts, Fact{"Faults", strings.Join(faults, "; or ")})
	for _, info := range scenario.Defects() {
		if info.ID == s.Defect {
			facts = append(facts, Fact{"Defect", fmt.Sprintf("%s (%s). %s", info.ID, info.Reference, info.Description)})
		}
	}
	return facts
}

func clusterOf(s *scenario.Scenario) []Fact {
	c := s.Cluster
	controllers := fmt.Sprintf("%d of them also controllers", c.Controllers)
	if c.Dedicated {
		controllers = "and " + count(c.Controllers, "dedicated controller")
	}
	if c.Controller == scenario.ZooKeeper {
		controllers = "and " + count(c.Controllers, "ZooKeeper server")
	}
	if c.Registries > 0 {
		controllers += "; a schema registry of " + count(c.Registries, "server")
	}
	topics := make([]string, len(s.Topics))
	for i, topic := range s.Topics {
		topics[i] = fmt.Sprintf("%s (%s)", topic.Name, count(topic.Partitions, "partition"))
	}
	return []Fact{
		{"Cluster", fmt.Sprintf("%s in %s, %s", count(c.Brokers, "broker"), count(c.Racks, "rack"), controllers)},
		{"Topics", few(topics, 5)},
	}
}

func nameOf(setting scenario.Setting) string { return string(setting.Scope) + "." + setting.Name }

func topicsOf(setting scenario.Setting, introduction string) string {
	if len(setting.Topics) == 0 {
		return ""
	}
	return introduction + few(setting.Topics, 3)
}

func settingValue(value string) string {
	if value == strconv.FormatInt(math.MaxInt64, 10) || value == strconv.Itoa(math.MaxInt32) {
		return "unlimited"
	}
	return value
}

// totals writes what the runs went through.
func (p *page) totals(s *campaign.Summary) {
	p.field("Simulated", span(s.Simulated))
	r := s.Records
	p.field("Records", fmt.Sprintf("%s acknowledged, %s failed, %s of unknown fate, %s read",
		number(r.Acked), number(r.Failed), number(r.Unknown), number(r.Read)))
	for _, fact := range copyFacts(s.Copies) {
		p.field(fact.Name, fact.Text)
	}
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
