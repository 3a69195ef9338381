// Package assign divides partitions among the members of a consumer group.
// Clients use it under the classic protocol, and brokers under KIP-848.
//
// Each algorithm takes the members and the topics' partition counts, and gives
// each member's partitions in sorted order, at the member's own index. Every
// partition of a topic that has a subscriber goes to exactly one subscriber.
// Ties go to the earlier member, so list them in a stable order.
package assign

import (
	"cmp"
	"maps"
	"slices"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

// Compare orders partitions by topic, then by index.
func Compare(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// Member is what one member wants and has.
type Member struct {
	Topics []string // those without a count are ignored
	// Owned is its previous assignment. Partitions that are gone or no longer
	// subscribed are ignored, and of two claims the earlier member's holds.
	Owned []Partition
}

// Range gives each subscriber of a topic a run of its partitions, the earlier
// ones one more where they do not divide evenly. It ignores Owned.
func Range(members []Member, counts map[string]int32) [][]Partition {
	assigned := make([][]Partition, len(members))
	for _, t := range subscribedTopics(members, counts) {
		var next int32
		for position, member := range t.subscribers {
			waiting := int32(len(t.subscribers) - position)
			for range (t.count - next + waiting - 1) / waiting {
				assigned[member] = append(assigned[member], Partition{t.name, next})
				next++
			}
		}
	}
	return assigned
}

type topic struct {
	name        string
	count       int32
	subscribers []int // indexes of members, ascending; never empty
}

// subscribedTopics lists the topics that have partitions and subscribers, by name.
func subscribedTopics(members []Member, counts map[string]int32) []topic {
	var topics []topic
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t := topic{name: name, count: counts[name]}
		for i, member := range members {
			if slices.Contains(member.Topics, name) {
				t.subscribers = append(t.subscribers, i)
			}
		}
		if t.count > 0 && t.subscribers != nil {
			topics = append(topics, t)
		}
	}
	return topics
}
