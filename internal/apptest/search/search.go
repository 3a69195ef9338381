// Package search runs a test for its saved cases and its seeds, and makes a
// small case and a report of the first run that fails.
package search

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/internal/apptest/report"
	"github.com/kafsim/kafsim/workloads"
)

// search is one call of Run.
type search struct {
	t     *testing.T
	name  string // the test's, with the number of the call if that is not the first
	flags *Flags
	setup apptest.Setup
	tally report.Tally

	program string // that does each run in a process of its own; empty if this process does them
	jobs    int
}

// Run fails the test if a case or a seed does. Unless flags say otherwise it runs that many seeds.
func Run(t *testing.T, setup apptest.Setup, flags *Flags, seeds int) {
	t.Helper()
	s := &search{t: t, name: nameCall(t), flags: flags, setup: setup, jobs: 1}
	if err := flags.Check(); err != nil {
		t.Fatal("kafsim: ", err)
	}
	if directory := os.Getenv(jobVariable); directory != "" {
		s.serveParent(directory)
		return
	}
	if apptest.HasOverlay() {
		program, err := os.Executable()
		if err != nil {
			t.Fatal("kafsim: ", err)
		}
		s.program, s.jobs = program, flags.Jobs
	}
	if complaint := s.explore(seeds); complaint != "" {
		t.Fatal(complaint)
	}
	t.Log(s.tally.String())
}

// explore returns what the test fails with, if anything.
func (s *search) explore(usualSeeds int) (complaint string) {
	cases, err := s.savedCases()
	if err != nil {
		return "kafsim: " + err.Error()
	}
	first, seeds := s.flags.seedRange(usualSeeds)
	jobAt := func(i int) apptest.Job {
		if i < len(cases) {
			return cases[i].job()
		}
		return apptest.Job{Seed: first + uint64(i-len(cases))}
	}
	var failure *report.Failure
	for i, o := range inOrder(len(cases)+seeds, s.jobs, func(i int) apptest.Outcome { return s.try(jobAt(i)) }) {
		f := &report.Failure{Test: s.name, Outcome: o}
		if i < len(cases) {
			f.Case, f.Notes = cases[i].path, cases[i].remarksOn(o)
		}
		if !o.Passed() {
			failure = f
			break
		}
		s.note(f, len(cases)+seeds == 1)
	}
	switch {
	case failure == nil:
		return ""
	case failure.Outcome.Misuse != apptest.ErrNeedsTag.Error() || s.program != "":
		return s.investigate(failure)
	}
	if err := s.rebuildForFranz(); err != nil {
		return "kafsim: " + err.Error()
	}
	s.tally = report.Tally{}
	return s.explore(usualSeeds)
}

func (s *search) note(passed *report.Failure, alone bool) {
	s.tally.Add(passed.Outcome)
	for _, remark := range passed.Notes {
		s.log(passed.Case + " passes. " + remark)
	}
	if testing.Verbose() {
		s.log(report.Line(passed.Outcome))
	}
	if testing.Verbose() && alone {
		s.log(report.Journal(passed.Outcome))
	}
}

func (s *search) log(text string) { fmt.Fprintln(s.t.Output(), text) }

func (s *search) run(job apptest.Job) apptest.Outcome {
	if s.program != "" {
		return s.runChild(job)
	}
	return apptest.Execute(s.t, s.setup, job, apptest.Watch{Limit: s.flags.Watchdog})
}

func (s *search) try(job apptest.Job) apptest.Outcome {
	o := s.run(job)
	if s.flags.Twice && o.Passed() {
		o = s.repeat(job, o)
	}
	return o
}

// repeat runs a job again, and adds a finding if that is another run.
func (s *search) repeat(job apptest.Job, o apptest.Outcome) apptest.Outcome {
	again := s.run(job)
	if again.Trace == o.Trace && again.Order == o.Order && again.Passed() == o.Passed() {
		return o
	}
	advice := "Look for what the seed does not decide: files, the process id, state that outlives a run, addresses, finalizers and real sockets."
	if !o.Exact {
		advice = "Under `go test`, Go's scheduler orders the goroutines. Use `kafsim test`."
	}
	o.Findings = append(slices.Clone(o.Findings), workloads.Finding{
		Kind: apptest.Unrepeatable, Count: 1, Cause: workloads.CauseUnknown, Advice: []string{advice},
		Witness: fmt.Sprintf("The first run had %s, and the second %s.", report.Hashes(o), report.Hashes(again)),
	})
	return o
}

// investigate shrinks, saves and tells a run that did not pass.
func (s *search) investigate(f *report.Failure) (complaint string) {
	o := f.Outcome
	if o.Misuse != "" {
		if f.Case != "" {
			return fmt.Sprintf("kafsim: %s: %s. If the test has changed, delete the case.", f.Case, o.Misuse)
		}
		return "kafsim: " + o.Misuse
	}
	if isRepeatable := o.Failed() && !o.Frozen && o.Failures()[0].Kind != apptest.Unrepeatable; isRepeatable && f.Case == "" {
		if s.flags.Shrink && o.Plan != nil {
			f.Outcome, f.Shrunk = s.shrink(o)
		}
		s.confirm(f)
	}
	if f.Case == "" && o.Failed() {
		var err error
		if f.Case, err = s.saveCase(f.Outcome); err != nil {
			f.Notes = append(f.Notes, "The case could not be saved: "+err.Error())
		}
	}
	f.Replay = s.replayLine(f)
	if err := f.Write(s.flags.Out, fmt.Sprintf("%s-%d", fileName(s.name), o.Seed)); err != nil {
		f.Notes = append(f.Notes, "The report could not be written: "+err.Error())
	}
	return f.String()
}

// confirm sees whether the case will replay.
func (s *search) confirm(f *report.Failure) {
	if f.Outcome.Exact {
		f.Outcome = s.repeat(f.Outcome.Job, f.Outcome)
	} else if !failsAlike(f.Outcome, s.run(f.Outcome.Job)) {
		f.Notes = append(f.Notes, "A second run with these faults did not fail so. The order of goroutines matters here, which `kafsim test` replays too.")
	}
}

// inOrder yields do(0), do(1) and so on from parallel jobs, none of which outlives it.
func inOrder(count, jobs int, do func(int) apptest.Outcome) iter.Seq2[int, apptest.Outcome] {
	return func(yield func(int, apptest.Outcome) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		var ahead []chan apptest.Outcome
		for i := range count {
			for next := i + len(ahead); len(ahead) < jobs && next < count; next++ {
				result := make(chan apptest.Outcome, 1)
				ahead = append(ahead, result)
				running.Go(func() { result <- do(next) })
			}
			if !yield(i, <-ahead[0]) {
				return
			}
			ahead = ahead[1:]
		}
	}
}

var calls = struct {
	sync.Mutex
	byTest map[*testing.T]int
}{byTest: map[*testing.T]int{}}

// nameCall tells several calls in one test apart.
func nameCall(t *testing.T) string {
	calls.Lock()
	defer calls.Unlock()
	if calls.byTest[t]++; calls.byTest[t] > 1 {
		return fmt.Sprintf("%s+%d", t.Name(), calls.byTest[t])
	}
	t.Cleanup(func() {
		calls.Lock()
		defer calls.Unlock()
		delete(calls.byTest, t)
	})
	return t.Name()
}
