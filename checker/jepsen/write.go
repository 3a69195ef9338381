package jepsen

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen/internal/edn"
	"github.com/kafsim/kafsim/checker/verdict"
)

// half is one of the two lines of an entry.
type half struct {
	*entry
	at      history.Instant
	invokes bool
	thread  *int
}

// action is what the nemesis did at one time.
type action struct {
	time             time.Duration
	function, target string
}

// WriteHistory writes as a history.edn what Jepsen's workload can say of a history
// and its faults. docs/histories.md lists what is left out.
func WriteHistory(out io.Writer, h *history.History, faults []history.Fault) error {
	halves := halvesOf(export(h))
	concurrency := allotThreads(halves, len(h.Clients))
	retirements := make([]int, concurrency)
	w, actions := lineWriter{Writer: bufio.NewWriter(out)}, actionsFor(faults)
	for _, next := range halves {
		for ; len(actions) > 0 && actions[0].time < next.at.Time; actions = actions[1:] {
			w.action(actions[0])
		}
		w.half(next, *next.thread+concurrency*retirements[*next.thread])
		if !next.invokes && next.outcome == history.Info {
			retirements[*next.thread]++
		}
	}
	for _, rest := range actions {
		w.action(rest)
	}
	return w.Flush()
}

func halvesOf(entries []entry) []half {
	halves, threads := make([]half, 0, 2*len(entries)), make([]int, len(entries))
	for i := range entries {
		e := &entries[i]
		if halves = append(halves, half{e, e.invoked, true, &threads[i]}); e.completed.Order != history.Never {
			halves = append(halves, half{e, e.completed, false, &threads[i]})
		}
	}
	slices.SortStableFunc(halves, func(a, b half) int { return cmp.Compare(a.at.Order, b.at.Order) })
	return halves
}

// allotThreads gives a client one thread to consume, and as many to send as it has sends in flight.
func allotThreads(halves []half, clients int) (concurrency int) {
	idle := make([][]int, 2*clients)
	for _, next := range halves {
		pool := &idle[next.client]
		if next.consumes {
			pool = &idle[clients+int(next.client)]
		}
		switch last := len(*pool) - 1; {
		case !next.invokes:
			*pool = append(*pool, *next.thread)
		case last >= 0:
			*next.thread, *pool = (*pool)[last], (*pool)[:last]
		default:
			*next.thread = concurrency
			concurrency++
		}
	}
	return concurrency
}

func actionsFor(faults []history.Fault) (actions []action) {
	for _, fault := range faults {
		start, stop := actionsOf(fault.Kind)
		if actions = append(actions, action{fault.Start, start, fault.Target}); fault.End != history.Never {
			actions = append(actions, action{fault.End, stop, fault.Target})
		}
	}
	slices.SortStableFunc(actions, func(a, b action) int { return cmp.Compare(a.time, b.time) })
	return actions
}

// lineWriter leaves its errors to Flush.
type lineWriter struct {
	*bufio.Writer
	index int
}

func (w *lineWriter) line(at time.Duration, kind, process, function, rest string) {
	fmt.Fprintf(w, "{:index %d, :time %d, :type :%s, :process %s, :f %s, :value %s}\n", w.index, at, kind, process, function, rest)
	w.index++
}

func (w *lineWriter) action(a action) {
	for range 2 {
		w.line(a.time, "info", ":nemesis", edn.Keyword(a.function), edn.Quote(a.target))
	}
}

func (w *lineWriter) half(h half, process int) {
	kind, rest := "invoke", h.request
	if !h.invokes {
		if kind, rest = h.outcome.String(), h.answer; h.err != "" {
			rest += ", :error " + edn.Quote(h.err)
		}
	}
	if h.seeks {
		rest += ", :seek-to-beginning? true"
	}
	w.line(h.at.Time, kind, fmt.Sprint(process), h.function, rest)
}

// WriteResults writes a verdict as a results.edn.
func WriteResults(out io.Writer, v verdict.Verdict) error {
	w := bufio.NewWriter(out)
	var all, bad []string
	for _, finding := range v.Findings {
		if all = append(all, edn.Keyword(string(finding.Kind))); !finding.Allowed {
			bad = append(bad, all[len(all)-1])
		}
	}
	if v.Valid() || v.Failed() {
		fmt.Fprintf(w, "{:valid? %t", v.Valid())
	} else {
		fmt.Fprintf(w, "{:valid? :unknown,\n :error %s", edn.Quote(v.Inconclusive))
	}
	fmt.Fprintf(w, ",\n :error-types %s,\n :bad-error-types %s", vector(all...), vector(bad...))
	fmt.Fprintf(w, ",\n :stats {:ok-count %d, :fail-count %d, :info-count %d, :read-count %d}",
		v.Counts.SendsOK, v.Counts.SendsFail, v.Counts.SendsInfo, v.Counts.RecordsRead)
	for i, finding := range v.Findings {
		fmt.Fprintf(w, ",\n %s\n {:count %d,\n  :errs\n  [", all[i], finding.Count)
		for j, example := range finding.Examples {
			if j > 0 {
				fmt.Fprint(w, "\n   ")
			}
			fmt.Fprintf(w, "{:time %d, :witness %s}", example.Time, edn.Quote(example.Witness))
		}
		fmt.Fprint(w, "]}")
	}
	fmt.Fprintln(w, "}")
	return w.Flush()
}
