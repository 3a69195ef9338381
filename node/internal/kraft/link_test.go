package kraft_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

func running(t require.TestingT) *cluster {
	c := newCluster(t, 1, 3, config.DefaultBroker()).awaitService()
	c.nodes[0].mustCreate("orders")
	c.world.RunFor(time.Second)
	return c
}

// shrink is the node's proposal to be alone in the ISR of a partition that it leads.
func (n *node) shrink(topic *metadata.Topic) (change control.ISRChange, leads bool) {
	index := slices.IndexFunc(topic.Partitions, func(p metadata.Partition) bool { return p.Leader == n.id })
	if index < 0 {
		return change, false
	}
	return control.ISRChange{
		TopicID: topic.ID, Partition: int32(index), LeaderEpoch: topic.Partitions[index].LeaderEpoch,
		PartitionEpoch: topic.Partitions[index].PartitionEpoch, ISR: []control.ISRMember{{ID: n.id, BrokerEpoch: n.link.BrokerEpoch()}},
	}, true
}

func TestAQuorumOfAnySizeStartsAndStaysCalm(t *testing.T) {
	for _, size := range []int32{1, 3, 5} {
		c := newCluster(t, 1, size, config.DefaultBroker()).awaitService()
		assert.Less(t, c.world.Now(), 3*time.Second)
		c.nodes[0].mustCreate("orders")
		decisions := len(c.decided)
		c.world.RunFor(2 * time.Minute)
		c.requireAgreement()
		assert.Len(t, c.terms, 1)
		assert.Len(t, c.decided, decisions)
	}
}

func TestAProposalOutlivesTheController(t *testing.T) {
	c := running(t)
	old := c.active()
	leader := old.next()
	old.process.Kill()

	change, _ := leader.shrink(leader.link.Image().Topic("orders"))
	var errs []*kerr.Error
	var state control.ISRState
	for range 2 {
		leader.link.AlterPartition(change, func(s control.ISRState, err *kerr.Error) { state, errs = s, append(errs, err) })
	}
	assert.Less(t, c.await("failover", func() bool { return len(c.terms) == 2 }), 4*time.Second)
	elected := c.world.Now()
	c.await("answers", func() bool { return len(errs) == 2 })
	assert.Equal(t, []*kerr.Error{kerr.OperationNotAttempted, nil}, errs)
	assert.Equal(t, control.ISRState{Leader: leader.id, PartitionEpoch: 1, ISR: []int32{leader.id}}, state)

	c.await("fencing", func() bool { return leader.link.Image().Broker(old.id).Fenced })
	assert.InDelta(t, c.settings.SessionTimeout, c.world.Now()-elected, float64(200*time.Millisecond), "the new controller gave it a fresh session")
}

func TestAnIsolatedControllerCommitsNothing(t *testing.T) {
	c := running(t)
	old := c.active()
	heal := old.isolate()
	created := false
	old.create("lonely", func() { created = true })

	c.active(old)
	c.world.RunFor(20 * time.Second)
	assert.False(t, old.controller.Active() || created)
	assert.False(t, old.link.Image().Broker(old.id).Fenced, "its broker is stale")
	assert.True(t, old.next().link.Image().Broker(old.id).Fenced)

	heal()
	c.world.RunFor(30 * time.Second)
	c.requireAgreement()
	assert.Len(t, c.terms, 2, "its return disturbs nobody")
}

func TestAStalledDiskOrHalfOpenConnectionsAreSurvived(t *testing.T) {
	c := running(t)
	stalled := c.active()
	end := stalled.disk.Stall()
	stalled.next().mustCreate("during-stall")
	assert.False(t, stalled.controller.Active())
	end()

	for _, n := range c.nodes {
		c.network.Sever(n.outward())
	}
	stalled.mustCreate("after-severing")
	c.world.RunFor(10 * time.Second)
	c.requireAgreement()
}

func TestAGracefulStopHandsOverAndProvesItself(t *testing.T) {
	c := running(t)
	n := c.active()
	done := false
	n.link.Shutdown(func() { done = true })
	assert.Less(t, c.await("shutdown", func() bool { return done }), 5*time.Second)
	_, leads := n.shrink(n.next().link.Image().Topic("orders"))
	assert.False(t, leads)

	start := c.world.Now()
	n.controller.Stop(n.process.Kill)
	c.active(n)
	c.await("exit", func() bool { return !n.process.Alive() })
	assert.Less(t, c.world.Now()-start, 100*time.Millisecond)

	n.start(n.link.BrokerEpoch())
	c.awaitService()
	assert.Equal(t, event.BrokerRegistered{Broker: n.id, Epoch: n.link.BrokerEpoch(), Clean: true}, lastDecided[event.BrokerRegistered](c))
}

func TestAfterACrashABrokerWaitsOutItsOldSession(t *testing.T) {
	c := running(t)
	n := c.active().next()
	n.process.Kill()
	n.start(metadata.NoBrokerEpoch)
	assert.Greater(t, c.await("service", func() bool { return n.serving }), c.settings.SessionTimeout-c.settings.HeartbeatInterval)
	assert.Equal(t, event.BrokerRegistered{Broker: n.id, Epoch: n.link.BrokerEpoch()}, lastDecided[event.BrokerRegistered](c))
}

func TestSnapshotsBringALaggardUpToDate(t *testing.T) {
	settings := config.DefaultBroker()
	settings.SnapshotBytesMax = 1
	c := newCluster(t, 1, 3, settings).awaitService()
	leader := c.active()
	laggard := leader.next()
	laggard.mustCreate("old")

	heal := laggard.isolate()
	leader.link.Forward(&kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"old"}}, func(kmsg.Response, error) {})
	leader.mustCreate("new")
	c.world.RunFor(15 * time.Second)
	heal()
	c.world.RunFor(15 * time.Second)
	c.requireAgreement()
	assert.NotContains(t, laggard.known, "old")

	laggard.next().process.Kill()
	laggard.mustCreate("needs-the-laggards-vote")
}

func TestProducerIDsAreNotReusedAfterAPowerLoss(t *testing.T) {
	c := running(t)
	var firsts []int64
	for round := 1; round <= 2; round++ {
		c.nodes[0].link.AllocateProducerIDs(func(block control.ProducerIDBlock, err error) {
			require.NoError(t, err)
			firsts = append(firsts, block.First)
		})
		c.await("a block", func() bool { return len(firsts) == round })
		for _, n := range c.nodes {
			n.machine.PowerOff()
			n.machine.PowerOn()
			n.start(metadata.NoBrokerEpoch)
		}
		c.awaitService()
	}
	assert.Equal(t, []int64{0, 1000}, firsts)
}

func TestHalts(t *testing.T) {
	for _, c := range []struct {
		reason string
		harm   func(*node)
	}{
		{"input/output error", func(n *node) {
			n.disk.Fail()
			n.create("more", func() {})
		}},
		{"had been synced", func(n *node) {
			n.process.Kill()
			random := n.world.Rand("rot")
			for range 3 {
				n.disk.Rot(random)
			}
			n.start(metadata.NoBrokerEpoch)
		}},
		{"once held entry", func(n *node) {
			n.process.Kill()
			n.disk.Replace()
			n.start(metadata.NoBrokerEpoch)
		}},
		{"initial.broker.registration.timeout.ms", func(n *node) {
			n.process.Kill()
			n.isolate()
			n.start(metadata.NoBrokerEpoch)
		}},
	} {
		cluster := running(t)
		c.harm(cluster.active().next())
		cluster.world.RunFor(70 * time.Second)
		require.Len(t, cluster.halts, 1, c.reason)
		assert.Contains(t, cluster.halts[0], c.reason)
	}
}

func TestForwardingGivesUpWithoutAQuorum(t *testing.T) {
	c := running(t)
	c.nodes[1].process.Kill()
	c.nodes[2].process.Kill()
	c.world.RunFor(5 * time.Second)
	var failure error
	c.nodes[0].link.Forward(&kmsg.ElectLeadersRequest{}, func(_ kmsg.Response, err error) { failure = err })
	c.world.RunFor(61 * time.Second)
	assert.Equal(t, kerr.RequestTimedOut, failure)
}

// BenchmarkIdleSecond is one simulated second of three combined nodes.
func BenchmarkIdleSecond(b *testing.B) {
	c := running(b)
	steps := c.world.Steps()
	b.ReportAllocs()
	for b.Loop() {
		c.world.RunFor(time.Second)
	}
	b.ReportMetric(float64(c.world.Steps()-steps)/float64(b.N), "events/op")
}
