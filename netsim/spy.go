package netsim

import "github.com/kafsim/kafsim/sim"

// Spy follows the end of a connection that dialled. It must not act on the world, and the data is only lent.
type Spy interface {
	Wrote(data []byte)
	Read(data []byte)
	Closed()
}

// Spy asks, at each Dial from now on, who follows that connection. The answer may be nil.
func (n *Network) Spy(recruit func(dialler *sim.Process, to Address) Spy) { n.recruit = recruit }
