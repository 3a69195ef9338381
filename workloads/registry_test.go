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
	"github.com/kafsim/kafsim/workloads/scenario"
)

func TestTheRegistryIsCleanAndReplaysAtEachLevel(t *testing.T) {
	t.Parallel()
	for seed, level := range []string{"NONE", "FORWARD_TRANSITIVE", "FULL"} {
		s := load(t, "schema-registry", "cluster.compatibility="+level, "workload.duration=30s")
		result := runSeed(s, uint64(seed))
		requireClean(t, result)
		assert.Positive(t, result.Marks[workloads.MarkMemberExpelled], "a leader was replaced")
		assert.Positive(t, result.Marks[workloads.MarkCompaction])
		assert.Equal(t, result.Trace, runSeed(s, uint64(seed)).Trace)
	}
}

func TestSchemasThatKafkaLosesAreExplained(t *testing.T) {
	t.Parallel()
	s := load(t, "schema-registry", "topic.replication.factor=1", "topic.min.insync.replicas=1", "workload.duration=20s")
	result := workloads.Run(s, 1, nemesis.Schedule{
		{At: nemesis.Duration(10 * time.Second), Kind: nemesis.DiskReplace, Target: "leader of _schemas-0", For: nemesis.Duration(time.Second)},
	})
	assert.Subset(t, kindsOf(result.Findings), []checker.Kind{checker.ReusedSchemaID, checker.LostSchema, checker.UndecodableWrite})
	for _, finding := range result.Findings {
		assert.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
		assert.Contains(t, finding.Advice, "topic.replication.factor=3")
	}
}

func TestARegistryNeedsItsMeans(t *testing.T) {
	for sets, want := range map[string]string{
		"cluster.registries=0":                      "raise cluster.registries",
		"cluster.compatibility=backward":            "BACKWARD",
		"broker.offsets.topic.replication.factor=4": "election needs",
		"broker.transaction.state.log.min.isr=4":    "transactions need",
	} {
		_, err := scenario.Load("schema-registry", scenario.Overrides{Sets: strings.Fields(sets)})
		assert.ErrorContains(t, err, want)
	}
	stage := load(t, "schema-registry").Stage()
	require.NoError(t, nemesis.Fault{Kind: nemesis.Crash, Target: "registry-2, registry-leader, registries"}.Validate(stage))
	assert.Error(t, nemesis.Fault{Kind: nemesis.DiskFull, Target: "registry-2"}.Validate(stage))
	assert.Error(t, nemesis.Fault{Kind: nemesis.Zombie, Target: "registry-leader"}.Validate(stage))
	assert.ErrorContains(t, nemesis.Fault{Kind: nemesis.Crash, Target: "registry-leader"}.Validate(load(t, "queue").Stage()), "cluster.registries")
}
