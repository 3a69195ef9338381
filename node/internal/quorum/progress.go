package quorum

// Holding is how much of the log a voter has, as far as the leader knows.
type Holding struct {
	// Known is false if the voter has less than the leader's snapshot, or has not been heard from.
	Known bool
	// Last is the voter's latest proposal, or nil if it has none beyond that snapshot.
	Last []byte
}

// Holding tells of one voter. Only a machine that leads may call it.
func (n *Node) Holding(id int32) Holding {
	index := n.raft.Status().Progress[raftID(id)].Match
	first, _ := n.store.FirstIndex() // it cannot fail in memory
	for ; index >= first; index-- {
		if entries, err := n.store.Entries(index, index+1, 0); err == nil && len(entries[0].Data) > 0 {
			return Holding{Known: true, Last: entries[0].Data}
		}
	}
	return Holding{Known: index == first-1}
}
