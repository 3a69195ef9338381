//go:build unix

package workloads_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/scenario"
)

// BenchmarkRun measures whole runs, checkers included, in CPU time, which a busy machine disturbs little.
func BenchmarkRun(b *testing.B) {
	calm := scenario.Overrides{Faults: "none", Duration: "600s"}
	b.Run("queue-calm", func(b *testing.B) { benchmarkRuns(b, "queue", calm, false) })
	b.Run("exactly-once-calm", func(b *testing.B) { benchmarkRuns(b, "exactly-once", calm, false) })
	b.Run("queue-faults", func(b *testing.B) { benchmarkRuns(b, "queue", scenario.Overrides{}, true) })
	b.Run("torture", func(b *testing.B) { benchmarkRuns(b, "torture", scenario.Overrides{}, true) })
}

func benchmarkRuns(b *testing.B, name string, overrides scenario.Overrides, freshSeeds bool) {
	s, err := scenario.Load(name, overrides)
	require.NoError(b, err)
	var simulated time.Duration
	acked, seed, start := 0, uint64(1), cpuTime(b)
	for b.Loop() {
		result := runSeed(s, seed)
		require.False(b, result.Failed())
		require.Empty(b, result.Inconclusive)
		simulated, acked = simulated+result.Simulated, acked+result.Records.Acked
		if freshSeeds {
			seed++
		}
	}
	spent := (cpuTime(b) - start).Seconds()
	b.ReportMetric(simulated.Seconds()/spent, "simulated-s/cpu-s")
	b.ReportMetric(float64(acked)/spent, "records/cpu-s")
	b.ReportMetric(float64(b.N)/spent, "seeds/cpu-s")
}

// cpuTime is that of all threads, the collector's included.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
