package nemesis

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// aim finds the machines that a valid target stands for at this moment.
func (n *Nemesis) aim(target Target, at moment, random *sim.Rand) []*sim.Machine {
	selectors, _ := target.selectors()
	var names []string
	for _, s := range selectors {
		if group, ok := n.setting.Stage.group(s.word); ok {
			names = append(names, group...)
		}
		if s.word == roleRegistryLeader {
			names = append(names, n.setting.RegistryLeader())
		}
		for _, id := range n.holdersOf(s, at, random) {
			if id != event.NoLeader {
				names = append(names, n.nameOf(n.view.server(id).node.Machine()))
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(n.machines), func(m *sim.Machine) bool {
		inRack := slices.Contains(selectors, selector{word: m.Rack()}) && !slices.Contains(n.setting.Stage.Clients, n.nameOf(m))
		return !slices.Contains(names, n.nameOf(m)) && !inRack
	})
}

// holdersOf returns the nodes that have the selector's role, if it names one.
func (n *Nemesis) holdersOf(s selector, at moment, random *sim.Rand) []int32 {
	if s.partition == (event.Partition{}) {
		s.partition = at.partition
	}
	p := n.view.byName[s.partition]
	switch {
	case s.word == roleController:
		return []int32{n.view.controller}
	case s.word == roleZooKeeperLeader:
		return []int32{n.view.ensembleLeader}
	case s.word == roleGroups:
		return n.view.coordinator(event.OffsetsTopic, random)
	case s.word == roleTransactions:
		return n.view.coordinator(event.TransactionsTopic, random)
	case s.word == roleSubject:
		return []int32{at.subject}
	case !s.isPartitionRole() || p == nil:
		return nil
	case s.word == roleLeader:
		return []int32{p.Leader}
	case s.word == roleISR:
		return p.ISR
	}
	followers := slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return id == p.Leader })
	if s.word == roleFollower && len(followers) > 0 {
		return []int32{sim.Pick(random, followers)}
	}
	return followers
}

func (n *Nemesis) serversOf(machines []*sim.Machine) []*server {
	return slices.DeleteFunc(slices.Clone(n.view.servers), func(s *server) bool { return !slices.Contains(machines, s.node.Machine()) })
}
