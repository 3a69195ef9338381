package netsim

import "slices"

// Packet is a segment of a connection, as it leaves a machine or reaches one.
// The data that arrives in one direction is always a prefix of the data that left.
type Packet struct {
	Connection int // counts from 1, in the order of dialling
	From, To   string
	Port       int  // the listener's
	ToListener bool // it goes from the end that dialled
	Arrived    bool // otherwise it is leaving
	Kind       PacketKind
	Data       []byte // must not be modified
}

// PacketKind is what a packet does.
type PacketKind uint8

// The kinds of packet.
const (
	PacketData   = PacketKind(payload)
	PacketSyn    = PacketKind(syn)
	PacketSynAck = PacketKind(synAck)
	PacketFin    = PacketKind(fin)
	PacketReset  = PacketKind(reset)
)

// Tap shows every packet to observe, which must not act on the world. Call it before the first Dial.
func (n *Network) Tap(observe func(Packet)) {
	dialled := map[*Conn]int{}
	n.tap = func(p *pipe, s segment, arrived bool) {
		if s.kind == windowUpdate {
			return
		}
		if s.kind == syn && !arrived {
			dialled[p.sender] = len(dialled) + 1
		}
		number, toListener := dialled[p.sender]
		if !toListener {
			number = dialled[p.sender.peer]
		}
		observe(Packet{
			Connection: number, From: p.link.from.machine.Name(), To: p.link.to.machine.Name(), Port: p.sender.port,
			ToListener: toListener, Arrived: arrived, Kind: PacketKind(s.kind), Data: slices.Clip(s.data),
		})
	}
}
