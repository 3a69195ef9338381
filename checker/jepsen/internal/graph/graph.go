// Package graph finds the cycles of a directed graph whose edges have kinds.
package graph

import "slices"

// Kinds is a set of the kinds of edge, one bit for each.
type Kinds uint8

// Edge leads from one node to another. Nodes count from 0.
type Edge struct {
	From, To int32
	Label    int32 // for the caller
	Kind     Kinds
}

// Graph holds edges by the node that they leave.
type Graph struct {
	edges  []Edge
	starts []int32
}

// New builds a graph. It goes through the edges twice.
func New(nodes int, edges func(add func(Edge))) *Graph {
	starts := make([]int32, nodes+2)
	edges(func(e Edge) { starts[e.From+2]++ })
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	g := &Graph{edges: make([]Edge, starts[nodes+1]), starts: starts[:nodes+1]}
	edges(func(e Edge) {
		g.edges[starts[e.From+1]] = e
		starts[e.From+1]++
	})
	return g
}

// Edges returns every edge.
func (g *Graph) Edges() []Edge { return g.edges }

// Acyclic is the component of a node that is on no cycle.
const Acyclic = -1

// Components are the strongly connected components of the edges of some kinds.
type Components struct {
	Of    []int32 // by node, a number below Count or Acyclic
	Count int32
	graph *Graph
	kinds Kinds
}

// Components runs Tarjan's algorithm, without recursion since a path may span a whole history.
func (g *Graph) Components(kinds Kinds) Components {
	const finished = 1<<31 - 1
	type visit struct{ node, order, edge int32 }
	nodes := len(g.starts) - 1
	c := Components{Of: slices.Repeat([]int32{Acyclic}, nodes), graph: g, kinds: kinds}
	low := make([]int32, nodes) // zero before the visit, then the earliest order that the node reaches
	var path []visit
	var open []int32
	enter := func(node int32) {
		open = append(open, node)
		low[node] = int32(len(open))
		path = append(path, visit{node, low[node], g.starts[node]})
	}
	for root := range int32(nodes) {
		if low[root] == 0 {
			enter(root)
		}
		for len(path) > 0 {
			v := &path[len(path)-1]
			if v.edge < g.starts[v.node+1] {
				switch e := g.edges[v.edge]; {
				case e.Kind&kinds == 0:
					v.edge++
				case low[e.To] == 0:
					enter(e.To) // and come back to this edge
				default:
					low[v.node] = min(low[v.node], low[e.To])
					v.edge++
				}
				continue
			}
			if low[v.node] == v.order {
				members := open[v.order-1:]
				for _, member := range members {
					if low[member] = finished; len(members) > 1 {
						c.Of[member] = c.Count
					}
				}
				if open = open[:v.order-1]; len(members) > 1 {
					c.Count++
				}
			}
			path = path[:len(path)-1]
		}
	}
	return c
}

// Cycle returns a short cycle in the component of a node. Edges of the free kinds add nothing to its length.
func (c Components) Cycle(node int32, free Kinds) []Edge {
	const triesMax = 6
	best, bestLength := c.shortestThrough(node, free)
	// A shorter cycle that avoids the node is likely to touch this one.
	others := slices.DeleteFunc(slices.Clone(best[1:]), func(e Edge) bool { return e.Kind&free != 0 })
	for _, e := range others[:min(len(others), triesMax)] {
		if bestLength <= 2 {
			break
		}
		if cycle, length := c.shortestThrough(e.From, free); length < bestLength {
			best, bestLength = cycle, length
		}
	}
	return best
}

func (c Components) shortestThrough(start int32, free Kinds) (cycle []Edge, length int) {
	g := c.graph
	reachedBy := map[int32]Edge{}
	level := slices.Clone(g.edges[g.starts[start]:g.starts[start+1]])
	for length = 1; ; length++ {
		var next []Edge
		for i := 0; i < len(level); i++ {
			e := level[i]
			if _, reached := reachedBy[e.To]; reached || e.Kind&c.kinds == 0 || c.Of[e.To] != c.Of[start] {
				continue
			}
			if reachedBy[e.To] = e; e.To == start {
				for cycle = []Edge{e}; e.From != start; cycle = append(cycle, e) {
					e = reachedBy[e.From]
				}
				slices.Reverse(cycle)
				return cycle, length
			}
			for _, onward := range g.edges[g.starts[e.To]:g.starts[e.To+1]] {
				if onward.Kind&free != 0 {
					level = append(level, onward)
				} else {
					next = append(next, onward)
				}
			}
		}
		level = next
	}
}
