//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/conformance/apache"
)

func java(tb testing.TB, input string, arguments ...string) string {
	tb.Helper()
	command, err := apache.Java(bounded(tb), arguments...)
	require.NoError(tb, err)
	return output(tb, input, command)
}

// tool runs the class behind one of Kafka's scripts.
func tool(tb testing.TB, input, class string, arguments ...string) string {
	tb.Helper()
	return java(tb, input, append([]string{"org.apache.kafka.tools." + class}, arguments...)...)
}

// tool takes a class and its arguments as one line, and points it at the server.
func (s *server) tool(line string) string {
	s.tb.Helper()
	return s.pipe("", line)
}

func (s *server) pipe(input, line string) string {
	s.tb.Helper()
	words := strings.Fields(line)
	return tool(s.tb, input, words[0], append([]string{"--bootstrap-server", s.bootstrap}, words[1:]...)...)
}

func file(tb testing.TB, content string) string {
	path := filepath.Join(tb.TempDir(), "file")
	require.NoError(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestTopicAndConfigTools(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.tool("TopicCommand --create --topic pets --partitions 2 --replication-factor 3 --config retention.ms=3600000")
	s.tool("TopicCommand --alter --topic pets --partitions 3")
	s.tool("ConfigCommand --alter --topic pets --add-config cleanup.policy=[compact,delete] --delete-config retention.ms")
	described := s.tool("TopicCommand --describe --topic pets --partition-size-limit-per-response 2")
	assert.Regexp(t, `PartitionCount: 3\s+ReplicationFactor: 3\s+Configs: .*cleanup.policy=compact,delete`, described)
	assert.Regexp(t, `Partition: 2\s+Leader: \d\s+Replicas: \d,\d,\d\s+Isr: \d,\d,\d\s+Elr: \s+LastKnownElr: \n`, described)
	assert.NotContains(t, described, "retention.ms")
	assert.Contains(t, s.tool("ConfigCommand --describe --entity-type topics"), "cleanup.policy=compact,delete sensitive=false")
	s.tool("ConfigCommand --alter --broker-defaults --add-config log.retention.ms=60000")
	assert.Contains(t, s.tool("ConfigCommand --describe --all --broker 2"), "synonyms={DYNAMIC_DEFAULT_BROKER_CONFIG:log.retention.ms=60000")
	s.pipe("k:v\n", "ConsoleProducer --topic pets --reader-property parse.key=true --reader-property key.separator=:")
	s.tool("TopicCommand --delete --topic orders")
	assert.Equal(t, "pets\n", s.tool("TopicCommand --list"))
	assert.Equal(t, 1, s.passes().Acked)
}

func TestConsoleAndGroupTools(t *testing.T) {
	t.Parallel()
	s := serve(t, quickGroups...)
	const lines = "a\t1\nb\t2\nc\t3\n"
	s.pipe(lines, "ConsoleProducer --topic fresh --reader-property parse.key=true")
	for _, protocol := range []string{"classic", "consumer"} {
		assert.Equal(t, lines, s.tool("consumer.ConsoleConsumer --topic fresh --from-beginning --max-messages 3 --formatter-property print.key=true "+
			"--group "+protocol+" --command-property group.protocol="+protocol))
	}
	const groups = "consumer.group.ConsumerGroupCommand "
	assert.Regexp(t, `consumer\s+Consumer\s+Empty`, s.tool(groups+"--list --type --state"))
	s.tool(groups + "--reset-offsets --group classic --topic fresh --shift-by -2 --execute")
	described := s.tool(groups + "--describe --all-groups")
	assert.Regexp(t, `classic\s+fresh\s+0\s+1\s+3\s+2`, described)
	assert.Regexp(t, `consumer\s+fresh\s+0\s+3\s+3\s+0`, described)
	assert.Contains(t, s.tool(groups+"--delete-offsets --group consumer --topic fresh"), "Successful")
	assert.Contains(t, s.tool(groups+"--delete --group classic"), "was successful")
	assert.Equal(t, "consumer\n", s.tool(groups+"--list"))

	s.tool("DeleteRecordsCommand --offset-json-file " + file(t, `{"version": 1, "partitions": [{"topic": "fresh", "partition": 0, "offset": 2}]}`))
	assert.Equal(t, "fresh:0:2\n", s.tool("GetOffsetShell --topic fresh --time earliest"))
	assert.Equal(t, 3, s.passes().Acked)
}

func TestPerfAndTransactionTools(t *testing.T) {
	t.Parallel()
	s := serve(t, quickGroups...)
	assert.Contains(t, s.tool("ProducerPerformance --topic orders --num-records 20000 --record-size 100 --throughput -1 "+
		"--transactional-id perf --transaction-duration-ms 100"), "20000 records sent")
	assert.Contains(t, s.tool("ConsumerPerformance --topic orders --num-records 20000 --timeout 60000"), ", 20000, ")
	assert.Regexp(t, `perf\s+\d\s+\d+\s+CompleteCommit`, s.tool("TransactionsCommand list"))
	assert.Regexp(t, `\n\d+\s+\d+\s.*None`, s.tool("TransactionsCommand describe-producers --topic orders --partition 0"))
	assert.Len(t, sortedLines(s.tool("TransactionsCommand find-hanging --broker-id 1")), 1, "only the heading")
	assert.Equal(t, 20000, s.passes().Acked)
}

func TestClusterTools(t *testing.T) {
	t.Parallel()
	s := serve(t, "--set", "broker.auto.leader.rebalance.enable=false") // the election is the tool's to hold
	s.tool("TopicCommand --create --topic moving --replica-assignment 1:2")
	s.pipe("kept\n", "ConsoleProducer --topic moving")
	plan := file(t, `{"version": 1, "partitions": [{"topic": "moving", "partition": 0, "replicas": [3, 1]}]}`)
	s.tool("reassign.ReassignPartitionsCommand --execute --throttle 1000000 --reassignment-json-file " + plan)
	assert.Contains(t, s.tool("reassign.ReassignPartitionsCommand --verify --reassignment-json-file "+plan), "moving-0 is completed")
	assert.Contains(t, s.tool("LeaderElectionCommand --election-type preferred --topic moving --partition 0"), "Successfully completed")
	assert.Contains(t, s.tool("LogDirsCommand --describe --broker-list 3 --topic-list moving"), `"partition":"moving-0","size":72`)
	assert.Regexp(t, `MaxFollowerLag:\s+0\n`, s.tool("MetadataQuorumCommand describe --status"))
	assert.Regexp(t, `transaction.version.*FinalizedVersionLevel: 2`, s.tool("FeatureCommand describe"))
	assert.Equal(t, 1, s.passes().Acked)
}
