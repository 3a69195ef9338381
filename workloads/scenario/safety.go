package scenario

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/kafsim/kafsim/node/config"
)

// Setting is a safety setting as it is in force.
type Setting struct {
	config.Effective
	// Topics is set if the topics differ in the setting, and names those that have this value.
	Topics []string `json:"topics,omitempty"`
}

// noteSafety adds what is in force for one topic.
func (s *Scenario) noteSafety(topic Topic, shape turned, resolved *config.Resolved) {
	safety, warnings := resolved.SafetyFor(s.Workload.Program.features()...)
	s.Warnings = appendNew(s.Warnings, warnings...)
	replicas := config.Effective{
		Scope: config.ScopeTopic, Name: nameReplicas, Value: strconv.Itoa(topic.Replicas),
		Default: strconv.Itoa(int(config.DefaultBroker().DefaultReplicationFactor)), Source: shape.sources[nameReplicas],
	}
	replicas.Flattering = s.compareReplicas(topic, shape, int(resolved.Broker.DefaultReplicationFactor))
	first := slices.IndexFunc(safety, func(e config.Effective) bool { return e.Scope == config.ScopeTopic })
	for _, effective := range slices.Insert(safety, first, replicas) {
		s.addSafety(effective, topic.Name)
	}
	if minimum := int(resolved.Topic.MinInsyncReplicas); minimum > topic.Replicas {
		s.Warnings = appendNew(s.Warnings, fmt.Sprintf(
			"min.insync.replicas is %d, more than the replication factor of %d, which Kafka then uses in its place", minimum, topic.Replicas))
	}
}

// compareReplicas warns if the user's broker would give a new topic other
// replicas than the scenario does, and reports whether it would give fewer.
func (s *Scenario) compareReplicas(topic Topic, shape turned, brokerDefault int) bool {
	const name = "default.replication.factor"
	if brokerDefault == topic.Replicas || shape.sources[nameReplicas].Origin != config.FromScenario {
		return false
	}
	said := ""
	for _, entry := range shape.rest {
		switch {
		case entry.Scope != config.ScopeBroker || entry.Source.Origin == config.FromScenario:
		case entry.Name == name:
			said = fmt.Sprintf("%s: %s is %d", entry.Source, name, brokerDefault)
		case entry.Source.Origin == config.FromFile && said == "":
			said = fmt.Sprintf("%s: does not set %s, so it is %d", entry.Source.File, name, brokerDefault)
		}
	}
	if said == "" {
		return false
	}
	s.Warnings = appendNew(s.Warnings, fmt.Sprintf("%s, but this run uses the scenario's %d replicas; to try yours, add --set topic.%s=%d",
		said, topic.Replicas, nameReplicas, brokerDefault))
	return brokerDefault < topic.Replicas
}

// addSafety keeps the values of one setting together, each with the source of its first topic.
func (s *Scenario) addSafety(effective config.Effective, topic string) {
	at := len(s.Safety)
	for i := range s.Safety {
		known := &s.Safety[i]
		if known.Scope != effective.Scope || known.Name != effective.Name {
			continue
		}
		if known.Value == effective.Value {
			known.Topics = append(known.Topics, topic)
			return
		}
		at = i + 1
	}
	s.Safety = slices.Insert(s.Safety, at, Setting{effective, []string{topic}})
}

// mergeSafety drops the names of the topics where they all agree.
func (s *Scenario) mergeSafety() {
	for i := range s.Safety {
		if len(s.Safety[i].Topics) == len(s.Topics) {
			s.Safety[i].Topics = nil
		}
	}
}
