package traffic_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

func TestAQuantileIsWithinAFifthOfAPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		latencies := rapid.SliceOfN(rapid.Int64Range(0, int64(time.Hour)), 1, -1).Draw(t, "latencies")
		thousandths := rapid.IntRange(1, 1000).Draw(t, "thousandths")
		var h traffic.Histogram
		for _, latency := range latencies {
			h.Add(time.Duration(latency))
		}
		slices.Sort(latencies)
		exact := latencies[(len(latencies)*thousandths+999)/1000-1]
		got, ok := h.Quantile(int64(thousandths))
		require.True(t, ok)
		require.InDelta(t, exact, int64(got), 0.002*float64(exact))
	})
}
