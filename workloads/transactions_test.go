package workloads_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// drawTransactions draws a cluster, clients and timeouts that say nothing about safety.
func drawTransactions(t *rapid.T) []string {
	set := func(name string, values ...string) string {
		return name + "=" + rapid.SampledFrom(values).Draw(t, name)
	}
	return []string{
		"workload.duration=20s", "workload.rate=20", "broker.replica.lag.time.max.ms=5000",
		set("cluster.brokers", "3", "4"),
		set("topic.partitions", "2", "5"),
		set("broker.transaction.state.log.num.partitions", "1", "5"),
		set("broker.offsets.topic.num.partitions", "1", "5"),
		set("broker.transaction.abort.timed.out.transaction.cleanup.interval.ms", "500", "10000"),
		set("producer.transaction.timeout.ms", "2000", "60000"),
		set("producer.request.timeout.ms", "1000", "30000"),
		set("producer.max.block.ms", "1500", "60000"),
		set("producer.batch.size", "0", "16384"),
		set("consumer.max.poll.records", "3", "500"),
		set("workload.consumers", "2", "4"),
		set("workload.groups", "1", "2"),
		set("workload.aborts", "0", "30"),
	}
}

// drawBlow draws a fault that strikes where it hurts a transaction most.
func drawBlow(t *rapid.T) nemesis.Fault {
	millis := func(label string, most int) nemesis.Duration {
		return nemesis.Duration(time.Duration(rapid.IntRange(1, most).Draw(t, label)) * time.Millisecond)
	}
	blow := rapid.SampledFrom([]nemesis.Fault{
		{Kind: nemesis.Zombie, Target: "consumer-1"},
		{Kind: nemesis.Pause, Target: "consumer-1"},
		{Kind: nemesis.Crash, Target: "consumer-2"},
		{Kind: nemesis.Stop, Target: "consumer-2"},
		{Kind: nemesis.Partition, Target: "clients"},
		{Kind: nemesis.Crash, Target: "transaction-coordinator"},
		{Kind: nemesis.Isolate, Target: "transaction-coordinator"},
		{Kind: nemesis.Partition, Target: "group-coordinator", Peers: "nodes"},
	}).Draw(t, "blow")
	blow.At, blow.For = millis("at", 15000), millis("for", 15000)
	blow.On = rapid.SampledFrom([]nemesis.Trigger{"", nemesis.OnPrepare, nemesis.OnRebalance}).Draw(t, "on")
	return blow
}

func TestEachInputHasExactlyOneOutput(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s, seed := load(t, "exactly-once", drawTransactions(t)...), rapid.Uint64().Draw(t, "seed")
		blows := rapid.SliceOfN(rapid.Custom(drawBlow), 0, 4).Draw(t, "blows")
		requireClean(t, workloads.Run(s, seed, slices.Concat(workloads.Schedule(s, seed), blows)))
	})
}

func TestTransactionsAreAtomicAndIsolated(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"txn", "bank"}).Draw(t, "scenario")
		requireClean(t, runSeed(load(t, name, drawTransactions(t)...), rapid.Uint64().Draw(t, "seed")))
	})
}

func TestExactlyOnceNeedsReadCommittedDownstream(t *testing.T) {
	t.Parallel()
	_, findings := firstFailure(t, load(t, "exactly-once", "workload.duration=10s", "consumer.isolation.level=read_uncommitted"))
	require.Len(t, findings, 1)
	assert.EqualValues(t, checker.AbortedRead, findings[0].Kind)
	assert.Equal(t, []string{"consumer.isolation.level=read_committed"}, findings[0].Advice)
}

// Kafka's sample server.properties gives both internal topics one replica.
func TestAForgottenTransactionIsBlamedOnItsLogAndStallsOnlyItsTopic(t *testing.T) {
	t.Parallel()
	sets := []string{
		"workload.duration=10s", "workload.rate=30", "workload.consumers=1", "broker.transaction.state.log.min.isr=1",
		"broker.offsets.topic.replication.factor=1", "broker.offsets.topic.num.partitions=1",
		"broker.transaction.state.log.replication.factor=1", "broker.transaction.state.log.num.partitions=1",
	}
	wipe := nemesis.Schedule{{At: seconds(3), On: nemesis.OnPrepare, Kind: nemesis.DiskReplace, Target: "subject", For: seconds(1)}}
	findings := workloads.Run(load(t, "exactly-once", sets...), 1, wipe).Findings
	stuck := slices.Index(kindsOf(findings), checker.Stuck)
	require.GreaterOrEqual(t, stuck, 0, "only %v", findings)
	for _, finding := range findings {
		assert.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
	}
	assert.Contains(t, findings[stuck].Story[0], "leading __transaction_state-0 in epoch 0, appended a batch of its own")
	requireClean(t, workloads.Run(load(t, "exactly-once", append(sets, findings[stuck].Advice...)...), 1, wipe))
}
