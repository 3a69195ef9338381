package fit_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/bench/internal/fit"
)

func TestItFindsTwoCostsAndLeavesAThirdThatDoesNotMatter(t *testing.T) {
	calls := 0
	found, err := fit.Minimize(func(p []float64) (residuals []float64, err error) {
		calls++
		for _, size := range []float64{0.01, 1, 100} {
			residuals = append(residuals, math.Log((math.Exp(p[0])+math.Exp(p[1])*size)/(5+0.5*size)))
		}
		return residuals, nil
	}, []float64{0, 0, 1}, 4)
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{math.Log(5), math.Log(0.5), 1}, found, 0.03)
	assert.LessOrEqual(t, calls, fit.CallsMax(3, 4))
}
