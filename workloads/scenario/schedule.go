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

type faultKey struct {
	name string
	setter
}

func (f *faultDraft) keys() []faultKey {
	return []faultKey{
		{"at", setDuration(&f.At)},
		{"on", setText(&f.On)},
		{"delay", setDuration(&f.Delay)},
		{"kind", setText(&f.Kind)},
		{"target", setText(&f.Target)},
		{"site", setText(&f.Site)},
		{"for", setDuration(&f.For)},
		{"peers", setText(&f.Peers)},
		{"listener", setText(&f.Listener)},
		{"disk", setText(&f.Disk)},
		{"skew", setDuration(&f.Skew)},
		{"drift_ppm", setNumber(&f.DriftPPM, math.MinInt32, math.MaxInt32)},
		{"request", setText(&f.Request)},
		{"hold", setDuration(&f.Hold)},
		{"path", setText(&f.Path)},
		{"choice", setNumber(&f.Choice, 0, math.MaxUint32)},
	}
}

func (d *draft) readFault(node tree.Node) error {
	f := faultDraft{source: d.source(node)}
	var fields []field
	for _, key := range f.keys() {
		fields = append(fields, field{key.name, scalar(key.set)})
	}
	err := readFields(node, fields)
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

func anomalyKinds() []string {
	return namesOf(checker.Kinds(), func(kind checker.Kind) checker.Kind { return kind })
}

func (d *draft) addAllowed(name string) error {
	if kinds := anomalyKinds(); !slices.Contains(kinds, name) {
		return fmt.Errorf("cannot allow %.80q%s", name, suggest(name, kinds))
	}
	if !slices.Contains(d.allow, name) {
		d.allow = append(d.allow, name)
	}
	return nil
}
