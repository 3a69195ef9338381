package controller

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// site is a broker while replicas are being placed.
type site struct {
	id        int32
	rack      int // its number
	fenced    int // 1 or 0
	followers int // placed on it so far
}

// place assigns replicas with Kafka's priorities: spread each partition over
// the racks, then avoid fenced brokers, then even out the load. Leadership goes
// round the unfenced brokers, of which there is at least one.
func place(brokers []*metadata.Broker, partitions, factor int, random *sim.Rand) [][]int32 {
	sites := stripe(brokers, random)
	leaders := slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return s.fenced > 0 })
	assignment := make([][]int32, partitions)
	for index := range assignment {
		leader := leaders[index%len(leaders)]
		// Each round starts further along, so that a leader's successors differ.
		start := (slices.Index(sites, leader) + 1 + index/len(leaders)) % len(sites)
		assignment[index] = pickReplicas(leader, slices.Concat(sites[start:], sites[:start]), factor)
	}
	return assignment
}

// stripe shuffles the brokers and then takes one from each rack in turn.
func stripe(brokers []*metadata.Broker, random *sim.Rand) (sites []*site) {
	brokers = slices.Clone(brokers)
	sim.Shuffle(random, brokers)
	rackNumbers, rackSizes, turns := map[string]int{}, make([]int, len(brokers)), map[*site]int{}
	for _, broker := range brokers {
		if _, known := rackNumbers[broker.Rack]; !known {
			rackNumbers[broker.Rack] = len(rackNumbers)
		}
		s := &site{id: broker.ID, rack: rackNumbers[broker.Rack]}
		if broker.Fenced {
			s.fenced = 1
		}
		turns[s] = rackSizes[s.rack]
		rackSizes[s.rack]++
		sites = append(sites, s)
	}
	slices.SortFunc(sites, func(a, b *site) int { return cmp.Or(turns[a]-turns[b], a.rack-b.rack) })
	return sites
}

// pickReplicas uses up candidates, of which the earlier wins a tie.
func pickReplicas(leader *site, candidates []*site, factor int) (replicas []int32) {
	inRack := make([]int, len(candidates))
	for picked := leader; ; picked.followers++ {
		if replicas = append(replicas, picked.id); len(replicas) == factor {
			return slices.Clip(replicas)
		}
		inRack[picked.rack]++
		candidates = slices.DeleteFunc(candidates, func(s *site) bool { return s == picked })
		picked = slices.MinFunc(candidates, func(a, b *site) int {
			return cmp.Or(inRack[a.rack]-inRack[b.rack], a.fenced-b.fenced, a.followers-b.followers)
		})
	}
}
