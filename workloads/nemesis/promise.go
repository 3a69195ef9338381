package nemesis

import (
	"fmt"
	"slices"
	"time"
)

// clockErrorMax is how far from true time a clock may be under the default profile.
const clockErrorMax = 5 * time.Second

// beyondPromise says how the action would exceed what a cluster with three
// replicas and a minimum ISR of two must survive. It looks at no setting: a
// weaker cluster meets the same faults.
func (a *action) beyondPromise() string {
	f := a.fault
	switch {
	case f.Kind == BitRot:
		return "it damages data that was synced"
	case f.Kind == DiskReplace && f.Disk == MetadataDisk:
		return "it wipes a controller's metadata"
	case f.Kind == ClockSkew && a.clockErrorAtEnd() > clockErrorMax:
		return fmt.Sprintf("it puts a clock more than %v off", clockErrorMax)
	}
	// A broker that is stopped before it has loaded its logs cannot prove a clean shutdown.
	struck := slices.DeleteFunc(a.serversOf(a.targets), func(s *server) bool {
		return !f.Kind.stopsUncleanly() && (f.Kind != Stop || s.serving || !s.node.Running())
	})
	for _, s := range struck {
		for _, p := range a.view.partitions {
			if other := a.overlap(p, s, struck); other != nil {
				return fmt.Sprintf("%s and %s both hold %v, and an unclean stop of one would overlap a loss of data on the other",
					s.node.Machine().Name(), other.node.Machine().Name(), p.Partition)
			}
		}
	}
	return ""
}

// overlap finds another replica of the partition whose state makes striking s too much.
func (a *action) overlap(p *partitionView, s *server, struck []*server) *server {
	if !slices.Contains(p.Replicas, s.node.ID()) {
		return nil
	}
	for _, id := range p.Replicas {
		other := a.view.server(id)
		unclean := other.hazards > 0 || slices.Contains(p.unclean, id) || slices.Contains(struck, other)
		if other != s && (slices.Contains(p.destroyed, id) || unclean && a.fault.Kind.destroysData()) {
			return other
		}
	}
	return nil
}

func (a *action) clockErrorAtEnd() time.Duration {
	skew := time.Duration(a.fault.Skew)
	return max(skew.Abs(), (skew + time.Duration(a.span().Milliseconds()*a.fault.DriftPPM)).Abs())
}
