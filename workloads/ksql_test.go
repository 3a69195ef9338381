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

const (
	salesSQL = `CREATE STREAM sales (item STRING) WITH (KAFKA_TOPIC='sales', VALUE_FORMAT='JSON');
		CREATE TABLE sold AS SELECT item, COUNT(*) AS n FROM sales GROUP BY item;`
	aSale = `{"topic": "sales", "value": {"item": "tea"}}`
)

func loadScript(t *testing.T, sql, input string, sets ...string) *scenario.Scenario {
	return load(t, "ksql", append(sets, "workload.sql_text="+sql, "workload.input_text="+input, "workload.duration=20s")...)
}

func midway(kind nemesis.Kind, target nemesis.Target) nemesis.Schedule {
	return nemesis.Schedule{{At: nemesis.Duration(10 * time.Second), Kind: kind, Target: target, For: nemesis.Duration(time.Second)}}
}

func TestTheBuiltInScriptIsCleanAndReplays(t *testing.T) {
	t.Parallel()
	s := load(t, "ksql", "workload.duration=30s")
	result := runSeed(s, 1)
	requireClean(t, result)
	assert.Equal(t, result.Trace, runSeed(s, 1).Trace)
}

func TestAScriptCountsTwiceOnlyUnderAtLeastOnce(t *testing.T) {
	t.Parallel()
	input, crash := strings.Repeat(aSale, 100), midway(nemesis.Crash, "clients")
	result := workloads.Run(loadScript(t, salesSQL, input), 1, crash)
	requireClean(t, result)
	assert.Equal(t, 100, result.Records.Acked, "each record of the input is written once")

	result = workloads.Run(loadScript(t, salesSQL, input, "workload.processing.guarantee=at_least_once", "workload.commit.interval.ms=30000"), 1, crash)
	require.Equal(t, []checker.Kind{checker.WrongResult}, kindsOf(result.Findings))
	assert.Equal(t, workloads.CauseSettings, result.Findings[0].Cause)
	assert.Contains(t, result.Findings[0].Witness, "a sequential evaluation of the input gives `{\"N\":100}`")
}

func TestAScriptsReplicasAreUsed(t *testing.T) {
	t.Parallel()
	s := loadScript(t, salesSQL+"CREATE STREAM copied WITH (REPLICAS=1, PARTITIONS=3) AS SELECT item, ROWOFFSET AS n FROM sales PARTITION BY item", "")
	result := workloads.Run(s, 1, midway(nemesis.DiskReplace, "node-1"))
	require.Contains(t, kindsOf(result.Findings), checker.WrongResult, "the broker had the only copy of a partition")
	for _, finding := range result.Findings {
		assert.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
	}
}

func TestAnUndecodableRecordStopsAScriptOrIsSkipped(t *testing.T) {
	t.Parallel()
	for handler, kind := range map[string]checker.Kind{"fail": checker.ProcessingHalted, "continue": checker.SkippedRecord} {
		s := loadScript(t, salesSQL, aSale+`{"topic": "sales", "raw": "tea"}`+aSale, "topic.partitions=1", "workload.deserialization.exception.handler="+handler)
		result := workloads.Run(s, 1, nil)
		require.Equal(t, []checker.Kind{kind}, kindsOf(result.Findings))
		assert.Contains(t, result.Findings[0].Witness, "the value at offset 1 of sales-0 cannot be decoded")
	}
}

func TestARecordWhoseSchemaKafkaLostIsNotTheScriptsFault(t *testing.T) {
	t.Parallel()
	sql := strings.NewReplacer("'JSON'", "'AVRO'", "sold AS", "sold WITH (VALUE_FORMAT='JSON') AS").Replace(salesSQL)
	s := loadScript(t, sql, "", "topic.replication.factor=1", "topic.min.insync.replicas=1")
	result := workloads.Run(s, 1, append(midway(nemesis.DiskReplace, "leader of _schemas-0"), midway(nemesis.Crash, "registries, consumer-1, consumer-2")...))
	require.Contains(t, kindsOf(result.Findings), checker.ProcessingHalted, result.Inconclusive)
	for _, finding := range result.Findings {
		assert.Equal(t, workloads.CauseSettings, finding.Cause, finding.Witness)
	}
}

func TestAScriptThatProvesNothingDoesNotPass(t *testing.T) {
	t.Parallel()
	s := loadScript(t, strings.Replace(salesSQL, "GROUP BY", "WHERE item = 'cake' GROUP BY", 1), aSale)
	assert.Contains(t, workloads.Run(s, 1, nil).Inconclusive, "no query gave a row")
	s = loadScript(t, salesSQL, aSale+strings.Replace(aSale, "tea", strings.Repeat("a", 5000), 1), "producer.max.request.size=4000")
	assert.Contains(t, workloads.Run(s, 1, nil).Inconclusive, "record 2 of the input could not be written")
}
