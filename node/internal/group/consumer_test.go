package group

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// consumerClients follow KIP-848, each at its own pace.
type consumerClients struct {
	*rig
	clients  []*consumerClient
	started  int
	assignor *string
}

type consumerClient struct {
	id         string
	instanceID *string
	topics     []string
	epoch      int32
	// It takes up new partitions at once, but is slow to give up those that are not allowed.
	owned, allowed []holding
	told           bool // the coordinator knows all that
	waiting        bool
}

func (g *consumerClients) newClient(instanceID string) *consumerClient {
	g.started++
	return &consumerClient{id: strconv.Itoa(g.started), instanceID: orNull(instanceID), topics: []string{"a"}}
}

func (c *consumerClient) revoke() {
	c.owned, c.told = c.allowed, c.told && len(c.owned) == len(c.allowed)
}

func (g *consumerClients) beat(c *consumerClient, loseAnswer bool) {
	if c.waiting {
		return
	}
	request := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: groupID, MemberID: c.id, InstanceID: c.instanceID, MemberEpoch: c.epoch, RebalanceTimeoutMillis: unchangedTimeout,
	}
	if !c.told {
		request.RebalanceTimeoutMillis, request.SubscribedTopicNames, request.ServerAssignor = 20_000, c.topics, g.assignor
		request.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		for _, run := range byTopic(c.owned) {
			request.Topics = append(request.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: run[0].topicID, Partitions: indexesOf(run)})
		}
	}
	c.waiting, c.told = true, true
	send(g.rig, g.ConsumerGroupHeartbeat, request, func(response *kmsg.ConsumerGroupHeartbeatResponse) {
		c.waiting = false
		switch err := kerr.TypedErrorForCode(response.ErrorCode); {
		case loseAnswer || err != nil && err.Retriable:
			c.told = false
		case err != nil:
			require.Contains(g.t, []*kerr.Error{
				kerr.UnknownMemberID, kerr.FencedMemberEpoch, kerr.UnreleasedInstanceID, kerr.FencedInstanceID, kerr.GroupIDNotFound,
			}, err)
			c.epoch, c.owned, c.allowed, c.told = epochJoining, nil, nil, false
		default:
			require.GreaterOrEqual(g.t, response.MemberEpoch, c.epoch)
			c.epoch = response.MemberEpoch
			c.take(response.Assignment)
		}
	})
}

func (c *consumerClient) take(assignment *kmsg.ConsumerGroupHeartbeatResponseAssignment) {
	if assignment == nil {
		return
	}
	c.allowed = nil
	for _, topic := range assignment.Topics {
		for _, index := range topic.Partitions {
			c.allowed = append(c.allowed, holding{topicID: topic.TopicID, index: index})
		}
	}
	_, added := split(c.allowed, c.owned)
	c.owned, c.told = slices.SortedFunc(slices.Values(slices.Concat(c.owned, added)), compareHoldings), c.told && added == nil
}

func (g *consumerClients) leave(c *consumerClient) {
	request := &kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: groupID, MemberID: c.id, InstanceID: c.instanceID, MemberEpoch: epochLeaving}
	if c.instanceID != nil {
		request.MemberEpoch = epochAway
	}
	send(g.rig, g.ConsumerGroupHeartbeat, request, func(*kmsg.ConsumerGroupHeartbeatResponse) {})
}

func (g *consumerClients) run(rounds int) {
	for range rounds {
		for _, c := range g.clients {
			c.revoke()
			g.beat(c, false)
		}
		g.pass(5 * time.Second)
	}
}

// owners requires that no two members read one partition. Who was expelled may not know it yet.
func (g *consumerClients) owners() map[holding]*consumerClient {
	owners := map[holding]*consumerClient{}
	for _, c := range g.clients {
		if g.group().consumer.member(c.id) == nil {
			continue
		}
		for _, h := range c.owned {
			require.NotContains(g.t, owners, h)
			owners[h] = c
		}
	}
	return owners
}

func (g *consumerClients) requireStable() {
	owners := g.owners()
	require.Equal(g.t, stateStable, g.group().consumer.state())
	require.Len(g.t, g.group().consumer.members, len(g.clients))
	for _, topic := range g.host.Image.Topics() {
		wanted := slices.ContainsFunc(g.clients, func(c *consumerClient) bool { return slices.Contains(c.topics, topic.Name) })
		for index := range topic.Partitions {
			owner := owners[holding{topicID: topic.ID, index: int32(index)}]
			require.Equal(g.t, wanted, owner != nil && slices.Contains(owner.topics, topic.Name), "%s-%d", topic.Name, index)
		}
	}
}

func TestConsumerGroupsShareNothingAndSettleWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &consumerClients{rig: newRig(t), assignor: orNull(rapid.SampledFrom([]string{"", "range"}).Draw(t, "assignor"))}
		g.clients = []*consumerClient{g.newClient(""), g.newClient(""), g.newClient("static-1"), g.newClient("static-2")}
		number, topic := rapid.IntRange(0, len(g.clients)-1), rapid.SampledFrom([]string{"a", "b"})
		anyone := func(t *rapid.T) *consumerClient { return g.clients[number.Draw(t, "client")] }
		t.Repeat(g.mishaps(map[string]func(*rapid.T){
			"beat":   func(t *rapid.T) { g.beat(anyone(t), rapid.Bool().Draw(t, "lost")) },
			"revoke": func(t *rapid.T) { anyone(t).revoke() },
			"run":    func(*rapid.T) { g.run(1) },
			"grow":   func(t *rapid.T) { g.grow(topic.Draw(t, "topic")) },
			"subscribe": func(t *rapid.T) {
				c := anyone(t)
				c.topics, c.told = rapid.SliceOfN(topic, 1, 2).Draw(t, "topics"), false
			},
			"restart": func(t *rapid.T) {
				i := number.Draw(t, "client")
				if rapid.Bool().Draw(t, "leaves") {
					g.leave(g.clients[i])
				}
				g.clients[i] = g.newClient(orEmpty(g.clients[i].instanceID))
			},
			"commit": func(t *rapid.T) {
				c, owners := anyone(t), g.owners()
				for _, h := range c.owned {
					g.commit(c.id, c.epoch, g.host.Image.TopicByID(h.topicID).Name, h.index, 1, func(code int16) {
						require.False(t, code == 0 && owners[h] != c, "a zombie committed")
					})
				}
			},
			"reload": func(*rapid.T) { g.requireReloadable(true) },
			"":       func(*rapid.T) { g.owners() },
		}))
		g.heal()
		g.run(20)
		g.requireStable()
	})
}

func TestAMemberThatKeepsWhatItMustRevokeIsExpelled(t *testing.T) {
	g := &consumerClients{rig: newRig(t)}
	stubborn, newcomer := g.newClient(""), g.newClient("")
	g.beat(stubborn, false)
	g.clients = []*consumerClient{newcomer}
	for range 4 {
		g.run(1)
		g.beat(stubborn, false)
		assert.Empty(t, newcomer.owned)
	}
	g.run(2)
	g.requireStable()
}

func TestAnEarlierEpochCommitsOnlyWhatItHasHeldSince(t *testing.T) {
	g := &consumerClients{rig: newRig(t)}
	c := g.newClient("")
	g.clients = []*consumerClient{c}
	g.run(1)
	earlier := c.epoch
	g.grow("a")
	g.run(1)
	var codes []int16
	for _, index := range []int32{0, 3} {
		g.commit(c.id, earlier, "a", index, 1, func(code int16) { codes = append(codes, code) })
	}
	assert.Equal(t, []int16{0, kerr.StaleMemberEpoch.Code}, codes)
}
