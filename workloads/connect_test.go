package workloads_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

var brief = []string{"workload.duration=20s", "workload.rate=30"}

func TestConnectorsAndMirrorsKeepTheirPromisesAndReplay(t *testing.T) {
	for _, sets := range [][]string{
		{"connect-source"},
		{"connect-source", "connect.exactly.once.source.support=enabled", "workload.promise=once"},
		{"connect-sink", "connector.insert.mode=upsert", "workload.promise=once"},
		{"mirror"},
	} {
		t.Run(sets[0], func(t *testing.T) {
			t.Parallel()
			s := load(t, sets[0], append(sets[1:], brief...)...)
			result := runSeed(s, 2)
			requireClean(t, result)
			assert.Greater(t, result.Copies.Copied, 200)
			assert.Equal(t, sets[0] == "mirror", result.Copies.Translations > 0)
			assert.Equal(t, result.Trace, workloads.Record(s, 2, workloads.Schedule(s, 2)).Trace)
		})
	}
}

func TestAFailoverLosesWhatTheLinkHeldBack(t *testing.T) {
	t.Parallel()
	s := load(t, "failover", "workload.duration=30s", "workload.rate=30")
	cut := nemesis.Fault{At: nemesis.Duration(15 * time.Second), Kind: nemesis.CutLink, Site: "B"}
	result := workloads.Run(s, 1, nemesis.Schedule{cut})
	require.Equal(t, []checker.Kind{checker.LostWithSite}, kindsOf(result.Findings))
	assert.Equal(t, workloads.CauseFaults, result.Findings[0].Cause)
	assert.Contains(t, strings.Join(result.Findings[0].Story, " "), "cut-link")
	assert.InDelta(t, 5*30, result.Copies.Lost, 30, "the link was cut five seconds before the loss")
	assert.Equal(t, result.Copies.Lost, result.Findings[0].Count)
	assert.Positive(t, result.Copies.ProcessedAgain)
	assert.Greater(t, result.Copies.Recovery, time.Duration(s.Workload.FailoverDelay))
}

func TestRiskySettingsOfCopiersAreBlamed(t *testing.T) {
	for _, c := range []struct {
		kind   checker.Kind
		advice string
		sets   []string
	}{
		{checker.Stuck, "connector.errors.tolerance=all", []string{"connect-sink", "workload.poison=10", "connector.errors.tolerance=none"}},
		{checker.MissingCopy, "connector.errors.deadletterqueue.topic.name=dead-letters", []string{"connect-sink", "workload.poison=10", "connector.errors.deadletterqueue.topic.name="}},
		{checker.Stuck, "topic.segment.bytes=2097152", []string{"connect-source", "topic.segment.bytes=4096", "workload.record_size=1000", "connector.poll.interval.ms=2000"}},
		{checker.NeverProcessed, "consumer.auto.offset.reset=earliest", []string{"failover", "mirror.emit.checkpoints.enabled=false", "consumer.auto.offset.reset=latest"}},
	} {
		t.Run(c.advice, func(t *testing.T) {
			t.Parallel()
			s := load(t, c.sets[0], append(c.sets[1:], "workload.duration=5s", "workload.rate=30")...)
			laggard := nemesis.Fault{Kind: nemesis.Pause, Target: "consumer-1,consumer-2"}
			findings := workloads.Run(s, 1, s.Playable(nemesis.Schedule{laggard})).Findings
			require.Contains(t, kindsOf(findings), c.kind)
			assert.Equal(t, workloads.CauseSettings, findings[0].Cause, findings[0].Witness)
			assert.Contains(t, findings[0].Advice, c.advice)
		})
	}
}

// The rows that wait for a leader are sent again by the next task, to partitions that have later ones.
func TestRowsWithoutKeysHaveNoOrderAcrossPartitions(t *testing.T) {
	t.Parallel()
	s := load(t, "connect-source", "workload.keys=0", "connect.producer.batch.size=500", "workload.duration=15s")
	result := workloads.Run(s, 1, nemesis.Schedule{
		{Kind: nemesis.Pause, Target: "leader of orders-0", For: nemesis.Duration(8 * time.Second)},
		{At: nemesis.Duration(4 * time.Second), Kind: nemesis.Crash, Target: "worker-1,worker-2", For: nemesis.Duration(time.Second)},
	})
	requireClean(t, result)
	assert.Positive(t, result.Copies.Repeated)
}
