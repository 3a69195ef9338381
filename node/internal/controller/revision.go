package controller

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// revision is what is wanted of one partition. Every change of a partition is
// one, and decide derives the leader, the ELR and the epochs from it.
type revision struct {
	isr      []int32
	recovery metadata.RecoveryState

	leaving        int32 // a broker that must not lead though the image has it active, or NoLeader
	leavingUnclean bool  // and that must not be in the ELR

	restorePreferred bool
	allowUnclean     bool
}

// policy is what a topic's settings say about its partitions.
type policy struct {
	minISR  int32
	unclean bool
}

func (d *decider) policyOf(topic *metadata.Topic) policy {
	settings, err := d.settings.Topic.With(topic.Configs)
	sim.Assert(err == nil, "a topic's settings were checked when it got them")
	return policy{settings.MinInsyncReplicas, settings.UncleanLeaderElection}
}

func (p policy) effectiveMinISR(replicas []int32) int32 { return min(p.minISR, int32(len(replicas))) }

func isLeaderless(p *metadata.Partition) bool { return p.Leader == metadata.NoLeader }

// reviseWhere revises each partition that matches.
func (d *decider) reviseWhere(matches func(*metadata.Partition) bool, want func(*revision)) {
	for _, topic := range d.image.Topics() {
		var rules policy
		for index := range topic.Partitions {
			if !matches(&topic.Partitions[index]) {
				continue
			}
			if rules == (policy{}) {
				rules = d.policyOf(topic)
			}
			d.revise(topic, int32(index), rules, want)
		}
	}
}

// revise lets want alter a revision that asks for nothing, writes the outcome,
// and reports whether that is a change.
func (d *decider) revise(topic *metadata.Topic, index int32, rules policy, want func(*revision)) bool {
	old := topic.Partitions[index]
	r := revision{isr: old.ISR, recovery: old.Recovery, leaving: metadata.NoLeader, allowUnclean: rules.unclean}
	want(&r)
	minISR := rules.effectiveMinISR(old.Replicas)
	next, election := d.decide(&old, &r, minISR)
	if next.Leader == old.Leader && next.Recovery == old.Recovery && slices.Equal(next.ISR, old.ISR) && slices.Equal(next.ELR, old.ELR) {
		return false
	}
	next.PartitionEpoch++
	d.write(&metadata.SetPartition{TopicID: topic.ID, Index: index, Partition: next, MinISR: minISR, Election: election})
	return true
}

func (d *decider) decide(old *metadata.Partition, r *revision, minISR int32) (metadata.Partition, event.Election) {
	tracksELR := d.settings.EligibleLeaderReplicas
	next := *old
	next.ISR, next.ELR, next.Recovery = r.isr, nil, r.recovery
	if tracksELR && len(r.isr) < int(minISR) {
		// The high watermark stands still now, so whoever drops out keeps all that is committed.
		next.ELR = slices.DeleteFunc(slices.Concat(old.ELR, old.ISR), func(id int32) bool {
			return slices.Contains(r.isr, id) || r.leavingUnclean && id == r.leaving
		})
		slices.Sort(next.ELR)
	}

	leader, election := d.elect(&next, r)
	switch election {
	case event.EligibleElection:
		next.ISR, next.ELR = []int32{leader}, without(next.ELR, leader)
	case event.LastKnownElection, event.UncleanElection:
		next.ISR, next.ELR, next.Recovery = []int32{leader}, nil, metadata.Recovering
	}
	if len(next.ISR) == 0 && !tracksELR {
		next.ISR = old.ISR // its last member is the only safe leader there will be
	}

	// Only a change of leader starts an epoch; since KAFKA-15021 a shrinking ISR does not.
	if leader != old.Leader {
		next.Leader, next.LeaderEpoch, next.LastKnownELR = leader, old.LeaderEpoch+1, nil
		if leader == metadata.NoLeader && tracksELR {
			next.LastKnownELR = []int32{old.Leader}
		}
	}
	return next, election
}

// elect picks the safest leader for a partition that has its new ISR and ELR.
func (d *decider) elect(p *metadata.Partition, r *revision) (int32, event.Election) {
	firstOf := func(candidates []int32) int32 {
		for _, id := range p.Replicas {
			if id != r.leaving && slices.Contains(candidates, id) && d.isActive(id) {
				return id
			}
		}
		return metadata.NoLeader
	}

	candidates, election := p.ISR, event.CleanElection
	switch {
	case len(p.ISR) > 0:
	case len(p.ELR) > 0:
		candidates, election = p.ELR, event.EligibleElection
	default:
		candidates, election = p.LastKnownELR, event.LastKnownElection
	}
	leader := firstOf(candidates)
	canStay := slices.Contains(p.ISR, p.Leader) && p.Leader != r.leaving && d.isActive(p.Leader)
	switch {
	case canStay && r.restorePreferred && leader == p.Replicas[0] && leader != p.Leader:
		return leader, event.PreferredElection
	case canStay:
		return p.Leader, event.NoElection
	case leader == metadata.NoLeader && r.allowUnclean:
		leader, election = firstOf(p.Replicas), event.UncleanElection
	}
	if leader == metadata.NoLeader {
		return leader, event.NoElection
	}
	return leader, election
}

// without returns a copy of ids that lacks one.
func without(ids []int32, id int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(other int32) bool { return other == id })
}

func hasDuplicates(ids []int32) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids)
}
