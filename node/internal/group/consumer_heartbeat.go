package group

import (
	"cmp"
	"encoding/base64"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
)

const (
	heartbeatVersionOwnMemberID = 1 // KIP-1082

	unchangedTimeout = -1
)

// heartbeat is one ConsumerGroupHeartbeat request. What it leaves null is unchanged.
type heartbeat struct {
	*kmsg.ConsumerGroupHeartbeatRequest
	caller   Caller
	owned    []holding // Topics, sorted; nil if that is null
	response kmsg.ConsumerGroupHeartbeatResponse
}

// ConsumerGroupHeartbeat is how a member joins, stays in and leaves a group under KIP-848.
func (c *Coordinator) ConsumerGroupHeartbeat(caller Caller, request *kmsg.ConsumerGroupHeartbeatRequest) {
	h := &heartbeat{ConsumerGroupHeartbeatRequest: request, caller: caller}
	if mistake := h.mistake(); mistake != "" {
		caller.Reply(&kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kerr.InvalidRequest.Code, ErrorMessage: &mistake})
		return
	}
	if request.Topics != nil {
		h.owned = []holding{}
	}
	for _, topic := range request.Topics {
		for _, index := range topic.Partitions {
			h.owned = append(h.owned, holding{topicID: topic.TopicID, index: index})
		}
	}
	slices.SortFunc(h.owned, compareHoldings)
	decide(c.runtime.Find, request.Group, func(s *shard) *kerr.Error {
		g := s.ensure(request.Group)
		defer g.dropIfBlank()
		return g.hear(h)
	}, func(err *kerr.Error) {
		if err != nil {
			h.response = kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: err.Code, ErrorMessage: &err.Description}
		}
		caller.Reply(&h.response)
	})
}

func (h *heartbeat) mistake() string {
	switch joining := h.MemberEpoch == epochJoining; {
	case h.Group == "":
		return "the group id is empty"
	case h.MemberID == "" && (!joining || h.Version >= heartbeatVersionOwnMemberID):
		return "the member id is empty"
	case h.InstanceID != nil && *h.InstanceID == "", h.RackID != nil && *h.RackID == "":
		return "the instance id and the rack must be null or not empty"
	case h.MemberEpoch < epochAway, h.MemberEpoch == epochAway && h.InstanceID == nil:
		return "the member epoch is not valid for this member"
	case joining && (!h.complete() || len(h.Topics) > 0):
		return "a joining member must send a rebalance timeout, a subscription and an empty list of partitions"
	default:
		return ""
	}
}

// complete reports whether the member left nothing out, as it does after any error.
func (h *heartbeat) complete() bool {
	return h.RebalanceTimeoutMillis != unchangedTimeout && h.Topics != nil && (h.SubscribedTopicNames != nil || h.SubscribedTopicRegex != nil)
}

func (g *group) hear(h *heartbeat) *kerr.Error {
	settings := g.shard.host.Config
	switch offered := func(a config.Assignor) bool { return a.String() == *h.ServerAssignor }; {
	case h.ServerAssignor != nil && !slices.ContainsFunc(settings.ConsumerAssignors.List(), offered):
		return kerr.UnsupportedAssignor
	case g.consumer == nil && (h.MemberEpoch != epochJoining || !g.empty()):
		return kerr.GroupIDNotFound // also Kafka's answer when it may not convert a live classic group
	case h.MemberID == "":
		id := g.shard.random.UUID()
		h.MemberID = base64.RawURLEncoding.EncodeToString(id[:])
	}
	h.response.MemberID, h.response.MemberEpoch = &h.MemberID, h.MemberEpoch
	draft := g.consumer.draft()
	known, err := draft.identify(h)
	switch {
	case err != nil:
		return err
	case h.MemberEpoch == epochLeaving:
		return g.dismiss(known)
	case h.MemberEpoch == epochAway:
		draft.put(*known).stepAway()
		return g.adopt(draft)
	case known == nil && len(draft.members) >= int(settings.ConsumerSizeMax):
		return kerr.GroupMaxSizeReached
	default:
		return g.advance(draft, known, h)
	}
}

// identify finds the sender, or the static member that it succeeds. It is nil for a newcomer.
func (c *consumerGroup) identify(h *heartbeat) (*consumerMember, *kerr.Error) {
	m := c.member(h.MemberID)
	if h.InstanceID != nil {
		namesake := m
		if m = c.staticMember(*h.InstanceID); namesake != nil && namesake != m && (m != nil || h.MemberEpoch == epochJoining) {
			return nil, kerr.FencedInstanceID
		}
	}
	switch joining := h.MemberEpoch == epochJoining; {
	case joining && m != nil && m.id != h.MemberID && m.epoch != epochAway:
		return nil, kerr.UnreleasedInstanceID
	case joining:
		return m, nil
	case m == nil:
		return nil, kerr.UnknownMemberID
	case m.id != h.MemberID:
		return nil, kerr.FencedInstanceID
	case h.MemberEpoch < epochJoining || h.MemberEpoch == m.epoch:
		return m, nil
	}
	// The response that raised its epoch may have been lost.
	if _, foreign := split(h.owned, m.assigned); h.MemberEpoch == m.previousEpoch && h.MemberEpoch < m.epoch && h.owned != nil && foreign == nil {
		return m, nil
	}
	return nil, kerr.FencedMemberEpoch
}

// stepAway keeps a static member's partitions for its successor, until its session ends.
func (m *consumerMember) stepAway() {
	m.epoch, m.state, m.revoking, m.assigned = epochAway, memberStable, nil, slices.Clone(m.assigned)
	for i := range m.assigned {
		m.assigned[i].since = epochJoining
	}
}

// advance applies a heartbeat of a member that stays: to the group's epoch, then
// to the targets, then to the member's own assignment.
func (g *group) advance(draft *consumerGroup, known *consumerMember, h *heartbeat) *kerr.Error {
	s := g.shard
	before := cmp.Or(known, &consumerMember{})
	before.sessionDeadline = g.deadline(s.host.Config.ConsumerSessionTimeout) // even if the write fails
	updated, err := before.updatedBy(h)
	if err != nil {
		return err
	}
	draft.drop(before.id)
	draft.put(updated)

	changed := known == nil || !slices.Equal(before.topics, updated.topics) || before.regex != updated.regex || orEmpty(before.assignor) != orEmpty(updated.assignor)
	if changed || draft.imageVersion != s.imageVersion || updated.pattern != nil && updated.maySee != nil {
		if hash := draft.hashTopics(s.host.Image); changed || hash != draft.topicsHash {
			draft.epoch, draft.topicsHash = draft.epoch+1, hash
		}
		draft.imageVersion = s.imageVersion
	}
	if draft.epoch > draft.assignmentEpoch {
		draft.retarget(s.host.Image, draft.electAssignor(s.host.Config.ConsumerAssignors))
	}
	m := draft.member(h.MemberID)
	if draft.reconcile(m, h.owned) || changed && m.state == memberUnrevoked && m.revokeUnsubscribed(s.host.Image) {
		g.awaitRevocation(m)
	}

	h.response.MemberEpoch, h.response.HeartbeatIntervalMillis = m.epoch, int32(s.host.Config.ConsumerHeartbeatInterval.Milliseconds())
	if h.complete() || !slices.Equal(before.assigned, m.assigned) {
		h.response.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
		for _, run := range byTopic(m.assigned) {
			h.response.Assignment.Topics = append(h.response.Assignment.Topics,
				kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: run[0].topicID, Partitions: indexesOf(run)})
		}
	}
	return g.adopt(draft)
}

func (m *consumerMember) updatedBy(h *heartbeat) (consumerMember, *kerr.Error) {
	updated := *m
	if m.epoch == epochAway {
		updated.epoch, updated.previousEpoch = epochJoining, epochJoining
	}
	updated.id, updated.clientID, updated.clientHost = h.MemberID, h.caller.ClientID, h.caller.Host
	updated.maySee = h.caller.MaySee
	updated.instanceID, updated.rackID = cmp.Or(h.InstanceID, m.instanceID), cmp.Or(h.RackID, m.rackID)
	updated.assignor = cmp.Or(h.ServerAssignor, m.assignor)
	if h.RebalanceTimeoutMillis != unchangedTimeout {
		updated.rebalanceMillis = h.RebalanceTimeoutMillis
	}
	if h.SubscribedTopicNames != nil {
		updated.topics = slices.Compact(slices.Sorted(slices.Values(h.SubscribedTopicNames)))
	}
	if regex := h.SubscribedTopicRegex; regex != nil && *regex != m.regex && updated.setRegex(*regex) != nil {
		return updated, kerr.InvalidRegularExpression
	}
	return updated, nil
}
