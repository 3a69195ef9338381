package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config/internal/catalog"
)

// Support says what kafsim does with a setting.
type Support string

// The levels of support.
const (
	Modelled Support = "modelled"
	// Ignored settings are accepted and have no effect.
	Ignored Support = "ignored"
	// HostSpecific settings are ignored too: they name addresses, paths and identities.
	HostSpecific Support = "host-specific"
)

// Info describes one setting of one scope.
type Info struct {
	Scope   Scope   `json:"scope"`
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Default string  `json:"default"`
	Range   string  `json:"range,omitempty"`
	Support Support `json:"support"`
	// TopicName is the topic setting for which this broker setting gives the default.
	TopicName string `json:"topic_name,omitempty"`
	Secret    bool   `json:"secret,omitempty"`
	// Safety marks a setting that decides whether records can be lost, duplicated or reordered.
	Safety bool `json:"safety,omitempty"`
	// ZooKeeperOnly marks a setting of Kafka 3.9 that is ignored in KRaft mode.
	ZooKeeperOnly bool   `json:"zookeeper_only,omitempty"`
	Description   string `json:"description,omitempty"`
}

// List describes every setting of Kafka 4.4 and the modelled ones of ZooKeeper mode, by scope and then by name.
func List() []Info { return slices.Clone(infosOfBothModes) }

var (
	scopes           = []Scope{ScopeBroker, ScopeTopic, ScopeProducer, ScopeConsumer}
	infos            = describeAll()
	infosOfBothModes = withZooKeeperSettings(infos)
)

// key identifies a setting.
type key struct {
	scope Scope
	name  string
}

func compareInfo(info Info, k key) int {
	return cmp.Or(cmp.Compare(slices.Index(scopes, info.Scope), slices.Index(scopes, k.scope)), strings.Compare(info.Name, k.name))
}

func lookup(scope Scope, name string) (Info, bool) {
	if i, found := slices.BinarySearchFunc(infos, key{scope, name}, compareInfo); found {
		return infos[i], true
	}
	return Info{}, false
}

func describeAll() []Info {
	var all []Info
	unmodelled := catalog.Unmodelled()
	for _, scope := range scopes {
		for _, s := range new(Resolved).settings(scope) {
			all = append(all, s.describe(scope))
			if scope == ScopeTopic {
				all = append(all, s.describeBrokerNames()...)
			}
		}
		for _, s := range unmodelled {
			if !strings.Contains(s.Scopes, string(scope[:1])) {
				continue
			}
			info := Info{Scope: scope, Name: s.Name, Type: s.Type, Default: s.Default, Range: s.Range, Support: Ignored, Secret: s.Type == "password"}
			if s.HostSpecific {
				info.Support = HostSpecific
			}
			all = append(all, info)
		}
	}
	slices.SortFunc(all, func(a, b Info) int { return compareInfo(a, key{b.Scope, b.Name}) })
	return all
}

func (s setting) describe(scope Scope) Info {
	return Info{
		Scope: scope, Name: s.name, Type: s.value.Type, Default: s.initial, Range: s.value.Range,
		Support: Modelled, Safety: s.safety != unrelated, Description: s.about,
	}
}

// describeBrokerNames describes a topic setting under each name that a broker has for it.
func (s setting) describeBrokerNames() []Info {
	var described []Info
	names := s.brokerNames()
	for i, synonym := range names {
		info := s.describe(ScopeBroker)
		info.Name, info.TopicName = synonym.name, s.name
		if synonym.millis != 0 {
			info.Type, info.Default = "int", synonym.fromMillis(s.initial)
		}
		// Kafka leaves every name unset but the weakest.
		if i < len(names)-1 || synonym.name == "log.flush.interval.ms" { // whose weaker name is the scheduler's interval
			info.Default = ""
		}
		described = append(described, info)
	}
	return described
}
