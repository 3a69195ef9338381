package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// blameGone explains a record that was acknowledged or read at an offset, and is no longer there.
func (t *trial) blameGone(e checker.Evidence) blame {
	if e.Function == history.OpSend && e.Acks == history.AcksNone {
		return blame{cause: CauseSettings, advice: []string{adviseAcksAll}, story: func() []string {
			var s story
			s.add(e.Completed, e.Process+" handed the record to the network and, with acks=0, asked for no answer")
			t.addStrikes(&s, e.Completed, e.Completed+time.Second, nil)
			return s.lines()
		}}
	}
	return t.blameDropped(e)
}

// blameReuse explains a disorder among offsets by a record that lost its place, which others then got.
func (t *trial) blameReuse(a checker.Anomaly) blame {
	if a.Kind == checker.InconsistentOffsets || a.Kind == checker.NonmonotonicSend || a.Kind == checker.Nonlinearizable {
		for _, evidence := range a.Witness {
			if b := t.blameDropped(evidence); b.cause != CauseBug {
				return b
			}
		}
	}
	// An end offset from before a cut lies beyond the records that came after it.
	if a.Kind == checker.Nonlinearizable && a.Witness[0].Function == history.OpSend && a.Witness[1].Function == history.OpEndOffset {
		if sent, end := a.Witness[0], a.Witness[1]; sent.Offset < end.Offset {
			return t.blameLoss(a.Partition, end.Offset-1, sent.Completed)
		}
	}
	return blameBug()
}

// blameDropped explains why a later leader lacked the batch that the evidence is about.
// That may be any of several: two leaders can give one offset to the same producer,
// and unclean ones can commit rival batches in turn.
func (t *trial) blameDropped(e checker.Evidence) blame {
	b := blameBug()
	for _, fate := range t.replication.Fates(e.Partition, e.Offset) {
		if fate.Dropped && mayShow(e, fate) {
			if later := t.blameFate(e.Partition, fate); later.cause != CauseBug || b.cause == CauseBug {
				b = later
			}
		}
	}
	return b
}

func (t *trial) blameFate(partition event.Partition, fate checker.Fate) blame {
	b := blameBug()
	switch {
	case fate.Committed:
		b = t.blameLeadership(partition, fate)
	case fate.Request.Acks == int16(history.AcksLeader):
		b = blame{cause: CauseSettings, advice: []string{adviseAcksAll}}
	}
	b.story = func() []string { return t.tellDrop(partition, fate) }
	return b
}

// blameLoss explains the latest cut of the committed log, before a time, that took away the offset.
func (t *trial) blameLoss(partition event.Partition, offset int64, before time.Duration) blame {
	for _, loss := range slices.Backward(t.replication.Losses()) {
		if loss.Partition != partition || loss.By.Time > before || loss.OffsetLast < offset {
			continue
		}
		for _, fate := range slices.Backward(t.replication.Fates(partition, loss.Offset)) {
			if fate.Committed && fate.CommittedAt <= loss.Time && fate.Epoch < loss.By.Epoch {
				fate.Dropped, fate.DroppedBy = true, loss.By // although a later unclean leader may have brought it back
				b := t.blameLeadership(partition, fate)
				b.story = func() []string { return t.tellDrop(partition, fate) }
				return b
			}
		}
	}
	return blameBug()
}

// blameLowerEnd explains an end offset that went back. An unclean leader can give
// one without cutting any log, if its successor has taken over before it.
func (t *trial) blameLowerEnd(a checker.Anomaly) blame {
	later, earlier := a.Witness[0], a.Witness[1]
	b := t.blameLoss(a.Partition, later.Offset, a.Time)
	elected, found := firstEntry(t.chronicle, 0, a.Time, func(e event.PartitionChanged) bool {
		return e.Partition == a.Partition && e.Election == event.UncleanElection && earlier.Epoch < e.LeaderEpoch && e.LeaderEpoch == later.Epoch
	})
	if b.cause != CauseBug || !found {
		return b
	}
	return blame{cause: CauseSettings, advice: []string{adviseCleanOnly}, story: func() []string {
		return story{{elected.Time, fmt.Sprintf("the leader that gave the lower end won an unclean election, for epoch %d", later.Epoch)}}.lines()
	}}
}

// blameUnnoticedCut explains a consumer that read on after a cut. It asks a new leader
// where its last record's epoch ends, and looks only at the offset in the answer. So
// it notices nothing if an unclean leader brings back a longer log of an older epoch.
func (t *trial) blameUnnoticedCut(a checker.Anomaly) blame {
	last := a.Witness[1]
	fates := t.replication.Fates(a.Partition, last.Offset)
	for _, read := range fates {
		restored := func(f checker.Fate) bool { return f.Epoch < read.Epoch && (!f.Dropped || f.DroppedBy.Time > a.Time) }
		if last.Function == history.OpPoll && mayShow(last, read) && slices.ContainsFunc(fates, restored) {
			return t.blameLoss(a.Partition, last.Offset, a.Time).followedBy(func(s *story) {
				s.add(a.Time, fmt.Sprintf("%s read on and noticed nothing, since an epoch older than its own, %d, reached as far as it had read", last.Process, read.Epoch))
			})
		}
	}
	return blameBug()
}

// blameLeadership explains why a leader took over without a committed batch.
func (t *trial) blameLeadership(partition event.Partition, fate checker.Fate) blame {
	by, replicas := fate.DroppedBy, t.chronicle.stateAt(partition, fate.CommittedAt).Replicas
	settings := func(advice ...string) blame { return blame{cause: CauseSettings, advice: advice} }
	switch {
	case !by.Unsafe:
		return blameBug()
	case by.Election == event.UncleanElection:
		return settings(adviseCleanOnly)
	case !by.LostData:
		return blameBug()
	case len(replicas) == 1 && t.scenario.Cluster.Brokers < 3:
		return settings(adviseBrokers, adviseReplicas, adviseMinISR)
	case len(replicas) == 1:
		return settings(adviseReplicas, adviseMinISR)
	}
	if destroyers := t.excesses(replicas, by.Time); len(destroyers) > 0 {
		b := blame{cause: CauseFaults}
		if !slices.ContainsFunc(destroyers, func(s nemesis.Strike) bool {
			return s.Fault.Kind == nemesis.DiskReplace || s.Fault.Kind == nemesis.BitRot
		}) {
			b.advice = []string{adviseFlush}
		}
		return b
	}
	switch {
	case fate.MinISR < 2:
		return settings(adviseMinISR)
	case !t.scenario.Broker.EligibleLeaderReplicas:
		return settings(t.orKRaft(adviseELR))
	case t.electedUncleanly(partition, fate.CommittedAt, by.Time): // which left one replica where the ELR had held others
		return settings(adviseCleanOnly)
	default:
		return blameBug()
	}
}

func (t *trial) electedUncleanly(partition event.Partition, from, to time.Duration) bool {
	_, found := firstEntry(t.chronicle, from, to, func(e event.PartitionChanged) bool {
		return e.Partition == partition && e.Election == event.UncleanElection
	})
	return found
}

// excesses lists the faults on the replicas, before a time, that went beyond Kafka's promise.
func (t *trial) excesses(replicas []int32, before time.Duration) []nemesis.Strike {
	return slices.DeleteFunc(slices.Clone(t.nemesis.Strikes()), func(s nemesis.Strike) bool {
		return s.Beyond == "" || s.Time > before || s.Fault.Kind == nemesis.ClockSkew || !struck(s, replicas)
	})
}

func struck(strike nemesis.Strike, nodes []int32) bool {
	return slices.ContainsFunc(nodes, func(id int32) bool { return slices.Contains(strike.Machines, nodeName(id)) })
}
