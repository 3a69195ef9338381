package campaign

import (
	"time"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/internal/shardlog"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// DrawsShown is how many of a sweep's first seeds stand, in reports, for all that a scenario may draw.
const DrawsShown = 200

// notedTrial is a run as a shard's file holds it.
type notedTrial struct {
	Trace        uint64                 `json:"trace,string"`
	Simulated    time.Duration          `json:"simulated_ns"`
	Acked        int                    `json:"acked"`
	Failed       int                    `json:"failed,omitempty"`
	Unknown      int                    `json:"unknown,omitempty"`
	Read         int                    `json:"read"`
	Copies       workloads.Copies       `json:"copies,omitzero"`
	Struck       map[nemesis.Kind]int   `json:"faults,omitempty"`
	Skipped      map[nemesis.Kind]int   `json:"skipped_faults,omitempty"`
	Marks        map[workloads.Mark]int `json:"marks,omitempty"`
	Findings     []workloads.Finding    `json:"findings,omitempty"`
	Inconclusive string                 `json:"inconclusive,omitempty"`
	Stack        string                 `json:"stack,omitempty"`
	Unrepeatable bool                   `json:"unrepeatable,omitempty"`
	// Drawn is set if the scenario varies, and a case or a report will need this seed's.
	Drawn *scenario.Snapshot `json:"drawn,omitempty"`
}

func note(log *shardlog.Log[notedTrial], plan Plan, t trial) (err error) {
	noted := &notedTrial{
		Trace: t.Trace, Simulated: t.Simulated, Acked: t.Records.Acked, Failed: t.Records.Failed, Unknown: t.Records.Unknown, Read: t.Records.Read,
		Struck: t.struck, Skipped: t.skipped, Marks: t.Marks, Copies: t.Copies,
		Findings: t.Findings, Inconclusive: t.Inconclusive, Stack: t.Stack, Unrepeatable: t.unrepeatable,
	}
	if plan.Scenario.Varies() && (t.seed-plan.First < DrawsShown || !t.passed()) {
		if noted.Drawn, err = t.scenario.Snapshot(); err != nil {
			return err
		}
	}
	return log.Append(noted)
}

// recall makes a trial of a note, without running it. One that passed gets no scenario or schedule.
func (r Runner) recall(s *scenario.Scenario, seed uint64, noted *notedTrial) trial {
	t := trial{seed: seed, struck: noted.Struck, skipped: noted.Skipped, unrepeatable: noted.Unrepeatable, recalled: true}
	t.Result = workloads.Result{
		Trace: noted.Trace, Simulated: noted.Simulated, Marks: noted.Marks, Findings: noted.Findings, Inconclusive: noted.Inconclusive, Stack: noted.Stack,
		Records: workloads.Records{Acked: noted.Acked, Failed: noted.Failed, Unknown: noted.Unknown, Read: noted.Read},
		Copies:  noted.Copies,
	}
	if !t.passed() {
		t.scenario = s.ForSeed(seed)
		t.schedule = r.Schedule(t.scenario, seed)
	}
	return t
}
