package jepsen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen/internal/graph"
	"github.com/kafsim/kafsim/checker/verdict"
)

// The kinds of dependency. The graph has a node for each operation, and after
// those one for the completion of each :ok operation. Real time runs through the
// chain of these, which keeps the number of edges linear.
const (
	writeWrite graph.Kinds = 1 << iota // labelled with the later record
	writeRead                          // labelled with the item that was read
	completes                          // from an operation into the chain
	elapses                            // along the chain, or from it to an invocation
	realtime   = completes | elapses
)

// cycleKinds lists each kind of cycle after those that hide it within one component.
var cycleKinds = [...]struct {
	kind  checker.Kind
	edges graph.Kinds
}{
	{WriteCycle, writeWrite},
	{checker.WriteReadCycle, writeWrite | writeRead},
	{WriteCycleRealtime, writeWrite | realtime},
	{WriteReadCycleRealtime, writeWrite | writeRead | realtime},
}

// checkCycles reports each kind of cycle once for a component, and counts the dependencies.
func (a *analysis) checkCycles(withWrites bool) (dependencies int) {
	var succeeded []int32
	for i := range a.ops {
		if o := &a.ops[i]; o.isTransaction() && o.outcome == history.OK {
			succeeded = append(succeeded, int32(i))
		}
	}
	var writes []graph.Edge
	if withWrites {
		writes = a.writeEdges()
	}
	build := func(wanted func(graph.Edge) bool) *graph.Graph {
		return graph.New(len(a.ops)+len(succeeded), func(add func(graph.Edge)) {
			a.addReadEdges(add, wanted)
			a.addRealtimeEdges(add, succeeded)
			for _, e := range writes {
				add(e)
			}
		})
	}
	// Most reads began after their write had succeeded. Real time links those
	// already, so they matter only within a component, to name its cycles.
	g := build(func(e graph.Edge) bool {
		writer := &a.ops[e.From]
		return writer.outcome != history.OK || writer.completed.line > a.ops[e.To].invoked.line
	})
	if whole := g.Components(writeWrite | writeRead | realtime); whole.Count > 0 {
		a.reportCycles(build(func(e graph.Edge) bool {
			return whole.Of[e.From] != graph.Acyclic && whole.Of[e.From] == whole.Of[e.To]
		}), whole)
	}
	for _, e := range g.Edges() {
		if int(e.To) < len(a.ops) && !a.ops[e.To].open {
			dependencies++
		}
	}
	return dependencies
}

func (a *analysis) addReadEdges(add func(graph.Edge), wanted func(graph.Edge) bool) {
	for at, it := range a.sightings {
		e := graph.Edge{From: a.facts[it.record].send.op, To: at.op, Label: at.item, Kind: writeRead}
		if !it.sent && e.From != none && e.From != e.To && wanted(e) {
			add(e)
		}
	}
}

func (a *analysis) writeEdges() []graph.Edge {
	edges := make([]graph.Edge, 0, len(a.facts))
	for record, f := range a.facts {
		if f.index > 0 && f.send != unsighted {
			if before := a.sendBelow(int32(record)).op; before != none && before != f.send.op {
				edges = append(edges, graph.Edge{From: before, To: f.send.op, Label: int32(record), Kind: writeWrite})
			}
		}
	}
	return edges
}

func (a *analysis) sendBelow(record int32) sighting {
	return a.factsOf(a.logs[a.records[record].key][a.facts[record].index-1].holder).send
}

func (a *analysis) addRealtimeEdges(add func(graph.Edge), succeeded []int32) {
	chain := int32(len(a.ops))
	completedLines := make([]int, len(succeeded))
	for link, index := range succeeded {
		completedLines[link] = a.ops[index].completed.line
		add(graph.Edge{From: index, To: chain + int32(link), Kind: completes})
		if link > 0 {
			add(graph.Edge{From: chain + int32(link) - 1, To: chain + int32(link), Kind: elapses})
		}
	}
	for i := range a.ops {
		if before, _ := slices.BinarySearch(completedLines, a.ops[i].invoked.line); before > 0 && a.ops[i].isTransaction() {
			add(graph.Edge{From: chain + int32(before) - 1, To: int32(i), Kind: elapses})
		}
	}
}

func (a *analysis) reportCycles(g *graph.Graph, whole graph.Components) {
	found := make([][]graph.Kinds, whole.Count) // by component, the edges of each kind that was reported
	for _, sought := range cycleKinds {
		parts := g.Components(sought.edges)
		for node, part := range parts.Of[:len(a.ops)] {
			if part == graph.Acyclic {
				continue
			}
			reported := &found[whole.Of[node]]
			if !slices.ContainsFunc(*reported, func(edges graph.Kinds) bool { return edges&^sought.edges == 0 }) {
				*reported = append(*reported, sought.edges)
				a.verdict.Add(sought.kind, 1, func() verdict.Example { return a.describeCycle(parts.Cycle(int32(node), elapses)) })
			}
		}
	}
}

func (a *analysis) describeCycle(cycle []graph.Edge) verdict.Example {
	const stepsMax = 8
	var ops []int32
	var steps []string
	for _, e := range cycle {
		if int(e.To) < len(a.ops) {
			ops = append(ops, e.To)
		}
	}
	from := cycle[0].From
	for _, e := range cycle {
		switch read := (sighting{e.To, e.Label}); {
		case int(e.To) >= len(a.ops):
			continue
		case e.Kind == writeRead:
			steps = append(steps, a.clause(a.factsOf(read).send)+", and "+a.clause(read))
		case e.Kind == writeWrite:
			steps = append(steps, a.clause(a.sendBelow(e.Label))+", and behind it "+a.clause(a.facts[e.Label].send))
		default:
			steps = append(steps, fmt.Sprintf("line %d came before the operation of line %d began, on line %d",
				a.ops[from].completed.line, a.ops[e.To].completed.line, a.ops[e.To].invoked.line))
		}
		from = e.To
	}
	if len(steps) > stepsMax {
		steps = append(steps[:stepsMax], "and so on")
	}
	return a.example(fmt.Sprintf("each of %d operations must precede the next, and the last the first: %s.", len(ops), strings.Join(steps, "; ")), ops...)
}
