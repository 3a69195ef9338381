package workloads

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/workloads/internal/program"
)

const adviseFencing = "cluster.unfenced_registry=false"

// blameRegistry explains an anomaly of the schema registry: by two leaders that
// nothing kept apart, or by what Kafka lost of its topic or of its transactions.
func (t *trial) blameRegistry(a checker.Anomaly) blame {
	if b := t.blameRivals(a); b.cause != CauseBug {
		return b
	}
	a.Partition = event.Partition{Topic: registry.Topic}
	for _, explain := range []func(checker.Anomaly) blame{t.blameLostSchemas, t.blameLostState, t.blameDamaged, t.blameZooKeeper, t.blameStall} {
		if b := explain(a); b.cause != CauseBug {
			return b
		}
	}
	return blameBug()
}

// blameLostSchemas looks for a cut of the registry's topic.
func (t *trial) blameLostSchemas(a checker.Anomaly) blame {
	for _, loss := range t.replication.Losses() {
		if loss.Partition != a.Partition || loss.By.Time > a.Time {
			continue
		}
		if b := t.blameLoss(loss.Partition, loss.Offset, loss.By.Time); b.cause != CauseBug {
			return b.followedBy(func(s *story) { s.add(loss.By.Time, "the registry thus lost changes that it had acknowledged") })
		}
	}
	return blameBug()
}

// blameRivals looks for two unfenced leaders that gave the anomaly's id or version to different schemas.
func (t *trial) blameRivals(a checker.Anomaly) blame {
	writes := t.rig.Registry.Writes
	if !t.scenario.Cluster.UnfencedRegistry {
		return blameBug()
	}
	concerned := func(w program.SchemaWrite) bool {
		return w.ID == a.Schema.ID || a.Kind == checker.IncompatibleSchema && w.Subject == a.Schema.Subject && w.Version.Version < a.Schema.Version
	}
	for _, own := range writes {
		if !concerned(own) {
			continue
		}
		if i := slices.IndexFunc(writes, func(other program.SchemaWrite) bool { return areRivals(own, other) }); i >= 0 {
			return blame{cause: CauseSettings, advice: []string{adviseFencing}, story: func() []string { return t.tellRivals(own, writes[i]) }}
		}
	}
	return blameBug()
}

func areRivals(a, b program.SchemaWrite) bool {
	sameID, samePlace := a.ID == b.ID, a.Subject == b.Subject && a.Version.Version == b.Version.Version
	return a.Server != b.Server && (sameID && a.Text != b.Text || samePlace && !sameID)
}

func (t *trial) tellRivals(first, second program.SchemaWrite) []string {
	if first.Time > second.Time {
		first, second = second, first
	}
	var s story
	s.add(first.Time, fmt.Sprintf("%s, as the leader, gave id %d to version %d of %s", first.Server, first.ID, first.Version.Version, first.Subject))
	s.add(second.Time, fmt.Sprintf("%s had not read that, gave id %d to version %d of %s, and nothing fenced either write",
		second.Server, second.ID, second.Version.Version, second.Subject))
	t.addStrikesOn(&s, first.Server, first.Time, second.Time)
	return s.lines()
}
