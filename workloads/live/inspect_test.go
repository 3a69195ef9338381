package live_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/workloads/live"
)

func askBroker[Response kmsg.Response](c cluster, id int, request kmsg.Request) Response {
	c.t.Helper()
	response, err := c.client().Broker(id).Request(c.context(), request)
	require.NoError(c.t, err)
	return response.(Response)
}

func TestTopicPartitionsComeInPages(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	request := &kmsg.DescribeTopicPartitionsRequest{
		ResponsePartitionLimit: 3, Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: "zebras"}, {Topic: "orders"}, {Topic: "no way"}},
	}
	var pages []string
	for more := true; more; {
		response, page := askBroker[*kmsg.DescribeTopicPartitionsResponse](c, 1, request), ""
		for _, topic := range response.Topics {
			page += fmt.Sprintf("%s(%d)", *topic.Topic, topic.ErrorCode)
			for _, p := range topic.Partitions {
				page += fmt.Sprint(" ", p.Partition)
				assert.Equal(t, p.Replicas[0], p.LeaderID)
				assert.Len(t, p.ISR, 3)
			}
		}
		if pages, more = append(pages, page), response.NextCursor != nil; more {
			request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: response.NextCursor.Topic, Partition: response.NextCursor.Partition}
		}
	}
	assert.Equal(t, []string{"no way(17)orders(0) 0 1 2", "orders(0) 3 4 5", "zebras(3)"}, pages)

	request.Cursor.Topic = "unlisted"
	assert.Equal(t, kerr.InvalidRequest.Code, askBroker[*kmsg.DescribeTopicPartitionsResponse](c, 1, request).Topics[0].ErrorCode)
}

func TestEveryReplicaTellsOfItsSizeAndItsOpenTransaction(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	c.produce(c.client(kgo.DisableIdempotentWrite()), "plain")
	writer := c.client(kgo.TransactionalID("open"))
	require.NoError(t, writer.BeginTransaction())
	c.produce(writer, "a", "b")
	c.await(func(live.Status) bool { // until the slowest replica has it, in or out of the ISR
		for id := 1; id <= 3; id++ {
			request := &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "orders", Partitions: []int32{0}}}}
			producers := askBroker[*kmsg.DescribeProducersResponse](c, id, request).Topics[0].Partitions[0].ActiveProducers
			if len(producers) != 1 || producers[0].LastSequence != 1 || producers[0].CurrentTxnStartOffset != 1 {
				return false
			}
		}
		return true
	})
	request := &kmsg.DescribeLogDirsRequest{Topics: []kmsg.DescribeLogDirsRequestTopic{{Topic: "orders", Partitions: []int32{0, 1, 99}}}}
	sizes := askBroker[*kmsg.DescribeLogDirsResponse](c, 2, request).Dirs[0].Topics[0].Partitions
	require.Len(t, sizes, 2)
	assert.Greater(t, sizes[0].Size, int64(2*61), "two batches' headers and their records")
	assert.Zero(t, sizes[1].Size)
}

func TestAnyBrokerDescribesTheQuorum(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	status, err := c.Status()
	require.NoError(t, err)
	request := &kmsg.DescribeQuorumRequest{
		Topics: []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}},
	}
	quorum := askBroker[*kmsg.DescribeQuorumResponse](c, int(status.Controller)%3+1, request).Topics[0].Partitions[0]
	assert.Equal(t, status.Controller, quorum.LeaderID)
	assert.Positive(t, quorum.HighWatermark)
	require.Len(t, quorum.CurrentVoters, 3)
	for _, voter := range quorum.CurrentVoters {
		assert.Equal(t, quorum.HighWatermark, voter.LogEndOffset)
	}
}

func TestADefaultThatIsAlteredForAllBrokersReachesRunningTopics(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	client, large := c.client(kgo.ProducerBatchCompression(kgo.NoCompression())), strings.Repeat("x", 2000)
	c.produce(client, large)
	admin := kadm.NewClient(client)
	altered, err := admin.AlterBrokerConfigs(c.context(), []kadm.AlterConfig{{Name: "message.max.bytes", Value: new("1000")}})
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)
	assert.ErrorIs(t, client.ProduceSync(c.context(), kgo.StringRecord(large)).FirstErr(), kerr.MessageTooLarge)

	described, err := admin.DescribeTopicConfigs(c.context(), "orders")
	require.NoError(t, err)
	i := slices.IndexFunc(described[0].Configs, func(setting kadm.Config) bool { return setting.Key == "max.message.bytes" })
	assert.Equal(t, "1000", described[0].Configs[i].MaybeValue())
	assert.Equal(t, kmsg.ConfigSourceDynamicDefaultBrokerConfig, described[0].Configs[i].Source)
	c.passes()
}
