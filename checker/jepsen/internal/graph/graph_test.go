package graph_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker/jepsen/internal/graph"
)

func TestComponentsAndCyclesMatchReachability(t *testing.T) {
	const nodes, wanted = 9, graph.Kinds(1 | 2)
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var edges []graph.Edge
		var reaches [nodes][nodes]bool
		for range random.IntN(30) {
			if e := (graph.Edge{From: random.Int32N(nodes), To: random.Int32N(nodes), Kind: 1 << random.IntN(3)}); e.From != e.To {
				edges = append(edges, e)
				reaches[e.From][e.To] = reaches[e.From][e.To] || e.Kind&wanted != 0
			}
		}
		for i := range nodes * nodes * nodes {
			via, from, to := i/nodes/nodes, i/nodes%nodes, i%nodes
			reaches[from][to] = reaches[from][to] || reaches[from][via] && reaches[via][to]
		}
		components := graph.New(nodes, func(add func(graph.Edge)) {
			for _, e := range edges {
				add(e)
			}
		}).Components(wanted)
		for a, component := range components.Of {
			for b, other := range components.Of {
				require.Equal(t, reaches[a][b] && reaches[b][a], component != graph.Acyclic && component == other, edges)
			}
			if component == graph.Acyclic {
				continue
			}
			cycle := components.Cycle(int32(a), 2)
			require.Subset(t, edges, cycle)
			for i, e := range cycle {
				require.True(t, e.Kind&wanted != 0 && e.To == cycle[(i+1)%len(cycle)].From && components.Of[e.To] == component, cycle)
			}
		}
	}
}
