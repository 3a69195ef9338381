//go:build interop

package interop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
)

// TestSarama covers three ages of the protocol, since sarama's users name the Kafka version. Kafka 4 serves none before 2.1.
func TestSarama(t *testing.T) {
	t.Parallel()
	for _, version := range []sarama.KafkaVersion{sarama.V2_1_0_0, sarama.DefaultVersion, sarama.MaxVersion} {
		t.Run(version.String(), func(t *testing.T) {
			takeTour(t, allCodecs, func(s *server) string { return (&saramaTour{tb: t, brokers: s.brokers(), version: version}).take() })
		})
	}
}

type saramaTour struct {
	tb      testing.TB
	brokers []string
	version sarama.KafkaVersion
	admin   sarama.ClusterAdmin
	printed strings.Builder
}

func (t *saramaTour) settings() *sarama.Config {
	settings := sarama.NewConfig()
	settings.Version = t.version
	settings.Producer.Return.Successes, settings.Producer.Partitioner = true, sarama.NewManualPartitioner
	settings.Consumer.Offsets.Initial, settings.Consumer.IsolationLevel = sarama.OffsetOldest, sarama.ReadCommitted
	return settings
}

func (t *saramaTour) take() string {
	t.admin = must(sarama.NewClusterAdmin(t.brokers, t.settings()))
	t.administer()
	for _, codec := range allCodecs {
		settings := t.settings()
		require.NoError(t.tb, settings.Producer.Compression.UnmarshalText([]byte(codec)))
		producer := must(sarama.NewSyncProducer(t.brokers, settings))
		t.write(producer, codec)
		require.NoError(t.tb, producer.Close())
	}
	t.transact()
	t.consume()
	fmt.Fprintln(&t.printed, "ledger", must(t.admin.ListConsumerGroupOffsets("ledger", nil)).GetBlock("tour", 0).Offset)
	require.NoError(t.tb, t.admin.DeleteConsumerGroup("ledger"))
	require.NoError(t.tb, t.admin.DeleteTopic("orders"))
	fmt.Fprintln(&t.printed, "topics", ownTopics(slices.Collect(maps.Keys(must(t.admin.ListTopics())))))
	require.NoError(t.tb, t.admin.Close())
	return t.printed.String()
}

func (t *saramaTour) administer() {
	require.NoError(t.tb, t.admin.CreateTopic("tour", &sarama.TopicDetail{NumPartitions: 2, ReplicationFactor: 3}, false))
	require.NoError(t.tb, t.admin.CreatePartitions("tour", 3, nil, false))
	require.NoError(t.tb, t.admin.AlterConfig(sarama.TopicResource, "tour", map[string]*string{"retention.ms": new("3600000")}, false))
	brokers, _, err := t.admin.DescribeCluster()
	require.NoError(t.tb, err)
	fmt.Fprintln(&t.printed, "brokers", len(brokers))
	fmt.Fprintln(&t.printed, "partitions", len(must(t.admin.DescribeTopics([]string{"tour"}))[0].Partitions))
	fmt.Fprintln(&t.printed, "retention.ms", *must(t.admin.ListTopics())["tour"].ConfigEntries["retention.ms"])
}

func (t *saramaTour) write(producer sarama.SyncProducer, word string) {
	_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: "tour", Value: sarama.ByteEncoder(repeated(word))})
	require.NoError(t.tb, err)
}

func (t *saramaTour) transact() {
	settings := t.settings()
	settings.Producer.Idempotent, settings.Producer.RequiredAcks, settings.Net.MaxOpenRequests = true, sarama.WaitForAll, 1
	settings.Producer.Transaction.ID = "tour"
	producer := must(sarama.NewSyncProducer(t.brokers, settings))
	require.NoError(t.tb, producer.BeginTxn())
	t.write(producer, "aborted")
	require.NoError(t.tb, producer.AbortTxn())
	require.NoError(t.tb, producer.BeginTxn())
	t.write(producer, "committed")
	require.NoError(t.tb, producer.AddOffsetsToTxn(map[string][]*sarama.PartitionOffsetMetadata{"tour": {{Offset: 1}}}, "ledger"))
	require.NoError(t.tb, producer.CommitTxn())
	require.NoError(t.tb, producer.Close())
}

func (t *saramaTour) consume() {
	group := must(sarama.NewConsumerGroup(t.brokers, "readers", t.settings()))
	require.NoError(t.tb, group.Consume(bounded(t.tb), []string{"tour"}, t))
	require.NoError(t.tb, group.Close())
}

func (t *saramaTour) Setup(sarama.ConsumerGroupSession) error { return nil }

// ConsumeClaim ends the whole session when it returns.
func (t *saramaTour) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		session.MarkMessage(message, "")
		if fmt.Fprintln(&t.printed, "read", firstWord(message.Value)); firstWord(message.Value) == "committed" {
			break
		}
	}
	return nil
}

func (t *saramaTour) Cleanup(sarama.ConsumerGroupSession) error {
	fmt.Fprintln(&t.printed, "members", len(must(t.admin.DescribeConsumerGroups([]string{"readers"}))[0].Members))
	return nil
}
