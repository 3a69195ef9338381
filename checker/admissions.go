package checker

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
)

// The invariants in this file are about whose word may count. Each breaks a few
// faults before a replica lacks a record.

// checkAdmissions asks whether the broker that a leader vouched for is still the one that joins (KIP-903).
func (p *partitionModel) checkAdmissions(e event.PartitionChanged) {
	for _, broker := range e.ISR {
		if e.Election != event.NoElection || e.Leader == event.NoLeader || slices.Contains(p.state().ISR, broker) {
			continue
		}
		if proposedAt := p.replica(broker).proposedAt; 0 < proposedAt && proposedAt < p.checker.incarnatedAt[broker] {
			p.violate(StaleISRProposal, e.LeaderEpoch, nil, broker)
		}
	}
}

// checkFenced spares a partition without a leader: unless there is an ELR, its ISR keeps its last member.
func (p *partitionModel) checkFenced() {
	state := p.state()
	for _, broker := range state.Replicas {
		replica := p.replica(broker)
		fenced := p.checker.fenced[broker] && state.Leader != event.NoLeader && slices.Contains(state.ISR, broker)
		if fenced && !replica.fenced {
			p.violate(FencedInISR, state.LeaderEpoch, nil, broker)
		}
		replica.fenced = fenced
	}
}

// registered asks whether a claim of a clean shutdown covers a log that may still have a torn tail.
func (p *partitionModel) registered(replica *replicaModel, clean bool) {
	held := replica.opened && !replica.removed
	if clean && held && replica.unrecovered {
		p.violate(SkippedRecovery, p.state().LeaderEpoch, nil, replica.broker)
	}
	replica.unrecovered = held && !clean
}

// checkCredit asks whether a leader committed on the word of a follower that had
// not heard of its election, and so had not compared their logs since (KIP-320).
func (p *partitionModel) checkCredit(leader *replicaModel, epoch int32) {
	state := p.state()
	if state.LeaderEpoch != epoch {
		return
	}
	for _, broker := range state.ISR {
		if follower := p.replica(broker); follower != leader && follower.following && follower.epochFollowed < p.epochElected {
			follower.following = false // until it hears of an epoch, so that it is reported once
			p.violate(UnfencedFollower, epoch, nil, broker)
		}
	}
}
