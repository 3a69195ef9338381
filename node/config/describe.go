package config

import (
	"slices"
	"strings"
)

// Level is where a running broker has a value from, numbered as in DescribeConfigs.
type Level int8

// The levels, strongest first.
const (
	LevelTopic Level = 1
	// LevelAltered is what was altered for one running broker.
	LevelAltered Level = 2
	// LevelCluster is what was altered for all. Kafka puts min.insync.replicas there when it turns eligible leader replicas on.
	LevelCluster Level = 3
	LevelBroker  Level = 4
	LevelDefault Level = 5
)

// Layer is a setting's value at one level, under the name that it has there. A default that no broker setting spells has none.
type Layer struct {
	Name  string
	Value string
	Level Level
}

// Description is a setting on a running broker.
type Description struct {
	Info
	// Layers has the value in force first, and Kafka's default last. A
	// broker's value that equals the default counts as not given.
	Layers []Layer
}

// Describe lists the broker's settings by name. Feature levels are not among them.
func (b Broker) Describe() []Description {
	values := map[string]string{}
	for _, s := range b.settings() {
		values[s.name] = s.value.Get()
	}
	for _, s := range b.Topic.settings() {
		if text := s.value.Get(); text != s.initial {
			values[s.brokerNames()[0].name] = text
		}
	}
	known := infos
	if b.ZooKeeper.Enabled {
		known, values[NameZooKeeperConnect] = infosOfBothModes, simulatedEnsemble
		for _, s := range b.ZooKeeper.settings() {
			values[s.name] = s.value.Get()
		}
	}
	var described []Description
	for _, info := range known {
		if info.Scope != ScopeBroker || info.Name == nameELRVersion || info.Name == nameTransactionVersion {
			continue
		}
		layers := []Layer{{info.Name, info.Default, LevelDefault}}
		if text, modelled := values[info.Name]; modelled && text != info.Default {
			layers = slices.Insert(layers, 0, Layer{info.Name, text, LevelBroker})
		}
		described = append(described, Description{info, layers})
	}
	return described
}

// DescribeTopic lists by name the settings of a topic that has overrides over the broker's defaults.
func (b Broker) DescribeTopic(overrides map[string]string) []Description {
	settings := b.Topic.settings()
	var described []Description
	for _, info := range infos {
		text, own := overrides[info.Name]
		if info.Scope != ScopeTopic || !own && strings.HasPrefix(info.Name, "internal.") {
			continue
		}
		var layers []Layer
		if own {
			layers = append(layers, Layer{info.Name, text, LevelTopic})
		}
		brokerName := info.Name
		if s, modelled := find(settings, info.Name); modelled {
			brokerName, text = s.brokerNames()[0].name, s.value.Get()
			if brokerName == "min.insync.replicas" && b.EligibleLeaderReplicas {
				layers = append(layers, Layer{brokerName, text, LevelCluster})
			}
			if text != info.Default {
				layers = append(layers, Layer{brokerName, text, LevelBroker})
			}
		}
		if synonym, _ := lookup(ScopeBroker, brokerName); synonym.Default == "" {
			brokerName = ""
		}
		described = append(described, Description{info, append(layers, Layer{brokerName, info.Default, LevelDefault})})
	}
	return described
}
