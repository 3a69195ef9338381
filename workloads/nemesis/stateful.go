package nemesis

import (
	"slices"

	"github.com/kafsim/kafsim/sim"
)

// statefulPercent is the share of power losses and replaced disks that strike a client, where clients have disks.
const statefulPercent = 35

// StatefulClient is a Client with a disk. The stage lists those as Stateful.
type StatefulClient interface {
	Client
	CutPower() (restore func())
	ReplaceDisk() (restart func())
}

func (k Kind) strikesStateful() bool { return k == PowerLoss || k == DiskReplace }

func (s Stage) canStrikeState(f Fault, word string) bool {
	return f.Kind.strikesStateful() && f.Disk == "" && slices.Contains(s.Stateful, word)
}

func (d *drawer) statefulTarget() Target { return Target(sim.Pick(d.random, d.stage.Stateful)) }

func (a *action) breakState(client Client) {
	stateful, is := client.(StatefulClient)
	switch {
	case !is || !slices.Contains(a.setting.Stage.Stateful, client.Machine().Name()) || a.fault.Disk == MetadataDisk:
	case a.fault.Kind == PowerLoss:
		a.until(stateful.CutPower())
	case a.fault.Kind == DiskReplace:
		a.until(stateful.ReplaceDisk())
	}
}
