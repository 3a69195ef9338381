package netsim

import "github.com/kafsim/kafsim/sim"

// Meter makes it take time to use one end of a connection. A message is the bytes
// that a Write first offers: it is written once its sender has paid, and read once
// its receiver has. Until then Write and Read act as on a full and an empty socket.
type Meter interface {
	// Send and Receive must call paid once, in a later event.
	Send(bytes int, paid func())
	Receive(bytes int, paid func())
}

// End is one end of a connection.
type End struct {
	Process  *sim.Process
	Peer     *sim.Machine
	Port     int  // the listener's
	Accepted bool // this is the listener's end
}

// Meter asks meterFor, once for each end, what meters it. That may be nil. Call it before the first Dial.
func (n *Network) Meter(meterFor func(End) Meter) { n.meterFor = meterFor }

// toll is what one end has paid for.
type toll struct {
	meter      Meter
	write      account
	read       account
	unreceived fifo[int] // the sizes of the peer's messages that this end has not begun to pay for
}

// account is one direction of a toll.
type account struct {
	credit int // bytes of the current message that have yet to pass
	paying bool
	paid   func()
}

func (c *Conn) tollOf() *toll {
	if c.toll != nil {
		return c.toll
	}
	c.toll = &toll{}
	for _, a := range []*account{&c.toll.write, &c.toll.read} {
		a.paid = func() {
			if a.paying = false; !c.closed {
				c.ready.FireNow()
			}
		}
	}
	if c.process != nil {
		c.toll.meter = c.network.meterFor(End{Process: c.process, Peer: c.out.link.to.machine, Port: c.port, Accepted: c.accepted})
	}
	return c.toll
}

// mayWrite reports whether the first size of the offered bytes are paid for, and otherwise sees to that.
func (c *Conn) mayWrite(offered, size int) bool {
	t := c.tollOf()
	if t.write.credit == 0 && offered > 0 {
		t.write.credit = offered
		c.peer.tollOf().unreceived.push(offered)
		if t.meter != nil {
			t.write.paying = true
			t.meter.Send(offered, t.write.paid)
		}
	}
	return t.write.pass(size)
}

// mayRead is mayWrite for the first chunk of the inbox.
func (c *Conn) mayRead() bool {
	t := c.tollOf()
	if t.read.credit == 0 {
		if t.read.credit = t.unreceived.pop(); t.meter != nil {
			t.read.paying = true
			t.meter.Receive(t.read.credit, t.read.paid)
		}
	}
	return t.read.pass(len(*c.inbox.first()))
}

func (a *account) pass(bytes int) bool {
	if !a.paying {
		a.credit -= bytes
	}
	return !a.paying
}
