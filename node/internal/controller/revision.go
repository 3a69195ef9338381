package controller

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// revision is what is wanted of one partition. Every change of a partition is
// one, and decide derives the leader, the ELR and the epochs from it.
type revision struct {
	replicas, adding, removing []int32

	isr      []int32
	recovery metadata.RecoveryState

	leaving        int32 // a broker that must not lead though the image has it active, or NoLeader
	leavingUnclean bool  // and that must not be in the ELR

	restorePreferred bool
	allowUnclean     bool

	forgetELR bool
	// restate starts a partition epoch even if nothing else changes, so that a
	// leader must learn of a new minimum ISR before it can shrink its ISR.
	restate bool

	byLeader bool // the partition's leader asked for it, and will learn of it from the answer
}

// policy is what a topic's settings say about its partitions.
type policy struct {
	minISR  int32
	unclean bool
}

func (d *decider) policyOf(topic *metadata.Topic) policy {
	settings := topic.Settings(new(d.topicDefaults()))
	return policy{settings.MinInsyncReplicas, settings.UncleanLeaderElection}
}

func (p policy) effectiveMinISR(replicas []int32) int32 { return min(p.minISR, int32(len(replicas))) }

func isLeaderless(p *metadata.Partition) bool { return p.Leader == metadata.NoLeader }

// reviseWhere revises each partition that matches.
func (d *decider) reviseWhere(matches func(*metadata.Partition) bool, want func(*revision)) {
	for _, topic := range d.image.Topics() {
		for index := range topic.Partitions {
			if matches(&topic.Partitions[index]) {
				d.revise(topic, int32(index), want)
			}
		}
	}
}

// revise lets want alter a revision that asks for nothing, writes the outcome,
// and reports whether that is a change.
func (d *decider) revise(topic *metadata.Topic, index int32, want func(*revision)) bool {
	old, rules := topic.Partitions[index], d.policyOf(topic)
	r := revision{
		replicas: old.Replicas, adding: old.Adding, removing: old.Removing,
		isr: old.ISR, recovery: old.Recovery, leaving: metadata.NoLeader, allowUnclean: rules.unclean,
	}
	want(&r)
	r.completeReassignment()
	minISR := rules.effectiveMinISR(r.replicas)
	next, election := d.decide(&old, &r, minISR)
	if !r.restate && isSame(&old, &next) {
		return false
	}
	if d.pushes() && !r.byLeader {
		next.LeaderEpoch = old.LeaderEpoch + 1 // brokers heed a pushed state only for its new epoch
	}
	next.PartitionEpoch++
	d.write(&metadata.SetPartition{TopicID: topic.ID, Index: index, Partition: next, MinISR: minISR, Election: election})
	return true
}

func isSame(a, b *metadata.Partition) bool {
	return a.Leader == b.Leader && a.Recovery == b.Recovery &&
		slices.Equal(a.ISR, b.ISR) && slices.Equal(a.ELR, b.ELR) && slices.Equal(a.LastKnownELR, b.LastKnownELR) &&
		slices.Equal(a.Replicas, b.Replicas) && slices.Equal(a.Adding, b.Adding) && slices.Equal(a.Removing, b.Removing)
}

func (d *decider) decide(old *metadata.Partition, r *revision, minISR int32) (metadata.Partition, event.Election) {
	tracksELR := d.settings.EligibleLeaderReplicas
	next := *old
	next.Replicas, next.Adding, next.Removing = r.replicas, r.adding, r.removing
	next.ISR, next.ELR, next.Recovery = r.isr, nil, r.recovery
	if r.forgetELR {
		next.LastKnownELR = nil
	} else if tracksELR && len(r.isr) < int(minISR) {
		// The high watermark stands still now, so whoever drops out keeps all that is committed.
		next.ELR = slices.DeleteFunc(slices.Concat(old.ELR, old.ISR), func(id int32) bool {
			return slices.Contains(r.isr, id) || r.leavingUnclean && id == r.leaving
		})
		slices.Sort(next.ELR)
	}
	removed := minus(old.Replicas, r.replicas) // they delete their logs
	next.ELR = minus(next.ELR, removed)

	leader, election := d.elect(&next, r)
	switch election {
	case event.EligibleElection:
		next.ISR, next.ELR = []int32{leader}, without(next.ELR, leader)
	case event.LastKnownElection, event.UncleanElection:
		next.ISR, next.ELR, next.Recovery = []int32{leader}, nil, metadata.Recovering
	}
	if len(next.ISR) == 0 && !tracksELR {
		next.ISR = minus(old.ISR, removed) // its last member is the only safe leader there will be
	}

	// Since KAFKA-15021 a shrinking ISR starts no epoch. The loss of a replica
	// does, so that the leader forgets how far that one had come.
	if leader != old.Leader || len(removed) > 0 {
		next.LeaderEpoch++
	}
	if leader != old.Leader {
		next.Leader, next.LastKnownELR = leader, nil
		if leader == metadata.NoLeader && tracksELR {
			next.LastKnownELR = []int32{old.Leader}
		}
	}
	next.LastKnownELR = minus(next.LastKnownELR, removed)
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
	canStay := slices.Contains(p.ISR, p.Leader) && p.Leader != r.leaving && d.mayKeepLeading(p.Leader)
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

// minus returns the ids that are not among the others, in a slice of their own.
func minus(ids, others []int32) (rest []int32) {
	for _, id := range ids {
		if !slices.Contains(others, id) {
			rest = append(rest, id)
		}
	}
	return rest
}

func without(ids []int32, id int32) []int32 { return minus(ids, []int32{id}) }

func hasDuplicates(ids []int32) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids)
}
