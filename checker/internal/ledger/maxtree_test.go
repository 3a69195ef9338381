package ledger

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMaxTreeFindsWhatAWalkFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, 9), 0, 40).Draw(t, "values")
		bound := rapid.Int64Range(0, 9).Draw(t, "bound")
		tree, want := newMaxTree(len(values), func(i int) int64 { return values[i] }), len(values)
		for from := len(values); from >= 0; from-- {
			if from < len(values) && values[from] > bound {
				want = from
			}
			require.Equal(t, want, tree.nextAbove(from, bound))
		}
	})
}
