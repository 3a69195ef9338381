package reports

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/reports/internal/trail"
)

// sequence is a trail as a message-sequence diagram. Places are percentages of its width.
type sequence struct {
	Lanes   []lifeline
	Rows    []sequenceRow
	Omitted int
}

type lifeline struct {
	Machine string
	At      float64
}

type sequenceRow struct {
	trail.Step
	Pause string  // since the row before, if that is long
	At    float64 // of the text
	// Arrow is empty unless the step is a message.
	Arrow       string
	Left, Width float64
}

// shortestPause is the least time between two steps that is pointed out.
const shortestPause = 2 * time.Second

func newSequence(t *trail.Trail) *sequence {
	var machines []string
	for _, step := range t.Steps {
		machines = append(machines, step.Machine, step.To)
	}
	slices.SortFunc(machines, compareMachines)
	machines = slices.DeleteFunc(slices.Compact(machines), func(machine string) bool { return machine == "" })
	if len(machines) == 0 {
		return nil
	}
	s, places := &sequence{Omitted: t.Omitted}, map[string]float64{"": 50}
	for i, machine := range machines {
		places[machine] = math.Round(1000*(float64(i)+0.5)/float64(len(machines))) / 10
		s.Lanes = append(s.Lanes, lifeline{machine, places[machine]})
	}
	for i, step := range t.Steps {
		row := sequenceRow{Step: step, At: places[step.Machine], Pause: pauseBefore(t.Steps, i)}
		if step.To != "" {
			from, to := row.At, places[step.To]
			row.At, row.Left, row.Width, row.Arrow = (from+to)/2, min(from, to), math.Abs(to-from), "right"
			if to < from {
				row.Arrow = "left"
			}
			if step.Lost {
				row.Arrow += " lost"
			}
		}
		s.Rows = append(s.Rows, row)
	}
	return s
}

// compareMachines lets records flow from left to right.
func compareMachines(a, b string) int {
	rank := func(machine string) int {
		roles := []string{"producer", "node", trail.Controller, "consumer"}
		if i := slices.IndexFunc(roles, func(role string) bool { return strings.HasPrefix(machine, role) }); i >= 0 {
			return i
		}
		return len(roles)
	}
	return cmp.Or(rank(a)-rank(b), len(a)-len(b), cmp.Compare(a, b))
}

// pauseBefore is silent within a stretch of background.
func pauseBefore(steps []trail.Step, i int) string {
	isBackground := func(step trail.Step) bool { return step.Tone == trail.Fault || step.Tone == trail.Background }
	if i == 0 || isBackground(steps[i-1]) && isBackground(steps[i]) || steps[i].Time-steps[i-1].Time < shortestPause {
		return ""
	}
	return journal.Duration(steps[i].Time-steps[i-1].Time) + " later"
}
