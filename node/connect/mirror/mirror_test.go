package mirror

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/internal/testbed"
)

var bothWays = connect.Settings{
	"clusters": "A, B", "A->B.enabled": "true", "B->A.enabled": "true", "offset.storage.partitions": "1", "status.storage.partitions": "1",
	"refresh.topics.interval.seconds": "5", "refresh.groups.interval.seconds": "5", "emit.checkpoints.interval.seconds": "1",
}

// operate runs a program that has two clusters with a topic "orders" each, and one node for all flows.
func operate(t *testing.T, settings connect.Settings, program func(c *Config, a, b *testbed.Site)) {
	testbed.Run(t, []string{"A-", "B-"}, func(sites []*testbed.Site) {
		a, b, reader := sites[0], sites[1], bothWays.With(settings).Reader()
		a.Create("orders")
		b.Create("orders")
		c := ReadConfig(reader, Clusters{"A": a.Host.Bootstrap, "B": b.Host.Bootstrap})
		require.NoError(t, reader.Err())
		process := a.World.NewMachine("mirror", "a").Start("mirror")
		node, err := c.NewNode(process, a.Host.Network, NodeOptions{})
		require.NoError(t, err)
		process.Go(func() { require.NoError(t, node.Run()) })
		program(c, a, b)
	})
}

func TestActiveSitesMirrorEachOtherWithoutLoops(t *testing.T) {
	operate(t, nil, func(_ *Config, a, b *testbed.Site) {
		a.Write("orders", "a1", "a2")
		b.Write("orders", "b1")
		a.Sleep(40 * time.Second)
		assert.Equal(t, []string{"a1", "a2"}, b.Values("A.orders"))
		assert.Equal(t, []string{"b1"}, a.Values("B.orders"))
		assert.Greater(t, len(b.Values("A.heartbeats")), 20)

		topics, err := b.Admin.DescribeTopics()
		require.NoError(t, err)
		var names []string
		for _, topic := range topics {
			if !strings.HasPrefix(topic.Name, "__") {
				names = append(names, topic.Name)
			}
		}
		assert.ElementsMatch(t, []string{
			"orders", "A.orders", "heartbeats", "A.heartbeats", "A.checkpoints.internal",
			"mm2-configs.A.internal", "mm2-offsets.A.internal", "mm2-status.A.internal", "mm2-offset-syncs.A.internal",
		}, names)

		require.NoError(t, a.Admin.CreatePartitions("orders", 3))
		require.NoError(t, a.Admin.AlterTopicSettings("orders", map[string]string{"retention.ms": "3600000", "min.insync.replicas": "3"}))
		a.Sleep(10 * time.Second)
		topics, err = b.Admin.DescribeTopics("A.orders")
		require.NoError(t, err)
		assert.Len(t, topics[0].Partitions, 3)
		copied, err := b.Admin.TopicSettings("A.orders")
		require.NoError(t, err)
		assert.Equal(t, []string{"3600000", "1"}, []string{copied["retention.ms"].Value, copied["min.insync.replicas"].Value})
	})
}

func TestAGroupsOffsetIsTranslatedAndSynced(t *testing.T) {
	operate(t, connect.Settings{"offset.lag.max": "0", "sync.group.offsets.enabled": "true", "sync.group.offsets.interval.seconds": "1"}, func(c *Config, a, b *testbed.Site) {
		orders := client.Partition{Topic: "orders"}
		for i := range 10 {
			a.Write("orders", strconv.Itoa(i))
		}
		_, err := a.Admin.DeleteRecords(orders, 4) // before the mirror has started, so that the offsets differ
		require.NoError(t, err)
		require.NoError(t, a.Admin.AlterGroupOffsets("billing", client.Offset{Partition: orders, Offset: 10, LeaderEpoch: -1}))
		a.Sleep(90 * time.Second)

		require.Len(t, b.Values("A.orders"), 6)
		translated, err := c.Flow("A", "B").TranslateOffsets(b.Host, "billing", time.Minute)
		require.NoError(t, err)
		assert.Equal(t, []client.Offset{{Partition: client.Partition{Topic: "A.orders"}, Offset: 6, LeaderEpoch: -1}}, translated)
		synced, err := b.Admin.GroupOffsets("billing")
		require.NoError(t, err)
		assert.Equal(t, translated, synced)
	})
}

func TestFewSyncsAreKeptAndNoTranslationSkips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var kept syncs
		var upstreams []int64 // by downstream offset
		for next, count := int64(0), rapid.IntRange(1, 2000).Draw(t, "records"); len(upstreams) < count; next++ {
			next += rapid.SampledFrom([]int64{0, 0, 0, 1, 50}).Draw(t, "gap")
			kept, upstreams = kept.with(offsetSync{upstream: next, downstream: int64(len(upstreams))}), append(upstreams, next)
		}
		require.LessOrEqual(t, len(kept), 64)
		last := upstreams[len(upstreams)-1]
		committed := rapid.Int64Range(upstreams[0], last+1).Draw(t, "committed")
		firstUnread, _ := slices.BinarySearch(upstreams, committed)
		translated, ok := kept.translate(committed)
		require.True(t, ok)
		require.LessOrEqual(t, translated, int64(firstUnread))
		require.True(t, committed < last || translated == int64(firstUnread), "a group that has caught up repeats nothing")
	})
}

func TestMistakesAreNamedAsTheFileHasThem(t *testing.T) {
	for want, change := range map[string]connect.Settings{
		"clusters must list 2 to 5 aliases":                 {"clusters": "A"},
		"nothing would be mirrored":                         {"A->B.enabled": "false", "B->A.enabled": "false"},
		"A->B.topics must be a list of regular expressions": {"A->B.topics": "orders("},
		"B.offset.flush.interval.ms must be a whole number": {"B.offset.flush.interval.ms": "soon"},
		"replication.policy.class names a class":            {"replication.policy.class": "com.example.Policy"},
	} {
		reader := bothWays.With(change).Reader()
		ReadConfig(reader, nil)
		assert.ErrorContains(t, reader.Err(), want)
	}
}

func TestABlankPatternMatchesNothing(t *testing.T) {
	flowWith := func(change connect.Settings) *Flow {
		return ReadConfig(bothWays.With(change).Reader(), nil).Flow("A", "B")
	}
	assert.True(t, flowWith(nil).Mirrors("orders"))
	assert.False(t, flowWith(connect.Settings{"A->B.topics": ""}).Mirrors("orders"))
	assert.False(t, flowWith(nil).groups.admits("connect-out"))
	assert.True(t, flowWith(connect.Settings{"groups.exclude": " "}).groups.admits("connect-out"))
}

func TestAClientsSettingCountsOnlyBehindAnAlias(t *testing.T) {
	for name, want := range map[string]config.Isolation{
		"consumer.isolation.level": config.ReadUncommitted, "B.consumer.isolation.level": config.ReadUncommitted,
		"A.consumer.isolation.level": config.ReadCommitted, "A->B.consumer.isolation.level": config.ReadCommitted,
	} {
		c := ReadConfig(bothWays.With(connect.Settings{name: "read_committed"}).Reader(), nil)
		assert.Equal(t, want, c.Flow("A", "B").sourceConsumer.Isolation, name)
	}
}
