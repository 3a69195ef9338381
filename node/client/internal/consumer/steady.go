package consumer

import (
	"cmp"
	"slices"
)

// This file keeps a poll from costing more for each partition in which nothing happens.
//
// A link is steady while its broker's session holds just the partitions to ask it for. Those
// partitions rest: polls pass over them, and the next fetch names the ones whose position moved.
// Whatever else befalls one of them wakes them all, and the next fetch is built from the start.

// rest makes a link steady after a fetch has been built from the start.
func (c *Consumer) rest(l *link) {
	if slices.ContainsFunc(l.partitions, func(p *partition) bool { return p.follower.node != nil }) {
		return // the advice to read from a follower runs out with time
	}
	l.steady = true
	for _, p := range l.partitions {
		p.resting = l
	}
	c.awake = slices.DeleteFunc(c.awake, func(p *partition) bool { return p.resting != nil })
}

// wake ends the rest of a link's partitions. The link may be nil.
func (c *Consumer) wake(l *link) {
	if l == nil || !l.steady {
		return
	}
	for _, p := range l.partitions {
		p.resting = nil
	}
	l.steady, l.moved = false, l.moved[:0]
	c.awake, c.shuffled = append(c.awake, l.partitions...), true
}

// wakeMisled wakes the partitions whose metadata is no longer what their fetch was built from.
func (c *Consumer) wakeMisled() {
	if c.revision == c.cluster.Revision {
		return
	}
	c.revision = c.cluster.Revision
	for _, p := range c.assigned {
		if l := p.resting; l != nil {
			if leader, epoch := p.topic.Leader(p.id.Index); leader != l.node || epoch != p.leaderEpoch || p.topic.ID != p.topicID {
				c.wake(l)
			}
		}
	}
}

// wakeOutgrown wakes the links that have a partition to add, or cannot go on as they were.
func (c *Consumer) wakeOutgrown() {
	for _, p := range c.awake {
		if !p.fetchable() {
			continue
		}
		if leader, _ := p.topic.Leader(p.id.Index); leader != nil {
			c.wake(c.link(leader))
		}
		if p.follower.node != nil {
			c.wake(c.link(p.follower.node))
		}
	}
	for _, l := range c.links {
		if l != nil && l.steady && !l.fetching && (!l.session.Open() || !l.node.Peer.Ready()) {
			c.wake(l)
		}
	}
}

// inTurn returns the partitions that are awake. Those that gave records most recently come last.
func (c *Consumer) inTurn() []*partition {
	if c.shuffled {
		slices.SortFunc(c.awake, func(a, b *partition) int { return cmp.Compare(a.turn, b.turn) })
		c.shuffled = false
	}
	return c.awake
}
