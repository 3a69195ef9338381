package checker

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// partitionModel is what the events say about one partition.
type partitionModel struct {
	checker   *Replication
	name      event.Partition
	deleted   bool
	recreated bool // its name was used before, so slow brokers may still report on the old topic

	tree      batchTree
	replicas  []*replicaModel
	lineage   path // the log of the latest leader, as it wrote it
	committed path

	states      []event.PartitionChanged // the controller's decisions, in order
	leaderships []Leadership             // those that took effect, by rising epoch
	leaders     map[int32]int32          // by epoch
	// epochUnclean is the epoch of the latest election that may lose data. Until a
	// leadership reaches it, nobody knows how much of the committed log remains.
	epochUnclean int32
	// epochCut is the epoch of the latest leadership that was unsafe or cut the
	// committed log. A replica in an older epoch may still be on the old lineage.
	epochCut int32

	epochElected int32 // in which the present leader came in

	watermarkMax int64 // the highest that any leader had
	compactedEnd int64 // some replica has compacted its log below this offset
	trimmedEnd   int64 // some replica has deleted all below this offset

	lowestBatches map[sequenceRun]lowestBatch
}

// replicaModel is one broker's copy of a partition. A broker that is down keeps
// its last known log.
type replicaModel struct {
	broker      int32
	log         path
	opened      bool
	unrecovered bool // its broker has registered after an unclean stop, and not opened it since
	removed     bool // it was reassigned away, so its log may be deleted before it is opened again
	// formerTip is the tip before the latest truncation, which a power loss can undo.
	formerTip     batchID
	lostData      bool // it came back shorter at lostDataAt, and has not caught up or led since
	lostDataAt    time.Duration
	proposedAt    time.Duration // when a leader last asked to add it to the ISR; zero if none has
	epochFollowed int32         // the latest that it has heard of without leading it, if following is set
	following     bool
	epochLed      int32 // the latest epoch that it claimed to lead, or none

	lacking, diverged, fenced bool // it has been reported, and is still in the wrong
}

func newPartitionModel(checker *Replication, name event.Partition) *partitionModel {
	return &partitionModel{
		checker: checker, name: name, tree: newBatchTree(), leaders: map[int32]int32{},
		states: []event.PartitionChanged{{Leader: event.NoLeader, LeaderEpoch: none}}, epochUnclean: none, epochCut: none,
		lowestBatches: map[sequenceRun]lowestBatch{},
	}
}

func (p *partitionModel) state() *event.PartitionChanged { return &p.states[len(p.states)-1] }

func (p *partitionModel) replica(broker int32) *replicaModel {
	for _, replica := range p.replicas {
		if replica.broker == broker {
			return replica
		}
	}
	replica := &replicaModel{broker: broker, epochLed: none}
	p.replicas = append(p.replicas, replica)
	return replica
}

func (p *partitionModel) appended(replica *replicaModel, e event.Appended) {
	replica.log = p.tree.below(replica.log, e.BaseOffset)
	if !e.AsLeader {
		p.forgetTrimmed(replica)
	} else if e.Epoch != replica.epochLed {
		p.becameLeader(replica, e.Epoch)
	}
	if e.AsLeader || p.tree.end(replica.log) >= p.compactedEnd || !p.copyCompacted(replica, e) {
		replica.log = append(replica.log, p.tree.extend(replica.log.tip(), e))
	}
	if e.AsLeader {
		p.appendedAsLeader(replica, p.tree.at(replica.log.tip()))
	} else if replica.lostData && replica.log.holds(p.committed) {
		replica.lostData = false
	}
}

func (p *partitionModel) produced(replica *replicaModel, e event.Produced) {
	p.checkSequence(replica, e)
	if b := p.tree.at(replica.log.tip()); !e.Duplicate && b.base == e.Offset {
		b.request = Request{
			Client: e.Client, ProducerID: e.ProducerID, CorrelationID: e.CorrelationID,
			Sequence: e.Sequence, ProducerEpoch: e.ProducerEpoch, Acks: e.Acks,
		}
	}
}

func (p *partitionModel) truncated(replica *replicaModel, to int64) {
	if to < p.tree.end(replica.log) {
		replica.formerTip = replica.log.tip()
		replica.log = p.tree.below(replica.log, to)
		p.checkMembers()
	}
}

// logRestarted credits a replica with the prefix that its leader no longer has.
func (p *partitionModel) logRestarted(replica *replicaModel, offset int64) {
	replica.log = append(replica.log[:0], p.tree.below(p.lineage, offset)...)
}

func (p *partitionModel) logOpened(replica *replicaModel, start, end int64) {
	if p.recreated && !replica.opened && end > 0 {
		return // this is the log of the deleted topic
	}
	replica.opened, replica.unrecovered = true, false
	switch known := p.tree.end(replica.log); {
	case end < known && replica.removed:
		replica.log = p.tree.below(replica.log, end)
	case end < known:
		replica.log = p.tree.below(replica.log, end)
		replica.lostData, replica.lostDataAt = true, p.checker.now
	case end > known && p.tree.at(replica.formerTip).last+1 >= end:
		replica.log = p.tree.below(p.tree.pathTo(replica.formerTip), end)
	}
	replica.removed = replica.removed && !slices.Contains(p.state().Replicas, replica.broker)
	// What cannot be accounted for becomes a batch that equals no other.
	if known := p.tree.end(replica.log); known < end && start == end {
		p.logRestarted(replica, start)
	} else if known < end {
		unknown := event.Appended{BaseOffset: known, LastOffset: end - 1, Epoch: none, CRC: uint32(replica.broker)}
		replica.log = append(replica.log, p.tree.extend(replica.log.tip(), unknown))
	}
}

func (p *partitionModel) watermarkAdvanced(replica *replicaModel, e event.WatermarkAdvanced) {
	if !e.AsLeader {
		p.forgetTrimmed(replica)
	}
	prefix := p.tree.below(replica.log, e.Offset)
	if e.Epoch >= p.epochCut {
		p.checkAgreement(replica, prefix, e.Epoch)
	}
	if e.AsLeader {
		p.checkCredit(replica, e.Epoch)
		p.watermarkMax = max(p.watermarkMax, e.Offset)
		p.commit(prefix, e.Epoch)
	}
}

// checkAgreement compares a replica's log below its watermark with the committed log.
func (p *partitionModel) checkAgreement(replica *replicaModel, prefix path, epoch int32) {
	overlap := prefix[:min(len(prefix), len(p.committed))]
	diverged := !p.committed.holds(overlap)
	if diverged && !replica.diverged {
		p.violate(ReplicaDivergence, epoch, overlap[overlap.shared(p.committed):], replica.broker)
	}
	replica.diverged = diverged
}

// checkMembers asks whether all that could be elected cleanly hold the committed log.
func (p *partitionModel) checkMembers() {
	if len(p.committed) == 0 || p.epochUnclean > p.epochLed() {
		return
	}
	state := p.state()
	for _, brokers := range [...][]int32{state.ISR, state.ELR} {
		for _, broker := range brokers {
			replica := p.replica(broker)
			if broker != state.Leader && p.trimmedEnd > 0 {
				p.forgetTrimmed(replica)
			}
			if replica.log.holds(p.committed) {
				replica.lacking = false
			} else if !replica.lacking && !p.excused(replica) {
				replica.lacking = true
				p.violate(ReplicaLacksCommitted, state.LeaderEpoch, p.committed[replica.log.shared(p.committed):], broker)
			}
		}
	}
}

// excused tells whether a replica lost data and the controller cannot have acted
// on it: the broker has yet to register, or the ISR has nobody else.
func (p *partitionModel) excused(replica *replicaModel) bool {
	if !replica.lostData {
		return false
	}
	registeredAt, now := p.checker.registeredAt[replica.broker], p.checker.now
	return registeredAt == never || registeredAt == now && p.checker.unsettled ||
		slices.Equal(p.state().ISR, []int32{replica.broker})
}

// violate reports an anomaly, at the offsets of the batches if there are any.
func (p *partitionModel) violate(kind Kind, epoch int32, batches path, brokers ...int32) {
	first, last := history.NoOffset, history.NoOffset
	if len(batches) > 0 {
		first, last = p.tree.at(batches[0]).base, p.tree.at(batches.tip()).last
	}
	p.violateAt(kind, epoch, first, last, brokers...)
}

func (p *partitionModel) violateAt(kind Kind, epoch int32, first, last int64, brokers ...int32) {
	p.checker.anomalies = append(p.checker.anomalies, Anomaly{
		Kind: kind, Count: 1, Partition: p.name, Offset: first, OffsetLast: last,
		Time: p.checker.now, Brokers: brokers, Epoch: epoch,
	})
}
