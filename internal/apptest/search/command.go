package search

import (
	"cmp"
	"flag"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/internal/apptest/report"
	"github.com/kafsim/kafsim/internal/quote"
)

// runPattern is the argument of -run that selects one test.
func runPattern(test string) string {
	levels := strings.Split(test, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// argumentsWithout gives this program's arguments, each flag as one word, but for the flags that are unwanted.
func argumentsWithout(unwanted func(name string) bool) (kept []string) {
	for rest := os.Args[1:]; len(rest) > 0; rest = rest[1:] {
		word := rest[0]
		name, _, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		declared := flag.Lookup(name)
		if declared == nil || !strings.HasPrefix(word, "-") {
			return append(kept, rest...)
		}
		if toggle, ok := declared.Value.(interface{ IsBoolFlag() bool }); !hasValue && len(rest) > 1 && (!ok || !toggle.IsBoolFlag()) {
			word, rest = word+"="+rest[1], rest[1:]
		}
		if !unwanted(name) {
			kept = append(kept, word)
		}
	}
	return kept
}

// steersTesting is false for -short, which can change what a test does.
func steersTesting(name string) bool { return strings.HasPrefix(name, "test.") && name != "test.short" }

// inheritedFlags are those of a child.
func inheritedFlags() []string {
	return argumentsWithout(func(name string) bool { return steersTesting(name) && name != "test.gocoverdir" })
}

// ownFlags are those that the test declares itself.
func ownFlags() []string {
	return argumentsWithout(func(name string) bool { return steersTesting(name) || strings.HasPrefix(name, flagPrefix) })
}

// replayLine is a command that works anywhere in the test's module.
func (s *search) replayLine(f *report.Failure) string {
	name, value := "case", f.Case
	if f.Case == "" {
		name, value = "seed", strconv.FormatUint(f.Outcome.Seed, 10)
	}
	pkg, buildFlags := build()
	pattern, rest := runPattern(s.t.Name()), slices.Concat(buildFlags, ownFlags())
	if s.flags.Twice {
		rest = append(rest, "-"+flagPrefix+"twice")
	}
	if !apptest.HasOverlay() {
		return quote.ShellLine(slices.Concat([]string{"go", "test", pkg, "-run", pattern}, rest, []string{"-" + flagPrefix + name, value})...)
	}
	if len(rest) > 0 {
		rest = slices.Insert(rest, 0, "--")
	}
	return cmp.Or(os.Getenv(commandVariable), "kafsim") + " " + quote.ShellLine(slices.Concat([]string{"test", pkg, "--run", pattern, "--" + name, value}, rest)...)
}

// build returns the package under test, and the flags that make its build another program.
func build() (pkg string, flags []string) {
	info, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasSuffix(info.Path, ".test") {
		return ".", nil
	}
	for _, key := range []string{"-race", "-tags"} {
		if value := apptest.BuildSetting(key); value != "" {
			flags = append(flags, key+"="+value)
		}
	}
	return strings.TrimSuffix(info.Path, ".test"), flags
}
