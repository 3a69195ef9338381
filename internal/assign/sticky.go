package assign

import (
	"cmp"
	"slices"
)

const nobody = -1

// Sticky balances first and then keeps what it can. No partition ends up with
// a member that has two or more partitions than another of its subscribers.
// Among members of equal subscriptions it moves as few as that allows, and it
// leaves any assignment alone that is already complete and balanced.
func Sticky(members []Member, counts map[string]int32) [][]Partition {
	b := balancer{loads: make([]int, len(members))}
	for _, t := range subscribedTopics(members, counts) {
		b.keep(t, members)
	}
	b.placeUnowned()
	for b.moveOne() {
	}
	assigned := make([][]Partition, len(members))
	for _, s := range b.slots {
		assigned[s.owner] = append(assigned[s.owner], s.Partition)
	}
	return assigned
}

type balancer struct {
	slots []slot // in the order of Compare
	loads []int  // by member
}

type slot struct {
	Partition
	subscribers []int
	previous    int // a member, or nobody
	owner       int
}

func (b *balancer) keep(t topic, members []Member) {
	first := len(b.slots)
	for index := range t.count {
		b.slots = append(b.slots, slot{Partition{t.name, index}, t.subscribers, nobody, nobody})
	}
	for _, member := range t.subscribers {
		for _, owned := range members[member].Owned {
			if owned.Topic != t.name || owned.Index < 0 || owned.Index >= t.count {
				continue
			}
			if s := &b.slots[first+int(owned.Index)]; s.owner == nobody {
				s.previous = member
				b.give(s, member)
			}
		}
	}
}

// placeUnowned starts with the partitions that the fewest members can take.
func (b *balancer) placeUnowned() {
	var unowned []*slot
	for i := range b.slots {
		if b.slots[i].owner == nobody {
			unowned = append(unowned, &b.slots[i])
		}
	}
	slices.SortStableFunc(unowned, func(x, y *slot) int { return cmp.Compare(len(x.subscribers), len(y.subscribers)) })
	for _, s := range unowned {
		b.give(s, b.lightest(s.subscribers))
	}
}

// moveOne takes a partition from the fullest member that can spare one, if
// possible a partition that is new to it. Each move lowers the sum of the
// squared loads, so the moves come to an end.
func (b *balancer) moveOne() bool {
	var best *slot
	var bestRank, receiver int
	for i := len(b.slots) - 1; i >= 0; i-- {
		s := &b.slots[i]
		rank := 2 * b.loads[s.owner]
		if s.owner != s.previous {
			rank++
		}
		if rank <= bestRank {
			continue
		}
		if lightest := b.lightest(s.subscribers); b.loads[lightest]+1 < b.loads[s.owner] {
			best, bestRank, receiver = s, rank, lightest
		}
	}
	if best != nil {
		b.loads[best.owner]--
		b.give(best, receiver)
	}
	return best != nil
}

func (b *balancer) give(s *slot, member int) {
	s.owner = member
	b.loads[member]++
}

func (b *balancer) lightest(members []int) int {
	return slices.MinFunc(members, func(x, y int) int { return cmp.Compare(b.loads[x], b.loads[y]) })
}
