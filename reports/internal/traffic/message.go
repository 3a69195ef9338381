// Package traffic turns a run's packets back into Kafka's requests and responses.
package traffic

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/workloads"
)

const sizeBytes = 4

// Message is a request or a response.
type Message struct {
	// Packet is the one with which the message's last byte left, without its data.
	workloads.Packet
	// Received is when that byte arrived. It is history.Never until then, and so perhaps for good.
	Received time.Duration

	Key           kmsg.Key
	Version       int16
	CorrelationID int32
	Client        string
	Size          int
	Request       *Message // that a response answers

	frame []byte // without its size; kept only during the visit
	end   int    // where it ends in its stream
}

// Name is that of the message's API.
func (m *Message) Name() string { return m.Key.Name() }

// Reader reassembles messages.
type Reader struct {
	visit       func(*Message)
	connections map[int]*connection
	topics      map[[16]byte]string
}

type connection struct {
	requests, responses stream
	unanswered          map[int32]*Message
}

type stream struct {
	partial       []byte
	sent, arrived int
	inFlight      []*Message
}

// NewReader returns a reader that calls visit as each message has left its sender.
func NewReader(visit func(*Message)) *Reader {
	return &Reader{visit: visit, connections: map[int]*connection{}, topics: map[[16]byte]string{}}
}

// Observe takes a run's next packet. It passes over ZooKeeper's, which are not in Kafka's protocol.
func (r *Reader) Observe(packet workloads.Packet) {
	if packet.Kind != netsim.PacketData || !isKafkas(packet.Port) {
		return
	}
	c := r.connections[packet.Connection]
	if c == nil {
		c = &connection{unanswered: map[int32]*Message{}}
		r.connections[packet.Connection] = c
	}
	s := &c.responses
	if packet.ToListener {
		s = &c.requests
	}
	if packet.Arrived {
		for s.arrived += len(packet.Data); len(s.inFlight) > 0 && s.inFlight[0].end <= s.arrived; s.inFlight = s.inFlight[1:] {
			s.inFlight[0].Received = packet.Time
		}
		return
	}
	if len(s.partial) == 0 {
		s.partial = slices.Clip(packet.Data) // so that appending to it copies it
	} else {
		s.partial = append(s.partial, packet.Data...)
	}
	packet.Data = nil
	for len(s.partial) >= sizeBytes {
		size := sizeBytes + int(binary.BigEndian.Uint32(s.partial))
		if len(s.partial) < size {
			return
		}
		s.sent += size
		m := &Message{Packet: packet, Received: history.Never, Size: size, frame: s.partial[sizeBytes:size], end: s.sent}
		s.partial, s.inFlight = s.partial[size:], append(s.inFlight, m)
		c.readHeader(m)
		r.learnTopics(m)
		r.visit(m)
		m.frame = nil
	}
}

func (c *connection) readHeader(m *Message) {
	header := kbin.Reader{Src: m.frame}
	if m.ToListener {
		m.Key, m.Version, m.CorrelationID, m.Client = kmsg.Key(header.Int16()), header.Int16(), header.Int32(), header.String()
		c.unanswered[m.CorrelationID] = m
		return
	}
	m.CorrelationID = header.Int32()
	m.Request = c.unanswered[m.CorrelationID] // a broker answers only what it was asked
	m.Key, m.Version, m.Client = m.Request.Key, m.Request.Version, m.Request.Client
	delete(c.unanswered, m.CorrelationID)
}

// Body is a kmsg.Request or a kmsg.Response.
type Body interface {
	SetVersion(int16)
	IsFlexible() bool
	AppendTo([]byte) []byte
	ReadFrom([]byte) error
}

// Decode returns the message's content, or nil if that is malformed. It works only during the visit.
func (m *Message) Decode() Body {
	var body Body = kmsg.ResponseForKey(m.Key.Int16())
	header := kbin.Reader{Src: m.frame}
	header.Int32()
	if m.ToListener {
		body = kmsg.RequestForKey(m.Key.Int16())
		header.Int32()
		header.NullableString()
	}
	if body == nil {
		return nil
	}
	if body.SetVersion(m.Version); m.hasHeaderTags(body) {
		kmsg.SkipTags(&header)
	}
	if body.ReadFrom(header.Src) != nil {
		return nil
	}
	return body
}

func (m *Message) hasHeaderTags(body Body) bool {
	return body.IsFlexible() && (m.ToListener || m.Key != kmsg.ApiVersions)
}

// learnTopics notes the ids of topics. A client can have one from nowhere else.
func (r *Reader) learnTopics(m *Message) {
	if m.Key != kmsg.Metadata || m.ToListener {
		return
	}
	if response, ok := m.Decode().(*kmsg.MetadataResponse); ok {
		for _, topic := range response.Topics {
			if topic.Topic != nil && topic.TopicID != [16]byte{} {
				r.topics[topic.TopicID] = *topic.Topic
			}
		}
	}
}

// Topic returns the name of a topic that a message gives by name or by id. It is empty if no client was ever told.
func (r *Reader) Topic(name string, id [16]byte) string {
	if name != "" {
		return name
	}
	return r.topics[id]
}

// isKafkas reports whether a port carries Kafka's frames, as neither ZooKeeper's nor the schema registry's does.
func isKafkas(port int) bool { return port == node.DataPort || port == node.ControllerPort }
