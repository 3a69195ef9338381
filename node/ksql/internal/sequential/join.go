package sequential

import (
	"slices"

	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

func match(j *plan.Join, key, left, right value.List, millis int64) event {
	return event{Row: plan.Row{Key: key, Columns: j.Combine(key, left, right)}, Time: millis}
}

// joinTable looks each row up in the other side's table, as that is when the row arrives.
func joinTable(j *plan.Join, inputs []event) (events []event) {
	lefts, rights := map[string]value.List{}, map[string]value.List{}
	for _, input := range inputs {
		key := value.Identity(input.Key)
		if input.Right {
			rights[key] = input.Columns
		} else {
			lefts[key] = input.Columns
		}
		hasLeft, hasRight := len(lefts[key]) > 0, len(rights[key]) > 0
		switch {
		case input.Right && !j.LeftTable:
		case hasLeft && hasRight, hasLeft && j.KeepLeft, hasRight && j.KeepRight:
			events = append(events, match(j, input.Key, lefts[key], rights[key], input.Time))
		case j.LeftTable:
			events = append(events, event{Row: plan.Deletion(input.Key)})
		}
	}
	return events
}

// joinStreams compares each row with all that came before it. A task's clock is the latest time that it has seen.
func joinStreams(j *plan.Join, inputs []event) (events []event) {
	type place struct {
		right bool
		task  int32
	}
	before, after, grace := j.Before.Milliseconds(), j.After.Milliseconds(), j.Grace.Milliseconds()
	clocks, earlier, waiting := map[place]int64{}, map[string][]int{}, []int{}
	windowEnd := func(e event) int64 {
		if e.Right {
			return e.Time + before
		}
		return e.Time + after
	}
	giveUp := func(e event) {
		if e.Right && j.KeepRight {
			events = append(events, match(j, e.Key, nil, e.Columns, e.Time))
		} else if !e.Right && j.KeepLeft {
			events = append(events, match(j, e.Key, e.Columns, nil, e.Time))
		}
	}
	matched := make([]bool, len(inputs))
	for i, input := range inputs {
		if input.Key == nil {
			giveUp(input)
			continue
		}
		own, opposite, key := place{input.Right, input.Task}, place{!input.Right, input.Task}, value.Identity(input.Key)
		clocks[own] = max(clocks[own], input.Time)
		clock := max(clocks[own], clocks[opposite])
		waiting = slices.DeleteFunc(waiting, func(w int) bool {
			closed := inputs[w].Task == input.Task && windowEnd(inputs[w])+grace < clock
			if closed && !matched[w] {
				giveUp(inputs[w])
			}
			return closed || matched[w]
		})
		for _, e := range earlier[key] {
			left, right := inputs[e], input
			if !input.Right {
				left, right = right, left
			}
			remembered := inputs[e].Time > clocks[opposite]-max(before+after+grace, 1)
			if left.Right != right.Right && remembered && left.Time-before <= right.Time && right.Time <= left.Time+after {
				events, matched[e], matched[i] = append(events, match(j, input.Key, left.Columns, right.Columns, max(left.Time, right.Time))), true, true
			}
		}
		if earlier[key] = append(earlier[key], i); !matched[i] && windowEnd(input) < clock {
			giveUp(input)
		} else if j.KeepLeft || j.KeepRight {
			waiting = append(waiting, i)
		}
	}
	return events
}
