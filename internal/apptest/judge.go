package apptest

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jsonl"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// judge reads every partition to its end, and checks what crossed the wire and what the applications did.
func (s *stage) judge() (o Outcome) {
	s.director.Kill()
	ended := s.World.Now()
	s.Settle()
	patience := 5*time.Minute + min(s.scenario.Broker.Transactions.TimeoutMax, time.Hour)
	s.Perform(func(process *sim.Process) { s.tap.ReadAll(process, s.Network, s.Partitions, patience) })
	recorder := s.tap.Finish()
	o.Result = s.Judge(recorder)
	o.Trace, o.Simulated = s.World.TraceHash()+recorder.Digest(), ended
	if s.tap.Partial() {
		o.Inconclusive = cmp.Or(o.Inconclusive, "the history lacks some of the traffic")
	}
	h := recorder.Finish()
	s.auditEffects(&o, h)
	if o.Failed() || s.trial.Failed() {
		var lines bytes.Buffer
		if jsonl.Write(&lines, h, historyFaults(o.Faults)) == nil {
			o.History = lines.Bytes()
		}
	}
	return o
}

func (s *stage) auditEffects(o *Outcome, h *history.History) {
	sleuth := &sleuth{stage: s, history: h, wire: o.Failures()}
	add := func(finding workloads.Finding, count int) {
		finding.Count, finding.Allowed = count, slices.Contains(s.scenario.Allow, finding.Kind)
		o.Findings = append(o.Findings, finding)
	}
	for _, e := range s.effects {
		twice, never, deeds := e.audit()
		if o.Effects += deeds; len(twice) > 0 {
			add(sleuth.explainRepeat(e, slices.MinFunc(twice, func(a, b tally) int { return cmp.Compare(a.deeds[1].at, b.deeds[1].at) })), len(twice))
		}
		if len(never) > 0 && s.over {
			add(sleuth.explainOmission(e, never[0]), len(never))
			o.Stacks = s.stacks
		}
	}
}

func historyFaults(strikes []nemesis.Strike) (faults []history.Fault) {
	for _, strike := range strikes {
		if strike.Skipped == "" {
			faults = append(faults, history.Fault{Kind: string(strike.Fault.Kind), Target: strings.Join(strike.Machines, ", "), Start: strike.Time, End: strike.Until})
		}
	}
	return faults
}
