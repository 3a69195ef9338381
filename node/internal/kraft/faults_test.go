package kraft_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// faults each harm a node and return what mends it.
var faults = []func(*node) (mend func()){
	func(n *node) func() {
		n.process.Kill()
		return n.revive
	},
	func(n *node) func() {
		n.machine.PowerOff()
		return n.revive
	},
	func(n *node) func() {
		for _, each := range n.nodes {
			each.machine.PowerOff()
			each.revive()
		}
		return func() {}
	},
	func(n *node) func() {
		n.controller.Stop(n.process.Kill)
		return n.revive
	},
	func(n *node) func() {
		n.machine.Pause()
		return n.machine.Resume
	},
	func(n *node) func() {
		n.network.Sever(n.outward())
		return func() {}
	},
	func(n *node) func() { return n.network.Partition(n.outward()) },
	func(n *node) func() { return n.network.Clog(n.outward()) },
	func(n *node) func() { return n.disk.Stall() },
	(*node).isolate,
}

func (n *node) revive() {
	if !n.machine.Powered() {
		n.machine.PowerOn()
	}
	if !n.process.Alive() {
		n.start(metadata.NoBrokerEpoch)
	}
}

// work asks for changes, and notes the topics whose creation is confirmed.
func (n *node) work(name string, confirmed *[]string) {
	if !n.serving || !n.process.Alive() {
		return
	}
	n.create(name, func() { *confirmed = append(*confirmed, name) })
	for _, topic := range n.link.Image().Topics() {
		if change, leads := n.shrink(topic); leads {
			n.link.AlterPartition(change, func(control.ISRState, *kerr.Error) {})
		}
	}
	n.reassign(n.process.Rand(name))
}

// reassign moves a partition of the first topic to brokers drawn at random.
func (n *node) reassign(random *sim.Rand) {
	topics := n.link.Image().Topics()
	if len(topics) == 0 {
		return
	}
	move := kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: int32(random.Int(len(topics[0].Partitions)))}
	for _, other := range n.nodes {
		if random.Percent(50) { // with none, it is a cancellation
			move.Replicas = append(move.Replicas, other.id)
		}
	}
	n.link.Forward(&kmsg.AlterPartitionAssignmentsRequest{AllowReplicationFactorChange: true, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: topics[0].Name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{move}},
	}}, func(kmsg.Response, error) {})
}

// storm runs a cluster through faults that strike while it commits, and then lets it settle.
func storm(t *rapid.T, seed uint64, size int32, settings config.Broker) *cluster {
	c := newCluster(t, seed, size, settings).awaitService()
	random := c.world.Rand("storm")
	var confirmed []string
	for round := range 8 {
		sim.Pick(random, c.nodes).work(fmt.Sprint("topic-", round), &confirmed)
		c.world.RunFor(random.Between(0, 4*time.Millisecond))
		victim := sim.Pick(random, c.nodes)
		for _, n := range c.nodes {
			if n.controller.Active() && random.Percent(50) {
				victim = n
			}
		}
		c.world.After(random.Between(0, 12*time.Second), sim.Pick(random, faults)(victim))
		c.world.RunFor(random.Between(0, 10*time.Second))
	}
	for range 3 {
		c.world.RunFor(20 * time.Second)
		for _, n := range c.nodes {
			n.revive()
		}
	}
	c.awaitService().nodes[0].mustCreate("last")
	c.world.RunFor(time.Second)

	c.requireAgreement()
	for _, name := range confirmed {
		require.Contains(t, c.nodes[0].known, name, "nothing committed is lost")
	}
	for _, reason := range c.halts {
		require.False(t, strings.HasPrefix(reason, "metadata"), reason)
	}
	return c
}

func TestFaultsLoseNothingAndReplayExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed, size := rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int32{3, 1, 5}).Draw(t, "size")
		settings := config.DefaultBroker()
		settings.Topic.MinInsyncReplicas = 2
		settings.EligibleLeaderReplicas = rapid.Bool().Draw(t, "elr")
		settings.SnapshotBytesMax = rapid.SampledFrom([]int64{1, 1000, 1 << 20}).Draw(t, "snapshot bytes")
		settings.SnapshotIntervalMax = rapid.SampledFrom([]time.Duration{time.Hour, 5 * time.Second}).Draw(t, "snapshot interval")

		first := storm(t, seed, size, settings)
		if seed%4 == 0 {
			require.Equal(t, first.world.TraceHash(), storm(t, seed, size, settings).world.TraceHash())
		}
	})
}
