//go:build unix

package main

import (
	"encoding/json"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// These benchmarks make the table of docs/performance.md. They run the whole command, checkers
// included, and count CPU time, which a busy machine disturbs less than wall time.

// cost is what one or more commands did and took.
type cost struct {
	Runs      int     `json:"runs"`
	Simulated float64 `json:"simulated_seconds"`
	Acked     int     `json:"records_acked"`

	cpu, wall time.Duration
	peakMB    float64
}

// add runs `kafsim run`, which must pass.
func (c *cost) add(b *testing.B, arguments string) {
	command := exec.Command("kafsim", append([]string{"run", "--json", "--report", "none", "--out", b.TempDir()}, strings.Fields(arguments)...)...)
	start := time.Now()
	output, err := command.Output()
	require.NoError(b, err, "%s", output)
	c.wall += time.Since(start)

	var did cost
	require.NoError(b, json.Unmarshal(output, &did))
	c.Runs, c.Simulated, c.Acked = c.Runs+did.Runs, c.Simulated+did.Simulated, c.Acked+did.Acked
	c.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	peak := float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes
		peak /= 1024
	}
	c.peakMB = max(c.peakMB, peak)
}

func BenchmarkRun(b *testing.B) {
	for _, row := range []struct{ name, arguments string }{
		{"calm", "--faults none --duration 600s --seed 1"},
		{"exactly-once-calm", "exactly-once --faults none --duration 600s --seed 1"},
		{"connect-source-calm", "connect-source --faults none --duration 600s --seed 1"},
		{"connect-sink-calm", "connect-sink --faults none --duration 600s --seed 1"},
		{"mirror-calm", "mirror --faults none --duration 600s --seed 1"},
		{"streams-calm", "streams --faults none --duration 600s --seed 1"},
		{"faults", "--seeds 100 --jobs 1"},
		{"torture", "torture --seeds 100 --jobs 1"},
		{"large", "--seed 1 --set cluster.brokers=30 --set topic.partitions=3000 --set workload.producers=150 --set workload.consumers=150"},
	} {
		b.Run(row.name, func(b *testing.B) {
			var c cost
			for b.Loop() {
				c.add(b, row.arguments)
			}
			b.ReportMetric(c.Simulated/c.cpu.Seconds(), "simulated-s/cpu-s")
			b.ReportMetric(float64(c.Acked)/c.cpu.Seconds(), "records/cpu-s")
			b.ReportMetric(float64(c.Runs)/c.cpu.Seconds(), "seeds/cpu-s")
			b.ReportMetric(c.peakMB, "peak-MB")
		})
	}
}

// BenchmarkScale compares a command with one that differs in a single thing.
func BenchmarkScale(b *testing.B) {
	const calm = "--faults none --seed 1 "
	for _, row := range []struct{ name, before, after string }{
		{"two-jobs", "--seeds 100 --jobs 1", "--seeds 100 --jobs 2"},
		{"tenfold-duration", calm, calm + "--duration 600s"},
		{"tenfold-rate", calm, calm + "--set workload.rate=1000"},
		{"tenfold-partitions", calm, calm + "--set topic.partitions=60"},
		{"10000-seeds", "--jobs 2 --seeds 100", "--jobs 2 --seeds 10000"},
	} {
		b.Run(row.name, func(b *testing.B) {
			var before, after cost
			for b.Loop() {
				before.add(b, row.before)
				after.add(b, row.after)
			}
			b.ReportMetric(before.wall.Seconds()/after.wall.Seconds(), "speedup")
			b.ReportMetric(after.cpu.Seconds()/before.cpu.Seconds(), "times-cpu")
			b.ReportMetric(after.peakMB/before.peakMB, "times-memory")
			b.ReportMetric(after.peakMB, "peak-MB")
		})
	}
}
