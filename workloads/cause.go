package workloads

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// The settings that prevent anomalies, as arguments of --set.
const (
	adviseAcksAll     = "producer.acks=all"
	adviseIdempotence = "producer.enable.idempotence=true"
	adviseCleanOnly   = "topic.unclean.leader.election.enable=false"
	adviseReplicas    = "topic.replication.factor=3"
	adviseMinISR      = "topic.min.insync.replicas=2"
	adviseELR         = "broker.eligible.leader.replicas.version=1"
	adviseFlush       = "topic.flush.messages=1"
)

// blame is the cause of one anomaly. Anything that the witness's events do not
// explain is a bug, whatever the settings would allow.
type blame struct {
	cause  Cause
	advice []string
	ticket string
	story  func() []string // called for the few anomalies that are shown
}

func blameBug() blame { return blame{cause: CauseBug, story: func() []string { return nil }} }

func (t *trial) blame(a checker.Anomaly) blame {
	b := blameBug()
	switch a.Kind {
	case checker.LostWrite, checker.VanishedRead, checker.InconsistentOffsets, checker.MisplacedRecord:
		b = t.blameGone(a.Witness[0])
	case checker.EndOffsetRegression:
		b = t.blameLoss(a.Partition, a.Witness[0].Offset, a.Time)
	case checker.Duplicate:
		b = t.blameDuplicate(a)
	case checker.NonmonotonicSend:
		b = t.blameReordering(a)
	}
	for _, explain := range []func(checker.Anomaly) blame{t.blameGroups, t.blameTransactions, t.blameLifecycle, t.blameDamaged} {
		if b.cause != CauseBug {
			break
		}
		if other := explain(a); other.cause != CauseBug {
			b = other
		}
	}
	return b
}

// fateOf finds the batch that the evidence is about: the last that a leader
// appended at its offset before the operation completed.
func (t *trial) fateOf(e checker.Evidence) (checker.Fate, bool) {
	for _, fate := range slices.Backward(t.replication.Fates(e.Partition, e.Offset)) {
		matches := fate.Committed && fate.CommittedAt <= e.Completed
		if e.Function == history.OpSend {
			matches = fate.Request.Client == e.Process && e.Invoked <= fate.AppendedAt && fate.AppendedAt <= e.Completed
		}
		if matches {
			return fate, true
		}
	}
	return checker.Fate{}, false
}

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
	fate, found := t.fateOf(e)
	if !found || !fate.Dropped {
		return blameBug()
	}
	b := blameBug()
	switch {
	case fate.Committed:
		b = t.blameLeadership(e.Partition, fate)
	case fate.Request.Acks == int16(history.AcksLeader):
		b = blame{cause: CauseSettings, advice: []string{adviseAcksAll}}
	}
	b.story = func() []string { return t.tellDrop(e.Partition, fate) }
	return b
}

// blameLoss explains the latest cut of the committed log, before a time, that took away the offset.
func (t *trial) blameLoss(partition event.Partition, offset int64, before time.Duration) blame {
	for _, loss := range slices.Backward(t.replication.Losses()) {
		if loss.Partition != partition || loss.By.Time > before || loss.OffsetLast < offset {
			continue
		}
		for _, fate := range t.replication.Fates(partition, loss.Offset) {
			if fate.Committed && fate.Dropped && fate.DroppedBy == loss.By {
				b := t.blameLeadership(partition, fate)
				b.story = func() []string { return t.tellDrop(partition, fate) }
				return b
			}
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
		return settings(adviseELR)
	default:
		return blameBug()
	}
}

func (t *trial) blameDuplicate(a checker.Anomaly) blame {
	first, foundFirst := t.fateOf(a.Witness[0])
	again, foundAgain := t.fateOf(a.Witness[len(a.Witness)-1])
	if !foundFirst || !foundAgain {
		return blameBug()
	}
	b := blameBug()
	if again.Request.ProducerID < 0 && again.Request.CorrelationID != first.Request.CorrelationID {
		b = blameNoIdempotence(again)
	} else if again.Request.ProducerEpoch != first.Request.ProducerEpoch {
		// A log that lost a producer's batches refuses its next ones, and the producer starts over.
		b = t.blameLoss(a.Partition, 0, again.AppendedAt)
	}
	cause := b.story
	b.story = func() []string { return append(cause(), t.tellRetry(a.Partition, first, again)...) }
	return b
}

func (t *trial) blameReordering(a checker.Anomaly) blame {
	ahead, foundAhead := t.fateOf(a.Witness[0])
	behind, foundBehind := t.fateOf(a.Witness[1])
	if !foundAhead || !foundBehind {
		return blameBug()
	}
	b := blameBug()
	// The earlier record must have come in a later request, as a retry that was overtaken.
	if behind.Request.ProducerID < 0 && behind.Request.CorrelationID > ahead.Request.CorrelationID && t.scenario.Producer.InFlightMax > 1 {
		b = blameNoIdempotence(behind)
	}
	b.story = func() []string { return t.tellOvertaking(a.Partition, ahead, behind, a.Witness[1].Invoked) }
	return b
}

func blameNoIdempotence(fate checker.Fate) blame {
	b := blameBug()
	b.cause, b.advice = CauseSettings, []string{adviseIdempotence}
	if fate.Request.Acks != int16(history.AcksAll) {
		b.advice = append(b.advice, adviseAcksAll)
	}
	return b
}

func (t *trial) blameDamaged(checker.Anomaly) blame { return t.blameDamage(t.world.Now()) }

// blameDamage excuses what follows a flipped bit or a voter's lost metadata.
// Kafka repairs neither, so they can leave a replica wrong or down for good.
func (t *trial) blameDamage(before time.Duration) blame {
	for _, strike := range t.nemesis.Strikes() {
		if f := strike.Fault; strike.Beyond != "" && strike.Time <= before && (f.Kind == nemesis.BitRot || f.Kind == nemesis.DiskReplace && f.Disk == nemesis.MetadataDisk) {
			return blame{cause: CauseFaults, story: func() []string { return story{{strike.Time, tellStrike(strike)}}.lines() }}
		}
	}
	return blameBug()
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
