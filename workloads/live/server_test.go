package live_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func TestRecordsOfEveryCodecComeBackAndPass(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		c.produce(c.client(kgo.ProducerBatchCompression(codec)), numbered(100*i, 100*i+100)...)
	}
	assert.Equal(t, numbered(0, 500), c.consume(c.client(kgo.ConsumeTopics("orders")), 500))
	assert.Equal(t, workloads.Records{Acked: 500, Read: 1000}, c.passes().Records)
}

func TestTopicsAreCreatedOnDemandAndStampedWithTheRealTime(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{}, "broker.log.message.timestamp.type=LogAppendTime", "broker.num.partitions=2")
	before := time.Now()
	client := c.client(kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic("fresh"), kgo.ConsumeTopics("fresh"))
	c.produce(client, "first")
	assert.WithinRange(t, client.PollFetches(c.context()).Records()[0].Timestamp, before.Add(-time.Second), time.Now().Add(time.Second))
	topics, err := kadm.NewClient(client).ListTopics(c.context(), "fresh")
	require.NoError(t, err)
	assert.Len(t, topics["fresh"].Partitions, 2)
	c.passes()
}

func TestAGroupResumesThroughACrashAndARestart(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	producer, group := c.client(), []kgo.Opt{kgo.ConsumerGroup("readers"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit()}
	c.produce(producer, numbered(0, 10)...)
	first := c.client(group...)
	assert.Equal(t, numbered(0, 10), c.consume(first, 10))
	require.NoError(t, first.CommitUncommittedOffsets(c.context()))
	first.Close()

	victim := c.strike(nemesis.Fault{Kind: nemesis.Crash, Target: "leader of orders-0"})
	c.produce(producer, numbered(10, 20)...)
	restarted, err := c.Restart("")
	require.NoError(t, err)
	assert.Equal(t, []string{string(victim)}, restarted)
	c.await(func(s live.Status) bool { return len(s.Partitions[0].ISR) == 3 && len(s.Faults) == 0 })
	assert.Equal(t, numbered(10, 20), c.consume(c.client(group...), 10))
	assert.Equal(t, 20, c.passes().Records.Acked)
}

func TestTransactionsCommitAbortAndTimeOut(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"1", "2"} {
		c := start(t, live.Options{}, "broker.transaction.version="+version)
		producer := c.client(kgo.TransactionalID("payments"))
		for _, step := range []struct {
			value string
			end   kgo.TransactionEndTry
		}{{"kept", kgo.TryCommit}, {"dropped", kgo.TryAbort}, {"kept too", kgo.TryCommit}} {
			require.NoError(t, producer.BeginTransaction())
			c.produce(producer, step.value)
			require.NoError(t, producer.EndTransaction(c.context(), step.end))
		}
		require.NoError(t, producer.BeginTransaction())
		c.produce(producer, "left open")
		c.produce(c.client(), "behind the open one")

		assert.Equal(t, []string{"kept", "kept too"}, c.consume(c.client(kgo.ConsumeTopics("orders"), kgo.FetchIsolationLevel(kgo.ReadCommitted())), 2))
		assert.Contains(t, c.consume(c.client(kgo.ConsumeTopics("orders")), 5), "dropped")
		verdict := c.Check()
		require.Len(t, verdict.Findings, 1, verdict.Inconclusive)
		assert.Equal(t, []string{"consumer.isolation.level=read_committed"}, verdict.Findings[0].Advice)
		assert.False(t, verdict.Failed())
		h := verdict.History
		var outcomes []string
		for _, transaction := range h.Transactions {
			outcomes = append(outcomes, h.Ops[transaction.Op].Outcome.String())
		}
		assert.Equal(t, []string{"ok", "fail", "ok", "info"}, outcomes)
	}
}

func TestProducersAreRefusedWhileTheMemoryIsFull(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{DataBytesMax: 1 << 20})
	client := c.client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableIdempotentWrite(), kgo.RecordRetries(1))
	c.produce(client, strings.Repeat("x", 400<<10))
	require.ErrorIs(t, client.ProduceSync(c.context(), kgo.StringRecord("no room")).FirstErr(), kerr.KafkaStorageError)
	assert.Len(t, c.consume(c.client(kgo.ConsumeTopics("orders")), 1)[0], 400<<10)

	admin := kadm.NewClient(client)
	_, err := admin.DeleteTopic(c.context(), "orders")
	require.NoError(t, err)
	_, err = admin.CreateTopic(c.context(), 1, 3, nil, "orders")
	require.NoError(t, err)
	c.await(func(s live.Status) bool { return s.DataBytes < s.DataBytesMax })
	c.produce(c.client(), "room again")
	assert.Equal(t, 2, c.passes().Records.Acked)
}
