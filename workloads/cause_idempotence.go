package workloads

import (
	"fmt"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
)

// blameIdempotence explains a duplicate that passed the sequence check although
// the log had lost nothing, or returns blameBug.
func (t *trial) blameIdempotence(a checker.Anomaly) blame {
	if a.Kind != checker.Duplicate {
		return blameBug()
	}
	first, foundFirst := t.fateOf(a.Witness[0])
	again, foundAgain := t.fateOf(a.Witness[len(a.Witness)-1])
	if !foundFirst || !foundAgain || first.Request.ProducerID < 0 {
		return blameBug()
	}
	h := t.history()
	send := &h.Ops[h.Send(a.Witness[0].Record).Op]
	if b := t.blameRenumbering(a, send, first, again); b.cause != CauseBug {
		return b
	}
	// A producer expires by the timestamp of its last batch, which is no older than this send.
	expiration := t.scenario.Broker.ProducerIDExpiration
	if again.AppendedAt-send.Invoked.Time+t.clockErrors(again.AppendedAt) < expiration {
		return blameBug()
	}
	advice := adviseMillis("broker.producer.id.expiration.ms", config.DefaultBroker().ProducerIDExpiration)
	return blame{cause: CauseSettings, advice: []string{advice}, story: func() []string {
		return append(t.tellRetry(a.Partition, first, again), fmt.Sprintf("A partition forgets a producer after %v without a write.", expiration))
	}}
}

// blameRenumbering looks for an earlier record that the producer gave up while this one was
// out. It then numbers the rest afresh in a new epoch, though their first attempts can still land.
func (t *trial) blameRenumbering(a checker.Anomaly, send *history.Op, first, again checker.Fate) blame {
	if again.Request.ProducerEpoch == first.Request.ProducerEpoch || t.scenario.Producer.InFlightMax == 1 || send.Transaction != history.NoTransaction {
		return blameBug()
	}
	h := t.history()
	for _, earlier := range h.Sends[:a.Witness[0].Record-1] {
		op := &h.Ops[earlier.Op]
		if op.Process != send.Process || op.Outcome == history.OK || earlier.Partition == history.NoPartition || h.Partitions[earlier.Partition] != a.Partition ||
			op.Completed.Time < send.Invoked.Time || op.Completed.Time > again.AppendedAt {
			continue
		}
		return blame{cause: CauseSettings, advice: []string{adviseOneInFlight}, story: func() []string {
			var s story
			s.add(op.Completed.Time, first.Request.Client+" gave up on an earlier batch, and so numbered those behind it afresh, in a new epoch")
			s.add(first.AppendedAt, tellAppend(a.Partition, first)+", under its old number")
			s.add(again.AppendedAt, fmt.Sprintf("it reached %s under its new number too, and went to offset %d", nodeName(again.Leader), again.Offset))
			t.addStrikes(&s, op.Invoked.Time, again.AppendedAt, nil)
			return s.lines()
		}}
	}
	return blameBug()
}
