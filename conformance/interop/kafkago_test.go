//go:build interop

package interop

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/require"
)

// TestKafkaGo commits only the offset in its transaction, since kafka-go cannot write transactional records.
func TestKafkaGo(t *testing.T) {
	t.Parallel()
	takeTour(t, allCodecs, func(s *server) string {
		var printed strings.Builder
		ctx, client := bounded(t), &kafka.Client{Addr: kafka.TCP(s.brokers()...), Transport: &kafka.Transport{MetadataTTL: 50 * time.Millisecond}}
		administerWithKafkaGo(t, client, &printed)
		for codec, word := range slices.Concat(allCodecs, []string{"committed"}) {
			writer := kafka.Writer{
				Addr: client.Addr, Topic: "tour", RequiredAcks: kafka.RequireAll, BatchSize: 1, Compression: kafka.Compression(codec % len(allCodecs)),
				Balancer: kafka.BalancerFunc(func(kafka.Message, ...int) int { return 0 }),
			}
			require.NoError(t, writer.WriteMessages(ctx, kafka.Message{Value: repeated(word)}))
			require.NoError(t, writer.Close())
		}
		transactWithKafkaGo(t, client)

		reader := kafka.NewReader(kafka.ReaderConfig{Brokers: s.brokers(), GroupID: "readers", Topic: "tour", MaxWait: time.Second})
		for word := ""; word != "committed"; {
			word = firstWord(must(reader.ReadMessage(ctx)).Value)
			fmt.Fprintln(&printed, "read", word)
		}
		fmt.Fprintln(&printed, "members", len(must(client.DescribeGroups(ctx, &kafka.DescribeGroupsRequest{GroupIDs: []string{"readers"}})).Groups[0].Members))
		require.NoError(t, reader.Close())

		offsets := must(client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: "ledger", Topics: map[string][]int{"tour": {0}}}))
		fmt.Fprintln(&printed, "ledger", offsets.Topics["tour"][0].CommittedOffset)
		require.NoError(t, must(client.DeleteGroups(ctx, &kafka.DeleteGroupsRequest{GroupIDs: []string{"ledger"}})).Errors["ledger"])
		require.NoError(t, must(client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: []string{"orders"}})).Errors["orders"])
		var names []string
		for _, topic := range freshMetadata(t, client).Topics {
			names = append(names, topic.Name)
		}
		fmt.Fprintln(&printed, "topics", ownTopics(names))
		return printed.String()
	})
}

// freshMetadata goes round the cache from which a transport answers.
func freshMetadata(t *testing.T, client *kafka.Client) *kafka.MetadataResponse {
	transport := &kafka.Transport{}
	defer transport.CloseIdleConnections()
	return must((&kafka.Client{Addr: client.Addr, Transport: transport}).Metadata(bounded(t), &kafka.MetadataRequest{}))
}

func administerWithKafkaGo(t *testing.T, client *kafka.Client, printed io.Writer) {
	ctx := bounded(t)
	created := must(client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{Topic: "tour", NumPartitions: 2, ReplicationFactor: 3}}}))
	require.NoError(t, created.Errors["tour"])
	grown := must(client.CreatePartitions(ctx, &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: "tour", Count: 3}}}))
	require.NoError(t, grown.Errors["tour"])
	altered := must(client.IncrementalAlterConfigs(ctx, &kafka.IncrementalAlterConfigsRequest{Resources: []kafka.IncrementalAlterConfigsRequestResource{{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: "tour", Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: "retention.ms", Value: "3600000"}},
	}}}))
	require.NoError(t, altered.Resources[0].Error)
	metadata := freshMetadata(t, client)
	fmt.Fprintln(printed, "brokers", len(metadata.Brokers))
	fmt.Fprintln(printed, "partitions", len(metadata.Topics[len(metadata.Topics)-1].Partitions))
	described := must(client.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{{
		ResourceType: kafka.ResourceTypeTopic, ResourceName: "tour", ConfigNames: []string{"retention.ms"},
	}}}))
	fmt.Fprintln(printed, "retention.ms", described.Resources[0].ConfigEntries[0].ConfigValue)
}

// transactWithKafkaGo retries what the library leaves to its callers: the coordinators' topics are made on first use.
func transactWithKafkaGo(t *testing.T, client *kafka.Client) {
	ctx := bounded(t)
	var session *kafka.ProducerSession
	require.Eventually(t, func() bool {
		group, err := client.FindCoordinator(ctx, &kafka.FindCoordinatorRequest{Key: "ledger"})
		if err != nil || group.Error != nil {
			return false
		}
		answer, err := client.InitProducerID(ctx, &kafka.InitProducerIDRequest{TransactionalID: "tour", TransactionTimeoutMs: 60_000, ProducerID: -1, ProducerEpoch: -1})
		if err == nil && answer.Error == nil {
			session = answer.Producer
		}
		return session != nil
	}, time.Minute, 100*time.Millisecond)
	id, epoch := session.ProducerID, session.ProducerEpoch
	require.NoError(t, must(client.AddOffsetsToTxn(ctx, &kafka.AddOffsetsToTxnRequest{TransactionalID: "tour", ProducerID: id, ProducerEpoch: epoch, GroupID: "ledger"})).Error)
	committed := must(client.TxnOffsetCommit(ctx, &kafka.TxnOffsetCommitRequest{
		TransactionalID: "tour", ProducerID: id, ProducerEpoch: epoch, GroupID: "ledger", GenerationID: -1,
		Topics: map[string][]kafka.TxnOffsetCommit{"tour": {{Offset: 1}}},
	}))
	require.NoError(t, committed.Topics["tour"][0].Error)
	require.NoError(t, must(client.EndTxn(ctx, &kafka.EndTxnRequest{TransactionalID: "tour", ProducerID: id, ProducerEpoch: epoch, Committed: true})).Error)
}
