package ledger

import (
	"math"
	"math/bits"
	"slices"
)

// maxTree finds large values in a sequence in logarithmic time. Its second half is
// the sequence, padded with at least one math.MaxInt64. Before that, node i holds
// the larger of nodes 2i and 2i+1.
type maxTree []int64

func newMaxTree(size int, value func(int) int64) maxTree {
	leaves := 1 << bits.Len(uint(size))
	tree := slices.Repeat(maxTree{math.MaxInt64}, 2*leaves)
	for i := range size {
		tree[leaves+i] = value(i)
	}
	for i := leaves - 1; i > 0; i-- {
		tree[i] = max(tree[2*i], tree[2*i+1])
	}
	return tree
}

// nextAbove returns the first place at or after from whose value exceeds a bound,
// or else the sequence's length. The bound must be below math.MaxInt64.
func (t maxTree) nextAbove(from int, bound int64) int {
	leaves := len(t) / 2
	node := leaves + from
	for t[node] <= bound {
		node++
		node >>= bits.TrailingZeros(uint(node)) // the largest subtree that begins there
	}
	for node < leaves {
		if node *= 2; t[node] <= bound {
			node++
		}
	}
	return node - leaves
}
