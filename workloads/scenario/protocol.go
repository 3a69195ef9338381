package scenario

import (
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

const (
	nameVaryProtocol   = "vary_protocol"
	nameProtocol       = "group.protocol"
	nameAssignors      = "partition.assignment.strategy"
	nameRemoteAssignor = "group.remote.assignor"
)

// ConsumerFor returns the consumer's settings in one seed's run. They are
// Consumer, unless the seed draws the group protocol or the assignor.
func (s *Scenario) ConsumerFor(seed uint64) config.Consumer {
	settings, random := s.Consumer, sim.NewRand(seed, "group protocol")
	if !s.Workload.Program.UsesGroups() || !s.Workload.VaryProtocol || s.Workload.Program.UsesStreams() {
		return settings
	}
	given := func(name string) bool {
		_, ok := s.values[config.ScopeConsumer][name]
		return ok
	}
	if !given(nameProtocol) && !given(nameAssignors) && random.Percent(40) && !s.Broker.ZooKeeper.Enabled {
		settings.GroupProtocol = config.ProtocolConsumer
	}
	switch modern := settings.GroupProtocol == config.ProtocolConsumer; {
	case modern && !given(nameRemoteAssignor):
		settings.RemoteAssignor = sim.Pick(random, s.Broker.Groups.ConsumerAssignors.List()).String()
	case !modern && !given(nameAssignors):
		settings.Assignors = config.Assignors{sim.Pick(random, []config.Assignor{
			config.AssignorRange, config.AssignorRoundRobin, config.AssignorSticky, config.AssignorCooperativeSticky,
		})}
	}
	return settings
}

// withoutClassicTimeouts drops a built-in scenario's timeouts for the classic
// protocol if a user asks for the other one, under which Kafka refuses them.
func withoutClassicTimeouts(entries []config.Entry) []config.Entry {
	modern := false
	for _, entry := range entries {
		if entry.Scope == config.ScopeConsumer && entry.Name == nameProtocol {
			modern = strings.EqualFold(strings.TrimSpace(entry.Value), "consumer")
		}
	}
	return slices.DeleteFunc(entries, func(entry config.Entry) bool {
		return modern && entry.Scope == config.ScopeConsumer && entry.Source == config.Source{Origin: config.FromScenario} &&
			(entry.Name == "session.timeout.ms" || entry.Name == "heartbeat.interval.ms")
	})
}
