package config

import (
	"fmt"
	"slices"
)

// Effective is a setting as it is in force. For a topic setting, that is on a
// topic with Resolved.Topic's values, whichever scope gave it.
type Effective struct {
	Scope   Scope  `json:"scope"`
	Name    string `json:"name"`
	Value   string `json:"value"`
	Default string `json:"default"`
	// Source is, for idempotence that another setting turned off, that setting's.
	Source Source `json:"source"`
	// Flattering is set if the scenario supplied the value while the user's
	// own file leaves the setting at a weaker default. A warning says so too.
	Flattering bool `json:"flattering,omitempty"`
	// Concerns is the feature without which the setting does not matter, if there is one.
	Concerns Feature `json:"concerns,omitempty"`
}

// Feature is a part of Kafka that only some workloads use.
type Feature string

// The features that have safety settings of their own.
const (
	FeatureGroups       Feature = "groups"
	FeatureTransactions Feature = "transactions"
)

// SafetyFor returns Safety and Warnings, extended for a workload that uses the features.
func (r *Resolved) SafetyFor(features ...Feature) (safety []Effective, warnings []string) {
	safety, warnings = slices.Clone(r.Safety), slices.Clone(r.Warnings)
	for _, s := range r.featureSafety {
		if slices.Contains(features, s.Concerns) {
			safety = append(safety, s.Effective)
			if s.Flattering {
				warnings = append(warnings, locate(s.file, s.flattery()))
			}
		}
	}
	return safety, warnings
}

// featureSetting is a safety setting that only some workloads list.
type featureSetting struct {
	Effective
	file Source // the user's file for its scope
}

func (e Effective) flattery() string {
	return fmt.Sprintf("does not set %s, so real Kafka would use %s; this run uses the scenario's safer %s", e.Name, e.Default, e.Value)
}

func (r *resolver) listSafety(entries []Entry) {
	for _, scope := range []Scope{ScopeProducer, ScopeTopic, ScopeBroker, ScopeConsumer} {
		file, hasFile := fileFor(scope, entries)
		for _, s := range r.settings(scope) {
			if s.safety == unrelated {
				continue
			}
			e := Effective{Scope: scope, Name: s.name, Value: s.value.Get(), Default: s.initial, Source: r.sourceInForce(scope, s.name), Concerns: s.concerns}
			e.Flattering = hasFile && e.Source.Origin == FromScenario && r.isSaferThanDefault(s) && !r.isInFile(scope, s)
			if s.concerns != "" {
				r.featureSafety = append(r.featureSafety, featureSetting{e, file})
				continue
			}
			if e.Flattering {
				r.warn(file, e.flattery())
			}
			r.Safety = append(r.Safety, e)
		}
	}
}

// fileFor returns the last file that could hold a scope's settings.
func fileFor(scope Scope, entries []Entry) (Source, bool) {
	for _, entry := range slices.Backward(entries) {
		if entry.Source.Origin == FromFile && (entry.Scope == scope || (scope == ScopeTopic && entry.Scope == ScopeBroker)) {
			return Source{Origin: FromFile, File: entry.Source.File}, true
		}
	}
	return Source{}, false
}

// isInFile finds a broker's file behind a value that the scenario set on the topic.
func (r *resolver) isInFile(scope Scope, s setting) bool {
	c, _, ok := r.topicDefault(s)
	return scope == ScopeTopic && ok && c.Source.Origin == FromFile
}

func (r *resolver) isSaferThanDefault(s setting) bool {
	if s.safety == safeIfIdempotent {
		return !r.Producer.Idempotence && s.value.Get() == "1"
	}
	return s.safety == unsafeByDefault && s.value.Get() != s.initial
}

func (r *resolver) sourceInForce(scope Scope, name string) Source {
	if scope == ScopeTopic {
		return r.sourceOfTopicSetting(name)
	}
	source := r.sourceOf(scope, name)
	if source.Origin == FromDefault && r.decidedByMode(name) {
		return r.sourceOf(ScopeBroker, NameZooKeeperConnect)
	}
	if name == nameIdempotence && source.Origin == FromDefault {
		obstacle, _ := r.Producer.obstacleToIdempotence()
		return r.sourceOf(scope, obstacle)
	}
	return source
}

func (r *resolver) sourceOf(scope Scope, name string) Source {
	if c, ok := r.given[key{scope, name}]; ok {
		return c.Source
	}
	return Source{Origin: FromDefault}
}

func (r *resolver) sourceOfTopicSetting(name string) Source {
	if _, own := r.given[key{ScopeTopic, name}]; !own {
		s, _ := find(r.Topic.settings(), name)
		if c, _, ok := r.topicDefault(s); ok {
			return c.Source
		}
	}
	return r.sourceOf(ScopeTopic, name)
}
