package bench

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// stallTime is how much longer than its linger a write may take before it counts as stalled.
const stallTime = time.Second

// riskOf does the run that `kafsim run` does for the seed. The faults do not depend on Kafka's settings.
func riskOf(s *scenario.Scenario, seed uint64) outcome {
	run := workloads.Record(s, seed, workloads.Schedule(s, seed))
	if run.Inconclusive != "" || run.Stack != "" {
		return outcome{note: fmt.Sprintf("seed %d gave no verdict under faults: %s", seed, cmp.Or(run.Inconclusive, "an assertion failed")), broken: run.Stack != ""}
	}
	o := outcome{reading: Reading{
		Acknowledged: float64(run.Records.Acked), Lost: 0, Duplicated: 0, Reordered: 0,
		Unavailable: stalledShare(run.History, s.Producer.Linger+stallTime) * s.Workload.Duration.Seconds(),
	}}
	metrics := map[checker.Kind]Metric{
		checker.LostWrite: Lost, checker.Unseen: Lost, checker.LastValueLost: Lost, checker.Duplicate: Duplicated, checker.NonmonotonicSend: Reordered,
	}
	for _, finding := range run.Findings {
		if metric, counted := metrics[checker.Kind(finding.Kind)]; counted {
			o.reading[metric] += float64(finding.Count)
		}
		if finding.Cause == workloads.CauseBug {
			o.note = fmt.Sprintf("seed %d shows %s, which the settings do not explain", seed, finding.Kind)
		}
	}
	return o
}

// stalledShare is that of the sends which failed or outlasted the patience. They come at random moments, so it is a share of time too.
func stalledShare(h *history.History, patience time.Duration) float64 {
	stalled := 0
	for _, send := range h.Sends {
		if op := &h.Ops[send.Op]; op.Outcome != history.OK || op.Completed.Time-op.Invoked.Time > patience {
			stalled++
		}
	}
	return float64(stalled) / float64(max(len(h.Sends), 1))
}
