// Package workloads runs a scenario: it builds the cluster, drives the clients
// and the faults, has the checkers judge, and says what caused each anomaly.
package workloads

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Schedule returns the faults of a seed: those that it draws, then the scenario's own.
func Schedule(s *scenario.Scenario, seed uint64) nemesis.Schedule {
	return slices.Concat(nemesis.Draw(s.Faults, s.Stage(), s.Workload.Duration, seed), s.Schedule)
}

// Run is a pure function: the same arguments give the same result on any
// machine. It never panics, and runs may share a scenario concurrently.
func Run(s *scenario.Scenario, seed uint64, schedule nemesis.Schedule) Result {
	return run(s, seed, schedule, func(*trial) {})
}

// run lets watch attach itself to the trial before that begins.
func run(s *scenario.Scenario, seed uint64, schedule nemesis.Schedule, watch func(*trial)) (result Result) {
	stage := s.Stage()
	for i, fault := range schedule {
		if err := fault.Validate(stage); err != nil {
			return Result{Inconclusive: fmt.Sprintf("fault %d of the schedule cannot be played: %v", i+1, err)}
		}
	}
	t, err := newTrial(s, stage, seed)
	if err != nil {
		return Result{Inconclusive: err.Error()}
	}
	defer t.world.Close()
	defer func() {
		switch cause := recover().(type) {
		case nil:
			return
		case sim.AssertionError:
			result.Findings = []Finding{{
				Kind: "assertion", Count: 1, Cause: CauseBug,
				Witness: fmt.Sprintf("At %v it was not true that %s.", t.world.Now(), cause.Invariant),
			}}
		default:
			result.Inconclusive = fmt.Sprintf("kafsim panicked: %v", cause)
		}
		result.Stack = string(debug.Stack())
		t.summarize(&result)
	}()

	watch(t)
	if err := t.play(schedule); err != nil {
		result.Inconclusive = err.Error()
		t.summarize(&result)
		return result
	}
	t.summarize(&result)
	verdict := checker.Check(t.recorder.Finish())
	result.Records.add(verdict.Counts)
	t.chronicle.anomalies = slices.Concat(verdict.Anomalies, t.rig.Anomalies, t.replication.Anomalies())
	result.Inconclusive = cmp.Or(t.rig.Doubt, verdict.Inconclusive, t.replication.Inconclusive())
	result.Findings = t.findings(t.chronicle.anomalies)
	t.judgeAbroad(&result)
	t.judgeCopies(&result)
	return result
}

func (t *trial) summarize(result *Result) {
	result.Trace = t.world.TraceHash() + t.recorder.Digest()
	result.Simulated = t.world.Now()
	result.Faults = t.nemesis.Strikes()
	result.Marks = t.chronicle.marks
	for _, mark := range Marks() {
		if count := t.world.Counted(string(mark)); count > 0 {
			result.Marks[mark] = count
		}
	}
}
