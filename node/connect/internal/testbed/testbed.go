// Package testbed gives the tests of Connect and MirrorMaker their clusters.
package testbed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// Site is three brokers that create no topic by themselves, as the test's own process sees them.
type Site struct {
	World *sim.World
	Host  *client.Host
	Admin *client.Admin

	t *testing.T
}

// Run runs a program in a task, with a site for each prefix of the machines' names.
func Run(t *testing.T, prefixes []string, program func([]*Site)) {
	world, settings := sim.NewWorld(1), config.DefaultBroker()
	defer world.Close()
	settings.AutoCreateTopics, settings.Groups.TopicPartitions, settings.Transactions.TopicPartitions = false, 1, 1
	network, process := netsim.New(world, netsim.Datacenter()), world.NewMachine("test", "a").Start("test")
	var sites []*Site
	for _, prefix := range prefixes {
		cluster, err := node.NewCluster(world, network, node.Options{Prefix: prefix, Brokers: 3, Controllers: 3, Config: settings})
		require.NoError(t, err)
		cluster.Start()
		site := &Site{World: world, Host: &client.Host{Process: process, Network: network, Bootstrap: cluster.Bootstrap()}, t: t}
		site.Admin, err = client.NewAdmin(site.Host, config.DefaultProducer().Client, time.Minute)
		require.NoError(t, err)
		sites = append(sites, site)
	}
	done := false
	process.Go(func() {
		process.Sleep(10 * time.Second)
		program(sites)
		done = true
	})
	for !done {
		require.True(t, world.Step() && world.Now() < time.Hour, "the test is stuck")
	}
}

// Sleep lets simulated time pass.
func (s *Site) Sleep(d time.Duration) { s.Host.Process.Sleep(d) }

// Until waits for a condition, for three minutes at most.
func (s *Site) Until(what string, holds func() bool) {
	for deadline := s.World.Deadline(3 * time.Minute); !holds(); s.Sleep(200 * time.Millisecond) {
		require.Less(s.t, s.World.Now(), deadline, "waited in vain until %s", what)
	}
}

// Create makes topics of one partition.
func (s *Site) Create(topics ...string) {
	for _, topic := range topics {
		require.NoError(s.t, s.Admin.CreateTopics(client.NewTopic{Name: topic, Partitions: 1, ReplicationFactor: 3}))
	}
}

// Write sends values to a topic's first partition.
func (s *Site) Write(topic string, values ...string) {
	producer, err := client.NewProducer(s.Host, config.DefaultProducer())
	require.NoError(s.t, err)
	for _, value := range values {
		_, err := producer.SendAndWait(client.Record{Topic: topic, Partition: new(int32(0)), Value: []byte(value)})
		require.NoError(s.t, err)
	}
	require.NoError(s.t, producer.Close(time.Minute))
}

// Records returns the committed ones of a topic's first partition, which need not exist.
func (s *Site) Records(topic string) (records []client.ConsumerRecord) {
	settings := config.DefaultConsumer()
	settings.OffsetReset, settings.Isolation = config.ResetEarliest, config.ReadCommitted
	consumer, err := client.NewConsumer(s.Host, settings)
	require.NoError(s.t, err)
	defer consumer.Close()
	require.NoError(s.t, consumer.Assign(client.Partition{Topic: topic}))
	for {
		polled, err := consumer.Poll(200 * time.Millisecond)
		require.NoError(s.t, err)
		if len(polled) == 0 {
			return records
		}
		records = append(records, polled...)
	}
}

// Values is Records, as text.
func (s *Site) Values(topic string) (values []string) {
	for _, record := range s.Records(topic) {
		values = append(values, string(record.Value))
	}
	return values
}
