package netsim

import (
	"slices"
	"time"
)

// Snag holds back single messages, and whatever follows each on its connection.
// All other connections go on, so a retry can overtake it.
type Snag struct {
	// Route is that from the end that dialled.
	Route Route
	// Matches is shown each write of such an end.
	Matches func(written []byte) bool
	// Caught is told the two machines of a write that matches. It says for how long
	// to hold that, and for how long the next write in the other direction.
	Caught func(from, to string) (message, answer time.Duration)
}

// Snag looks at writes until disarm is called.
func (n *Network) Snag(snag Snag) (disarm func()) {
	n.snags = append(n.snags, &snag)
	return func() {
		n.snags = slices.DeleteFunc(slices.Clone(n.snags), func(other *Snag) bool { return other == &snag })
	}
}

func (n *Network) catch(c *Conn, written []byte) {
	for _, snag := range n.snags {
		if !c.accepted && snag.Matches(written) && snag.Route.covers(c.out) {
			message, answer := snag.Caught(c.out.link.from.machine.Name(), c.out.link.to.machine.Name())
			c.out.heldUntil = max(c.out.heldUntil, n.world.Deadline(message))
			c.peer.out.heldUntil = max(c.peer.out.heldUntil, n.world.Deadline(answer))
		}
	}
}
