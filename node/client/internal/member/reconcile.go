package member

import (
	"bytes"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/consumer"
	"github.com/kafsim/kafsim/node/event"
)

type topicShare = kmsg.ConsumerGroupHeartbeatRequestTopic

// share is a member's partitions by topic id, in order.
type share []topicShare

func readShare(assignment *kmsg.ConsumerGroupHeartbeatResponseAssignment) (s share) {
	for _, topic := range assignment.Topics {
		indexes := slices.DeleteFunc(slices.Sorted(slices.Values(topic.Partitions)), func(index int32) bool { return index < 0 })
		s = append(s, topicShare{TopicID: topic.TopicID, Partitions: indexes})
	}
	slices.SortFunc(s, func(a, b topicShare) int { return bytes.Compare(a.TopicID[:], b.TopicID[:]) })
	return s
}

func (s share) equal(other share) bool {
	return slices.EqualFunc(s, other, func(a, b topicShare) bool { return a.TopicID == b.TopicID && slices.Equal(a.Partitions, b.Partitions) })
}

// plan is as much of a target as has known topics.
type plan struct {
	share      share // never nil
	partitions []event.Partition
}

// reconcile moves the member towards its target: commit, revoke, adopt, and
// only then acknowledge. It reports whether there may be more to do.
func (g *modern) reconcile(t *tenure) bool {
	if t.plan == nil {
		next := g.resolve(t.target)
		if t.owned != nil && next.share.equal(t.owned) {
			t.pending = !t.target.equal(t.owned)
			return false
		}
		g.pursue(t, next)
	}
	if !g.commitBeforeRevoking() {
		return false
	}
	g.revoke(g.revoking)
	if t != g.tenure { // it was fenced while the listener ran
		return true
	}
	// The coordinator may have given away what the member never said that it had.
	if next := g.resolve(t.target); len(without(t.plan.partitions, next.partitions)) > 0 {
		g.pursue(t, next)
		return true
	}
	g.adopt(t.plan.partitions)
	g.forgetOtherTopics(nil)
	t.owned, t.plan, t.tellOwned = t.plan.share, nil, true
	g.workSoon()
	return true
}

func (g *modern) pursue(t *tenure, next *plan) {
	t.plan = next
	g.stopReading(without(g.reader.Assignment(), next.partitions))
}

// resolve names the topics of a target, and asks for metadata if it cannot name them all.
func (g *modern) resolve(target share) *plan {
	p := &plan{share: share{}}
	for _, topic := range target {
		name := g.name(topic.TopicID)
		if name == "" {
			g.cluster.Refresh()
			continue
		}
		g.names[topic.TopicID], p.share = name, append(p.share, topic)
		for _, index := range topic.Partitions {
			p.partitions = append(p.partitions, event.Partition{Topic: name, Index: index})
		}
	}
	slices.SortFunc(p.partitions, consumer.Compare)
	p.partitions = slices.Compact(p.partitions)
	return p
}

// name is empty for an id that the metadata lacks.
func (g *modern) name(id [16]byte) string {
	listing, _ := g.cluster.Listing()
	for _, topic := range listing {
		if topic.ID == id {
			return topic.Name
		}
	}
	if g.subscription.matcher == nil {
		for _, name := range g.subscription.topics {
			if g.cluster.Topic(name).ID == id {
				return name
			}
		}
	}
	return g.names[id]
}
