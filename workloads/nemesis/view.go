package nemesis

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// view is the cluster as its events show it.
type view struct {
	servers        []*server // by node id, from 1
	controller     int32     // the latest elected, or event.NoLeader
	ensembleLeader int32     // likewise
	partitions     []*partitionView
	byName         map[event.Partition]*partitionView
}

type partitionView struct {
	event.PartitionChanged
	replicationFactor int  // at creation; a reassignment has more replicas for a while
	inUse             bool // it is the workload's, or holds a group or a transaction
	// Replicas that stopped uncleanly, and those of them that may have lost
	// data, until each is back in the ISR.
	unclean, destroyed []int32
}

func (v *view) server(id int32) *server { return v.servers[id-1] }

// observe returns the state that a PartitionChanged replaces.
func (v *view) observe(entry event.Entry) (before event.PartitionChanged) {
	switch e := entry.Event.(type) {
	case event.ControllerElected:
		v.controller = entry.Node
	case event.EnsembleElected:
		v.ensembleLeader = entry.Node
	case event.NodeStopped:
		s := v.server(entry.Node)
		unproven := s.registered && !s.serving && !s.ephemeral // it has a new epoch, which its logs may not know
		if s.stopped(); !e.Clean || unproven {
			v.noteUnclean(entry.Node)
		}
	case event.BrokerRegistered:
		s := v.server(e.Broker)
		s.registered, s.serving, s.ephemeral = s.node.Running(), false, e.Ephemeral
		if !e.Clean && !e.Ephemeral {
			v.noteUnclean(e.Broker)
		}
	case event.BrokerUnfenced:
		s := v.server(e.Broker)
		s.serving = s.registered
		for _, p := range v.partitions {
			v.forgive(p)
		}
	case event.GroupRebalanced:
		v.noteUse(e.Partition)
	case event.TransactionChanged:
		v.noteUse(e.Partition)
	case event.TopicDeleted:
		v.partitions = slices.DeleteFunc(v.partitions, func(p *partitionView) bool {
			if p.Partition.Topic == e.Topic {
				delete(v.byName, p.Partition)
			}
			return p.Partition.Topic == e.Topic
		})
	case event.PartitionChanged:
		p := v.byName[e.Partition]
		if p == nil {
			p = &partitionView{replicationFactor: len(e.Replicas), inUse: !e.Partition.IsInternal()}
			v.partitions, v.byName[e.Partition] = append(v.partitions, p), p
		}
		before, p.PartitionChanged = p.PartitionChanged, e
		v.forgive(p)
	}
	return before
}

func (v *view) noteUse(name event.Partition) {
	if p := v.byName[name]; p != nil { // a coordinator may not know yet that its topic was deleted
		p.inUse = true
	}
}

func (v *view) inUse() []*partitionView {
	return slices.DeleteFunc(slices.Clone(v.partitions), func(p *partitionView) bool { return !p.inUse })
}

// coordinator picks the leader of a partition of the internal topic that is in use, if there is one.
func (v *view) coordinator(topic string, random *sim.Rand) []int32 {
	busy := slices.DeleteFunc(v.inUse(), func(p *partitionView) bool { return p.Partition.Topic != topic })
	if len(busy) == 0 {
		return nil
	}
	return []int32{sim.Pick(random, busy).Leader}
}

func (v *view) noteUnclean(id int32) {
	for _, p := range v.partitions {
		if slices.Contains(p.Replicas, id) && !slices.Contains(p.unclean, id) {
			p.unclean = append(p.unclean, id)
		}
	}
}

func (v *view) noteDestroyed(s *server) {
	id := s.node.ID()
	v.noteUnclean(id)
	for _, p := range v.partitions {
		if slices.Contains(p.Replicas, id) && !slices.Contains(p.destroyed, id) {
			p.destroyed = append(p.destroyed, id)
		}
	}
}

// forgive clears the replicas that are back in the ISR. A dead incarnation
// stays in it for a while, so only one that has registered since counts.
func (v *view) forgive(p *partitionView) {
	back := func(id int32) bool { return v.server(id).serving && slices.Contains(p.ISR, id) }
	p.unclean, p.destroyed = slices.DeleteFunc(p.unclean, back), slices.DeleteFunc(p.destroyed, back)
}
