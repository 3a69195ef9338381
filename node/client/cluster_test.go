package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

func TestRecordsSurviveTheCrashOfARealLeader(t *testing.T) {
	world := sim.NewWorld(1)
	network := netsim.New(world, netsim.Datacenter())
	cluster, err := node.NewCluster(world, network, node.Options{Brokers: 3, Controllers: 3, Config: config.DefaultBroker()})
	require.NoError(t, err)
	cluster.Start()
	host := &client.Host{Process: world.NewMachine("app", "a").Start("app"), Network: network, Bootstrap: cluster.Bootstrap()}
	f := &fake{t: t, world: world, host: host, logs: make([]*fakeLog, 1)}
	f.run(func() {
		f.sleep(15 * time.Second)
		require.NoError(t, f.admin().CreateTopics(client.NewTopic{Name: topic, Partitions: 1, ReplicationFactor: 3}))
		p, c, values := f.producer(), f.consumer(), numbered(20)
		p.deliver(values[:10]...)
		read := c.poll()

		partitions, err := c.PartitionsFor(topic)
		require.NoError(t, err)
		cluster.Nodes()[partitions[0].Leader-1].Crash()
		p.deliver(values[10:]...)
		for range 10 {
			read = append(read, c.poll()...)
		}
		assert.Equal(t, values, read)
		assert.Equal(t, []string{"initial -1 to 0"}, c.resets)
	})
}
