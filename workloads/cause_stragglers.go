package workloads

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
)

// Under transaction version 1, not only a delayed EndTxn can reach a later transaction. KIP-890 closed all these ways at once.
const ticketSharedEpoch = "KAFKA-14402"

// blameLateMarker looks for the first try of an earlier transaction's marker, which came after its retry
// and ended this transaction in one partition, before the coordinator had decided or against its decision.
func (t *trial) blameLateMarker(transaction checker.TransactionEvidence) blame {
	var state event.TransactionChanged
	own := false                                     // the state is that of the transaction
	written := map[event.MarkerWritten]event.Entry{} // without their offsets
	for _, entry := range t.chronicle.entries {
		if change, ok := changeOf(entry, transaction.TransactionalID); ok {
			if state = change; change.State == event.TransactionOngoing {
				own = transaction.Began <= entry.Time && entry.Time <= transaction.Ended
			}
		}
		marker, ok := entry.Event.(event.MarkerWritten)
		if !ok || marker.ProducerID != state.ProducerID || marker.ProducerEpoch != state.ProducerEpoch {
			continue
		}
		marker.Offset = 0
		retry, repeats := written[marker]
		if written[marker] = entry; !own || !repeats || !isUncalledFor(marker, state) {
			continue
		}
		return t.blameSharedEpoch(ticketSharedEpoch, story{
			{retry.Time, fmt.Sprintf("%v had the marker of an earlier transaction of %s, while one copy of that marker was still held up",
				marker.Partition, transaction.TransactionalID)},
			{transaction.Began, fmt.Sprintf("its producer began transaction %d in the same epoch, %d", transaction.Number, marker.ProducerEpoch)},
			{entry.Time, fmt.Sprintf("the old marker reached %s, and ended transaction %d in that partition alone", nodeName(entry.Node), transaction.Number)},
		}.lines)
	}
	return blameBug()
}

func isUncalledFor(marker event.MarkerWritten, state event.TransactionChanged) bool {
	opposite := event.TransactionPrepareCommit
	if marker.Commit {
		opposite = event.TransactionPrepareAbort
	}
	return (state.State == event.TransactionOngoing || state.State == opposite) && slices.Contains(state.Partitions, marker.Partition)
}

// blameLateOffsets looks for the group's latest offsets that were sent before a transaction's
// end, and staged after it. They then commit with a later one, over its own.
func (t *trial) blameLateOffsets(a checker.Anomaly) blame {
	if a.Group == "" || !slices.Contains([]checker.Kind{
		checker.CommittedOffsetLost, checker.UncommittedOffset, checker.ProcessedTwice, checker.NeverProcessed,
	}, a.Kind) {
		return blameBug()
	}
	seenAt := slices.MaxFunc(a.Witness, func(a, b checker.Evidence) int { return cmp.Compare(a.Completed, b.Completed) }).Completed
	b := blameBug()
	decisions := map[string]event.Entry{} // the latest, by transactional id
	for _, entry := range t.chronicle.entries {
		switch e := entry.Event.(type) {
		case event.TransactionChanged:
			if e.State == event.TransactionPrepareCommit || e.State == event.TransactionPrepareAbort {
				decisions[e.TransactionalID] = entry
			}
		case event.OffsetsStaged:
			end, _ := changeOf(decisions[e.TransactionalID], e.TransactionalID)
			if e.Group == a.Group && entry.Time <= seenAt && end.Client == e.Client && end.ProducerEpoch == e.ProducerEpoch && e.CorrelationID < end.CorrelationID {
				b = t.blameSharedEpoch(ticketSharedEpoch, story{
					{decisions[e.TransactionalID].Time, e.Client + " ended a transaction, while one copy of its offsets was still held up"},
					{entry.Time, fmt.Sprintf("those reached %s, which took them into a later transaction of the same epoch, %d", nodeName(entry.Node), e.ProducerEpoch)},
				}.lines)
			}
		}
	}
	return b
}
