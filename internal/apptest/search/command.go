package search

import (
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

// inheritedFlags are this program's arguments without those that steer package testing.
func inheritedFlags() []string {
	return slices.DeleteFunc(slices.Clone(os.Args[1:]), func(argument string) bool {
		return strings.HasPrefix(argument, "-test.") && !strings.HasPrefix(argument, "-test.short") && !strings.HasPrefix(argument, "-test.gocoverdir")
	})
}

// ownFlags are the arguments that the test declares itself.
func ownFlags() (flags []string) {
	arguments := inheritedFlags()
	for i := 0; i < len(arguments); i++ {
		switch name := strings.TrimLeft(arguments[i], "-"); {
		case strings.HasPrefix(name, "test.gocoverdir"):
		case !strings.HasPrefix(name, flagPrefix):
			flags = append(flags, arguments[i])
		case !strings.Contains(name, "=") && name != flagPrefix+"twice" && name != flagPrefix+"shrink":
			i++ // its value
		}
	}
	return flags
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
	command := os.Getenv(commandVariable)
	if command == "" {
		return quote.ShellLine(slices.Concat([]string{"go", "test", pkg, "-run", pattern}, rest, []string{"-" + flagPrefix + name, value})...)
	}
	if len(rest) > 0 {
		rest = slices.Insert(rest, 0, "--")
	}
	return command + " " + quote.ShellLine(slices.Concat([]string{"test", pkg, "--run", pattern, "--" + name, value}, rest)...)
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
