package netsim

import (
	"slices"
	"time"
)

// Snag holds back one message on one connection, and whatever follows it there.
// All other connections go on, so a retry can overtake it.
type Snag struct {
	// Route is that from the end that dialled.
	Route Route
	// Matches is shown each write of such an end, until it has chosen one.
	Matches func(written []byte) bool
	// Answer holds back the next write in the other direction instead.
	Answer bool
	// Caught is told the two machines, and says for how long to hold.
	Caught func(from, to string) time.Duration
}

// Snag waits for a write that matches, until disarm is called.
func (n *Network) Snag(snag Snag) (disarm func()) {
	n.snags = append(n.snags, &snag)
	return func() { n.snags = slices.DeleteFunc(n.snags, func(other *Snag) bool { return other == &snag }) }
}

func (n *Network) catch(c *Conn, written []byte) {
	i := slices.IndexFunc(n.snags, func(s *Snag) bool { return !c.accepted && s.Matches(written) && s.Route.covers(c.out) })
	if i < 0 {
		return
	}
	snag, held := n.snags[i], c.out
	n.snags = slices.Delete(n.snags, i, i+1)
	if snag.Answer {
		held = c.peer.out
	}
	held.heldUntil = n.world.Deadline(snag.Caught(c.out.link.from.machine.Name(), c.out.link.to.machine.Name()))
}
