package trail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/reports/internal/journal"
)

// Bounds on a trail, since a producer may retry for minutes while dozens of faults strike.
const (
	stepsMax      = 40
	backgroundMax = 16
	cycleMax      = 4 // steps that repeat together
)

// finish merges the story with its background, and keeps both short.
func (f *follower) finish(background []Step) *Trail {
	background = f.shorten(background, backgroundMax)
	faults := slices.DeleteFunc(slices.Clone(background), func(step Step) bool { return step.Tone != Fault })
	for i := range faults {
		if slices.ContainsFunc(faults[:i], func(told Step) bool { return told.Aside == faults[i].Aside }) {
			faults[i].Aside = ""
		}
	}
	// A fault comes before what it causes in the same instant.
	f.Steps = slices.Concat(faults, f.shorten(f.Steps, stepsMax), slices.DeleteFunc(background, func(step Step) bool { return step.Tone == Fault }))
	slices.SortStableFunc(f.Steps, byTime)
	return &f.Trail
}

func byTime(a, b Step) int { return cmp.Compare(a.Time, b.Time) }

// shorten folds repeats. If that is not enough, it leaves out the least telling steps, from the middle of the story outwards.
func (f *follower) shorten(steps []Step, lengthMax int) []Step {
	slices.SortStableFunc(steps, byTime)
	if steps = fold(steps); len(steps) <= lengthMax {
		return steps
	}
	order := make([]int, len(steps))
	for i := range order {
		order[i] = i
	}
	depth := func(i int) int { return min(i, len(steps)-1-i) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(weight(steps[b])-weight(steps[a]), depth(a)-depth(b)) })
	f.Omitted += len(steps) - lengthMax
	kept := make([]Step, 0, lengthMax)
	for _, i := range slices.Sorted(slices.Values(order[:lengthMax])) {
		kept = append(kept, steps[i])
	}
	return kept
}

func weight(step Step) int {
	switch {
	case step.Tone == Grave:
		return 3
	case step.minor:
		return 0
	case step.To != "" || step.Tone == Fault:
		return 1
	}
	return 2
}

// fold tells only once of steps that come three times or more in a row.
func fold(steps []Step) (folded []Step) {
	for len(steps) > 0 {
		length, times := cycleAt(steps)
		folded = append(folded, steps[:length]...)
		if last := &folded[len(folded)-1]; times > 1 {
			subject := "this happens"
			if length > 1 {
				subject = fmt.Sprintf("these %d steps happen", length)
			}
			remark := fmt.Sprintf("%s %d times, until %s", subject, times, journal.Instant(steps[length*times-1].Time))
			last.Aside = strings.TrimPrefix(last.Aside+"; "+remark, "; ")
		}
		steps = steps[length*times:]
	}
	return folded
}

// cycleAt returns how many steps at the start repeat, and how often they come.
func cycleAt(steps []Step) (length, times int) {
	same := func(a, b Step) bool {
		return a.Machine == b.Machine && a.To == b.To && a.Text == b.Text && a.Tone == b.Tone && a.Lost == b.Lost
	}
	for length = 1; length <= cycleMax; length++ {
		for times = 1; length*(times+1) <= len(steps) && slices.EqualFunc(steps[:length], steps[length*times:][:length], same); {
			times++
		}
		if times >= 3 {
			return length, times
		}
	}
	return 1, 1
}
