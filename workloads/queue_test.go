package workloads_test

import (
	"fmt"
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

// drawQueue draws a cluster, traffic and batching that say nothing about safety.
func drawQueue(t *rapid.T) []string {
	sets := []string{"workload.duration=25s", "workload.rate=40", "broker.replica.lag.time.max.ms=5000"}
	for _, choice := range []struct {
		name   string
		values []string
	}{
		{"cluster.brokers", []string{"3", "4", "5"}},
		{"cluster.dedicated", []string{"false", "true"}},
		{"topic.partitions", []string{"1", "4"}},
		{"topic.segment.bytes", []string{"2000", "1073741824"}},
		{"workload.keys", []string{"0", "5"}},
		{"producer.batch.size", []string{"0", "400", "16384"}},
		{"producer.linger.ms", []string{"0", "50"}},
		{"producer.request.timeout.ms", []string{"1000", "30000"}},
		{"producer.compression.type", []string{"none", "lz4"}},
	} {
		sets = append(sets, choice.name+"="+rapid.SampledFrom(choice.values).Draw(t, choice.name))
	}
	return sets
}

func TestIdempotenceKeepsEachRecordOnceAndInOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		inFlight := fmt.Sprint("producer.max.in.flight.requests.per.connection=", rapid.IntRange(1, 5).Draw(t, "in flight"))
		requireClean(t, runSeed(load(t, "queue", append(drawQueue(t), inFlight)...), rapid.Uint64().Draw(t, "seed")))
	})
}

func TestOneRequestInFlightKeepsOrderWithoutIdempotence(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		sets := append(drawQueue(t), "producer.enable.idempotence=false", "producer.max.in.flight.requests.per.connection=1")
		result := runSeed(load(t, "queue", sets...), rapid.Uint64().Draw(t, "seed"))
		require.Empty(t, result.Inconclusive)
		for _, finding := range result.Findings {
			require.EqualValues(t, checker.Duplicate, finding.Kind, finding.Witness)
			require.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
		}
	})
}

func TestASeedDecidesEverything(t *testing.T) {
	t.Parallel()
	s := load(t, "queue", "workload.duration=20s")
	first := runSeed(s, 7)
	assert.Equal(t, first, runSeed(s, 7))
	assert.NotEqual(t, first.Trace, runSeed(s, 8).Trace)
}

func seconds(n int) nemesis.Duration { return nemesis.Duration(time.Duration(n) * time.Second) }

func TestCausesComeFromWhatHappened(t *testing.T) {
	t.Parallel()
	cutOffLeader := nemesis.Schedule{{At: seconds(2), Kind: nemesis.Partition, Target: "node-1", Peers: "nodes", For: seconds(15)}}
	wipeAll := nemesis.Schedule{{At: seconds(2), Kind: nemesis.DiskReplace, Target: "nodes", For: seconds(1)}}
	for name, test := range map[string]struct {
		sets     []string
		faults   nemesis.Severity
		schedule nemesis.Schedule
		cause    workloads.Cause
		advice   []string
	}{
		"acks=1":      {[]string{"producer.acks=1"}, nemesis.None, cutOffLeader, workloads.CauseSettings, []string{"producer.acks=all"}},
		"acks=0":      {[]string{"producer.acks=0"}, nemesis.None, cutOffLeader, workloads.CauseSettings, []string{"producer.acks=all"}},
		"all disks":   {nil, nemesis.Harsh, wipeAll, workloads.CauseFaults, nil},
		"one broker":  {[]string{"cluster.brokers=1", "topic.replication.factor=1"}, nemesis.Harsh, wipeAll, workloads.CauseSettings, []string{"cluster.brokers=3", "topic.replication.factor=3", "topic.min.insync.replicas=2"}},
		"one replica": {[]string{"topic.replication.factor=1", "topic.min.insync.replicas=1"}, nemesis.Harsh, wipeAll, workloads.CauseSettings, []string{"topic.replication.factor=3", "topic.min.insync.replicas=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, "queue", append(test.sets, "workload.duration=20s")...)
			s.Faults = nemesis.Profile{Severity: test.faults}
			findings := workloads.Run(s, 1, test.schedule).Findings
			i := slices.IndexFunc(findings, func(f workloads.Finding) bool { return f.Kind == string(checker.LostWrite) })
			require.GreaterOrEqual(t, i, 0, "only %v", findings)
			assert.Equal(t, test.cause, findings[i].Cause, findings[i].Witness)
			assert.Equal(t, test.advice, findings[i].Advice)
		})
	}
}

func TestDefaultFaultsStayWithinKafkasPromise(t *testing.T) {
	t.Parallel()
	result := workloads.Run(load(t, "queue", "workload.duration=40s", "workload.rate=20"), 1, nemesis.Schedule{
		{At: seconds(1), Kind: nemesis.Crash, Target: "node-1", For: seconds(3)},
		{At: seconds(2), Kind: nemesis.PowerLoss, Target: "node-2", For: seconds(1)},
		{At: seconds(5), Kind: nemesis.DiskReplace, Target: "node-2", For: seconds(1)},
		{At: seconds(25), Kind: nemesis.DiskReplace, Target: "node-2", For: seconds(3)},
		{At: seconds(26), Kind: nemesis.Crash, Target: "node-3", For: seconds(1)},
		{At: seconds(27), Kind: nemesis.ClockSkew, Target: "node-3", Skew: seconds(6)},
	})
	requireClean(t, result)
	var struck []bool
	for _, strike := range result.Faults {
		struck = append(struck, strike.Skipped == "")
	}
	assert.Equal(t, []bool{true, false, false, true, false, false}, struck, "an unclean stop counts until its replicas are back in the ISR")
}

func TestAnAllowedAnomalyFailsNoRun(t *testing.T) {
	t.Parallel()
	s := load(t, "no-idempotence")
	seed, _ := firstFailure(t, s)
	s.Allow = []string{string(checker.Duplicate), string(checker.NonmonotonicSend)}
	result := runSeed(s, seed)
	assert.NotEmpty(t, result.Findings)
	assert.False(t, result.Failed())
}

func TestARunWithoutAnAcknowledgementIsNoPass(t *testing.T) {
	t.Parallel()
	result := runSeed(load(t, "queue", "topic.max.message.bytes=10"), 1)
	assert.Contains(t, result.Inconclusive, "MESSAGE_TOO_LARGE")
}

// The answers of a leader that steps down are held back, and the producers hear of its successor meanwhile.
func TestNewBatchesDoNotPushAnUnansweredOneOutOfMemory(t *testing.T) {
	t.Parallel()
	result := workloads.Run(load(t, "queue", "workload.duration=40s", "workload.rate=50", "producer.metadata.max.age.ms=3000"), 1, nemesis.Schedule{
		{At: seconds(2), Kind: nemesis.Clog, Target: "node-1", Peers: "clients"},
		{At: seconds(4), Kind: nemesis.Stop, Target: "node-1", For: seconds(1)},
	})
	requireClean(t, result)
	assert.Positive(t, result.Marks[workloads.MarkDeduplicatedRetry])
	assert.Zero(t, result.Records.Unknown)
}

func TestALargeTopicIsWarmedUpByItsOwnRecords(t *testing.T) {
	t.Parallel()
	result := runSeed(load(t, "queue", "topic.partitions=250", "workload.producers=41", "workload.duration=3s"), 1)
	requireClean(t, result)
	assert.Less(t, result.Records.Acked, 1000, "300 are offered, and an eager warm-up would add 10,250")
}
