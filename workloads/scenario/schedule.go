package scenario

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario/internal/tree"
)

type faultDraft struct {
	nemesis.Fault
	source config.Source
}

func (d *draft) readFault(node tree.Node) error {
	f := faultDraft{source: d.source(node)}
	err := readFields(node, []field{
		{"at", scalar(setDuration(&f.At))},
		{"on", scalar(setText(&f.On))},
		{"delay", scalar(setDuration(&f.Delay))},
		{"kind", scalar(setText(&f.Kind))},
		{"target", scalar(setText(&f.Target))},
		{"for", scalar(setDuration(&f.For))},
		{"peers", scalar(setText(&f.Peers))},
		{"listener", scalar(setText(&f.Listener))},
		{"disk", scalar(setText(&f.Disk))},
		{"skew", scalar(setDuration(&f.Skew))},
		{"drift_ppm", scalar(setNumber(&f.DriftPPM, math.MinInt32, math.MaxInt32))},
		{"request", scalar(setText(&f.Request))},
		{"hold", scalar(setDuration(&f.Hold))},
		{"path", scalar(setText(&f.Path))},
		{"choice", scalar(setNumber(&f.Choice, 0, math.MaxUint32))},
	})
	d.schedule = append(d.schedule, f)
	return err
}

func (d *draft) resolveSchedule(s *Scenario) error {
	stage := s.Stage()
	for _, f := range d.schedule {
		if err := f.Validate(stage); err != nil {
			return fmt.Errorf("%s: %w", f.source, err)
		}
		if time.Duration(f.At) >= s.Workload.Duration {
			return fmt.Errorf("%s: a fault at %v would never strike, since the workload's duration is %v", f.source, f.At, s.Workload.Duration)
		}
		s.Schedule = append(s.Schedule, f.Fault)
	}
	return nil
}

// Playable returns those of the faults that the scenario has the time and the machines for.
func (s *Scenario) Playable(schedule nemesis.Schedule) nemesis.Schedule {
	stage := s.Stage()
	return slices.DeleteFunc(slices.Clone(schedule), func(fault nemesis.Fault) bool {
		return time.Duration(fault.At) >= s.Workload.Duration || fault.Validate(stage) != nil
	})
}

func (d *draft) addAllowed(name string) error {
	var kinds []string
	for _, kind := range checker.Kinds() {
		kinds = append(kinds, string(kind))
	}
	if !slices.Contains(kinds, name) {
		return fmt.Errorf("cannot allow %.80q%s", name, suggest(name, kinds))
	}
	if !slices.Contains(d.allow, name) {
		d.allow = append(d.allow, name)
	}
	return nil
}
