package traffic

import (
	"cmp"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/workloads"
)

const (
	segmentSizeMax = 64000
	snapshotLength = 1 << 16
	windowScale    = 14
	// A connection's number picks its port among the ephemeral ones.
	ephemeralFirst, ephemeralCount = 49152, 16384
)

// Capture writes a run's packets as a pcap file, each as it leaves its sender.
type Capture struct {
	writer *pcapgo.Writer
	reader *Reader
	exact  bool
	flows  map[flowKey]*flow
	buffer gopacket.SerializeBuffer
	err    error
	// Omitted counts, by API, the messages that Wireshark would call malformed.
	Omitted map[string]int
}

type flowKey struct {
	connection int
	toListener bool
}

// flow is one direction of a connection, in TCP's sequence numbers.
type flow struct {
	next, arrived uint32
	inFlight      []flight
}

type flight struct {
	message *Message
	end     uint32
}

// NewCapture starts a file. Unless it is to be exact, it has each message in a version that Wireshark 4.0
// knows. It then leaves out the others, and the controllers' listener, where Raft is not Kafka's.
func NewCapture(out io.Writer, exact bool) *Capture {
	c := &Capture{writer: pcapgo.NewWriterNanos(out), exact: exact, Omitted: map[string]int{}, flows: map[flowKey]*flow{}, buffer: gopacket.NewSerializeBuffer()}
	c.reader = NewReader(c.writeMessage)
	c.err = c.writer.WriteFileHeader(snapshotLength, layers.LinkTypeRaw)
	return c
}

// Err returns the first error of writing.
func (c *Capture) Err() error { return c.err }

// Observe takes a run's next packet.
func (c *Capture) Observe(packet workloads.Packet) {
	switch {
	case packet.Port != node.DataPort && !c.exact:
	case packet.Kind == netsim.PacketData && !isKafkas(packet.Port):
		if !packet.Arrived {
			for segment := range slices.Chunk(packet.Data, segmentSizeMax) {
				c.write(packet, segment)
			}
		} else {
			c.flow(packet.Connection, packet.ToListener).arrived += uint32(len(packet.Data))
		}
	case packet.Kind == netsim.PacketData:
		c.reader.Observe(packet)
	case !packet.Arrived:
		c.write(packet, nil)
	case packet.Kind == netsim.PacketSyn || packet.Kind == netsim.PacketSynAck:
		c.flow(packet.Connection, packet.ToListener).arrived = 1
	}
}

func (c *Capture) flow(connection int, toListener bool) *flow {
	key := flowKey{connection, toListener}
	if c.flows[key] == nil {
		c.flows[key] = &flow{}
	}
	return c.flows[key]
}

func (c *Capture) writeMessage(m *Message) {
	frame := m.frame
	if !c.exact {
		if frame = c.reader.forWireshark(m); frame == nil {
			c.Omitted[m.Name()]++
			return
		}
	}
	data := append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
	for ; len(data) > 0; data = data[min(len(data), segmentSizeMax):] {
		c.write(m.Packet, data[:min(len(data), segmentSizeMax)])
	}
	out := c.flow(m.Connection, m.ToListener)
	out.inFlight = append(out.inFlight, flight{m, out.next})
}

func (c *Capture) write(packet workloads.Packet, data []byte) {
	out, back := c.flow(packet.Connection, packet.ToListener), c.flow(packet.Connection, !packet.ToListener)
	for ; len(back.inFlight) > 0 && back.inFlight[0].message.Received != history.Never; back.inFlight = back.inFlight[1:] {
		back.arrived = back.inFlight[0].end
	}
	ip := layers.IPv4{Version: 4, TTL: 64, Flags: layers.IPv4DontFragment, Protocol: layers.IPProtocolTCP, SrcIP: address(packet.From), DstIP: address(packet.To)}
	tcp := layers.TCP{
		SrcPort: layers.TCPPort(packet.Port), DstPort: layers.TCPPort(ephemeralFirst + packet.Connection%ephemeralCount),
		Seq: out.next, Ack: back.arrived, Window: 0xffff, ACK: packet.Kind != netsim.PacketSyn, PSH: len(data) > 0,
		SYN: packet.Kind == netsim.PacketSyn || packet.Kind == netsim.PacketSynAck, FIN: packet.Kind == netsim.PacketFin, RST: packet.Kind == netsim.PacketReset,
	}
	if packet.ToListener {
		tcp.SrcPort, tcp.DstPort = tcp.DstPort, tcp.SrcPort
	}
	if tcp.SYN {
		tcp.Options = []layers.TCPOption{
			{OptionType: layers.TCPOptionKindMSS, OptionData: binary.BigEndian.AppendUint16(nil, segmentSizeMax)},
			{OptionType: layers.TCPOptionKindWindowScale, OptionData: []byte{windowScale}},
		}
	}
	if out.next += uint32(len(data)); tcp.SYN || tcp.FIN {
		out.next++
	}
	c.err = cmp.Or(c.err, tcp.SetNetworkLayerForChecksum(&ip),
		gopacket.SerializeLayers(c.buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, &ip, &tcp, gopacket.Payload(data)))
	if bytes := c.buffer.Bytes(); c.err == nil {
		c.err = c.writer.WritePacket(gopacket.CaptureInfo{Timestamp: time.Unix(0, int64(packet.Time)), CaptureLength: len(bytes), Length: len(bytes)}, bytes)
	}
}

// address is 10.1.0.N for node-N, 10.2.0.N for producer-N, 10.3.0.N for consumer-N, 10.4.0.N for registry-N, and 10.0.0.1 for the operator.
func address(machine string) net.IP {
	role, digits, _ := strings.Cut(machine, "-")
	number, err := strconv.Atoi(digits)
	if err != nil {
		number = 1
	}
	return net.IPv4(10, map[string]byte{"node": 1, "producer": 2, "consumer": 3, "registry": 4}[role], byte(number>>8), byte(number))
}
