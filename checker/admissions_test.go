package checker_test

import (
	"testing"

	"github.com/kafsim/kafsim/node/event"
)

func TestFencedBrokersLeaveTheISR(t *testing.T) {
	fenced := func(then func(*cluster)) func(*cluster) {
		return func(c *cluster) {
			c.state.Replicas = brokers{1, 2, 3}
			c.setISR(1, 2, 3)
			c.frozen = true
			c.emit(0, event.BrokerFenced{Broker: 3})
			c.setISR(1, 2)
			c.frozen = false
			then(c)
		}
	}
	checkClusterStories(t, []clusterStory{
		{"it comes back while fenced", fenced(func(c *cluster) { c.setISR(1, 2, 3) }), []string{"fenced-in-isr@-1"}, nil},
		{"it is unfenced first", fenced(func(c *cluster) {
			c.emit(0, event.BrokerUnfenced{Broker: 3})
			c.setISR(1, 2, 3)
		}), nil, nil},
		{"it is the last of a partition without a leader", fenced(func(c *cluster) { c.elect(event.NoLeader, event.NoElection, 3) }), nil, nil},
	})
}

func TestAnISRTakesTheIncarnationThatWasProposed(t *testing.T) {
	propose := func(c *cluster) { c.emit(1, event.ISRProposed{Partition: orders, Replica: 3, Joins: true}) }
	restarted := func(then func(*cluster)) func(*cluster) {
		return func(c *cluster) {
			c.setISR(1, 2)
			propose(c)
			c.restart(3, 0)
			then(c)
		}
	}
	checkClusterStories(t, []clusterStory{
		{"the old proposal lands", restarted(func(c *cluster) { c.setISR(1, 2, 3) }), []string{"stale-isr-proposal@-1"}, nil},
		{"the leader proposes it again", restarted(func(c *cluster) {
			propose(c)
			c.setISR(1, 2, 3)
		}), nil, nil},
		{"it is elected", restarted(func(c *cluster) { c.elect(3, event.UncleanElection, 3) }), nil, nil},
	})
}

func TestACleanShutdownNeedsARecovery(t *testing.T) {
	crashed := func(then func(*cluster)) func(*cluster) {
		return func(c *cluster) {
			c.state.Replicas = brokers{1, 2, 3}
			c.setISR(1, 2)
			c.register(3)
			then(c)
			c.emit(0, event.BrokerRegistered{Broker: 3, Clean: true})
		}
	}
	checkClusterStories(t, []clusterStory{
		{"it stops before it opens its log", crashed(func(*cluster) {}), []string{"skipped-recovery@-1"}, nil},
		{"it opens its log first", crashed(func(c *cluster) { c.open(3, 0) }), nil, nil},
		{"the log was taken from it", crashed(func(c *cluster) {
			c.state.Replicas = brokers{1, 2}
			c.setISR(1, 2)
		}), nil, nil},
	})
}

func TestAFollowerCountsOnlyOnceItKnowsItsLeader(t *testing.T) {
	hears := func(c *cluster) { c.emit(3, event.BecameFollower{Partition: orders, Epoch: c.state.LeaderEpoch}) }
	after := func(between int32, then func(*cluster)) func(*cluster) {
		return func(c *cluster) {
			hears(c)
			c.elect(between, event.CleanElection, 1, 2, 3)
			c.elect(1, event.CleanElection, 1, 2, 3)
			c.lead(1)
			then(c)
			c.replicate(1, 2, 3)
			c.replicate(1, 2, 3)
		}
	}
	checkClusterStories(t, []clusterStory{
		{"it slept through two elections", after(2, func(*cluster) {}), []string{"unfenced-follower@-1"}, nil},
		{"it has heard of them", after(2, hears), nil, nil},
		{"the leader stayed", after(1, func(*cluster) {}), nil, nil},
	})
}
