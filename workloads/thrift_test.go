package workloads

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/scenario"
)

// effort is what a run takes, in units that do not depend on the machine.
type effort struct{ records, events, allocations, bytes float64 }

func effortOf(t *testing.T, name, duration string, sets []string) effort {
	s, err := scenario.Load(name, scenario.Overrides{Faults: "none", Duration: duration, Sets: sets})
	require.NoError(t, err)
	var before, after runtime.MemStats
	var watched *trial
	runtime.ReadMemStats(&before)
	result := run(s, 1, nil, func(t *trial) { watched = t })
	runtime.ReadMemStats(&after)
	require.False(t, result.Failed())
	return effort{
		records: float64(result.Records.Acked), events: float64(watched.world.Steps()),
		allocations: float64(after.Mallocs - before.Mallocs), bytes: float64(after.TotalAlloc - before.TotalAlloc),
	}
}

// The bounds are about a tenth above what is measured. It must not run in parallel, since it counts the whole process.
func TestARecordStaysCheap(t *testing.T) {
	for _, row := range []struct {
		name, scenario string
		sets           []string
		most           effort
	}{
		{"reference", "queue", nil, effort{events: 16, allocations: 21, bytes: 7400}},
		{"idle partitions", "queue", []string{"topic.partitions=300", "workload.keys=6"}, effort{events: 16, allocations: 21, bytes: 7400}},
		{"transactions", "exactly-once", nil, effort{events: 11, allocations: 48, bytes: 8200}},
	} {
		t.Run(row.name, func(t *testing.T) {
			// The difference of two runs leaves out the start and the end.
			short, long := effortOf(t, row.scenario, "5s", row.sets), effortOf(t, row.scenario, "35s", row.sets)
			records := long.records - short.records
			assert.LessOrEqual(t, (long.events-short.events)/records, row.most.events, "events")
			assert.LessOrEqual(t, (long.allocations-short.allocations)/records, row.most.allocations, "allocations")
			assert.LessOrEqual(t, (long.bytes-short.bytes)/records, row.most.bytes, "bytes")
		})
	}
}
