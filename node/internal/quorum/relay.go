package quorum

import "go.etcd.io/raft/v3/raftpb"

// Relay is for a machine whose followers have clients, and so must talk to the leader.
// Its methods must not call the Node.
type Relay interface {
	// Relayed takes what a voter has told this one, taking it for the leader.
	Relayed(data []byte)
	// LostTouch says that the leader has changed or did not answer, so that what it was told may be lost.
	LostTouch()
}

// Tell sends data to the leader's Relay. The leader must be known, and another voter.
func (n *Node) Tell(data []byte) {
	n.post(&raftpb.Message{Type: raftpb.MsgProp.Enum(), From: new(raftID(n.options.ID)), To: new(n.role.leader), Context: data})
	n.flush()
}

func (n *Node) relayed(data []byte) {
	if n.options.Relay != nil {
		n.options.Relay.Relayed(data)
	}
}

func (n *Node) loseTouch() {
	if n.options.Relay != nil {
		n.options.Relay.LostTouch()
	}
}
