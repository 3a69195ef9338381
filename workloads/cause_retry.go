package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

func (t *trial) blameDuplicate(a checker.Anomaly) blame {
	if eachFromItsOwnSend(a.Witness) {
		return t.blameResend(a.Witness[0], a.Witness[len(a.Witness)-1])
	}
	first, foundFirst := t.fateOf(a.Witness[0])
	again, foundAgain := t.fateOf(a.Witness[len(a.Witness)-1])
	if !foundFirst || !foundAgain {
		return blameBug()
	}
	b := blameBug()
	if again.Request.ProducerID < 0 && again.Request.CorrelationID != first.Request.CorrelationID {
		b = blameNoIdempotence(again)
	} else if again.Request.ProducerEpoch != first.Request.ProducerEpoch {
		b = t.blameStartingOver(a.Partition, again)
	}
	cause := b.story
	b.story = func() []string { return append(cause(), t.tellRetry(a.Partition, first, again)...) }
	return b
}

func eachFromItsOwnSend(copies []checker.Evidence) bool {
	sends := map[int]bool{}
	for _, e := range copies {
		sends[e.Resend] = true
	}
	return len(sends) == len(copies)
}

// blameResend explains copies of a record that the application itself sent more than once.
func (t *trial) blameResend(first, again checker.Evidence) blame {
	return blame{cause: CauseApplication, advice: []string{adviseNoResend}, story: func() []string {
		var s story
		if fate, found := t.fateOf(first); found {
			s.add(fate.AppendedAt, tellAppend(first.Partition, fate))
			t.addStrikes(&s, fate.AppendedAt, again.Completed, nil)
		}
		s.add(again.Completed, fmt.Sprintf("the record was at offset %d too: its producer had given up without knowing its fate, "+
			"and the application had sent it again under a new sequence number", again.Offset))
		return s.lines()
	}}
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
	} else if behind.Request.ProducerEpoch != ahead.Request.ProducerEpoch {
		b = t.blameStartingOver(a.Partition, behind)
	}
	cause := b.story
	b.story = func() []string {
		told := cause()
		return append(told, slices.DeleteFunc(t.tellOvertaking(a.Partition, ahead, behind, a.Witness[1].Invoked), func(line string) bool {
			return slices.Contains(told, line)
		})...)
	}
	return b
}

// blameStartingOver explains why a producer numbered a batch anew under a later
// epoch. It does so when a log that lacks some of its batches refuses the others.
func (t *trial) blameStartingOver(partition event.Partition, rewritten checker.Fate) blame {
	for _, a := range t.replication.Anomalies() {
		if a.Kind != checker.SequenceHole || a.Partition != partition || a.Time > rewritten.AppendedAt {
			continue
		}
		if slices.ContainsFunc(t.replication.Fates(partition, a.Offset), func(f checker.Fate) bool {
			return f.Request.ProducerID == rewritten.Request.ProducerID
		}) {
			return t.blameHole(a)
		}
	}
	return t.blameLoss(partition, 0, rewritten.AppendedAt)
}

func blameNoIdempotence(fate checker.Fate) blame {
	b := blameBug()
	b.cause, b.advice = CauseSettings, []string{adviseIdempotence}
	if fate.Request.Acks != int16(history.AcksAll) {
		b.advice = append(b.advice, adviseAcksAll)
	}
	return b
}

// blameHole explains a partition that took a producer's later batch as its first.
func (t *trial) blameHole(a checker.Anomaly) blame {
	for _, fate := range t.replication.Fates(a.Partition, a.Offset) {
		if fate.Request.Sequence > 0 && fate.AppendedAt <= a.Time {
			advice := adviseWarmUp
			if s := t.scenario; s.Workload.WarmUp && s.Workload.Program.UsesTransactions() && s.Broker.Transactions.Version == 1 {
				advice = t.orKRaft(adviseVersion2) // under which a transaction's first batch must have sequence 0
			}
			return blame{cause: CauseKafka, ticket: "KAFKA-14359", advice: []string{advice}, story: func() []string {
				var s story
				s.add(fate.AppendedAt, fmt.Sprintf("%s, although it began at sequence %d: a partition takes any sequence from a producer that it does not know",
					tellAppend(a.Partition, fate), fate.Request.Sequence))
				s.add(a.Time, "a retry of the producer's first batch was refused as out of order, as it will be until delivery.timeout.ms")
				t.addStrikes(&s, fate.AppendedAt-time.Second, fate.AppendedAt, []int32{fate.Leader})
				return s.lines()
			}}
		}
	}
	return blameBug()
}
