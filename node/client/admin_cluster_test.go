package client_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// operator has an admin client of five real brokers, on the first three of
// which is the one partition of a topic with min.insync.replicas=2.
type operator struct {
	*fake
	*client.Admin
	nodes []*node.Node
}

// operate runs a program, and requires that replication breaks no invariant meanwhile.
func operate(t *testing.T, seed uint64, program func(o operator)) {
	world, replication, settings := sim.NewWorld(seed), checker.NewReplication(), config.DefaultBroker()
	settings.Topic.MinInsyncReplicas = 2
	network := netsim.New(world, netsim.Datacenter())
	cluster, err := node.NewCluster(world, network, node.Options{Brokers: 5, Controllers: 3, Config: settings, Events: replication.Observe})
	require.NoError(t, err)
	cluster.Start()
	host := &client.Host{Process: world.NewMachine("app", "a").Start("app"), Network: network, Bootstrap: cluster.Bootstrap()}
	f := &fake{t: t, world: world, host: host, logs: make([]*fakeLog, 1)}
	f.run(func() {
		f.sleep(15 * time.Second)
		admin, err := client.NewAdmin(host, config.DefaultProducer().Client, time.Minute)
		require.NoError(t, err)
		require.NoError(t, admin.CreateTopics(client.NewTopic{Name: topic, Replicas: [][]int32{{1, 2, 3}}}))
		f.sleep(time.Second)
		program(operator{f, admin, cluster.Nodes()})
	})
	require.Empty(t, replication.Anomalies(), "seed %d", seed)
	require.Empty(t, replication.Losses(), "seed %d", seed)
}

func (o operator) partition() client.PartitionInfo {
	topics, err := o.DescribeTopics(topic)
	require.NoError(o.t, err)
	return topics[0].Partitions[0]
}

func (o operator) moves() []client.Reassignment {
	moves, err := o.Reassignments()
	require.NoError(o.t, err)
	return moves
}

func TestReassigningUnderTrafficAndCrashesLosesNothing(t *testing.T) {
	for seed := range uint64(12) {
		operate(t, seed, func(o operator) {
			random, p, values := o.world.Rand("operator"), o.producer(), numbered(600)
			p.deliver(values[0])
			o.host.Process.Go(func() {
				for _, value := range values[1:] {
					p.send(0, value)
					o.sleep(200 * time.Millisecond)
				}
			})
			target := []int32{1, 2, 3, 4, 5}
			for range 6 {
				sim.Shuffle(random, target)
				victim := sim.Pick(random, o.nodes)
				o.world.After(random.Between(0, 30*time.Millisecond), victim.Crash)
				o.world.After(random.Between(time.Second, 10*time.Second), victim.Start)
				require.NoError(t, o.Reassign(orders(0), target[:2+random.Int(3)]...))
				if random.Percent(30) {
					_ = o.CancelReassignment(orders(0)) // it may be over
				}
				o.sleep(20 * time.Second)
			}
			require.NoError(t, o.Reassign(orders(0), target[:3]...))
			o.sleep(20 * time.Second)
			require.NoError(t, p.Flush())

			require.Empty(t, o.moves(), "seed %d", seed)
			require.Equal(t, target[:3], o.partition().Replicas, "seed %d", seed)
			require.ElementsMatch(t, target[:3], o.partition().ISR, "seed %d", seed)
			c := o.consumer()
			require.Equal(t, values, slices.Concat(c.poll(), c.poll(), c.poll()), "seed %d", seed)
		})
	}
}

func TestAMoveToADeadBrokerWaitsUntilItIsCancelled(t *testing.T) {
	operate(t, 1, func(o operator) {
		o.nodes[4].Stop()
		o.sleep(5 * time.Second)
		described, err := o.DescribeCluster()
		require.NoError(t, err)
		assert.Equal(t, client.BrokerInfo{ID: 5, Address: netsim.Address{Host: "node-5", Port: node.DataPort}, Rack: "rack-1", Fenced: true}, described.Brokers[4])

		require.ErrorIs(t, o.Reassign(orders(0)), kerr.InvalidReplicaAssignment)
		require.NoError(t, o.Reassign(orders(0), 1, 2, 5))
		o.sleep(time.Minute)
		assert.Equal(t, []client.Reassignment{{Partition: orders(0), Replicas: []int32{1, 2, 5, 3}, Adding: []int32{5}, Removing: []int32{3}}}, o.moves())
		require.NoError(t, o.CancelReassignment(orders(0)))
		o.sleep(time.Second)
		assert.Equal(t, []int32{1, 2, 3}, o.partition().Replicas)
	})
}

func TestAddedPartitionsTakeWrites(t *testing.T) {
	operate(t, 1, func(o operator) {
		p := o.producer()
		p.deliver("first")
		require.NoError(t, o.CreatePartitions(topic, 2))
		require.NoError(t, o.CreatePartitions(topic, 3, []int32{5, 4, 3}))
		require.ErrorIs(t, o.CreatePartitions(topic, 3), kerr.InvalidPartitions)
		assert.EqualValues(t, 1, p.place(to(1, "second")))
		assert.EqualValues(t, 2, p.place(to(2, "third")))
	})
}

func TestAnAlteredSettingTakesEffect(t *testing.T) {
	const limit = "max.message.bytes"
	operate(t, 1, func(o operator) {
		require.ErrorIs(t, o.AlterTopicSettings(topic, map[string]string{limit: "few"}), kerr.InvalidConfig)
		require.NoError(t, o.AlterTopicSettings(topic, map[string]string{limit: "80"}))
		o.sleep(time.Second)
		settings, err := o.TopicSettings(topic)
		require.NoError(t, err)
		assert.Equal(t, client.Setting{Value: "80", Level: config.LevelTopic}, settings[limit])
		assert.Equal(t, client.Setting{Value: "2", Level: config.LevelCluster}, settings["min.insync.replicas"])
		assert.Equal(t, client.Setting{Value: "delete", Level: config.LevelDefault}, settings["cleanup.policy"])

		p := o.producer()
		p.deliver(long("refused"))
		require.NoError(t, o.AlterTopicSettings(topic, nil, limit))
		o.sleep(time.Second)
		p.deliver(long("taken"))
		assert.ErrorIs(t, p.errors[long("refused")], kerr.MessageTooLarge)
		assert.Equal(t, []string{long("taken")}, o.consumer().poll())

		settings, err = o.BrokerSettings(4)
		require.NoError(t, err)
		assert.Equal(t, client.Setting{Value: "2", Level: config.LevelBroker}, settings["min.insync.replicas"])
		_, err = o.TopicSettings("missing")
		assert.ErrorIs(t, err, kerr.UnknownTopicOrPartition)
	})
}
