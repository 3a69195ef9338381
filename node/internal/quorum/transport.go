package quorum

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// Raft's messages travel in Envelope requests. Whatever is ready for the sender
// by the time a request has been handled goes back in the response, so that a
// heartbeat takes one round trip. Raft itself makes up for lost messages.

// member is another voter.
type member struct {
	id       uint64
	peer     *wire.Peer
	outbox   []byte // messages, each after its size
	answered func(kmsg.Response, error)
}

// NewDialer returns a dialer for connections to the voters.
func NewDialer(process *sim.Process, network *netsim.Network, clientID string, settings *config.Broker) *wire.Dialer {
	return wire.NewDialer(process, network, wire.DialerOptions{
		ClientID:     clientID,
		SetupTimeout: wire.Backoff{First: settings.ConnectionSetupTimeout, Max: settings.ConnectionSetupTimeoutMax},
		Reconnect:    wire.Backoff{First: 50 * time.Millisecond, Max: 500 * time.Millisecond},
	})
}

func (n *Node) connect(network *netsim.Network, server *wire.Server) {
	dialer := NewDialer(n.process, network, "raft", n.settings)
	for _, voter := range n.options.Voters {
		if voter.ID == n.options.ID {
			continue
		}
		m := &member{id: raftID(voter.ID), peer: dialer.Peer(voter.Address, nil)}
		m.answered = func(response kmsg.Response, err error) {
			if err == nil {
				n.receive(response.(*kmsg.EnvelopeResponse).ResponseData)
				n.drive()
			} else if m.id == n.role.leader {
				n.loseTouch()
			}
		}
		n.others = append(n.others, m)
	}
	wire.Handle(server, 0, 0, n.serveEnvelope)
}

func (n *Node) serveEnvelope(call *wire.Call, request *kmsg.EnvelopeRequest) {
	sender := n.receive(request.RequestData)
	if sender == nil {
		call.Hangup()
		return
	}
	n.work()
	call.Reply(&kmsg.EnvelopeResponse{ResponseData: sender.outbox})
	sender.outbox = sender.outbox[:0]
	n.flush()
}

// receive hands messages to raft. It returns their sender, or nil if they make no sense.
func (n *Node) receive(data []byte) (sender *member) {
	for reader := (kbin.Reader{Src: data}); len(reader.Src) > 0 && n.running(); {
		message := &raftpb.Message{}
		if proto.Unmarshal(reader.Bytes(), message) != nil || message.GetTo() != raftID(n.options.ID) {
			return nil
		}
		if sender = n.member(message.GetFrom()); sender == nil {
			return nil
		}
		if message.GetType() == raftpb.MsgProp {
			n.relayed(message.Context)
		} else {
			n.step(message)
		}
	}
	return sender
}

func (n *Node) post(message *raftpb.Message) {
	to := n.member(message.GetTo())
	start := len(to.outbox)
	to.outbox = appendMessage(kbin.AppendInt32(to.outbox, 0), message)
	binary.BigEndian.PutUint32(to.outbox[start:], uint32(len(to.outbox)-start-4))
}

func (n *Node) flush() {
	for _, m := range n.others {
		if len(m.outbox) > 0 && n.running() {
			m.peer.Send(&kmsg.EnvelopeRequest{RequestData: slices.Clone(m.outbox)}, n.settings.QuorumRequestTimeout, m.answered)
			m.outbox = m.outbox[:0]
		}
	}
}

func (n *Node) member(id uint64) *member {
	for _, m := range n.others {
		if m.id == id {
			return m
		}
	}
	return nil
}

func appendMessage(data []byte, message *raftpb.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(data, message)
	sim.Assert(err == nil, "a raft message can be encoded")
	return data
}
