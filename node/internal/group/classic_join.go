package group

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/sim"
)

const (
	joinVersionRebalanceTimeout = 1
	joinVersionMemberIDRequired = 4
	joinVersionNullProtocol     = 7
	joinVersionSkipAssignment   = 9

	// freshMemberTimeout bounds the wait of a member whose client may be long gone.
	freshMemberTimeout = 5 * time.Minute
)

// join is one JoinGroup request.
type join struct {
	*kmsg.JoinGroupRequest
	profile classicProfile
	reply   func(kmsg.Response)
}

// JoinGroup answers when the group's next generation begins, unless it refuses
// or the sender may stay in the present one.
func (c *Coordinator) JoinGroup(caller Caller, request *kmsg.JoinGroupRequest) {
	j := newJoin(caller, request)
	s, err := c.findNamed(request.Group)
	session := millis(request.SessionTimeoutMillis)
	if err != kerr.InvalidGroupID && (session < c.host.Config.SessionTimeoutMin || session > c.host.Config.SessionTimeoutMax) {
		err = kerr.InvalidSessionTimeout
	}
	var joined *classicGroup
	if err == nil {
		joined, err = s.openClassic(j)
	}
	if err == nil {
		err = joined.join(j)
	}
	if err != nil {
		j.reply(joinRefusal(request.MemberID, err))
	}
}

func newJoin(caller Caller, request *kmsg.JoinGroupRequest) join {
	j := join{JoinGroupRequest: request, reply: caller.Reply, profile: classicProfile{
		clientID: caller.ClientID, clientHost: caller.Host,
		sessionMillis: request.SessionTimeoutMillis, rebalanceMillis: request.RebalanceTimeoutMillis,
	}}
	if request.Version < joinVersionRebalanceTimeout {
		j.profile.rebalanceMillis = request.SessionTimeoutMillis
	}
	for _, p := range request.Protocols {
		j.profile.protocols = append(j.profile.protocols, kmsg.JoinGroupRequestProtocol{Name: p.Name, Metadata: bytes.Clone(p.Metadata)})
	}
	if request.Version < joinVersionNullProtocol {
		j.reply = func(response kmsg.Response) {
			joined := response.(*kmsg.JoinGroupResponse)
			joined.Protocol = cmp.Or(joined.Protocol, new(""))
			caller.Reply(joined)
		}
	}
	return j
}

func joinRefusal(memberID string, err *kerr.Error) *kmsg.JoinGroupResponse {
	return &kmsg.JoinGroupResponse{ErrorCode: err.Code, Generation: -1, MemberID: memberID}
}

// openClassic finds the group to join. For a newcomer it creates one, if need be
// in place of an empty group of the other protocol.
func (s *shard) openClassic(j join) (*classicGroup, *kerr.Error) {
	g := s.ensure(j.Group)
	defer g.dropIfBlank()
	switch {
	case g.classic.stored:
		return g.classic, nil
	case !g.empty():
		return nil, kerr.InconsistentGroupProtocol
	case j.MemberID != "":
		return nil, kerr.UnknownMemberID
	}
	if err := s.write(append(g.membershipTombstones(), g.classic.record(nil))...); err != nil {
		return nil, err
	}
	g.consumer, g.classic.stored = nil, true
	return g.classic, nil
}

// join either returns an error or takes charge of the reply.
func (c *classicGroup) join(j join) *kerr.Error {
	switch {
	case !c.hasRoomFor(j):
		if m := c.member(j.MemberID); m != nil {
			c.drop(m)
			c.rebalance()
		}
		j.reply(joinRefusal("", kerr.GroupMaxSizeReached))
	case !c.supports(j):
		return kerr.InconsistentGroupProtocol
	case j.MemberID == "":
		c.joinNameless(j)
	case j.InstanceID == nil && c.withdraw(j.MemberID):
		c.admit(j.MemberID, j)
	default:
		return c.rejoin(j)
	}
	return nil
}

func (c *classicGroup) hasRoomFor(j join) bool {
	m, seated := c.member(j.MemberID), 0
	if j.InstanceID != nil {
		m = c.staticMember(*j.InstanceID)
	}
	for _, other := range c.members {
		// A rebalance seats the first to come, which shrinks a group that is too large.
		if c.state != statePreparing || other.joining != nil {
			if other == m {
				return true
			}
			seated++
		}
	}
	return seated < int(c.shard.host.Config.SizeMax)
}

func (c *classicGroup) supports(j join) bool {
	return j.ProtocolType != "" && (c.state == stateEmpty || j.ProtocolType == c.protocolType) && slices.ContainsFunc(j.Protocols, c.sharedByAll)
}

func (c *classicGroup) joinNameless(j join) {
	u := c.shard.random.UUID()
	id := fmt.Sprintf("%s-%x-%x-%x-%x-%x", *cmp.Or(j.InstanceID, &j.profile.clientID), u[:4], u[4:6], u[6:8], u[8:10], u[10:])
	switch {
	case j.InstanceID != nil && c.staticMember(*j.InstanceID) != nil:
		c.succeed(c.staticMember(*j.InstanceID), id, j)
	case j.InstanceID == nil && j.Version >= joinVersionMemberIDRequired:
		c.invited = append(c.invited, invitation{id, c.deadline(millis(j.SessionTimeoutMillis))})
		j.reply(joinRefusal(id, kerr.MemberIDRequired))
	default:
		c.admit(id, j)
	}
}

func (c *classicGroup) admit(id string, j join) {
	m := &classicMember{id: id, instanceID: j.InstanceID, fresh: true, deadline: c.deadline(freshMemberTimeout)}
	c.members, c.leader, c.protocolType = append(c.members, m), cmp.Or(c.leader, m), j.ProtocolType
	if c.warmup != nil {
		c.warmup.arrivals = true
	}
	c.awaitGeneration(m, j)
}

func (c *classicGroup) rejoin(j join) *kerr.Error {
	m, err := c.identify(j.MemberID, j.InstanceID)
	if err != nil {
		return err
	}
	unchanged := slices.EqualFunc(m.protocols, j.Protocols, func(a, b kmsg.JoinGroupRequestProtocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
	// A stable group's leader rejoins to assign anew, as when a topic has grown.
	if unchanged && (c.state == stateCompleting || c.state == stateStable && m != c.leader) {
		j.reply(c.joined(m))
	} else {
		c.awaitGeneration(m, j)
	}
	return nil
}

func (c *classicGroup) awaitGeneration(m *classicMember, j join) {
	answer(&m.joining, joinRefusal(m.id, kerr.RebalanceInProgress)) // its sender has given up on it
	m.classicProfile, m.joining = j.profile, j.reply
	c.rebalance()
}

// succeed gives a static member's place to its new incarnation, without a
// rebalance if the group is stable and keeps its protocol (KIP-345).
func (c *classicGroup) succeed(m *classicMember, id string, j join) {
	formerID, formerProfile, formerLeader := m.id, m.classicProfile, c.leaderID()
	m.refuse(kerr.FencedInstanceID)
	m.id, m.classicProfile = id, j.profile
	c.keepAlive(m)
	if c.state != stateStable || c.electProtocol() != c.protocol {
		c.awaitGeneration(m, j)
		return
	}
	if err := c.shard.write(c.record(func(m *classicMember) []byte { return m.assignment })); err != nil {
		m.id, m.classicProfile = formerID, formerProfile
		j.reply(joinRefusal("", err))
		return
	}
	response := c.joined(m)
	if response.SkipAssignment = m == c.leader; j.Version < joinVersionSkipAssignment {
		// An older client would assign if it knew that it leads (KIP-814).
		response.LeaderID, response.Members = formerLeader, nil
	}
	c.shard.settle(nil, func(err *kerr.Error) {
		if err != nil {
			response = joinRefusal("", err)
		}
		j.reply(response)
	})
}

// rebalance starts a rebalance, or lets the one under way take note of a change.
func (c *classicGroup) rebalance() {
	switch delay := c.shard.host.Config.InitialRebalanceDelay; c.state {
	case statePreparing:
	case stateEmpty:
		c.warmup = &warmup{remaining: max(c.rebalanceTimeout()-delay, 0)}
		c.phaseDeadline = c.deadline(delay)
		c.enter(statePreparing)
	case stateCompleting:
		for _, m := range c.members {
			m.assignment = nil
		}
		fallthrough
	default:
		c.endSync(kerr.RebalanceInProgress)
		c.phaseDeadline = c.deadline(c.rebalanceTimeout())
		c.enter(statePreparing)
	}
	c.completeJoinIfReady()
}

func (c *classicGroup) completeJoinIfReady() {
	absent := func(m *classicMember) bool { return m.joining == nil }
	if c.state == statePreparing && c.warmup == nil && len(c.invited) == 0 && c.findMember(absent) == nil {
		c.beginGeneration()
	}
}

func (c *classicGroup) joinTimedOut() {
	if w := c.warmup; w != nil && w.arrivals && w.remaining > 0 {
		delay := min(c.shard.host.Config.InitialRebalanceDelay, w.remaining)
		*w, c.phaseDeadline = warmup{remaining: w.remaining - delay}, c.deadline(delay)
		return
	}
	c.warmup = nil
	// A static member keeps its place for as long as its session lasts.
	c.dropLate(func(m *classicMember) bool { return m.joining == nil && m.instanceID == nil })
	if c.leader != nil && c.leader.joining == nil {
		present := c.findMember(func(m *classicMember) bool { return m.joining != nil })
		if present == nil {
			c.phaseDeadline = c.deadline(max(c.rebalanceTimeout(), time.Millisecond))
			return
		}
		c.leader = present
	}
	c.beginGeneration()
}

func (c *classicGroup) beginGeneration() {
	c.generation++
	c.reportRebalance(c.generation, len(c.members))
	if len(c.members) == 0 {
		c.protocol, c.phaseDeadline = "", sim.Never
		c.enter(stateEmpty)
		_ = c.shard.write(c.record(nil)) // if it is lost, the next coordinator lets the members expire again
		return
	}
	c.protocol, c.phaseDeadline = c.electProtocol(), c.deadline(c.rebalanceTimeout())
	c.enter(stateCompleting)
	for _, m := range c.members {
		m.fresh, m.owesSync = false, true
		c.keepAlive(m)
		answer(&m.joining, c.joined(m))
	}
}

func (c *classicGroup) joined(m *classicMember) *kmsg.JoinGroupResponse {
	response := &kmsg.JoinGroupResponse{
		Generation: c.generation, ProtocolType: new(c.protocolType), Protocol: new(c.protocol), LeaderID: c.leader.id, MemberID: m.id,
	}
	if m == c.leader {
		for _, each := range c.members {
			response.Members = append(response.Members,
				kmsg.JoinGroupResponseMember{MemberID: each.id, InstanceID: each.instanceID, ProtocolMetadata: each.metadata(c.protocol)})
		}
	}
	return response
}
