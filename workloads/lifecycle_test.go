package workloads_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func TestLogsAreCleanedOftenAndNothingIsLost(t *testing.T) {
	for name, marks := range map[string][]workloads.Mark{
		"compaction": {workloads.MarkCompaction, workloads.MarkTombstoneRemoved},
		"retention":  {workloads.MarkLogTrimmed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, reached := load(t, name), map[workloads.Mark]int{}
			for seed := range uint64(2) {
				result := runSeed(s, seed+1)
				requireClean(t, result)
				for _, mark := range marks {
					reached[mark] += result.Marks[mark]
				}
			}
			for _, mark := range marks {
				assert.Greater(t, reached[mark], 20, mark)
			}
		})
	}
}

// cleanedQueue is a short run in which brokers clean at once.
const cleanedQueue = `
version: 1
topics: [{name: orders, partitions: 1, replicas: 2}]
broker: {log.retention.check.interval.ms: 1000, log.initial.task.delay.ms: 0, log.cleaner.backoff.ms: 1000}
topic: {segment.ms: 1000}
consumer: {auto.offset.reset: earliest}
workload: {producers: 2, consumers: 1, keys: 5, rate: 40, duration: 35s}
schedule:
  - {at: 1s, kind: stop, target: follower of orders-0, for: 15s}
  - {at: 25s, kind: stop, target: leader of orders-0}
`

// requireCuredByAdvice expects anomalies of that kind, due to the settings, and none once their advice is followed.
func requireCuredByAdvice(t *testing.T, content string, kind checker.Kind, sets ...string) {
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	findings := runSeed(load(t, path, sets...), 1).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, string(kind), findings[0].Kind)
	assert.Equal(t, workloads.CauseSettings, findings[0].Cause)
	assert.NotEmpty(t, findings[0].Story)
	requireClean(t, runSeed(load(t, path, append(sets, findings[0].Advice...)...), 1))
}

func TestANewLeaderTakesARetryWhoseFirstCopyWasCleanedAway(t *testing.T) {
	const unanswered = cleanedQueue + "  - {at: 4s, kind: one-way, target: nodes, peers: producer-1, for: 28s}\n"
	requireCuredByAdvice(t, unanswered, checker.Duplicate, "topic.retention.ms=3000")
	requireCuredByAdvice(t, unanswered, checker.Duplicate, "topic.retention.bytes=10000")
	requireCuredByAdvice(t, unanswered, checker.Duplicate, "topic.cleanup.policy=compact")
}

func TestAReplicaThatMissesATombstoneBringsItsKeyBack(t *testing.T) {
	requireCuredByAdvice(t, cleanedQueue, checker.ResurrectedKey, "workload.program=compaction", "workload.consumers=0", "workload.keys=500",
		"topic.cleanup.policy=compact", "topic.delete.retention.ms=1000", "topic.min.cleanable.dirty.ratio=0")
}

func TestALastValueIsLostForTheSameReasonsAsAnyWrite(t *testing.T) {
	t.Parallel()
	s := load(t, "compaction", "producer.acks=1", "workload.duration=20s", "workload.keys=5000", "topic.delete.retention.ms=86400000")
	findings := workloads.Run(s, 1, nemesis.Schedule{
		{At: seconds(2), Kind: nemesis.Partition, Target: "leader of table-0", Peers: "nodes", For: seconds(15)},
	}).Findings
	assert.Contains(t, kindsOf(findings), checker.LastValueLost)
	for _, finding := range findings {
		assert.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
	}
}
