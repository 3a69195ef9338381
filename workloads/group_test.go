package workloads_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// runGroup plays a schedule against a short, light scenario.
func runGroup(t require.TestingT, sets string, schedule ...nemesis.Fault) workloads.Result {
	s := load(t, "group", strings.Fields("workload.duration=30s workload.rate=20 broker.offsets.topic.num.partitions=1 "+sets)...)
	result := workloads.Run(s, 1, schedule)
	require.Empty(t, result.Inconclusive, result.Stack)
	return result
}

func requireBlame(t *testing.T, result workloads.Result, kind checker.Kind, cause workloads.Cause, advice, story string) {
	require.Len(t, result.Findings, 1)
	finding := result.Findings[0]
	assert.EqualValues(t, kind, finding.Kind)
	assert.Equal(t, cause, finding.Cause)
	assert.Contains(t, finding.Advice, advice)
	assert.Contains(t, strings.Join(finding.Story, " "), story)
}

func TestCarefulGroupsKeepTheirPromises(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		sets := "workload.duration=30s workload.rate=20 broker.offsets.topic.num.partitions=3 " + rapid.SampledFrom([]string{
			"workload.commit=after",
			"workload.commit=after workload.workers=true workload.promise=once workload.idempotent=true",
			"workload.commit=auto consumer.enable.auto.commit=true",
			"workload.commit=before workload.promise=at-most-once",
			"workload.commit=before workload.promise=at-most-once workload.workers=true",
		}).Draw(t, "pattern") + rapid.SampledFrom([]string{"", " workload.groups=2", " consumer.group.instance.id=fixed"}).Draw(t, "members")
		requireClean(t, runSeed(load(t, "group", strings.Fields(sets)...), rapid.Uint64().Draw(t, "seed")))
	})
}

func TestAGroupOutlivesItsCoordinatorAndAZombie(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"classic", "consumer"} {
		result := runGroup(t, "consumer.group.protocol="+protocol,
			nemesis.Fault{At: seconds(1), Kind: nemesis.Crash, Target: "group-coordinator", For: seconds(5)},
			nemesis.Fault{At: seconds(12), Kind: nemesis.Zombie, Target: "consumer-1", For: seconds(15)})
		requireClean(t, result)
		assert.Positive(t, result.Marks[workloads.MarkGroupsReloaded])
		assert.Positive(t, result.Marks[workloads.MarkMemberExpelled])
	}
}

func TestOffsetsOnOneDiskAreLostToTheSettings(t *testing.T) {
	t.Parallel()
	wipe := nemesis.Fault{At: seconds(10), Kind: nemesis.DiskReplace, Target: "group-coordinator", For: seconds(2)}
	requireClean(t, runGroup(t, "", wipe))
	requireBlame(t, runGroup(t, "broker.offsets.topic.replication.factor=1", wipe),
		checker.CommittedOffsetLost, workloads.CauseSettings, "broker.offsets.topic.replication.factor=3", "came back with less data")
}

func TestAutoCommitLosesOnlyWorkThatWasHandedOff(t *testing.T) {
	t.Parallel()
	const auto = "workload.commit=auto consumer.enable.auto.commit=true consumer.auto.commit.interval.ms=50 workload.rate=100 "
	// The pause leaves a backlog, which the members are busy with when they crash.
	faults := []nemesis.Fault{
		{At: seconds(1), Kind: nemesis.Pause, Target: "consumer-1, consumer-2, consumer-3", For: seconds(7)},
		{At: seconds(9), Kind: nemesis.Crash, Target: "consumer-1, consumer-2, consumer-3", For: seconds(1)},
	}
	requireClean(t, runGroup(t, auto, faults...))
	requireBlame(t, runGroup(t, auto+"workload.workers=true", faults...),
		checker.NeverProcessed, workloads.CauseApplication, "workload.commit=after", "came the fault crash on consumer-1")
}

func TestExpiredOffsetsReplayFromTheEarliest(t *testing.T) {
	t.Parallel()
	const brief = "broker.offsets.retention.minutes=1 broker.offsets.retention.check.interval.ms=1000 workload.duration=80s workload.rate=5 "
	outage := nemesis.Fault{At: seconds(5), Kind: nemesis.Stop, Target: "consumer-1, consumer-2, consumer-3"}
	requireBlame(t, runGroup(t, brief+"workload.commit=before workload.promise=at-most-once", outage),
		checker.ProcessedTwice, workloads.CauseSettings, "broker.offsets.retention.minutes=10080", "deleted the group's offsets")
}
