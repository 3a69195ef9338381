package jepsen

import (
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker/history"
)

// actionNames are the faults that Jepsen does not call start-KIND and stop-KIND.
var actionNames = [...]struct{ kind, start, stop string }{{"crash", "kill", "start"}, {"pause", "pause", "resume"}}

// actionsOf returns the :f that begins a kind of fault, and the one that ends it.
func actionsOf(kind string) (start, stop string) {
	for _, names := range actionNames {
		if names.kind == kind {
			return names.start, names.stop
		}
	}
	return "start-" + kind, "stop-" + kind
}

// nemesisReader pairs the lines of the nemesis into faults.
type nemesisReader struct {
	faults  []history.Fault
	lasting []int  // the faults that have not ended
	begun   string // the action whose second line is yet to come
}

func (n *nemesisReader) add(at time.Duration, action, target string) {
	if n.begun == action {
		n.begun = ""
		return
	}
	n.begun = action
	fault := history.Fault{Kind: action, Target: target, Start: at, End: at}
	if kind, stops := strings.CutPrefix(action, "stop-"); stops {
		n.stop(at, kind, target)
		return
	}
	if kind, starts := strings.CutPrefix(action, "start-"); starts {
		fault.Kind, fault.End = kind, history.Never
	}
	for _, names := range actionNames {
		switch action {
		case names.start:
			fault.Kind, fault.End = names.kind, history.Never
		case names.stop:
			n.stop(at, names.kind, target)
			return
		}
	}
	if fault.End == history.Never {
		n.lasting = append(n.lasting, len(n.faults))
	}
	n.faults = append(n.faults, fault)
}

// stop ends the fault with that target or, if there is none, all of the kind.
func (n *nemesisReader) stop(at time.Duration, kind, target string) {
	exact := slices.IndexFunc(n.lasting, func(i int) bool { return n.faults[i].Kind == kind && n.faults[i].Target == target })
	for place, i := range n.lasting {
		if place == exact || exact < 0 && n.faults[i].Kind == kind {
			n.faults[i].End = at
		}
	}
	n.lasting = slices.DeleteFunc(n.lasting, func(i int) bool { return n.faults[i].End != history.Never })
}
