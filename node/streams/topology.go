// Package streams processes streams on simulated machines as Kafka Streams
// does, with nothing but the ordinary clients.
//
// Build a Topology from streams and tables, then run an Instance of it on each machine:
//
//	text := streams.As(serde.Bytes{}, serde.String{})
//	topology := streams.NewTopology()
//	words := streams.FlatMapValues(streams.From(topology, "lines", text), split)
//	byWord := streams.GroupBy(words, "by-word", theWord, streams.As(serde.String{}, serde.String{}))
//	streams.Count(byWord, "counts").To("counts", streams.As(serde.String{}, serde.Integer[int64]{}))
//
// An operator that changes a type is a function, since a method cannot have type
// parameters. Null is a nil pointer, slice or map, or a key that serializes to nil.
// Keys are equal if their bytes are.
package streams

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// nameMax leaves room, within a topic's 249 characters, for the application's id and one name.
const nameMax = 110

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9_-][a-zA-Z0-9._-]*$`)

// Topology is what an application computes. It holds no state, so instances may
// share one, but it must not grow once one of them has been made.
type Topology struct {
	sources []*source // upstream before downstream, as far as repartition topics go
	stores  []*storeSpec
	sinks   []string
	names   []string // of the stores and the repartition topics
	mistake error
}

// source is a topic that tasks read.
type source struct {
	name     string
	upstream []*source // what feeds it, if it is a repartition topic
	decoders []decoder // one for each stream or table that reads it

	// Sources whose records meet run in the same tasks, and those that are joined need equal
	// numbers of partitions. Each such class is known by the index of its first member.
	meets, joins int
}

// storeSpec describes a state store, of which each task that reads the source has one.
type storeSpec struct {
	name   string
	index  int
	source *source
	expiry expiry
}

// NewTopology returns an empty topology.
func NewTopology() *Topology { return &Topology{} }

// Err is the first mistake that was made in building the topology, if any. NewInstance returns it too.
func (t *Topology) Err() error {
	if t.mistake == nil && len(t.sources) == 0 {
		return errors.New("the topology reads no topic")
	}
	return t.mistake
}

// Inputs lists the topics that the topology reads, but for its repartition topics.
func (t *Topology) Inputs() (topics []string) {
	for _, s := range t.sources {
		if !s.isInternal() {
			topics = append(topics, s.name)
		}
	}
	return topics
}

// Outputs lists the topics that To writes.
func (t *Topology) Outputs() []string { return slices.Clone(t.sinks) }

// Subscription lists all the topics that an application's tasks read and commit offsets in.
func (t *Topology) Subscription(applicationID string) (topics []string) {
	for _, s := range t.sources {
		topics = append(topics, s.topic(applicationID))
	}
	return topics
}

// Describe has a line for each sub-topology, which becomes one task per partition.
func (t *Topology) Describe() string {
	var text strings.Builder
	for number, p := range t.parts() {
		var topics, stores []string
		for _, s := range p.sources {
			topics = append(topics, s.topic("*"))
		}
		for _, spec := range p.stores {
			stores = append(stores, spec.name)
		}
		fmt.Fprintf(&text, "sub-topology %d reads %s and keeps %s\n", number, strings.Join(topics, ", "), cmp.Or(strings.Join(stores, ", "), "no state"))
	}
	return text.String()
}

func (t *Topology) require(holds bool, format string, details ...any) {
	if !holds && t.mistake == nil {
		t.mistake = fmt.Errorf(format, details...)
	}
}

// claim reserves a name, which becomes part of an internal topic's.
func (t *Topology) claim(kind, name string) {
	t.require(isName(name), "%s %.120q: %s", kind, name, nameRule)
	t.require(!slices.Contains(t.names, kind+name), "two of the topology's %ss are named %q", kind, name)
	t.names = append(t.names, kind+name)
}

const nameRule = "a name has 1 to 110 letters, digits, dots, dashes and underscores, and begins with no dot"

func isName(name string) bool { return len(name) <= nameMax && namePattern.MatchString(name) }

// source finds or adds a topic to read.
func (t *Topology) source(name string, upstream []*source) *source {
	for _, s := range t.sources {
		if s.name == name && !s.isInternal() && upstream == nil {
			return s
		}
	}
	s := &source{name: name, upstream: upstream, meets: len(t.sources), joins: len(t.sources)}
	t.sources = append(t.sources, s)
	return s
}

func (t *Topology) addStore(name string, beside []*source, expires expiry) *storeSpec {
	t.claim("store", name)
	spec := &storeSpec{name: name, index: len(t.stores), source: beside[0], expiry: expires}
	t.stores = append(t.stores, spec)
	return spec
}

// unite puts the sources, and all that share a class with one of them, into one class.
func (t *Topology) unite(sources []*source, class func(*source) *int) {
	var classes []int
	for _, s := range sources {
		t.require(slices.Contains(t.sources, s), "%s belongs to another topology", s.name)
		classes = append(classes, *class(s))
	}
	for _, s := range t.sources {
		if slices.Contains(classes, *class(s)) {
			*class(s) = slices.Min(classes)
		}
	}
}

// meet has the same tasks read the sources, and returns them.
func (t *Topology) meet(left, right []*source) []*source {
	all := slices.Clone(left)
	for _, s := range right {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	t.unite(all, func(s *source) *int { return &s.meets })
	return all
}

// join is meet for sources that must be co-partitioned.
func (t *Topology) join(left, right []*source) []*source {
	all := t.meet(left, right)
	t.unite(all, func(s *source) *int { return &s.joins })
	return all
}

func (s *source) isInternal() bool { return s.upstream != nil }

func (s *source) topic(applicationID string) string {
	if s.isInternal() {
		return repartitionTopic(applicationID, s.name)
	}
	return s.name
}

func repartitionTopic(applicationID, name string) string {
	return applicationID + "-" + name + "-repartition"
}

func (s *storeSpec) changelog(applicationID string) string {
	return applicationID + "-" + s.name + "-changelog"
}

// part is a sub-topology.
type part struct {
	sources []*source
	stores  []*storeSpec
}

func (t *Topology) parts() (parts []part) {
	for class := range t.sources {
		p := part{
			sources: slices.DeleteFunc(slices.Clone(t.sources), func(s *source) bool { return s.meets != class }),
			stores:  slices.DeleteFunc(slices.Clone(t.stores), func(s *storeSpec) bool { return s.source.meets != class }),
		}
		if len(p.sources) > 0 {
			parts = append(parts, p)
		}
	}
	return parts
}
