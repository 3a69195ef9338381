//go:build unix && synctests

// Package speed compares kafsim with kfake, franz-go's fake cluster, on the traffic of the reference scenario.
package speed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const duration = 600 * time.Second

// BenchmarkReference counts only the seconds of traffic, but all of a run's CPU time:
// kafsim's includes its start, its replication, its disks and its checkers.
func BenchmarkReference(b *testing.B) {
	reference, err := scenario.Load(scenario.Reference, scenario.Overrides{Faults: "none", Duration: duration.String()})
	require.NoError(b, err)
	measure(b, "franz-go-on-kfake", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var network kfake.VirtualNetwork
			topic := reference.Topics[0]
			cluster, err := kfake.NewCluster(kfake.Ports(9092, 9093, 9094), kfake.ListenFn(network.Listen), kfake.SeedTopics(int32(topic.Partitions), topic.Name))
			require.NoError(t, err)
			defer cluster.Close()
			traffic(t, reference, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.Dialer(network.DialContext))
		})
	})
	measure(b, "franz-go-on-kafsim", func(t *testing.T) {
		require.NoError(t, kafsim.Try(t, kafsim.Options{Faults: "none"}, 1, func(t *kafsim.T) {
			traffic(t, reference, kgo.SeedBrokers(t.Brokers()...), kgo.Dialer(t.DialContext))
		}))
	})
	measure(b, "kafsim-run", func(t *testing.T) {
		result := workloads.Run(reference, 1, workloads.Schedule(reference, 1))
		require.False(t, result.Failed())
		require.Empty(t, result.Inconclusive)
	})
}

// traffic returns once every consumer has read every record.
func traffic(t testing.TB, s *scenario.Scenario, options ...kgo.Opt) {
	w, topic := s.Workload, s.Topics[0].Name
	gap := time.Duration(w.Producers) * time.Second / time.Duration(w.Rate)
	each := int(w.Duration / gap)
	connect := func(more ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(more, options...)...)
		require.NoError(t, err)
		return client
	}
	var clients sync.WaitGroup
	var acked atomic.Int64
	for i := range w.Producers {
		// Java's defaults, which the scenario has, where franz-go's differ.
		producer := connect(kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(5*time.Millisecond), kgo.ProducerBatchCompression(kgo.NoCompression()))
		clients.Go(func() {
			defer producer.Close()
			random, value := rand.New(rand.NewPCG(1, uint64(i))), make([]byte, w.RecordSize)
			time.Sleep(gap * time.Duration(i) / time.Duration(w.Producers))
			for range each {
				record := &kgo.Record{Key: fmt.Append(nil, random.IntN(w.Keys)), Value: value}
				producer.Produce(context.Background(), record, func(_ *kgo.Record, err error) {
					if err == nil {
						acked.Add(1)
					}
				})
				time.Sleep(gap)
			}
			assert.NoError(t, producer.Flush(context.Background()))
		})
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*w.Duration)
	defer cancel()
	for range w.Consumers {
		consumer := connect(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(500*time.Millisecond))
		clients.Go(func() {
			defer consumer.Close()
			read := 0
			for read < each*w.Producers && ctx.Err() == nil {
				read += consumer.PollFetches(ctx).NumRecords()
			}
			assert.Equal(t, each*w.Producers, read)
		})
	}
	clients.Wait()
	assert.EqualValues(t, each*w.Producers, acked.Load())
}

// measure is a sub-benchmark in CPU time, which a busy machine disturbs little.
func measure(b *testing.B, name string, run func(*testing.T)) {
	b.Run(name, func(b *testing.B) {
		start := cpuTime(b)
		passed := withT(func(t *testing.T) {
			for b.Loop() {
				run(t)
			}
		})
		require.True(b, passed)
		b.ReportMetric(float64(b.N)*duration.Seconds()/(cpuTime(b)-start).Seconds(), "simulated-s/cpu-s")
	})
}

// withT lends a benchmark the testing.T that synctest asks for.
func withT(use func(*testing.T)) (passed bool) {
	var once sync.Once // whatever -count says
	matchAll := func(string, string) (bool, error) { return true, nil }
	return testing.RunTests(matchAll, []testing.InternalTest{{Name: "bubbles", F: func(t *testing.T) { once.Do(func() { use(t) }) }}})
}

// cpuTime is that of all threads, the collector's included.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
