package apptest

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
)

const labelKey = "kafsim"

var (
	groupPattern = regexp.MustCompile(`^(\d+) @.*\n# labels: .*"` + labelKey + `":"(\d+)/([^"]*)"`)
	framePattern = regexp.MustCompile(`(?m)^#\t0x[0-9a-f]+\t(.+)\+0x[0-9a-f]+\t+(.+)$`)
)

// label marks the calling goroutine, and all that it starts, as a process's. Those of kafsim itself have no name.
func (t *Trial) label(name string) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(labelKey, fmt.Sprint(t.id, "/", name))))
}

// stacks describes the goroutines of this run's processes whose names are wanted.
func (t *Trial) stacks(wanted func(name string) bool) string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a strings.Builder does not fail
	_, groups, _ := strings.Cut(profile.String(), "\n")
	var stacks []string
	for group := range strings.SplitSeq(groups, "\n\n") {
		match := groupPattern.FindStringSubmatch(group)
		if match == nil || match[2] != strconv.FormatUint(t.id, 10) || !wanted(match[3]) || strings.Contains(group, "(*Trial).Finish") {
			continue
		}
		stack := fmt.Sprintf("%s, %s goroutine(s):\n", cmp.Or(match[3], "the simulation"), match[1])
		for _, frame := range framePattern.FindAllStringSubmatch(group, -1) {
			if !strings.Contains(frame[1], "kafsim/internal/apptest.") {
				stack += fmt.Sprintf("  %s\n    %s\n", frame[1], frame[2])
			}
		}
		stacks = append(stacks, stack)
	}
	slices.SortFunc(stacks, func(a, b string) int { return cmp.Or(interest(b)-interest(a), cmp.Compare(a, b)) })
	return strings.Join(stacks, "\n")
}

// interest puts first what waits for a lock, and then what is a user's own, ahead of a client's many goroutines.
func interest(stack string) int {
	switch {
	case strings.Contains(stack, "Mutex).") || strings.Contains(stack, "go-metrics"):
		return 3
	case strings.HasPrefix(stack, "the simulation") && !strings.Contains(stack, "_test.go"):
		return 0
	case strings.Contains(stack, "_test.go") || !strings.Contains(stack, "@v"):
		return 2
	}
	return 1
}

// livingStacks leaves out the goroutines of the dead.
func (s *stage) livingStacks() string {
	return s.trial.stacks(func(name string) bool {
		return slices.ContainsFunc(s.lives, func(life Life) bool { return life.Name == name && life.Fate == "" })
	})
}

func (s *stage) hang(witness string) { s.trial.notes.accuse(Hung, witness, s.livingStacks()) }
