package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/registry"
)

const registriesMax = 9

// Registry is the schema registry that runs beside the brokers, if it has any servers.
type Registry struct {
	Registries int `json:"registries,omitempty"`
	// Compatibility is the global level. Empty means BACKWARD.
	Compatibility registry.Level `json:"compatibility,omitempty"`
	// UnfencedRegistry has the leader write without transactions.
	UnfencedRegistry bool `json:"unfenced_registry,omitempty"`
}

func (r *Registry) knobs() []knob {
	return []knob{
		{scopeCluster, "registries", setNumber(&r.Registries, 0, registriesMax)},
		{scopeCluster, "compatibility", setChoice(&r.Compatibility, registry.None, registry.Backward, registry.BackwardTransitive,
			registry.Forward, registry.ForwardTransitive, registry.Full, registry.FullTransitive)},
		{scopeCluster, "unfenced_registry", setBool(&r.UnfencedRegistry)},
	}
}

// RegistrySettings are those of each server. Its topic is like the first of the
// scenario, and it is no more patient than the scenario's clients.
func (s *Scenario) RegistrySettings() registry.Settings {
	r, groups := registry.DefaultSettings(), s.Broker.Groups
	r.Replicas, r.TopicSettings, r.Client = s.Topics[0].Replicas, s.Topics[0].Settings, s.Producer.Client
	r.Compatibility, r.Unfenced = cmp.Or(s.Cluster.Compatibility, r.Compatibility), s.Cluster.UnfencedRegistry
	r.SessionTimeout = max(min(r.SessionTimeout, s.Consumer.SessionTimeout, groups.SessionTimeoutMax), groups.SessionTimeoutMin)
	r.Timeout = min(r.Timeout, s.Producer.BlockMax, s.Broker.Transactions.TimeoutMax/2, r.SessionTimeout)
	r.Timeout = max(r.Timeout, registry.ShortestTimeout)
	return r
}

// checkRegistry refuses a scenario that does not give its registry what it needs.
func (s *Scenario) checkRegistry() error {
	switch brokers := s.Cluster.Brokers; {
	case s.Cluster.Registries == 0 && s.Workload.Program == SchemaRegistry:
		return errors.New("the program schema-registry needs a registry: raise cluster.registries")
	case s.Cluster.Registries == 0:
		return nil
	case slices.ContainsFunc(s.Topics, func(t Topic) bool { return t.Name == registry.Topic }):
		return fmt.Errorf("the registry creates the topic %s itself: leave it out of the topics", registry.Topic)
	case int(s.Broker.Groups.TopicReplicationFactor) > brokers:
		return fmt.Errorf("the registry's election needs broker.offsets.topic.replication.factor to be at most the %d brokers", brokers)
	case !s.Cluster.UnfencedRegistry && max(int(s.Broker.Transactions.TopicReplicationFactor), int(s.Broker.Transactions.TopicMinInsyncReplicas)) > brokers:
		return fmt.Errorf("the registry's transactions need broker.transaction.state.log.replication.factor and .min.isr to be at most the %d brokers", brokers)
	case max(s.Broker.Groups.TopicPartitions, s.Broker.Transactions.TopicPartitions) > partitionsMax:
		return fmt.Errorf("an internal topic may have at most %d partitions", partitionsMax)
	}
	return s.RegistrySettings().Check()
}
