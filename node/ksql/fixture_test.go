package ksql

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/sim"
)

const trail = "trail"

// visit runs a test in a task, beside a broker and a schema registry.
func visit(t *testing.T, test func(*client.Host, *registry.Client)) {
	world := sim.NewWorld(1)
	defer world.Close()
	network, broker := netsim.New(world, netsim.Datacenter()), config.DefaultBroker()
	broker.Groups.TopicPartitions, broker.Groups.TopicReplicationFactor = 1, 1
	broker.Transactions.TopicPartitions, broker.Transactions.TopicReplicationFactor, broker.Transactions.TopicMinInsyncReplicas = 1, 1, 1
	cluster, err := node.NewCluster(world, network, node.Options{Brokers: 1, Controllers: 1, Config: broker})
	require.NoError(t, err)
	cluster.Start()
	world.RunFor(10 * time.Second)
	hostOn := func(name string) *client.Host {
		return &client.Host{Process: world.NewMachine(name, "rack-1").Start(name), Network: network, Bootstrap: cluster.Bootstrap()}
	}
	settings, registryHost, host := registry.DefaultSettings(), hostOn("registry"), hostOn("ksql")
	settings.Replicas = 1
	server, err := registry.NewServer(registryHost, settings)
	require.NoError(t, err)
	registryHost.Process.Go(func() { require.NoError(t, server.Run()) })
	done := false
	host.Process.Go(func() {
		test(host, registry.NewClient(host, []netsim.Address{server.Address()}, time.Minute))
		done = true
	})
	for !done {
		require.True(t, world.Step() && world.Now() < 20*time.Minute, "the test hangs")
	}
}
