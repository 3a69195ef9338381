package trail

import (
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// background returns the faults, and what the cluster did, while the story lasts.
func (f *follower) background() (steps []Step) {
	if !f.span.isSet {
		f.span = span{max(0, f.anomaly.Time-leadTime), f.anomaly.Time, true}
	}
	for _, strike := range f.Faults {
		if f.isStruck(strike) {
			isBrief := strike.Until > strike.Time && strike.Until-strike.Time < time.Second
			destroys := slices.Contains([]nemesis.Kind{nemesis.PowerLoss, nemesis.DiskReplace, nemesis.BitRot}, strike.Fault.Kind)
			steps = append(steps, Step{Time: strike.Time, Text: journal.Fault(strike), Aside: journal.Effect(strike.Fault.Kind), Tone: Fault, minor: isBrief && !destroys})
		}
	}
	var opening []Step // the partition's state when the story begins
	for _, e := range f.Events {
		step, concerns := f.stepOf(e)
		switch {
		case !concerns || e.Time > f.span.to:
		case e.Time >= f.span.from:
			step.Text = journal.Event(e.Event)
			steps = append(steps, step)
		case step.Machine == Controller:
			opening = []Step{{Time: e.Time, Machine: Controller, Text: journal.Event(e.Event), Tone: Background}}
		}
	}
	return append(steps, opening...)
}

// isStruck reports whether a fault could bear on the story.
func (f *follower) isStruck(strike nemesis.Strike) bool {
	// What never shows, or shows damaged, may go back to a fault long before.
	lingers := strike.Beyond != "" && strike.Time <= f.span.to &&
		slices.Contains([]checker.Kind{checker.Stuck, checker.Unseen, checker.CorruptedRecord}, f.anomaly.Kind)
	if strike.Skipped != "" || !lingers && !f.span.overlaps(strike.Time, strike.Until) {
		return false
	}
	if len(strike.Machines) == 0 {
		return strike.Fault.Kind != nemesis.AlterConfig && strike.Fault.Kind != nemesis.DeleteGroup
	}
	return slices.ContainsFunc(strike.Machines, func(machine string) bool {
		isMember := f.anomaly.Group != "" && strings.HasPrefix(machine, "consumer-")
		return journal.IsNode(machine) || isMember || f.busy[machine].overlaps(strike.Time, strike.Until)
	})
}

// stepOf returns the step of an event, without its text, if it belongs to the background.
func (f *follower) stepOf(entry workloads.Event) (step Step, concerns bool) {
	step = Step{Time: entry.Time, Tone: Background}
	switch e := entry.Event.(type) {
	case event.PartitionChanged:
		if step.Machine = Controller; e.Election == event.UncleanElection || e.Election == event.LastKnownElection {
			step.Tone = Grave
		}
		return step, e.Partition == f.partition
	case event.NodeStopped: // a fault speaks for itself
		concerns, step.minor = !e.Clean && e.Reason != "", true
	case event.ControllerFenced:
		concerns, step.minor = true, true
	case event.SessionEnded:
		concerns, step.minor = e.Expired && e.Broker != event.NoLeader, true
	case event.BecameLeader:
		concerns, step.minor = e.Partition == f.partition && !f.hasTold(entry), true
	case event.LogCompacted:
		concerns = e.Partition == f.partition && e.TombstonesRemoved > 0 && f.anomaly.Kind == checker.MissedTombstone &&
			!slices.ContainsFunc(f.placements, func(p placement) bool { return p.offset >= e.EndOffset || p.leader != entry.Node })
	case event.GroupRebalanced:
		concerns, step.minor = e.Group == f.anomaly.Group, true
	case event.MemberExpired:
		concerns, step.minor = e.Group == f.anomaly.Group, !f.matters(f.machineOf(e.Client))
	case event.OffsetsExpired:
		concerns, step.Tone = e.Group == f.anomaly.Group, Grave
	}
	if concerns {
		step.Machine = journal.Node(entry.Node)
	}
	return step, concerns
}

func (f *follower) hasTold(e workloads.Event) bool {
	return slices.ContainsFunc(f.Steps, func(step Step) bool {
		return step.Time == e.Time && strings.HasPrefix(step.Text, journal.Event(e.Event))
	})
}
