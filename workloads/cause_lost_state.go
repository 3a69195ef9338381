package workloads

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
)

// blameLostState explains an anomaly by the cuts of logs that its transactions depend on,
// which can take away their records, their markers or the coordinator's word. It tells
// of the likeliest, and advises against all, since any one of them may be enough.
func (t *trial) blameLostState(a checker.Anomaly) blame {
	b := blameBug()
	for _, cut := range t.transactionCuts() {
		switch {
		case !cut.bearsOn(a):
		case b.cause == CauseBug:
			b = cut.blame
		case b.cause == cut.cause:
			b.advice = appendNew(slices.Clip(b.advice), cut.advice...)
		}
	}
	return b
}

// transactionCut is an explained loss of a log, with the transactions that used that log.
type transactionCut struct {
	blame
	partitions []event.Partition // that they wrote to
	ids        []string
}

// transactionCuts lists those of the coordinators' logs first, which leave transactions open for good.
func (t *trial) transactionCuts() []transactionCut {
	if t.chronicle.cuts != nil {
		return t.chronicle.cuts
	}
	var coordinators, others []transactionCut
	for _, loss := range t.replication.Losses() {
		cut := transactionCut{blame: t.blameLoss(loss.Partition, loss.Offset, loss.By.Time)}
		for _, entry := range t.chronicle.entries {
			if e, ok := entry.Event.(event.TransactionChanged); ok && (e.Partition == loss.Partition || slices.Contains(e.Partitions, loss.Partition)) {
				cut.partitions, cut.ids = appendNew(cut.partitions, e.Partitions...), appendNew(cut.ids, e.TransactionalID)
			}
		}
		if cut.cause == CauseBug || cut.ids == nil {
			continue
		}
		if loss.Partition.IsInternal() {
			cut.advice = adviceForInternal(loss.Partition.Topic, cut.advice)
		}
		cut.blame = cut.followedBy(func(s *story) {
			s.add(loss.Time, fmt.Sprintf("transactions thus lost what they had written to %v", loss.Partition))
		})
		if loss.Partition.Topic == event.TransactionsTopic {
			coordinators = append(coordinators, cut)
		} else {
			others = append(others, cut)
		}
	}
	t.chronicle.cuts = append(append([]transactionCut{}, coordinators...), others...) // not nil, even if empty
	return t.chronicle.cuts
}

// bearsOn reports whether the cut can lead to an anomaly. Every transaction
// of a run with groups commits offsets, so each bears on theirs.
func (c *transactionCut) bearsOn(a checker.Anomaly) bool {
	return a.Group != "" || slices.Contains(c.partitions, a.Partition) ||
		slices.ContainsFunc(a.Witness, func(e checker.Evidence) bool { return slices.Contains(c.ids, e.Transaction.TransactionalID) })
}

// adviceForInternal rewrites advice about a topic for an internal one, which takes its settings from the broker.
func adviceForInternal(topic string, advice []string) []string {
	pairs := []string{adviseReplicas, adviseOffsetsReplicas}
	if topic == event.TransactionsTopic {
		pairs = []string{adviseReplicas, "broker.transaction.state.log.replication.factor=3", adviseMinISR, "broker.transaction.state.log.min.isr=2"}
	}
	forBroker := strings.NewReplacer(append(pairs, "topic.flush.", "broker.log.flush.interval.", "topic.", "broker.")...)
	advice = slices.Clone(advice)
	for i := range advice {
		advice[i] = forBroker.Replace(advice[i])
	}
	return advice
}
