package checker

import (
	"slices"
	"sort"

	"github.com/kafsim/kafsim/node/event"
)

func mayLoseData(election event.Election) bool {
	return election == event.UncleanElection || election == event.LastKnownElection
}

func (p *partitionModel) changed(e event.PartitionChanged) {
	for _, broker := range p.state().Replicas {
		if !slices.Contains(e.Replicas, broker) {
			p.replica(broker).removed = true
		}
	}
	p.checkAdmissions(e)
	if e.Leader != p.state().Leader {
		p.epochElected = e.LeaderEpoch
	}
	p.states = append(p.states, e)
	if e.Leader != event.NoLeader {
		p.claim(e.Leader, e.LeaderEpoch)
	}
	if mayLoseData(e.Election) {
		p.epochUnclean = e.LeaderEpoch
	}
}

// claim checks that an epoch has no other leader.
func (p *partitionModel) claim(broker, epoch int32) {
	if leader, claimed := p.leaders[epoch]; !claimed {
		p.leaders[epoch] = broker
	} else if leader != broker {
		p.violate(TwoLeaders, epoch, nil, broker, leader)
	}
}

// epochLed is the epoch of the latest leadership, or none.
func (p *partitionModel) epochLed() int32 {
	if len(p.leaderships) == 0 {
		return none
	}
	return p.leaderships[len(p.leaderships)-1].Epoch
}

// becameLeader makes a replica's log the partition's. That cannot be done at the
// election, since the replica may fetch or lose more before it hears of it.
func (p *partitionModel) becameLeader(replica *replicaModel, epoch int32) {
	p.claim(replica.broker, epoch)
	replica.epochLed = epoch
	if epoch < p.epochLed() {
		return
	}
	leadership := p.describeLeadership(replica, epoch)
	p.leaderships = append(p.leaderships, leadership)
	replica.lostData = false
	p.follow(replica.log)
	if leadership.Unsafe {
		p.epochCut = epoch
	}
	if kept := replica.log.shared(p.committed); kept < len(p.committed) {
		p.lose(p.committed[kept:], leadership)
		p.committed, p.epochCut = p.committed[:kept], epoch
	}
	p.checkMembers()
}

func (p *partitionModel) describeLeadership(replica *replicaModel, epoch int32) Leadership {
	leadership := Leadership{Time: p.checker.now, Leader: replica.broker, Epoch: epoch, LostData: replica.lostData}
	if replica.lostData {
		leadership.LostDataAt = replica.lostDataAt
	}
	for _, state := range slices.Backward(p.states) {
		if state.LeaderEpoch <= p.epochLed() {
			break
		}
		if state.LeaderEpoch > epoch || state.Election == event.NoElection {
			continue
		}
		unsafe := mayLoseData(state.Election) ||
			state.Election == event.CleanElection && replica.lostData && slices.Equal(state.ISR, []int32{replica.broker})
		if leadership.Election == event.NoElection || unsafe && leadership.Election != event.UncleanElection {
			leadership.Election = state.Election
		}
		leadership.Unsafe = leadership.Unsafe || unsafe
	}
	return leadership
}

// follow makes log the lineage. What it leaves behind is dropped by the latest leadership.
func (p *partitionModel) follow(log path) {
	shared := p.lineage.shared(log)
	for _, id := range p.lineage[shared:] {
		p.tree.at(id).droppedBy = int32(len(p.leaderships) - 1)
	}
	for _, id := range log[shared:] {
		p.tree.at(id).droppedBy = none
	}
	p.lineage = append(p.lineage[:shared], log[shared:]...)
}

func (p *partitionModel) appendedAsLeader(replica *replicaModel, b *batch) {
	b.leader, b.appendedAt = replica.broker, p.checker.now
	if b.epoch >= p.epochLed() {
		p.follow(replica.log)
	} else {
		b.droppedBy = int32(p.successor(b.epoch))
	}
}

// successor is the index of the first leadership after an epoch.
func (p *partitionModel) successor(epoch int32) int {
	return sort.Search(len(p.leaderships), func(i int) bool { return p.leaderships[i].Epoch > epoch })
}

// commit takes a prefix that a leader declared committed. If that leader had
// been deposed, its successors may have dropped some of it already.
func (p *partitionModel) commit(prefix path, epoch int32) {
	shared := prefix.shared(p.committed)
	var lost path
	for _, id := range prefix[shared:] {
		b := p.tree.at(id)
		if b.committedIn == none {
			b.committedIn, b.committedAt = int32(len(p.states)-1), p.checker.now
			if b.droppedBy != none {
				lost = append(lost, id)
			}
		}
	}
	if len(lost) > 0 {
		// If they were dropped before this epoch began, it is its successor that lacks them.
		by := max(int(p.tree.at(lost[0]).droppedBy), min(p.successor(epoch), len(p.leaderships)-1))
		for _, id := range lost {
			p.tree.at(id).droppedBy = max(p.tree.at(id).droppedBy, int32(by))
		}
		p.lose(lost, p.leaderships[by])
	}
	if live := prefix.shared(p.lineage); live > shared && (shared == len(p.committed) || epoch >= p.epochLed()) {
		p.committed = append(p.committed[:shared], prefix[shared:live]...)
		p.checkMembers()
	}
}

// lose records that a leadership dropped committed batches.
func (p *partitionModel) lose(batches path, by Leadership) {
	p.checker.losses = append(p.checker.losses, Loss{
		Partition: p.name, Offset: p.tree.at(batches[0]).base, OffsetLast: p.tree.at(batches.tip()).last,
		Time: p.checker.now, By: by,
	})
	if !by.Unsafe {
		p.violate(LeaderLacksCommitted, by.Epoch, batches, by.Leader)
	}
}

func (p *partitionModel) fates(offset int64) []Fate {
	var fates []Fate
	for _, id := range p.tree.covering(offset) {
		b := p.tree.at(id)
		if b.leader == event.NoLeader {
			continue
		}
		fate := Fate{
			Offset: b.base, OffsetLast: b.last, Leader: b.leader, Epoch: b.epoch,
			AppendedAt: b.appendedAt, Request: b.request,
		}
		if b.committedIn != none {
			state := &p.states[b.committedIn]
			fate.Committed, fate.CommittedAt, fate.ISR, fate.MinISR = true, b.committedAt, state.ISR, state.MinISR
		}
		if b.droppedBy != none {
			fate.Dropped, fate.DroppedBy = true, p.leaderships[b.droppedBy]
		}
		fates = append(fates, fate)
	}
	return fates
}
