package netsim

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/sim"
)

// trunk is one direction of a line between two sites, which all their machines share.
type trunk struct {
	route     Route
	latency   sim.Latency
	bandwidth sim.Bandwidth
	busyUntil time.Duration
}

// Separate puts a long line between two sets of machines. All their connections
// share its bandwidth, in each direction. Call it before the first Dial.
func (n *Network) Separate(here, there []*sim.Machine, latency sim.Latency, bandwidth sim.Bandwidth) {
	out := Route{From: here, To: there}
	n.trunks = append(n.trunks, &trunk{route: out, latency: latency, bandwidth: bandwidth}, &trunk{route: out.Reverse(), latency: latency, bandwidth: bandwidth})
}

// useTrunk has a link go over the line between its machines, if there is one.
func (n *Network) useTrunk(l *link) {
	for _, t := range n.trunks {
		if slices.Contains(t.route.From, l.from.machine) && slices.Contains(t.route.To, l.to.machine) {
			l.latency, l.bandwidth, l.trunk = t.latency, 0, t
		}
	}
}

// carry returns when the last of some bytes, which are ready at a time, have left.
func (t *trunk) carry(ready time.Duration, bytes int) time.Duration {
	t.busyUntil = max(t.busyUntil, ready) + t.bandwidth.TimeFor(bytes)
	return t.busyUntil
}
