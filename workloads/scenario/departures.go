package scenario

import (
	"slices"

	"github.com/kafsim/kafsim/node/config"
)

// Departures lists the given settings whose value is not Kafka's default, without their sources.
func (s *Scenario) Departures() []Setting {
	var departures []Setting
	catalogue := config.List()
	add := func(entry config.Entry, topics ...string) {
		effective := config.Effective{Scope: entry.Scope, Name: entry.Name, Value: entry.Value}
		if i := slices.IndexFunc(catalogue, func(info config.Info) bool { return info.Scope == entry.Scope && info.Name == entry.Name }); i >= 0 {
			effective.Default = catalogue[i].Default
		}
		same := slices.IndexFunc(departures, func(known Setting) bool { return known.Effective == effective })
		switch {
		case effective.Value == effective.Default:
		case same >= 0:
			departures[same].Topics = append(departures[same].Topics, topics...)
		default:
			departures = append(departures, Setting{effective, topics})
		}
	}
	for _, entry := range s.values.Entries(config.Source{}) {
		add(entry)
	}
	for _, topic := range s.Topics {
		for _, entry := range (config.Values{config.ScopeTopic: topic.Settings}).Entries(config.Source{}) {
			add(entry, topic.Name)
		}
	}
	return departures
}
