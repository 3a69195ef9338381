package client_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// careless makes any call of the three clients, with arguments that are often wrong.
type careless struct {
	random   *sim.Rand
	producer *client.Producer
	consumer *client.Consumer
	admin    *client.Admin
}

func (c *careless) name() string {
	return sim.Pick(c.random, []string{"a", "a", "a", "a", "absent", "", "a/b", "__consumer_offsets"})
}

func (c *careless) number() int32 {
	return sim.Pick(c.random, []int32{0, 0, 0, 1, 1, 2, -1, -2, math.MaxInt32})
}

func (c *careless) partition() client.Partition {
	return client.Partition{Topic: c.name(), Index: c.number()}
}

func (c *careless) offset() client.Offset {
	return client.Offset{Partition: c.partition(), Offset: int64(c.number())}
}

func (c *careless) timeout() time.Duration {
	return sim.Pick(c.random, []time.Duration{-time.Second, 0, time.Second, 4 * time.Second})
}

func (c *careless) record() client.Record {
	return client.Record{Topic: c.name(), Partition: sim.Pick(c.random, []*int32{nil, new(c.number())}), Timestamp: int64(c.number())}
}

func errorOf[T any](_ T, err error) error { return err }

// call also serves as a callback and a listener, where most calls are out of place.
func (c *careless) call() {
	p, r, a := c.producer, c.consumer, c.admin
	_ = sim.Pick(c.random, []func() error{
		p.InitTransactions, p.InitTransactions, p.BeginTransaction, p.BeginTransaction, p.CommitTransaction, p.AbortTransaction, p.Flush, r.Unsubscribe,
		func() error { return p.Send(c.record(), func(client.Receipt, error) { c.call() }) },
		func() error { return errorOf(p.SendAndWait(c.record())) },
		func() error { return p.SendOffsets([]client.Offset{c.offset()}, r.GroupMetadata()) },
		func() error { return errorOf(p.PartitionsFor(c.name())) },
		func() error { return r.Assign(c.partition(), c.partition()) },
		func() error { return r.Subscribe(c.name(), c.name()) },
		func() error { return r.SubscribePattern(sim.Pick(c.random, []string{".*", "(", "a"})) },
		func() error { return errorOf(r.Poll(c.timeout())) },
		func() error { return errorOf(r.Poll(4 * time.Second)) },
		func() error { return r.Seek(c.partition(), int64(c.number())) },
		func() error { return r.SeekToEnd() },
		func() error { return r.Pause(c.partition()) },
		func() error { return errorOf(r.Position(c.partition())) },
		func() error { return errorOf(r.EndOffsets(c.partition(), c.partition())) },
		func() error { return errorOf(r.OffsetsForTimes(int64(c.number()), c.partition())) },
		func() error { return errorOf(r.Committed(c.partition(), c.partition())) },
		func() error { return r.CommitSync(c.offset(), c.offset()) },
		func() error { return r.CommitAsync(func(error) { c.call() }, c.offset()) },
		func() error { r.Wakeup(); return nil },
		func() error {
			return a.CreateTopics(client.NewTopic{Name: c.name(), Partitions: c.number(), ReplicationFactor: int16(c.number())})
		},
		func() error { return a.DeleteTopics(c.name()) },
		func() error { return a.CreatePartitions(c.name(), c.number()) },
		func() error { return a.Reassign(c.partition(), c.number(), c.number()) },
		func() error { return a.CancelReassignment(c.partition()) },
		func() error { return a.ElectLeaders(client.Election(c.number()), c.partition()) },
		func() error { return errorOf(a.DeleteRecords(c.partition(), int64(c.number()))) },
		func() error {
			return a.AlterTopicSettings(c.name(), map[string]string{"retention.ms": c.name()}, c.name())
		},
		func() error { return errorOf(a.BrokerSettings(c.number())) },
		func() error { return errorOf(a.DescribeGroup(c.name())) },
		func() error { return a.DeleteGroups(c.name()) },
		func() error { return a.AlterGroupOffsets(c.name(), c.offset()) },
		func() error {
			if !c.random.Percent(15) {
				return nil
			}
			return sim.Pick(c.random, []func(time.Duration) error{p.Close, r.CloseWithin})(c.timeout())
		},
	})()
}

func TestMisuseNeitherPanicsNorHangs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed, tasks := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 2).Draw(t, "tasks")
		broker, producer, consumer := config.DefaultBroker(), config.DefaultProducer(), config.DefaultConsumer()
		broker.Groups.TopicPartitions, broker.Groups.TopicReplicationFactor, broker.Groups.InitialRebalanceDelay = 1, 1, 0
		broker.Transactions.TopicPartitions, broker.Transactions.TopicReplicationFactor = 1, 1
		producer.TransactionalID = rapid.SampledFrom([]string{"", "a"}).Draw(t, "transactional.id")
		producer.BlockMax, producer.RequestTimeout, producer.DeliveryTimeout = time.Second, time.Second, 2*time.Second
		consumer.GroupID = rapid.SampledFrom([]string{"a", "a", ""}).Draw(t, "group.id")
		consumer.GroupProtocol = rapid.SampledFrom([]config.GroupProtocol{config.ProtocolClassic, config.ProtocolConsumer}).Draw(t, "protocol")
		consumer.APITimeout = time.Second

		world := sim.NewWorld(seed)
		defer world.Close()
		network := netsim.New(world, netsim.Datacenter())
		cluster, err := node.NewCluster(world, network, node.Options{Brokers: 1, Controllers: 1, Config: broker})
		require.NoError(t, err)
		cluster.Start()
		process := world.NewMachine("app", "rack-1").Start("app")
		host := &client.Host{Process: process, Network: network, Bootstrap: cluster.Bootstrap()}
		c := &careless{random: process.Rand("calls")}
		c.producer, err = client.NewProducer(host, producer)
		require.NoError(t, err)
		c.consumer, err = client.NewConsumer(host, consumer)
		require.NoError(t, err)
		c.admin, err = client.NewAdmin(host, producer.Client, time.Second)
		require.NoError(t, err)
		listen := func([]client.Partition) { c.call() }
		c.consumer.OnRebalance(client.RebalanceListener{Assigned: listen, Revoked: listen, Lost: listen})

		world.RunFor(5 * time.Second)
		for range tasks {
			process.Go(func() {
				for range 60 {
					c.call()
				}
				tasks--
			})
		}
		for tasks > 0 && world.Now() < time.Hour {
			world.RunFor(time.Second)
		}
		require.Zero(t, tasks, "a call never returned")
	})
}
