package node_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// logSite is three brokers with the topic "busy" of one partition, and an application.
type logSite struct {
	testing.TB
	*client.Admin
	world   *sim.World
	cluster *node.Cluster
	host    *client.Host
	busy    client.Partition
	changes []event.PartitionChanged
}

func onLogSite(tb testing.TB, program func(*logSite)) {
	s := &logSite{TB: tb, world: sim.NewWorld(1), busy: client.Partition{Topic: "busy"}}
	defer s.world.Close()
	network, settings := netsim.New(s.world, netsim.Datacenter()), config.DefaultBroker()
	settings.Transactions.TopicPartitions, settings.ReplicaLagTimeMax = 1, 2*time.Second
	var err error
	s.cluster, err = node.NewCluster(s.world, network, node.Options{Brokers: 3, Controllers: 3, Config: settings, Events: func(entry event.Entry) {
		if change, ok := entry.Event.(event.PartitionChanged); ok {
			s.changes = append(s.changes, change)
		}
	}})
	require.NoError(tb, err)
	s.cluster.Start()
	s.world.RunFor(15 * time.Second)
	s.host = &client.Host{Process: s.world.NewMachine("app", "a").Start("app"), Network: network, Bootstrap: s.cluster.Bootstrap()}
	s.Admin, err = client.NewAdmin(s.host, config.DefaultProducer().Client, time.Minute)
	require.NoError(tb, err)
	finished := false
	s.host.Process.Go(func() {
		defer func() { finished = true }()
		s.create(s.busy.Topic, 1)
		program(s)
	})
	for !finished {
		s.world.Step()
	}
}

func (s *logSite) create(topic string, partitions int32) {
	require.NoError(s, s.CreateTopics(client.NewTopic{Name: topic, Partitions: partitions, ReplicationFactor: 3}))
	s.host.Process.Sleep(time.Second)
}

func (s *logSite) producer(transactionalID string) *client.Producer {
	settings := config.DefaultProducer()
	settings.TransactionalID = transactionalID
	p, err := client.NewProducer(s.host, settings)
	require.NoError(s, err)
	return p
}

func (s *logSite) write(p *client.Producer, to client.Partition, value string) {
	require.NoError(s, p.Send(client.Record{Topic: to.Topic, Partition: &to.Index, Value: []byte(value)}, func(_ client.Receipt, err error) { assert.NoError(s, err) }))
	require.NoError(s, p.Flush())
}

// reader is a read_committed consumer whose fetches wait long.
func (s *logSite) reader(partitions ...client.Partition) *client.Consumer {
	settings := config.DefaultConsumer()
	settings.Isolation, settings.OffsetReset, settings.FetchWaitMax = config.ReadCommitted, config.ResetEarliest, 20*time.Second
	c, err := client.NewConsumer(s.host, settings)
	require.NoError(s, err)
	require.NoError(s, c.Assign(partitions...))
	return c
}

func (s *logSite) read(c *client.Consumer) (values []string) {
	for {
		records, err := c.Poll(time.Second)
		require.NoError(s, err)
		if len(records) == 0 {
			return values
		}
		for _, r := range records {
			values = append(values, string(r.Value))
		}
	}
}

func (s *logSite) state(partition client.Partition) (latest event.PartitionChanged) {
	for _, change := range s.changes {
		if change.Partition == partition {
			latest = change
		}
	}
	return latest
}

func (s *logSite) follower(partition client.Partition) *node.Node {
	return s.cluster.Nodes()[s.state(partition).Replicas[1]-1]
}

func TestAParkedFetchEndsAtTheStableOffsetAndListsAborts(t *testing.T) {
	onLogSite(t, func(s *logSite) {
		p, plain, parked := s.producer("payments"), s.producer(""), s.reader(s.busy)
		require.NoError(t, p.InitTransactions())
		require.NoError(t, p.BeginTransaction())
		s.write(p, s.busy, "aborted")
		s.write(plain, s.busy, "held back")
		assert.Empty(t, s.read(parked))

		require.NoError(t, p.AbortTransaction())
		assert.Equal(t, []string{"held back"}, s.read(parked), "KAFKA-5376")
		assert.Equal(t, []string{"held back"}, s.read(s.reader(s.busy)))
	})
}

func TestDeleteRecordsWaitsForEveryLiveReplica(t *testing.T) {
	onLogSite(t, func(s *logSite) {
		p := s.producer("")
		for _, value := range []string{"a", "b", "c"} {
			s.write(p, s.busy, value)
		}
		_, err := s.DeleteRecords(s.busy, 4)
		assert.ErrorIs(t, err, kerr.OffsetOutOfRange)

		resumed := false
		resume := s.follower(s.busy).DataDisk().Stall()
		s.write(p, s.busy, "d") // which the follower waits to append
		s.world.After(time.Second, func() {
			resume()
			resumed = true
		})
		start, err := s.DeleteRecords(s.busy, 2)
		require.NoError(t, err)
		assert.EqualValues(t, 2, start)
		assert.True(t, resumed)

		s.cluster.Nodes()[s.state(s.busy).Leader-1].Stop()
		s.host.Process.Sleep(5 * time.Second)
		assert.Equal(t, []string{"c", "d"}, s.read(s.reader(s.busy)), "the next leader has followed")
	})
}

func TestIdlePartitionsStayInSyncAndWakeForAWrite(t *testing.T) {
	onLogSite(t, func(s *logSite) {
		s.create("idle", 20)
		idle := client.Partition{Topic: "idle", Index: 7}
		p, c, changes := s.producer(""), s.reader(s.busy, idle), len(s.changes)
		for range 3 {
			assert.Empty(t, s.read(c))
			s.host.Process.Sleep(10 * time.Second)
			s.write(p, idle, "news")
			assert.Equal(t, []string{"news"}, s.read(c))
		}
		assert.Len(t, s.changes, changes, "no ISR has changed")

		stalled := s.follower(idle)
		stalled.DataDisk().Stall()
		s.write(p, idle, "more news")
		assert.False(t, slices.Contains(s.state(idle).ISR, stalled.ID()))
	})
}

// BenchmarkWriteBesideIdlePartitions is one acknowledged record, and 10 ms.
func BenchmarkWriteBesideIdlePartitions(b *testing.B) {
	for _, count := range []int32{3, 100} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			onLogSite(b, func(s *logSite) {
				s.create("idle", count)
				p := s.producer("")
				for b.Loop() {
					s.write(p, s.busy, "value")
					s.host.Process.Sleep(10 * time.Millisecond)
				}
			})
		})
	}
}
