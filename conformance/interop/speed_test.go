//go:build interop

package interop

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/conformance/apache"
)

// BenchmarkReady times a server from its launch until it has printed its addresses.
func BenchmarkReady(b *testing.B) {
	var spent time.Duration
	for b.Loop() {
		s := serve(b)
		b.StopTimer()
		require.NoError(b, s.process.Process.Kill())
		require.Error(b, s.process.Wait())
		spent += s.process.ProcessState.UserTime() + s.process.ProcessState.SystemTime()
		b.StartTimer()
	}
	b.ReportMetric(spent.Seconds()*1000/float64(b.N), "cpu-ms/op")
}

// BenchmarkIdle gives the peak resident memory of a server that nobody uses for three minutes.
func BenchmarkIdle(b *testing.B) {
	const idleTime = 3 * time.Minute
	for b.Loop() {
		id := serve(b).process.Process.Pid
		time.Sleep(idleTime)
		b.ReportMetric(number(b, `VmHWM:\s*(\d+) kB`, processFile(b, id, "status"))*1024/1e6, "peak-MB")
		b.ReportMetric(100*cpuTime(b, id).Seconds()/idleTime.Seconds(), "cpu-%")
	}
}

// BenchmarkProducerPerf runs Kafka's own tool, with its defaults, against three real brokers and
// against kafsim, in turns. The topic has six partitions and three replicas.
func BenchmarkProducerPerf(b *testing.B) {
	b.Setenv("_JAVA_OPTIONS", "-Xmx1g -XX:TieredStopAtLevel=4") // the optimising compiler, as in production
	reference, err := apache.Start(b.Context(), apache.Options{Settings: map[string]string{"num.network.threads": "3", "num.io.threads": "8"}})
	require.NoError(b, err)
	defer func() { require.NoError(b, reference.Close()) }()
	realBootstrap := strings.Join(reference.Bootstrap(), ",")
	realIDs := []int{reference.Node(1).ProcessID(), reference.Node(2).ProcessID(), reference.Node(3).ProcessID()}
	tool(b, "", "TopicCommand", "--bootstrap-server", realBootstrap, "--create", "--topic", "orders",
		"--partitions", "6", "--replication-factor", "3", "--config", "min.insync.replicas=2")

	for _, l := range []load{{records: 2_000_000, size: 100}, {records: 200_000, size: 1000}} {
		l.offer(b, realBootstrap, realIDs...) // to warm the brokers' JVMs up
		b.Run(fmt.Sprintf("%dB", l.size), func(b *testing.B) {
			var kafka, ours cost
			for b.Loop() {
				kafka.add(l.offer(b, realBootstrap, realIDs...))
				s := serve(b, "--history", strconv.Itoa(l.records))
				ours.add(l.offer(b, s.bootstrap, s.process.Process.Pid))
				require.Equal(b, l.records, s.passes().Acked)
			}
			kafka.report(b, "kafka", l)
			ours.report(b, "kafsim", l)
		})
	}
}

type load struct{ records, size int }

// cost is the time that a load took by the tool's own clock, and the servers' CPU time.
type cost struct{ seconds, cpuSeconds float64 }

func (l load) offer(b *testing.B, bootstrap string, processIDs ...int) cost {
	before := cpuTime(b, processIDs...)
	summary := tool(b, "", "ProducerPerformance", "--bootstrap-server", bootstrap, "--topic", "orders",
		"--num-records", strconv.Itoa(l.records), "--record-size", strconv.Itoa(l.size), "--throughput", "-1")
	rate := number(b, strconv.Itoa(l.records)+` records sent, ([\d.]+) records/sec.*99\.9th`, summary)
	return cost{float64(l.records) / rate, (cpuTime(b, processIDs...) - before).Seconds()}
}

func (c *cost) add(other cost) {
	c.seconds, c.cpuSeconds = c.seconds+other.seconds, c.cpuSeconds+other.cpuSeconds
}

func (c *cost) report(b *testing.B, name string, l load) {
	records := float64(b.N * l.records)
	b.ReportMetric(records/c.seconds, name+"-records/s")
	b.ReportMetric(c.cpuSeconds*1e6/records, name+"-cpu-µs/record")
}

// cpuTime sums the user and system time of running processes.
func cpuTime(b *testing.B, processIDs ...int) (total time.Duration) {
	const tick, userField = 10 * time.Millisecond, 13
	for _, id := range processIDs {
		for _, field := range strings.Fields(processFile(b, id, "stat"))[userField : userField+2] {
			total += time.Duration(number(b, `(\d+)`, field)) * tick
		}
	}
	return total
}

func processFile(b *testing.B, id int, name string) string {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", id, name))
	require.NoError(b, err, "these benchmarks need Linux")
	return string(content)
}

// number returns what the pattern's one group matches.
func number(tb testing.TB, pattern, text string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(tb, match, "%s is not in %s", pattern, text)
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(tb, err)
	return value
}
