package bench_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/bench"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
)

// lightPlan is one producer and one consumer on one partition, with small records and no faults.
func lightPlan(t *testing.T, rate bench.Rate, axes ...string) bench.Plan {
	t.Helper()
	grid, err := bench.ParseGrid(axes)
	require.NoError(t, err)
	profile, err := hardware.Load("three-zone")
	require.NoError(t, err)
	plan := bench.Plan{Grid: grid, Rate: rate, Hardware: profile, FirstSeed: 1, Seeds: 1, Window: 500 * time.Millisecond}
	plan.Overrides.Sets = []string{"workload.producers=1", "workload.consumers=1", "workload.record_size=100", "topic.partitions=1"}
	return plan
}

func with(plan bench.Plan, sets ...string) bench.Plan {
	plan.Overrides.Sets = append(plan.Overrides.Sets, sets...)
	return plan
}

func run(t *testing.T, plan bench.Plan) *bench.Result {
	t.Helper()
	benchmark, err := bench.Prepare(plan)
	require.NoError(t, err)
	result, err := bench.Runner{Jobs: 2}.Run(t.Context(), benchmark)
	require.NoError(t, err)
	return result
}

// column is one metric of each cell.
func column(t *testing.T, result *bench.Result, metric bench.Metric) (values []float64) {
	t.Helper()
	for _, cell := range result.Cells {
		require.Contains(t, cell.Figures, metric, cell.Reason)
		values = append(values, cell.Figures[metric].Value)
	}
	return values
}
