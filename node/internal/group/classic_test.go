package group

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// classicClients follow the protocol, each at its own pace.
type classicClients struct {
	*rig
	clients []*classicClient
	synced  int32            // the latest generation in which anyone got an assignment
	plans   map[int32]string // by generation: whose assignments those were
	led     int              // times that a leader has assigned
}

type classicClient struct {
	id         string
	instanceID *string
	generation int32
	joined     *kmsg.JoinGroupResponse // until it syncs
	stable     bool
	waiting    bool
}

func newClassicClients(t require.TestingT, instanceIDs ...string) *classicClients {
	g := &classicClients{rig: newRig(t), plans: map[int32]string{}}
	g.commit("", -1, "a", 0, 0, func(code int16) { require.Zero(t, code) }) // so that the group is never deleted
	for _, id := range instanceIDs {
		g.clients = append(g.clients, &classicClient{instanceID: orNull(id)})
	}
	return g
}

// step has a client make its next request.
func (g *classicClients) step(c *classicClient) {
	switch {
	case c.waiting:
	case c.stable:
		g.beat(c)
	case c.joined != nil:
		g.sync(c)
	default:
		g.join(c)
	}
}

func (c *classicClient) hear(code int16) bool {
	if c.waiting = false; code == kerr.UnknownMemberID.Code || code == kerr.FencedInstanceID.Code {
		c.id = ""
	}
	c.stable = c.stable && code == 0
	return code == 0
}

func (g *classicClients) join(c *classicClient) {
	c.waiting = true
	send(g.rig, g.JoinGroup, &kmsg.JoinGroupRequest{
		Version: 9, Group: groupID, MemberID: c.id, InstanceID: c.instanceID, SessionTimeoutMillis: 10_000, RebalanceTimeoutMillis: 20_000,
		ProtocolType: consumerProtocolType, Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte{1}}},
	}, func(response *kmsg.JoinGroupResponse) {
		if response.ErrorCode == kerr.MemberIDRequired.Code {
			c.id = response.MemberID
		}
		if c.hear(response.ErrorCode) {
			require.GreaterOrEqual(g.t, response.Generation, g.synced)
			require.Equal(g.t, response.LeaderID == response.MemberID, len(response.Members) > 0, "only the leader is told of the members")
			c.id, c.generation, c.joined = response.MemberID, response.Generation, response
		}
	})
}

// sync gives each member an assignment that names the plan and the member.
func (g *classicClients) sync(c *classicClient) {
	request := &kmsg.SyncGroupRequest{Group: groupID, MemberID: c.id, InstanceID: c.instanceID, Generation: c.generation}
	g.led++
	for _, m := range c.joined.Members {
		request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{
			MemberID: m.MemberID, MemberAssignment: fmt.Append(nil, g.led, " ", staticOr(m.InstanceID, m.MemberID)),
		})
	}
	c.waiting, c.joined = true, nil
	send(g.rig, g.SyncGroup, request, func(response *kmsg.SyncGroupResponse) {
		if c.stable = c.hear(response.ErrorCode); !c.stable {
			return
		}
		var plan, addressee string
		_, err := fmt.Sscan(string(response.MemberAssignment), &plan, &addressee)
		require.NoError(g.t, err)
		require.Equal(g.t, staticOr(c.instanceID, c.id), addressee)
		require.Contains(g.t, []string{"", plan}, g.plans[c.generation], "generation %d has two assignments", c.generation)
		g.plans[c.generation], g.synced = plan, max(g.synced, c.generation)
	})
}

func staticOr(instanceID *string, memberID string) string {
	if instanceID != nil {
		return *instanceID
	}
	return memberID
}

func (g *classicClients) beat(c *classicClient) {
	c.waiting = true
	request := &kmsg.HeartbeatRequest{Group: groupID, MemberID: c.id, InstanceID: c.instanceID, Generation: c.generation}
	send(g.rig, g.Heartbeat, request, func(response *kmsg.HeartbeatResponse) { c.hear(response.ErrorCode) })
}

// run lets every client make a request each second.
func (g *classicClients) run(seconds int) {
	for range seconds {
		for _, c := range g.clients {
			g.step(c)
		}
		g.pass(time.Second)
	}
}

func (g *classicClients) requireStable() {
	require.Equal(g.t, stateStable, g.group().classic.state)
	require.Len(g.t, g.group().classic.members, len(g.clients))
	for _, c := range g.clients {
		require.True(g.t, c.stable)
		require.Equal(g.t, g.synced, c.generation)
	}
}

func TestClassicGroupsAgreeFenceAndSettleWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newClassicClients(t, "", "", "static-1", "static-2")
		number := rapid.IntRange(0, len(g.clients)-1)
		g.run(rapid.IntRange(0, 9).Draw(t, "seconds"))
		t.Repeat(g.mishaps(map[string]func(*rapid.T){
			"step": func(t *rapid.T) { g.step(g.clients[number.Draw(t, "client")]) },
			"run":  func(t *rapid.T) { g.run(rapid.IntRange(1, 12).Draw(t, "seconds")) },
			"restart": func(t *rapid.T) {
				i := number.Draw(t, "client")
				c := g.clients[i]
				if g.clients[i] = (&classicClient{instanceID: c.instanceID}); rapid.Bool().Draw(t, "leaves") {
					send(g.rig, g.LeaveGroup, &kmsg.LeaveGroupRequest{Group: groupID, MemberID: c.id}, func(*kmsg.LeaveGroupResponse) {})
				}
			},
			"commit": func(t *rapid.T) {
				c := g.clients[number.Draw(t, "client")]
				superseded := c.generation < g.synced
				g.commit(c.id, c.generation, "a", 1, int64(g.led), func(code int16) { require.False(t, superseded && code == 0, "a zombie committed") })
			},
			"reload": func(*rapid.T) { g.requireReloadable(g.group().classic.state == stateStable) },
		}))
		g.heal()
		g.run(60)
		g.requireStable()
		g.requireReloadable(true)
	})
}

func TestAFirstRebalanceWaitsWhileMembersArrive(t *testing.T) {
	g := newClassicClients(t, "")
	g.run(2)
	g.clients = append(g.clients, &classicClient{})
	g.run(4)
	assert.Equal(t, statePreparing, g.group().classic.state)
	g.run(3)
	g.requireStable()
	assert.EqualValues(t, 1, g.synced)
}

func TestALeaderThatNeverAssignsIsExpelledDespiteItsHeartbeats(t *testing.T) {
	g := newClassicClients(t, "", "")
	leader := g.clients[0]
	for leader.joined == nil {
		g.run(1)
	}
	require.Equal(t, leader.id, leader.joined.LeaderID)
	g.clients = g.clients[1:]
	for range 19 {
		g.beat(leader)
		g.run(1)
	}
	assert.Equal(t, stateCompleting, g.group().classic.state)
	g.run(4)
	g.requireStable()
}

func TestOnlyAnEmptyGroupChangesItsProtocol(t *testing.T) {
	g := newClassicClients(t, "")
	g.run(9)
	modern := &consumerClients{rig: g.rig}
	c := modern.newClient("")
	modern.beat(c, false)
	assert.Zero(t, c.epoch)

	g.pass(time.Minute)
	g.requireReloadable(true)
	modern.beat(c, false)
	assert.Len(t, c.owned, 3)
	g.run(9)
	assert.False(t, g.clients[0].stable)
	g.requireReloadable(true)

	g.plans, g.synced = map[int32]string{}, 0 // generations start over
	g.run(60)
	g.requireReloadable(true)
	assert.True(t, g.clients[0].stable)
	assert.Len(t, g.group().offsets, 1)
}
