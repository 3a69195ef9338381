package nemesis

import (
	"slices"

	"github.com/kafsim/kafsim/sim"
)

// The words of a Target that only a cluster with a schema registry has.
const (
	allRegistries      = "registries"
	roleRegistryLeader = "registry-leader"
)

// registryPercent is the share of the faults that strike the registry, of those that can.
const registryPercent = 40

func (s Stage) isRegistry(word string) bool {
	names, _ := s.group(word)
	return len(s.Registries) > 0 && (word == roleRegistryLeader || len(names) > 0 && slices.Contains(s.Registries, names[0]))
}

// strikesRegistry reports whether the kind can act on a server, which has no disk, and a port that only one process can hold.
func (d device) strikesRegistry() bool { return d == network || d == process || d == machine }

func (d *drawer) registryTarget() Target {
	return sim.Pick(d.random, []Target{roleRegistryLeader, roleRegistryLeader, Target(sim.Pick(d.random, d.stage.Registries)), allRegistries})
}
