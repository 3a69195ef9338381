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
