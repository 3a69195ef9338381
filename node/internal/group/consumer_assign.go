package group

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/internal/assign"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// hashTopics changes when a subscribed topic is created, deleted or grown.
func (c *consumerGroup) hashTopics(image *metadata.Image) int64 {
	var described []byte
	for _, topic := range image.Topics() {
		if slices.ContainsFunc(c.members, func(m *consumerMember) bool { return m.subscribes(topic.Name) }) {
			described = kbin.AppendInt32(kbin.AppendUuid(described, topic.ID), int32(len(topic.Partitions)))
		}
	}
	if described == nil {
		return 0
	}
	return int64(xxhash.Sum64(described))
}

// electAssignor takes the one that most members ask for, or else the broker's first.
func (c *consumerGroup) electAssignor(offered config.Assignors) config.Assignor {
	votes := map[string]int{}
	for _, m := range c.members {
		votes[orEmpty(m.assignor)]++
	}
	return slices.MaxFunc(offered.List(), func(a, b config.Assignor) int { return cmp.Compare(votes[a.String()], votes[b.String()]) })
}

// retarget gives every member of a draft its target for the group's epoch.
func (c *consumerGroup) retarget(image *metadata.Image, assignor config.Assignor) {
	members, algorithm := slices.Clone(c.members), assign.Sticky
	if assignor == config.AssignorRange {
		// A static member keeps its range when it comes back under a new member id.
		algorithm = assign.Range
		slices.SortStableFunc(members, func(a, b *consumerMember) int {
			return cmp.Compare(*cmp.Or(a.instanceID, &a.id), *cmp.Or(b.instanceID, &b.id))
		})
	}
	counts, wishes := map[string]int32{}, make([]assign.Member, len(members))
	for i, m := range members {
		for _, topic := range image.Topics() {
			if m.subscribes(topic.Name) {
				counts[topic.Name], wishes[i].Topics = int32(len(topic.Partitions)), append(wishes[i].Topics, topic.Name)
			}
		}
		for _, h := range m.target {
			if topic := image.TopicByID(h.topicID); topic != nil {
				wishes[i].Owned = append(wishes[i].Owned, assign.Partition{Topic: topic.Name, Index: h.index})
			}
		}
	}
	for i, partitions := range algorithm(wishes, counts) {
		var target []holding
		for _, p := range partitions {
			target = append(target, holding{topicID: image.Topic(p.Topic).ID, index: p.Index})
		}
		slices.SortFunc(target, compareHoldings)
		c.put(*members[i]).target = target
	}
	c.assignmentEpoch = c.epoch
}

// reconcile takes a draft's own copy of a member one step towards its target, and
// reports whether there was one to take. The member first gives up what it must,
// in its old epoch. Only then does it enter the new one, where it gets each
// partition once nobody else holds it. owned is nil if the member did not say.
func (c *consumerGroup) reconcile(m *consumerMember, owned []holding) bool {
	mayOwnAny := func(set []holding) bool {
		return slices.ContainsFunc(set, func(h holding) bool { return owned == nil || holds(owned, h) })
	}
	if m.state == memberStable && m.epoch == c.assignmentEpoch || mayOwnAny(m.revoking) {
		return false
	}
	kept, lost := split(m.assigned, m.target)
	m.previousEpoch = m.epoch
	if mayOwnAny(lost) {
		m.state, m.assigned, m.revoking = memberUnrevoked, kept, lost
		return true
	}
	m.state, m.epoch, m.revoking = memberStable, c.assignmentEpoch, nil
	_, wanted := split(m.target, kept)
	for _, h := range wanted {
		if slices.ContainsFunc(c.members, func(other *consumerMember) bool { return holds(other.assigned, h) || holds(other.revoking, h) }) {
			m.state = memberUnreleased
		} else {
			kept = append(kept, holding{h.topicID, h.index, m.epoch})
		}
	}
	slices.SortFunc(kept, compareHoldings)
	m.assigned = kept
	return true
}

// revokeUnsubscribed adds the topics that a member has left to what it must give up, and
// reports whether there were any. It matters to one that reconcile cannot move yet.
func (m *consumerMember) revokeUnsubscribed(image *metadata.Image) bool {
	kept, lost := split(m.assigned, slices.DeleteFunc(slices.Clone(m.assigned), func(h holding) bool {
		topic := image.TopicByID(h.topicID)
		return topic == nil || !m.subscribes(topic.Name)
	}))
	if lost != nil {
		m.previousEpoch, m.assigned = m.epoch, kept
		m.revoking = slices.SortedFunc(slices.Values(slices.Concat(m.revoking, lost)), compareHoldings)
	}
	return lost != nil
}
