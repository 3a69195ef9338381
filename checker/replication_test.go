package checker_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
)

// clusterStory is a cluster's events, and the anomalies and losses that they must show.
type clusterStory struct {
	name              string
	tell              func(c *cluster)
	anomalies, losses []string
}

func checkClusterStories(t *testing.T, stories []clusterStory) {
	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			r := checker.NewReplication()
			story.tell(newCluster(r.Observe))
			var losses []string
			for _, loss := range r.Losses() {
				losses = append(losses, fmt.Sprintf("%d-%d %s", loss.Offset, loss.OffsetLast, loss.By.Election))
			}
			assert.Equal(t, story.anomalies, summarize(t, r.Anomalies()))
			assert.Equal(t, story.losses, losses)
		})
	}
}

func TestReplication(t *testing.T) {
	checkClusterStories(t, []clusterStory{
		{"a clean failover drops an uncommitted tail", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.produce(1)
			c.elect(2, event.CleanElection, 2, 3)
			c.lead(2)
			c.replicate(2, 3)
			c.truncate(1, 1)
			c.fetch(1, 2)
			c.setISR(1, 2, 3)
			c.replicate(2, 1, 3)
		}, nil, nil},
		{"two brokers lead one epoch", func(c *cluster) {
			c.lead(2)
		}, []string{"two-leaders@-1"}, nil},
		{"a follower appends as a leader", func(c *cluster) {
			c.produce(2)
		}, []string{"two-leaders@-1"}, nil},
		{"the controller gives an epoch away twice", func(c *cluster) {
			c.state.Leader = 2
			c.setISR(1, 2, 3)
		}, []string{"two-leaders@-1"}, nil},
		{"a follower keeps a tail that its leader lacks", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.produce(1)
			c.elect(2, event.CleanElection, 2, 3)
			c.lead(2)
			c.replicate(2, 3)
			c.replicate(2, 1, 3)
			c.replicate(2, 1, 3)
		}, []string{"replica-divergence@1"}, nil},
		{"the watermark passes a member of the ISR", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.replicate(1, 2)
			c.replicate(1, 2)
		}, []string{"replica-lacks-committed@1"}, nil},
		{"the watermark passes a member of the ELR", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.change(event.NoElection, brokers{1}, brokers{2})
			c.replicate(1)
		}, []string{"replica-lacks-committed@1"}, nil},
		{"a replica joins the ISR too soon", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.setISR(1, 2)
		}, []string{"replica-lacks-committed@1"}, nil},
		{"a member truncates committed data and is elected", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.truncate(2, 0)
			c.elect(2, event.CleanElection, 2, 3)
			c.lead(2)
		}, []string{"replica-lacks-committed@0", "leader-lacks-committed@0"}, []string{"0-0 clean"}},
		{"a replica outside the ISR truncates", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1, 3)
			c.truncate(2, 0)
		}, nil, nil},
		{"a replica that lost data has yet to register", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.start(2)
			c.open(2, 0)
			c.setISR(1, 2)
		}, nil, nil},
		{"its registration removes it", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.start(2)
			c.open(2, 0)
			c.register(2)
			c.frozen = true
			c.truncate(3, 1)
			c.setISR(1, 3)
		}, nil, nil},
		{"its removal comes before its registration", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.start(2)
			c.setISR(1, 3)
			c.frozen = true
			c.register(2)
			c.open(2, 0)
		}, nil, nil},
		{"its registration leaves it in the ISR", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.restart(2, 0)
		}, []string{"replica-lacks-committed@0"}, nil},
		{"a restart loses only what was uncommitted", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.produce(1)
			c.fetch(2, 1)
			c.restart(2, 1)
		}, nil, nil},
		{"a power loss undoes a truncation", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1, 3)
			c.truncate(2, 0)
			c.restart(2, 1)
			c.setISR(1, 2, 3)
		}, nil, nil},
		{"a log comes back with what it never had", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1, 3)
			c.replicate(1, 3)
			c.emit(2, event.LogOpened{Partition: orders, EndOffset: 2})
			c.setISR(1, 2, 3)
		}, []string{"replica-lacks-committed@1"}, nil},
		{"a follower starts afresh at its leader's start", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.emit(2, event.LogRestarted{Partition: orders, Offset: 2})
			c.setISR(1, 2)
		}, nil, nil},
		{"an unclean election", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.elect(2, event.UncleanElection, 2)
			c.lead(2)
			c.replicate(2)
			c.watermark(1, false)
			c.truncate(1, 1)
			c.fetch(1, 2)
			c.setISR(1, 2)
			c.replicate(2, 1)
		}, nil, []string{"1-1 unclean"}},
		{"an unclean election that is superseded", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.elect(2, event.UncleanElection, 2)
			c.elect(event.NoLeader, event.NoElection, 2)
			c.elect(2, event.CleanElection, 2)
			c.lead(2)
		}, nil, []string{"1-1 unclean"}},
		{"an unclean election supersedes the clean one of a replica that had lost data", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.elect(2, event.CleanElection, 2)
			c.elect(event.NoLeader, event.NoElection)
			c.restart(2, 0)
			c.elect(2, event.UncleanElection, 2)
			c.lead(2)
		}, nil, []string{"0-0 unclean"}},
		{"an unclean leader hears of its election late, and commits a tail that a clean one had dropped", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.produce(1)
			c.elect(2, event.CleanElection, 2)
			c.lead(2)
			c.elect(1, event.UncleanElection, 1)
			c.elect(2, event.UncleanElection, 2)
			c.lead(2)
			c.epochs[1] = 2
			c.emit(1, event.BecameLeader{Partition: orders, Epoch: 2, EndOffset: 2})
			c.commit(1)
		}, nil, []string{"1-1 unclean"}},
		{"an unclean election excuses no later loss", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.elect(2, event.UncleanElection, 2)
			c.lead(2)
			c.replicate(2)
			c.elect(3, event.CleanElection, 3)
			c.lead(3)
		}, []string{"replica-lacks-committed@1", "leader-lacks-committed@1"}, []string{"1-1 unclean", "1-1 clean"}},
		{"the last known leader lost data", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.elect(event.NoLeader, event.NoElection)
			c.restart(1, 0)
			c.elect(1, event.LastKnownElection, 1)
			c.lead(1)
		}, nil, []string{"0-1 last-known-leader"}},
		{"the only member of the ISR lost data", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.elect(event.NoLeader, event.NoElection, 1)
			c.restart(1, 1)
			c.elect(1, event.CleanElection, 1)
			c.lead(1)
			c.replicate(1)
		}, nil, []string{"1-1 clean"}},
		{"an eligible leader lost data", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.change(event.NoElection, brokers{1}, brokers{2})
			c.restart(2, 0)
			c.elect(2, event.EligibleElection, 2)
			c.lead(2)
		}, []string{"replica-lacks-committed@0", "leader-lacks-committed@0"}, []string{"0-0 eligible"}},
		{"a deposed leader commits what its successor has", func(c *cluster) {
			c.produce(1)
			c.fetch(2, 1)
			c.fetch(3, 1)
			c.elect(2, event.CleanElection, 2, 3)
			c.lead(2)
			c.produce(2)
			c.commit(1)
			c.replicate(2, 3)
		}, nil, nil},
		{"a deposed leader commits what its successor lacks", func(c *cluster) {
			c.elect(2, event.CleanElection, 2, 3)
			c.lead(2)
			c.replicate(1)
		}, []string{"leader-lacks-committed@0"}, []string{"0-0 clean"}},
		{"it may after an unclean election", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.setISR(1)
			c.replicate(1)
			c.elect(2, event.UncleanElection, 2)
			c.lead(2)
			c.replicate(2)
			c.replicate(1)
			c.replicate(2)
		}, nil, []string{"1-1 unclean", "2-2 unclean"}},
		{"a topic is created again", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.emit(0, event.TopicDeleted{Topic: orders.Topic})
			c.truncate(2, 0)
			c.create()
			c.replicate(1, 2, 3)
		}, nil, nil},
		{"a slow broker reports on the deleted topic", func(c *cluster) {
			c.replicate(1, 2, 3)
			c.emit(0, event.TopicDeleted{Topic: orders.Topic})
			c.emit(0, event.PartitionChanged{Partition: orders, Leader: 2, ISR: brokers{2, 3}})
			c.replicate(1)
			c.restart(3, 1)
			c.watermark(3, false)
		}, nil, nil},
	})
}

func TestFatesTellWhatBecameOfAnOffset(t *testing.T) {
	r := checker.NewReplication()
	c := newCluster(r.Observe)
	c.setISR(1)
	c.replicate(1)
	committedAt := c.now
	c.produce(1)
	c.elect(event.NoLeader, event.NoElection, 1)
	c.restart(1, 0)
	lostAt := c.now
	c.elect(1, event.CleanElection, 1)
	c.lead(1)
	by := checker.Leadership{
		Time: c.now, Leader: 1, Epoch: 2, Election: event.CleanElection, LostData: true, LostDataAt: lostAt, Unsafe: true,
	}
	require.Len(t, r.Fates(orders, 0), 1)
	c.produce(1)

	fates := r.Fates(orders, 0)
	require.Len(t, fates, 2)
	assert.Equal(t, checker.Fate{
		Leader: 1, AppendedAt: fates[0].AppendedAt,
		Request:   checker.Request{Client: "alice", ProducerID: -1, CorrelationID: 1, Acks: -1},
		Committed: true, CommittedAt: committedAt, ISR: brokers{1}, MinISR: 2, Dropped: true, DroppedBy: by,
	}, fates[0])
	assert.Less(t, fates[0].AppendedAt, committedAt)
	assert.False(t, fates[1].Committed || fates[1].Dropped)

	uncommitted := r.Fates(orders, 1)
	require.Len(t, uncommitted, 1)
	assert.False(t, uncommitted[0].Committed)
	assert.Equal(t, by, uncommitted[0].DroppedBy)
	assert.Equal(t, []checker.Loss{{Partition: orders, Time: by.Time, By: by}}, r.Losses())
	assert.Empty(t, r.Fates(orders, 2))
	assert.Empty(t, r.Fates(event.Partition{Topic: "other"}, 0))
}

func TestABatchOfADeposedLeaderCanSurvive(t *testing.T) {
	r := checker.NewReplication()
	c := newCluster(r.Observe)
	c.elect(2, event.CleanElection, 2, 3)
	c.lead(2)
	c.produce(1)
	assert.Equal(t, int32(2), r.Fates(orders, 0)[0].DroppedBy.Leader)

	c.fetch(3, 1)
	c.elect(3, event.CleanElection, 3)
	c.lead(3)
	assert.False(t, r.Fates(orders, 0)[0].Dropped)
}
