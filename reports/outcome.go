package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
)

var causeMeanings = map[workloads.Cause]string{
	workloads.CauseBug:         "Kafka's contract was broken, and neither the settings nor the faults explain it.",
	workloads.CauseKafka:       "This is a known flaw that Kafka really has.",
	workloads.CauseSettings:    "Kafka allows this under these settings.",
	workloads.CauseApplication: "The client program's own pattern leads to this.",
	workloads.CauseFaults:      "The faults went beyond what Kafka promises to survive.",
	workloads.CauseUnknown:     "Only the brokers' own events could tell whether this is a bug, and kafsim does not have them.",
}

// outcome tells all that is known of a run that did not pass.
func (p *page) outcome(o campaign.Outcome) {
	p.findings(fmt.Sprintf("Seed %d: ", o.Seed), o.Findings)
	if o.Inconclusive != "" {
		p.gap()
		p.hang(yellow, fmt.Sprintf("Seed %d gives no verdict: ", o.Seed), o.Inconclusive)
	}
	if o.Stack != "" {
		p.gap()
		for line := range strings.Lines(o.Stack) {
			p.line(faint, "  "+strings.ReplaceAll(strings.TrimRight(line, "\n"), "\t", "    "))
		}
	}
}

func (p *page) findings(prefix string, findings []workloads.Finding) {
	for i, finding := range findings {
		// Anomalies of one cause are mostly one mishap, whose story is told once.
		p.prefixedFinding(prefix, finding, slices.ContainsFunc(findings[:i], func(told workloads.Finding) bool {
			return told.Cause == finding.Cause && slices.Equal(told.Advice, finding.Advice)
		}))
	}
}

func (p *page) finding(seed uint64, f workloads.Finding, brief bool) {
	p.prefixedFinding(fmt.Sprintf("Seed %d: ", seed), f, brief)
}

func (p *page) prefixedFinding(prefix string, f workloads.Finding, brief bool) {
	p.gap()
	title := fmt.Sprintf("%s%s × %s", prefix, f.Kind, number(f.Count))
	if meaning := checker.Kind(f.Kind).Meaning(); meaning != "" {
		p.hang(red, title+"  ", meaning)
	} else {
		p.line(red, title)
	}
	p.field("Witness", f.Witness)
	if brief {
		p.field("Cause", string(f.Cause)+", as above.")
		return
	}
	p.field("Cause", string(f.Cause)+". "+causeMeanings[f.Cause])
	if f.Ticket != "" {
		p.field("Ticket", f.Ticket)
	}
	name := "Story"
	for i, sentence := range f.Story {
		p.hang(faint, fmt.Sprintf("%s%d. ", label(name), i+1), sentence)
		name = ""
	}
	if len(f.Advice) > 0 {
		p.paint(faint, label("Prevent it"))
		p.wrap(columns(label("")), adviceFlags(f))
	}
}

func adviceFlags(f workloads.Finding) (flags []string) {
	for _, assignment := range f.Advice {
		flags = append(flags, shellLine("--set", assignment))
	}
	return flags
}

// replayLine writes a command on a line of its own, never wrapped, to be pasted.
func (p *page) replayLine(introduction, path string, flags ...string) {
	p.line(plain, introduction)
	p.line(cyan, "  "+commandLine(p.Command, path, append([]string{"replay"}, flags...)...))
}

// commandLine is what a user pastes to run kafsim on a file.
func commandLine(program []string, path string, words ...string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellLine(slices.Concat(program, words, []string{path})...)
}

func (p *page) reportLine(path string) {
	p.paint(plain, "Report: ")
	p.line(cyan, path)
}

// Wrote names a report that has been written.
func (t Terminal) Wrote(path string) error {
	p := page{Terminal: t}
	p.reportLine(path)
	return p.flush()
}

func (p *page) verdict(verdict campaign.Verdict, sentence string) {
	p.gap()
	switch verdict {
	case campaign.Pass:
		p.hang(green, "PASS  ", sentence)
	case campaign.Fail:
		p.hang(red, "FAIL  ", sentence)
	default:
		p.hang(yellow, "NO VERDICT  ", sentence)
	}
}
