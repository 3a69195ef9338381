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

type cycleKind struct {
	kind  checker.Kind
	edges graph.Kinds
}

// cycleKinds lists each kind of cycle after those that hide it within one component.
var cycleKinds = [...]cycleKind{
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
	// Most reads began after their write had succeeded. Real time links those
	// already, so they matter only within a component, to name its cycles.
	var edges []graph.Edge
	for reader := range int32(len(a.ops)) {
		a.addReadEdges(reader, func(e graph.Edge) {
			if writer := &a.ops[e.From]; writer.outcome != history.OK || writer.completed.line > a.ops[reader].invoked.line {
				edges = append(roomy(edges), e)
			}
		})
	}
	if withWrites {
		edges = a.appendWriteEdges(edges)
	}
	g := graph.New(len(a.ops)+len(succeeded), func(add func(graph.Edge)) {
		for _, e := range edges {
			add(e)
		}
		a.addRealtimeEdges(add, succeeded)
	})
	if whole := g.Components(writeWrite | writeRead | realtime); whole.Count > 0 {
		found := make([][]graph.Kinds, whole.Count)
		// A cycle of writes needs no read, and hides all others in its component.
		a.reportCycles(g, whole, found, cycleKinds[:1])
		a.reportCycles(a.unexplained(g, whole, found), whole, found, cycleKinds[1:])
	}
	for _, e := range g.Edges() {
		if int(e.To) < len(a.ops) && !a.ops[e.To].open {
			dependencies++
		}
	}
	return dependencies
}

// unexplained returns the components in which no cycle has been found, with all their reads.
func (a *analysis) unexplained(g *graph.Graph, whole graph.Components, found [][]graph.Kinds) *graph.Graph {
	open := func(node int32) bool { return whole.Of[node] != graph.Acyclic && found[whole.Of[node]] == nil }
	return graph.New(len(whole.Of), func(add func(graph.Edge)) {
		addWithin := func(e graph.Edge) {
			if open(e.From) && whole.Of[e.From] == whole.Of[e.To] {
				add(e)
			}
		}
		for reader := range int32(len(a.ops)) {
			if open(reader) {
				a.addReadEdges(reader, addWithin)
			}
		}
		for _, e := range g.Edges() {
			if e.Kind != writeRead {
				addWithin(e)
			}
		}
	})
}

func (a *analysis) addReadEdges(reader int32, add func(graph.Edge)) {
	for i, it := range a.ops[reader].items {
		if !it.polled() {
			continue
		}
		if writer := a.facts[it.record].send.op; writer != none && writer != reader {
			add(graph.Edge{From: writer, To: reader, Label: int32(i), Kind: writeRead})
		}
	}
}

func (a *analysis) appendWriteEdges(edges []graph.Edge) []graph.Edge {
	edges = slices.Grow(edges, len(a.facts))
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

// reportCycles adds to found, by component, the edges of each kind that it reports.
func (a *analysis) reportCycles(g *graph.Graph, whole graph.Components, found [][]graph.Kinds, kinds []cycleKind) {
	for _, sought := range kinds {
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
