package workloads

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/checker"
)

// findings blames every anomaly, so that one bug cannot hide among a thousand
// expected losses, and sums them up by kind and cause.
func (t *trial) findings(anomalies []checker.Anomaly) []Finding {
	var findings []Finding
	add := func(kind checker.Kind, count int, blame blame, witness func() string) {
		i := slices.IndexFunc(findings, func(f Finding) bool { return f.Kind == string(kind) && f.Cause == blame.cause })
		if i < 0 {
			i = len(findings)
			findings = append(findings, Finding{
				Kind: string(kind), Cause: blame.cause, Witness: witness(), Story: blame.story(), Ticket: blame.ticket,
				Allowed: blame.cause != CauseBug && slices.Contains(t.scenario.Allow, string(kind)),
			})
		}
		findings[i].Count += count
		findings[i].Advice = appendNew(findings[i].Advice, blame.advice...)
	}
	for _, anomaly := range anomalies {
		add(anomaly.Kind, anomaly.Count, t.blame(anomaly), anomaly.String)
	}
	for _, p := range t.unhealed {
		stuck := checker.Anomaly{Kind: checker.Stuck, Partition: p.Partition}
		blame := t.blameDamaged(stuck)
		if blame.cause == CauseBug {
			blame = t.blameStall(stuck)
		}
		add(checker.Stuck, 1, blame, func() string {
			return fmt.Sprintf("Long after the faults had healed, the ISR of %v held %s of the replicas %s.", p.Partition, nodeList(p.ISR), nodeList(p.Replicas))
		})
	}
	return byGravity(findings)
}

func byGravity(findings []Finding) []Finding {
	gravity := []Cause{CauseBug, CauseKafka, CauseSettings, CauseApplication, CauseFaults}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(gravity, a.Cause), slices.Index(gravity, b.Cause))
	})
	return findings
}

func appendNew[T comparable](known []T, values ...T) []T {
	for _, value := range values {
		if !slices.Contains(known, value) {
			known = append(known, value)
		}
	}
	return known
}
