// Package report tells how the runs of a test went, as text and as a page. It does
// without package reports, whose plots and fonts every user's test would have to compile.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/internal/quote"
	"github.com/kafsim/kafsim/workloads"
)

// What the text shows. The page has everything.
const (
	faultsMax     = 12
	stackLinesMax = 80
)

// Failure is a run that did not pass, and what has been made of it.
type Failure struct {
	Test    string
	Outcome apptest.Outcome
	Shrunk  *Shrunk // nil unless that was tried
	Notes   []string
	// Case and Page are paths, and Replay is a command. Each may be empty.
	Case, Page, Replay string
}

// Shrunk is what a run was before.
type Shrunk struct {
	From apptest.Plan
	Runs int
}

// Headline sums the run up.
func (f *Failure) Headline() string {
	failures := f.Outcome.Failures()
	if len(failures) == 0 {
		return fmt.Sprintf("Seed %d proves nothing: %s.", f.Outcome.Seed, f.Outcome.Inconclusive)
	}
	return fmt.Sprintf("Seed %d shows %s (cause: %s).", f.Outcome.Seed, failures[0].Kind, failures[0].Cause)
}

// Remarks are the notes, after what became of the faults.
func (f *Failure) Remarks() []string {
	var remarks []string
	if plan := f.Outcome.Plan; f.Shrunk != nil && sizeOf(f.Shrunk.From) != sizeOf(*plan) {
		remarks = append(remarks, fmt.Sprintf("Shrunk from %s to %s, in %s.", sizeOf(f.Shrunk.From), sizeOf(*plan), count(f.Shrunk.Runs, "run")))
	}
	return append(remarks, f.Notes...)
}

func sizeOf(plan apptest.Plan) string {
	if len(plan.Schedule) == 0 {
		return "no fault"
	}
	return fmt.Sprintf("%s in %v", count(len(plan.Schedule), "fault"), plan.Duration)
}

func (f *Failure) String() string {
	var out lines
	out.add("", "kafsim: "+f.Headline())
	for _, finding := range f.Outcome.Failures() {
		out.finding(finding)
	}
	if stacks := strings.Split(strings.TrimSpace(f.Outcome.Stacks), "\n"); stacks[0] != "" {
		out.add("", "")
		out.add("Stacks:\n  ", strings.Join(abridged(stacks, stackLinesMax), "\n"))
	}
	out.add("", "")
	var faults []string
	for _, strike := range f.Outcome.Faults {
		if strike.Skipped == "" {
			faults = append(faults, fmt.Sprintf("%s, at %v", apptest.DescribeStrike(strike), instant(strike.Time)))
		}
	}
	out.field("Faults  ", strings.Join(abridged(faults, faultsMax), "\n"))
	out.field("Note    ", strings.Join(f.Remarks(), "\n"))
	out.field("Case    ", f.Case)
	out.field("Replay  ", f.Replay)
	out.field("Report  ", f.Page)
	return strings.TrimSpace(strings.Join(out, "\n"))
}

type lines []string

// add writes a label, and aligns the lines of a text after it.
func (l *lines) add(label, content string) {
	indent := strings.Repeat(" ", len(label)-strings.LastIndexByte(label, '\n')-1)
	for line := range strings.SplitSeq(strings.ReplaceAll(content, "\t", "    "), "\n") {
		*l, label = append(*l, strings.TrimRight(label+quote.Printable(line), " ")), indent
	}
}

func (l *lines) field(label, content string) {
	if content != "" {
		l.add(label, strings.TrimRight(content, "\n"))
	}
}

func (l *lines) finding(f workloads.Finding) {
	l.add("", "")
	l.add("", fmt.Sprintf("%s × %d  %s", f.Kind, f.Count, apptest.Meaning(f.Kind)))
	l.field("  Witness     ", f.Witness)
	l.field("  Cause       ", strings.TrimSpace(string(f.Cause)+" "+f.Ticket))
	story := make([]string, len(f.Story))
	for i, sentence := range f.Story {
		story[i] = fmt.Sprintf("%d. %s", i+1, sentence)
	}
	l.field("  Story       ", strings.Join(story, "\n"))
	l.field("  Prevent it  ", strings.Join(f.Advice, "\n"))
}

func abridged(items []string, lengthMax int) []string {
	if len(items) <= lengthMax {
		return items
	}
	return append(slices.Clip(items[:lengthMax]), fmt.Sprintf("and %d more lines", len(items)-lengthMax))
}

// Hashes names what must be equal in two runs of one job.
func Hashes(o apptest.Outcome) string {
	if o.Order == 0 {
		return fmt.Sprintf("trace %016x", o.Trace)
	}
	return fmt.Sprintf("trace %016x and goroutine order %016x", o.Trace, o.Order)
}

// Line sums up a run that passed.
func Line(o apptest.Outcome) string {
	var one Tally
	one.Add(o)
	return fmt.Sprintf("seed %d: %s; %s", o.Seed, one.figures(), Hashes(o))
}

// Journal lists all that a run noted.
func Journal(o apptest.Outcome) string {
	var out lines
	for _, entry := range journalOf(o) {
		out.add(fmt.Sprintf("%10v  %-12s ", instant(entry.Time), entry.Who), entry.Text)
	}
	return strings.Join(out, "\n")
}

// faultEntry is who speaks of faults in a journal.
const faultEntry = "(fault)"

func journalOf(o apptest.Outcome) (journal []apptest.Entry) {
	for _, strike := range o.Faults {
		if strike.Skipped == "" {
			journal = append(journal, apptest.Entry{Time: strike.Time, Who: faultEntry, Text: apptest.DescribeStrike(strike)})
		}
	}
	journal = append(journal, o.Journal...)
	slices.SortStableFunc(journal, func(a, b apptest.Entry) int { return cmp.Compare(a.Time, b.Time) })
	return journal
}

func instant(at time.Duration) string { return fmt.Sprintf("%.3fs", at.Seconds()) }

func count(number int, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}
