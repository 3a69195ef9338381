package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
)

// knob is a setting that is kafsim's own, not Kafka's.
type knob struct {
	scope config.Scope
	name  string
	setter
}

const (
	namePartitions = "partitions"
	nameReplicas   = "replication.factor"
)

func (s *Scenario) knobs() []knob {
	c, w := &s.Cluster, &s.Workload
	return append([]knob{
		{scopeCluster, "brokers", setNumber(&c.Brokers, 1, brokersMax)},
		{scopeCluster, "controllers", setNumber(&c.Controllers, 1, controllersMax)},
		{scopeCluster, nameController, setChoice(&c.Controller, KRaft, ZooKeeper)},
		{scopeCluster, "dedicated", setBool(&c.Dedicated)},
		{scopeCluster, "racks", setNumber(&c.Racks, 1, brokersMax)},
		{scopeWorkload, "producers", setNumber(&w.Producers, 1, clientsMax)},
		{scopeWorkload, "consumers", setNumber(&w.Consumers, 0, clientsMax)},
		{scopeWorkload, "rate", setNumber(&w.Rate, 1, rateMax)},
		{scopeWorkload, "record_size", setNumber(&w.RecordSize, recordSizeMin, recordSizeMax)},
		{scopeWorkload, "keys", setNumber(&w.Keys, 0, keysMax)},
		{scopeWorkload, "duration", setSpan(&w.Duration, durationShortest, durationLongest)},
	}, slices.Concat(c.knobs(), w.knobs(), w.Streaming.knobs(), w.Script.knobs(), s.connectKnobs())...)
}

func (t *Topic) knobs() []knob {
	return []knob{
		{config.ScopeTopic, namePartitions, setNumber(&t.Partitions, 1, partitionsMax)},
		{config.ScopeTopic, nameReplicas, setNumber(&t.Replicas, 1, brokersMax)},
	}
}

// turned is what came of applying entries to knobs.
type turned struct {
	sources map[string]config.Source // by name, of the knobs that an entry set
	rest    []config.Entry           // the entries for no knob
}

// turn applies entries in order, so that the last wins.
func turn(knobs []knob, entries []config.Entry) (turned, error) {
	result := turned{sources: map[string]config.Source{}}
	for _, entry := range entries {
		if entry.Scope == config.ScopeTopic && entry.Name == "replicas" {
			entry.Name = nameReplicas // as a topic in the list spells it
		}
		i := slices.IndexFunc(knobs, func(k knob) bool { return k.scope == entry.Scope && k.name == entry.Name })
		switch {
		case i >= 0:
			if !strings.HasSuffix(entry.Name, inline) { // whose errors count its lines
				entry.Value = strings.TrimSpace(entry.Value)
			}
			if err := knobs[i].set(entry.Value); err != nil {
				return turned{}, fmt.Errorf("%s: %s.%s %w", entry.Source, entry.Scope, entry.Name, err)
			}
			result.sources[entry.Name] = entry.Source
		case entry.Scope == scopeCluster || entry.Scope == scopeWorkload:
			return turned{}, fmt.Errorf("%s: unknown %s key %.80q%s", entry.Source, entry.Scope, entry.Name, suggest(entry.Name, namesIn(entry.Scope, knobs)))
		default:
			result.rest = append(result.rest, entry)
		}
	}
	return result, nil
}

func namesIn(scope config.Scope, knobs []knob) []string {
	var names []string
	for _, k := range knobs {
		if k.scope == scope {
			names = append(names, k.name)
		}
	}
	return names
}
