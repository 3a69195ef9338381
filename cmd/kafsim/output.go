package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/term"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

func terminal(file *os.File) reports.Terminal {
	return reports.Terminal{Out: file, Colour: isTerminal(file) && os.Getenv("NO_COLOR") == "", Command: invocation(os.Args[0])}
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// complain and notify drop their own errors: without stderr there is nowhere to tell of them.
func complain(err error) {
	_ = terminal(os.Stderr).Error(err)
	if bad, isSQL := errors.AsType[*sqlError](err); isSQL {
		_ = terminal(os.Stderr).Excerpt(bad.text, bad.refusal)
	}
}

func notify(s *scenario.Scenario) { _ = terminal(os.Stderr).Notices(s) }

// conclude ends a command after its report. A file that could not be saved
// keeps it from succeeding, but hides no other verdict.
func conclude(verdict campaign.Verdict, reportError, saveError error) error {
	if reportError != nil || verdict == campaign.Pass {
		return errors.Join(reportError, saveError)
	}
	if saveError != nil {
		complain(saveError)
	}
	return verdictError(verdict)
}

// goRunPattern matches where `go run` puts a program: in a temporary directory, or in the build cache.
var goRunPattern = regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)/[^/]+$`)

// invocation returns the words that start this program again from the same directory.
func invocation(program string) []string {
	if !goRunPattern.MatchString(filepath.ToSlash(program)) {
		return []string{program}
	}
	if _, err := os.Stat("cmd/kafsim/main.go"); err == nil {
		return []string{"go", "run", "./cmd/kafsim"}
	}
	return []string{"go", "run", "github.com/kafsim/kafsim/cmd/kafsim"}
}
