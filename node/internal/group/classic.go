package group

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/sim"
)

// state is a group's state, as DescribeGroups and ListGroups spell it.
type state string

const (
	stateEmpty       state = "Empty"
	statePreparing   state = "PreparingRebalance"
	stateCompleting  state = "CompletingRebalance"
	stateStable      state = "Stable"
	stateDead        state = "Dead" // of a group that does not exist
	stateAssigning   state = "Assigning"
	stateReconciling state = "Reconciling"
)

const consumerProtocolType = "consumer"

// classicGroup is the membership of a group whose leader, a client, assigns the work.
type classicGroup struct {
	*group
	stored       bool // the log has a record of it, or has had one of its offsets
	state        state
	stateMillis  int64 // the wall time of the last change of state, or noTime
	generation   int32
	protocolType string
	protocol     string           // of this generation; "" while the group is empty
	members      []*classicMember // oldest first
	leader       *classicMember   // nil only without members
	invited      []invitation

	// phaseDeadline ends the wait for JoinGroup while preparing, and for SyncGroup after it.
	phaseDeadline time.Duration
	warmup        *warmup // set while an empty group prepares its first rebalance
}

// invitation is a member id that was handed out and has not been used yet (KIP-394).
type invitation struct {
	memberID string
	deadline time.Duration
}

// warmup prolongs a first rebalance for as long as members keep arriving (KIP-134).
type warmup struct {
	remaining time.Duration
	arrivals  bool
}

type classicMember struct {
	classicProfile
	id         string
	instanceID *string
	assignment []byte
	deadline   time.Duration // of its session
	fresh      bool          // it has been in no generation yet
	owesSync   bool          // it has not sent SyncGroup in this generation

	// The requests that wait for the end of a phase.
	joining, syncing func(kmsg.Response)
}

// classicProfile is what a JoinGroup says about its sender.
type classicProfile struct {
	clientID, clientHost           string
	sessionMillis, rebalanceMillis int32
	protocols                      []kmsg.JoinGroupRequestProtocol // by preference
}

func newClassicGroup(g *group) *classicGroup {
	return &classicGroup{group: g, state: stateEmpty, stateMillis: noTime, phaseDeadline: sim.Never}
}

func (s *shard) classicGroup(id string) *classicGroup {
	if g := s.groups[id]; g != nil && g.consumer == nil {
		return g.classic
	}
	return nil
}

func (c *classicGroup) resume() {
	for _, m := range c.members {
		c.keepAlive(m)
	}
	if len(c.members) > int(c.shard.host.Config.SizeMax) {
		c.rebalance()
	}
}

func (c *classicGroup) enter(next state) {
	c.state, c.stateMillis = next, c.shard.host.Process.WallMillis()
}

func (c *classicGroup) findMember(wanted func(*classicMember) bool) *classicMember {
	if i := slices.IndexFunc(c.members, wanted); i >= 0 {
		return c.members[i]
	}
	return nil
}

func (c *classicGroup) member(id string) *classicMember {
	return c.findMember(func(m *classicMember) bool { return m.id == id })
}

func (c *classicGroup) staticMember(instanceID string) *classicMember {
	return c.findMember(func(m *classicMember) bool { return m.instanceID != nil && *m.instanceID == instanceID })
}

// identify finds the sender of a request in a group that may be nil. It fences
// a static member whose instance id has since been taken over (KIP-345).
func (c *classicGroup) identify(memberID string, instanceID *string) (*classicMember, *kerr.Error) {
	if c == nil {
		return nil, kerr.UnknownMemberID
	}
	m := c.member(memberID)
	if instanceID != nil {
		m = c.staticMember(*instanceID)
	}
	switch {
	case m == nil:
		return nil, kerr.UnknownMemberID
	case m.id != memberID:
		return nil, kerr.FencedInstanceID
	default:
		return m, nil
	}
}

// identifyIn is identify for a request that belongs to one generation.
func (c *classicGroup) identifyIn(generation int32, memberID string, instanceID *string) (*classicMember, *kerr.Error) {
	m, err := c.identify(memberID, instanceID)
	if err == nil && generation != c.generation {
		return nil, kerr.IllegalGeneration
	}
	return m, err
}

func (c *classicGroup) leaderID() string {
	if c.leader == nil {
		return ""
	}
	return c.leader.id
}

func (c *classicGroup) keepAlive(m *classicMember) { m.deadline = c.deadline(millis(m.sessionMillis)) }

// drop removes a member. The caller then rebalances.
func (c *classicGroup) drop(m *classicMember) {
	m.refuse(kerr.UnknownMemberID)
	c.members = slices.DeleteFunc(c.members, func(other *classicMember) bool { return other == m })
	if c.leader == m {
		c.leader = c.findMember(func(*classicMember) bool { return true })
	}
}

// dropLate removes the members that missed a deadline, and reports whether there were any.
func (c *classicGroup) dropLate(late func(*classicMember) bool) (dropped bool) {
	for _, m := range slices.Clone(c.members) {
		if late(m) {
			c.reportExpiry(m.clientID)
			c.drop(m)
			dropped = true
		}
	}
	return dropped
}

// withdraw ends an invitation, and reports whether there was one.
func (c *classicGroup) withdraw(memberID string) bool {
	before := len(c.invited)
	c.invited = slices.DeleteFunc(c.invited, func(i invitation) bool { return i.memberID == memberID })
	return len(c.invited) < before
}

func (c *classicGroup) expire() {
	c.invited = slices.DeleteFunc(c.invited, func(i invitation) bool { return c.passed(i.deadline) })
	// A member cannot send heartbeats while its request waits here.
	if c.dropLate(func(m *classicMember) bool { return (m.fresh || !m.waiting()) && c.passed(m.deadline) }) {
		c.rebalance()
	}
	c.completeJoinIfReady()
	if !c.passed(c.phaseDeadline) {
		return
	}
	c.phaseDeadline = sim.Never
	if c.state == statePreparing {
		c.joinTimedOut()
	} else {
		c.syncTimedOut()
	}
}

func (c *classicGroup) rebalanceTimeout() (longest time.Duration) {
	for _, m := range c.members {
		longest = max(longest, millis(m.rebalanceMillis))
	}
	return longest
}

func (c *classicGroup) sharedByAll(protocol kmsg.JoinGroupRequestProtocol) bool {
	return c.findMember(func(m *classicMember) bool { return m.preference(protocol.Name) < 0 }) == nil
}

// electProtocol lets each member vote for its favourite among the protocols that all support.
func (c *classicGroup) electProtocol() string {
	votes := map[string]int{}
	for _, m := range c.members {
		votes[m.protocols[slices.IndexFunc(m.protocols, c.sharedByAll)].Name]++
	}
	return slices.MaxFunc(c.leader.protocols, func(a, b kmsg.JoinGroupRequestProtocol) int {
		return cmp.Compare(votes[a.Name], votes[b.Name])
	}).Name
}

// subscribes reports whether a member reads the topic, or might for all that can be told.
func (c *classicGroup) subscribes(topic string) bool {
	return slices.ContainsFunc(c.members, func(m *classicMember) bool {
		// Every version begins as version 0 does.
		data := m.metadata(c.protocol)
		var subscription kmsg.ConsumerMemberMetadata
		return len(data) < 2 || subscription.ReadFrom(append([]byte{0, 0}, data[2:]...)) != nil || slices.Contains(subscription.Topics, topic)
	})
}

func (m *classicMember) preference(protocol string) int {
	return slices.IndexFunc(m.protocols, func(p kmsg.JoinGroupRequestProtocol) bool { return p.Name == protocol })
}

func (m *classicMember) metadata(protocol string) []byte {
	if i := m.preference(protocol); i >= 0 {
		return m.protocols[i].Metadata
	}
	return nil
}

func (m *classicMember) waiting() bool { return m.joining != nil || m.syncing != nil }

// refuse answers the member's waiting requests with an error.
func (m *classicMember) refuse(err *kerr.Error) {
	answer(&m.joining, joinRefusal(m.id, err))
	answer(&m.syncing, &kmsg.SyncGroupResponse{ErrorCode: err.Code})
}

// answer ends a waiting request, if there is one.
func answer(waiting *func(kmsg.Response), response kmsg.Response) {
	if reply := *waiting; reply != nil {
		*waiting = nil
		reply(response)
	}
}
