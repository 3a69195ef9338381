package assignor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/assign"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

// Group is the members of one generation, as their leader sees them.
type Group struct {
	Topics []string // that any member subscribes to, in order

	assignor config.Assignor
	members  []member // the static ones first, by instance id; then the others, by member id
}

type member struct {
	id, instanceID string
	topics         []string
	claim          Claim
}

// NewGroup reads the members' subscriptions.
func NewGroup(assignor config.Assignor, joined []kmsg.JoinGroupResponseMember) (*Group, error) {
	g := &Group{assignor: assignor}
	for _, j := range joined {
		topics, claim, err := decodeSubscription(assignor, j.ProtocolMetadata)
		if err != nil {
			return nil, fmt.Errorf("cannot assign partitions to member %q: %w", j.MemberID, err)
		}
		m := member{id: j.MemberID, topics: topics, claim: claim}
		if j.InstanceID != nil {
			m.instanceID = *j.InstanceID
		}
		g.members, g.Topics = append(g.members, m), append(g.Topics, topics...)
	}
	slices.Sort(g.Topics)
	g.Topics = slices.Compact(g.Topics)
	slices.SortFunc(g.members, func(a, b member) int {
		if a.instanceID == "" || b.instanceID == "" {
			return cmp.Or(cmp.Compare(b.instanceID, a.instanceID), cmp.Compare(a.id, b.id))
		}
		return cmp.Compare(a.instanceID, b.instanceID)
	})
	return g, nil
}

// Assign divides the partitions of topics with these counts.
func (g *Group) Assign(counts map[string]int32) []kmsg.SyncGroupRequestGroupAssignment {
	owners := g.owners()
	shares := g.divide(owners, counts)
	assignments := make([]kmsg.SyncGroupRequestGroupAssignment, len(g.members))
	for i, m := range g.members {
		var partitions []event.Partition
		for _, p := range shares[i] {
			// A partition changes hands only in a later rebalance, once nobody else claims it (KIP-429).
			owner, claimed := owners[event.Partition(p)]
			if g.assignor != config.AssignorCooperativeSticky || !claimed || owner.index == i {
				partitions = append(partitions, event.Partition(p))
			}
		}
		assignments[i] = kmsg.SyncGroupRequestGroupAssignment{MemberID: m.id, MemberAssignment: encodeAssignment(partitions)}
	}
	return assignments
}

// owner is the member with the latest claim to a partition.
type owner struct {
	index      int // disputed if several claim it from the same generation
	generation int32
}

const disputed = -1

func (g *Group) owners() map[event.Partition]owner {
	owners := map[event.Partition]owner{}
	for i, m := range g.members {
		for _, p := range m.claim.Partitions {
			rival, claimed := owners[p]
			if !claimed || m.claim.Generation > rival.generation {
				owners[p] = owner{i, m.claim.Generation}
			} else if m.claim.Generation == rival.generation {
				owners[p] = owner{disputed, rival.generation}
			}
		}
	}
	return owners
}

func (g *Group) divide(owners map[event.Partition]owner, counts map[string]int32) [][]assign.Partition {
	members := make([]assign.Member, len(g.members))
	for i, m := range g.members {
		members[i].Topics = m.topics
		for _, p := range m.claim.Partitions {
			if owners[p].index == i {
				members[i].Owned = append(members[i].Owned, assign.Partition(p))
			}
		}
	}
	switch g.assignor {
	case config.AssignorRange:
		return assign.Range(members, counts)
	case config.AssignorRoundRobin:
		return roundRobin(members, counts)
	default:
		return assign.Sticky(members, counts)
	}
}

// roundRobin deals the partitions out in order, passing over the members that do not want them.
func roundRobin(members []assign.Member, counts map[string]int32) [][]assign.Partition {
	shares := make([][]assign.Partition, len(members))
	next := 0
	for _, topic := range slices.Sorted(maps.Keys(counts)) {
		subscribes := func(m assign.Member) bool { return slices.Contains(m.Topics, topic) }
		if !slices.ContainsFunc(members, subscribes) {
			continue
		}
		for index := range counts[topic] {
			for !subscribes(members[next]) {
				next = (next + 1) % len(members)
			}
			shares[next] = append(shares[next], assign.Partition{Topic: topic, Index: index})
			next = (next + 1) % len(members)
		}
	}
	return shares
}
