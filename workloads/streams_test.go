package workloads_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

func briefStreams(t *testing.T, sets ...string) *scenario.Scenario {
	return load(t, "streams", append([]string{"workload.duration=20s", "workload.rate=15", "workload.keys=5"}, sets...)...)
}

func TestAStreamProcessorOutlastsTheLossOfItsStateAndReplays(t *testing.T) {
	t.Parallel()
	s, schedule := briefStreams(t), nemesis.Schedule{
		{At: seconds(2), Kind: nemesis.PowerLoss, Target: "consumer-1", For: seconds(1)},
		{At: seconds(4), Kind: nemesis.DiskReplace, Target: "consumer-2", For: seconds(1)},
		{At: seconds(6), Kind: nemesis.Zombie, Target: "consumer-3", For: seconds(12)},
	}
	result := workloads.Run(s, 1, schedule)
	requireClean(t, result)
	assert.Positive(t, result.Marks[workloads.MarkCompaction])
	assert.Equal(t, result.Trace, workloads.Run(s, 1, schedule).Trace)
}

func TestOvercountingIsTracedToTheInstanceThatDied(t *testing.T) {
	t.Parallel()
	findings := workloads.Run(briefStreams(t, "workload.processing.guarantee=at_least_once", "workload.commit.interval.ms=9000"), 1, nemesis.Schedule{
		{At: seconds(10), Kind: nemesis.PowerLoss, Target: "consumer-1", For: seconds(1)},
	}).Findings
	require.Contains(t, kindsOf(findings), checker.Overcount)
	for _, finding := range findings {
		assert.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
		assert.Regexp(t, "consumer-1 processed offset .*power-loss on consumer-1.*consumer-1 died.*processed the record again", strings.Join(finding.Story, " "))
	}
}

func TestAnUndecodableRecordIsReportedWhetherItStopsOrIsSkipped(t *testing.T) {
	t.Parallel()
	for handler, kind := range map[string]checker.Kind{"fail": checker.ProcessingHalted, "continue": checker.SkippedRecord} {
		findings := workloads.Run(briefStreams(t, "workload.duration=3s", "workload.garbage=20", "workload.deserialization.exception.handler="+handler), 1, nil).Findings
		require.Equal(t, []checker.Kind{kind}, kindsOf(findings))
		assert.Equal(t, workloads.CauseApplication, findings[0].Cause)
		assert.Contains(t, findings[0].Witness, "cannot be decoded")
	}
}

func TestWhatAStreamProcessorCannotBearIsRefused(t *testing.T) {
	for set, want := range map[string]string{
		"workload.grow=true":                    "move keys away",
		"workload.groups=2":                     "one group",
		"workload.keys=1":                       "raise workload.keys",
		"workload.commit.interval.ms=10000":     "below transaction.timeout.ms",
		"consumer.group.id=a/b":                 "application.id",
		"producer.enable.idempotence=false":     "idempotent producer",
		"producer.partitioner.ignore.keys=true": "each key in one partition",
		"topic.cleanup.policy=compact":          "posts needs cleanup.policy=delete",
		"topic.retention.ms=1000":               "a day or more",
	} {
		_, err := scenario.Load("streams", scenario.Overrides{Sets: []string{set}})
		assert.ErrorContains(t, err, want, set)
	}
	load(t, "streams", "topic.retention.ms=-1")
	require.NoError(t, nemesis.Fault{Kind: nemesis.DiskReplace, Target: "consumer-1"}.Validate(load(t, "streams").Stage()))
	assert.Error(t, nemesis.Fault{Kind: nemesis.DiskReplace, Target: "consumer-1"}.Validate(load(t, "queue").Stage()))
}
