package apptest

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// The kinds of finding that a test has beyond those of the checkers.
const (
	DoneTwice    = "done-twice"
	NeverDone    = "never-done"
	TestFailed   = "test-failed"
	Panicked     = "panic"
	Hung         = "hung"
	Unrepeatable = "unrepeatable"
)

var meanings = map[string]string{
	DoneTwice:    "an effect that may happen once happened again",
	NeverDone:    "an effect that was expected never happened",
	TestFailed:   "an assertion of the test failed",
	Panicked:     "the test or an application panicked",
	Hung:         "the test or an application did not get to its end",
	Unrepeatable: "two runs of one seed differed",
}

// Meaning describes a kind of finding in a line. It is empty for a name that is no kind.
func Meaning(kind string) string {
	if meaning, ours := meanings[kind]; ours {
		return meaning
	}
	return checker.Kind(kind).Meaning()
}

// CanAllow reports whether a test can let a kind of finding pass.
func CanAllow(kind string) bool {
	return kind == DoneTwice || kind == NeverDone || checker.Kind(kind).Meaning() != ""
}

// Plan is the faults of one run. Its times count from Unleash.
type Plan struct {
	Duration nemesis.Duration `json:"duration"`
	Schedule nemesis.Schedule `json:"schedule"`
}

// Job names one run.
type Job struct {
	Seed uint64
	Plan *Plan // nil has the seed draw it
}

// Outcome is what one run showed. It crosses from process to process as JSON.
type Outcome struct {
	Job
	workloads.Result
	// Misuse says what the test asked for that cannot be done. No seed is to blame for that.
	Misuse string
	// Stacks are those of the goroutines that hung or panicked.
	Stacks string
	// Output is the end of what the run printed, if it had a process of its own.
	Output string
	// Place is where the test's first assertion failed.
	Place string
	// Frozen is set if virtual time stood still until a watchdog ended the run.
	Frozen bool
	// Exact is set if nothing but the job decides the run.
	Exact bool
	// Order is a hash of the order in which goroutines ran. It is zero without the overlay.
	Order uint64

	Effects        int
	Lives          []Life
	Journal        []Entry
	JournalOmitted int
	// History is what crossed the wire, as JSON lines. A run that passes has none.
	History []byte
}

// Passed reports whether the run proved something, and showed nothing wrong.
func (o *Outcome) Passed() bool { return !o.Failed() && o.Inconclusive == "" && o.Misuse == "" }

// Failures lists the findings that are not allowed.
func (o *Outcome) Failures() []workloads.Finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), func(f workloads.Finding) bool { return f.Allowed })
}

// Life is the span of one instance of an application.
type Life struct {
	Name, Machine string
	From, To      time.Duration
	Fate          string // such as "was killed"
}

// Entry is one line of a run's journal.
type Entry struct {
	Time      time.Duration
	Who, Text string
}
