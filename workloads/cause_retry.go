package workloads

import (
	"fmt"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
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
		// A log that lost a producer's batches refuses its next ones, and the producer starts over.
		b = t.blameLoss(a.Partition, 0, again.AppendedAt)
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
