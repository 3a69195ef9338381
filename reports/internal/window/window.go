// Package window has porcupine draw the few operations around an anomaly that no order explains.
//
// Unlike the checker's own models, which leave out what other analyses report,
// these are the plainest possible: a log that never forgets, and a register.
package window

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

// View is porcupine's own page.
type View struct {
	Model   string   // what the operations were judged against
	Clients []string // by the numbers of the page's rows
	HTML    string
}

// operation is a step of a model. Its text holds nothing of a user's, since porcupine does not escape it.
type operation struct {
	client    string
	call, ret int64
	text      string
	apply     func(state state) (legal bool, next state)
}

// state is a log's entries as text, with its end, or a register's value as text and as a number.
type state struct {
	entries string
	end     int64
}

// operationsMax keeps the view readable, and the search short.
const operationsMax = 14

// renderOnceShown replaces the call that draws the page. That measures text,
// which has no size while the frame around it is hidden or not yet laid out.
const renderOnceShown = `const draw = () => document.body.clientWidth > 0 && !document.querySelector('#canvas svg') && render(data)
draw()
new ResizeObserver(draw).observe(document.body)
`

// Around returns the view of an anomaly, or nil if porcupine finds an order for the operations around it.
func Around(h *history.History, anomaly checker.Anomaly) (*View, error) {
	view, operations := &View{Model: "a single log"}, logOperations(h, anomaly)
	if anomaly.Group != "" {
		view, operations = &View{Model: "a single committed offset"}, registerOperations(anomaly)
	}
	if len(operations) == 0 || len(operations) > operationsMax {
		return nil, nil
	}
	model := porcupine.Model{
		Init:              func() any { return state{end: history.NoOffset} },
		Step:              func(s, input, _ any) (bool, any) { return input.(operation).apply(s.(state)) },
		DescribeOperation: func(input, _ any) string { return input.(operation).text },
		DescribeState:     func(s any) string { return cmp.Or(s.(state).entries, "nothing yet") },
	}
	result, info := porcupine.CheckOperationsVerbose(model, view.rows(operations), 0)
	if result != porcupine.Illegal {
		return nil, nil
	}
	var page strings.Builder
	err := porcupine.Visualize(model, info, &page)
	view.HTML = strings.Replace(page.String(), "  render(data)\n", renderOnceShown, 1)
	return view, err
}

// rows gives a client a further row for each operation that overlaps one of its own.
func (v *View) rows(operations []operation) []porcupine.Operation {
	slices.SortStableFunc(operations, func(a, b operation) int { return cmp.Compare(a.call, b.call) })
	var busyUntil []int64
	placed := make([]porcupine.Operation, len(operations))
	for i, op := range operations {
		row := 0
		for row < len(v.Clients) && (v.Clients[row] != op.client || busyUntil[row] >= op.call) {
			row++
		}
		if row == len(v.Clients) {
			v.Clients, busyUntil = append(v.Clients, op.client), append(busyUntil, 0)
		}
		busyUntil[row] = op.ret
		placed[i] = porcupine.Operation{ClientId: row, Input: op, Call: op.call, Return: op.ret}
	}
	return placed
}

// registerOperations makes the witness's commits and fetches those of a register whose first value is unknown.
func registerOperations(anomaly checker.Anomaly) []operation {
	var operations []operation
	for _, e := range anomaly.Witness {
		op := operation{client: e.Process, call: int64(e.Invoked), ret: int64(e.Completed)}
		switch {
		case e.Function == history.OpFetchOffsets:
			op.text = fmt.Sprintf("fetch() → %d", e.Offset)
			op.apply = func(s state) (bool, state) { return s.entries == "" || s.end == e.Offset, holding(e.Offset) }
		case e.Function == history.OpCommitOffsets && e.Outcome != history.Fail:
			if op.text = fmt.Sprintf("commit(%d)", e.Offset); e.Outcome == history.Info || e.Retried {
				op.ret = history.Never
			}
			op.apply = func(state) (bool, state) { return true, holding(e.Offset) }
		default:
			continue
		}
		operations = append(operations, op)
	}
	return operations
}

func holding(offset int64) state { return state{fmt.Sprintf("offset %d", offset), offset} }
