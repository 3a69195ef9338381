package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Resolved is the outcome of layering entries over Kafka's defaults. No part
// of it holds a secret, or the value of a setting that has no field.
type Resolved struct {
	Broker   Broker
	Producer Producer
	Consumer Consumer
	// Topic is Broker.Topic with the entries of topic scope applied.
	Topic Topic

	// Values holds each given setting that has a field, under one name and in
	// one spelling. Resolving its entries gives the same four structs again.
	// Values[ScopeTopic] is what a CreateTopics request carries.
	Values Values
	// Safety lists the settings that decide whether records can be lost,
	// duplicated or reordered, in any workload. [Resolved.SafetyFor] adds those
	// of groups and transactions.
	Safety []Effective
	// Ignored names each key that has no effect, once and sorted. A line that
	// may be a stray piece of a secret appears as "file:line" instead.
	Ignored []string
	// Warnings tell where the outcome may not be what the entries' author expects.
	Warnings []string

	// featureSafety is what Safety leaves out.
	featureSafety []featureSetting
}

// Given reports whether any layer set a modelled setting. For a broker's
// default of a topic setting, ask with the strongest synonym.
func (r *Resolved) Given(scope Scope, name string) bool {
	_, given := r.Values[scope][name]
	return given
}

// Resolve layers entries over Kafka's defaults. A later entry replaces an
// earlier one for the same setting, whose value then need not be valid. Within
// one layer synonyms rank as in Kafka, and topic scope always beats broker scope.
//
// The error has one line for each mistake, starting with its source.
func Resolve(entries ...Entry) (*Resolved, error) {
	r := resolver{
		Resolved: Resolved{Broker: DefaultBroker(), Producer: DefaultProducer(), Consumer: DefaultConsumer(), Values: Values{}},
		given:    map[key]candidate{},
	}
	r.chooseMode(entries)
	for i, entry := range entries {
		if !r.admitZooKeeper(entry, i) {
			r.admit(entry, i)
		}
	}
	r.apply(ScopeBroker)
	r.applyTopicDefaults()
	r.Topic = r.Broker.Topic
	r.apply(ScopeTopic)
	r.apply(ScopeProducer)
	r.apply(ScopeConsumer)
	r.applyZooKeeper()
	if len(r.mistakes) == 0 {
		r.crossCheck()
	}
	if len(r.mistakes) > 0 {
		return nil, r.failure()
	}
	r.listSafety(entries)
	r.warnOfAlienFiles(entries)
	r.tidyIgnored()
	return &r.Resolved, nil
}

type resolver struct {
	Resolved
	// given holds the last entry for each known name.
	given    map[key]candidate
	mistakes []string
}

type candidate struct {
	Entry
	position int // among all entries
}

// settings returns the table of a scope, bound to r's fields.
func (r *Resolved) settings(scope Scope) []setting {
	switch scope {
	case ScopeBroker:
		return r.Broker.settings()
	case ScopeTopic:
		return r.Topic.settings()
	case ScopeProducer:
		return r.Producer.settings()
	default:
		return r.Consumer.settings()
	}
}

// admit files an entry under its name, without looking at its value.
func (r *resolver) admit(entry Entry, position int) {
	entry.Value = strings.TrimSpace(entry.Value)
	info, known := lookup(entry.Scope, entry.Name)
	switch {
	case !slices.Contains(scopes, entry.Scope):
		r.refuse(entry.Source, fmt.Sprintf("unknown scope %.40q: Kafka's settings belong to broker, topic, producer or consumer", entry.Scope))
		return
	case !known:
		r.admitUnknown(entry)
		return
	case info.Support != Modelled:
		r.Ignored = append(r.Ignored, entry.Name)
		if hasPlaceholder(entry.Value) {
			return
		}
	}
	k := key{entry.Scope, entry.Name}
	earlier, repeated := r.given[k]
	if repeated && info.Support == Modelled && entry.Source.Origin == FromFile && earlier.Source.sameLayer(entry.Source) && earlier.Value != entry.Value {
		r.warn(entry.Source, fmt.Sprintf("%s is set again, which replaces line %d", entry.Name, earlier.Source.Line))
	}
	r.given[k] = candidate{entry, position}
}

// tidyIgnored lists each name once. One that only the other client ignores, as
// happens with a shared file, does have an effect.
func (r *resolver) tidyIgnored() {
	slices.Sort(r.Ignored)
	r.Ignored = slices.DeleteFunc(slices.Compact(r.Ignored), func(name string) bool {
		_, forProducer := r.Values[ScopeProducer][name]
		_, forConsumer := r.Values[ScopeConsumer][name]
		return forProducer || forConsumer
	})
}

func (r *resolver) apply(scope Scope) {
	for _, s := range r.settings(scope) {
		if winner, ok := r.given[key{scope, s.name}]; ok {
			r.set(s, winner.Entry, synonym{}, s.name)
		}
	}
}

// applyTopicDefaults applies the broker's names for topic settings.
func (r *resolver) applyTopicDefaults() {
	// Kafka's fallback, unless log.flush.interval.ms replaces it below.
	r.Broker.Topic.FlushInterval = r.Broker.FlushSchedulerInterval
	for _, s := range r.Broker.Topic.settings() {
		winner, unit, ok := r.topicDefault(s)
		if !ok {
			continue
		}
		r.set(s, winner.Entry, unit, s.brokerNames()[0].name)
		own, shadowed := r.given[key{ScopeTopic, s.name}]
		if shadowed && own.position < winner.position && !own.Source.sameLayer(winner.Source) {
			r.warn(winner.Source, fmt.Sprintf("%s is only the default for topics, and %s is set on the topic itself (%s); change that with --set topic.%[2]s=VALUE",
				winner.Name, s.name, own.Source))

		}
	}
}

// topicDefault returns the entry of broker scope that decides a topic setting:
// the strongest synonym in the latest layer that has any.
func (r *resolver) topicDefault(s setting) (winner candidate, unit synonym, found bool) {
	for _, name := range s.brokerNames() {
		c, ok := r.given[key{ScopeBroker, name.name}]
		if ok && (!found || (c.position > winner.position && !c.Source.sameLayer(winner.Source))) {
			winner, unit, found = c, name, true
		}
	}
	return winner, unit, found
}

// set parses an entry into the field of s, and records the value under storedName.
func (r *resolver) set(s setting, entry Entry, unit synonym, storedName string) {
	if reason := misreading(entry); reason != "" {
		r.refuse(entry.Source, fmt.Sprintf("%s %s", entry.Name, reason))
		return
	}
	text, err := unit.toMillis(r.tolerate(entry))
	if err == nil {
		err = s.value.Set(text)
	}
	if err != nil {
		r.refuse(entry.Source, fmt.Sprintf("%s %v%s", entry.Name, err, whatWasGiven(entry.Value)))
		return
	}
	if r.Values[entry.Scope] == nil {
		r.Values[entry.Scope] = map[string]string{}
	}
	r.Values[entry.Scope][storedName] = s.value.Get()
}

func (r *resolver) refuse(source Source, message string) {
	r.mistakes = append(r.mistakes, locate(source, message))
}

func (r *resolver) warn(source Source, message string) {
	// One file may serve both the producer and the consumer.
	if warning := locate(source, message); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func locate(source Source, message string) string {
	if source == (Source{}) {
		return message
	}
	return source.String() + ": " + message
}

func (r *resolver) failure() error {
	const shownMax = 10
	lines := r.mistakes
	if hidden := len(lines) - shownMax; hidden > 0 {
		lines = append(lines[:shownMax], fmt.Sprintf("and %d more", hidden))
	}
	return errors.New(strings.Join(lines, "\n"))
}
