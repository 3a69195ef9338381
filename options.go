package kafsim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Options describe a test's cluster and faults. The zero value is three brokers, the topic
// "orders" with 6 partitions, 3 replicas and min.insync.replicas=2, and a minute of default faults.
type Options struct {
	// Scenario is a built-in scenario or a YAML file. It gives the cluster, its settings,
	// its topics and its faults. Its own clients do not run.
	Scenario string
	// Set changes the scenario as --set does, with lines such as "cluster.brokers=5".
	Set []string
	// Topics take the place of the scenario's.
	Topics []Topic
	// Faults is the profile that each seed draws from, such as "none", "harsh" or "default:crash,partition".
	Faults string
	// Duration is for how long those faults strike.
	Duration time.Duration
	// Allow names kinds of anomaly that do not fail a run, such as "duplicate".
	Allow []string

	// Seeds is how many seeds Run tries unless a flag says otherwise. Zero is 20.
	Seeds int
	// Patience is how long in virtual time kafsim waits without progress once the faults are over. Zero is 10 minutes.
	Patience time.Duration
	// Timeout bounds a run in virtual time. Zero is an hour beyond Duration.
	Timeout time.Duration
}

// Topic is a topic that exists from the start. What it leaves at zero is as in the scenario's first topic.
type Topic struct {
	Name                 string
	Partitions, Replicas int
	// Settings has Kafka's names, such as "cleanup.policy".
	Settings map[string]string
}

func (o Options) setup() (apptest.Setup, error) {
	if o.Seeds < 0 || min(o.Duration, o.Patience, o.Timeout) < 0 || max(o.Patience, o.Timeout) > 365*24*time.Hour {
		return apptest.Setup{}, errors.New("Options.Seeds and the times cannot be negative, and a time is at most a year")
	}
	for _, kind := range o.Allow {
		if !apptest.CanAllow(kind) {
			return apptest.Setup{}, fmt.Errorf("Options.Allow: %q is not a kind of anomaly that can be allowed, such as duplicate or %s", kind, apptest.DoneTwice)
		}
	}
	overrides := scenario.Overrides{Sets: o.Set, Faults: o.Faults}
	if o.Duration != 0 {
		overrides.Duration = o.Duration.String()
	}
	loaded, err := scenario.Load(cmp.Or(o.Scenario, scenario.Reference), overrides)
	if err != nil {
		return apptest.Setup{}, fmt.Errorf("Options: %w", err)
	}
	return apptest.Setup{
		Scenario: func(seed uint64) *scenario.Scenario { return o.amend(*loaded.ForSeed(seed)) },
		Patience: cmp.Or(o.Patience, 10*time.Minute), Timeout: cmp.Or(o.Timeout, loaded.Workload.Duration+time.Hour),
	}, nil
}

// amend leaves the topics for the controller to judge.
func (o Options) amend(s scenario.Scenario) *scenario.Scenario {
	s.Allow = slices.Concat(s.Allow, o.Allow)
	if len(o.Topics) == 0 {
		return &s
	}
	usual := s.Topics[0]
	s.Topics = nil
	for _, topic := range o.Topics {
		settings := map[string]string{}
		maps.Copy(settings, usual.Settings)
		maps.Copy(settings, topic.Settings)
		s.Topics = append(s.Topics, scenario.Topic{
			Name: topic.Name, Partitions: cmp.Or(topic.Partitions, usual.Partitions), Replicas: cmp.Or(topic.Replicas, usual.Replicas), Settings: settings,
		})
	}
	return &s
}
