package streams

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/client"
)

// node hands each record to the operators that follow it, depth first.
type node[K, V any] struct {
	topology *Topology
	sources  []*source // of its sub-topology, that lead to it
	next     []func(*task, Record[K, V]) error
}

func (n *node[K, V]) then(operator func(*task, Record[K, V]) error) {
	n.next = append(n.next, operator)
}

func (n *node[K, V]) forward(t *task, r Record[K, V]) error {
	for _, operator := range n.next {
		if err := operator(t, r); err != nil {
			return err
		}
	}
	return nil
}

// Stream is a sequence of records. Any number of operators may follow one.
type Stream[K, V any] struct {
	*node[K, V]
	rekeyed bool // its records may no longer be in their keys' partitions
}

func newStream[K, V any](t *Topology, sources []*source, rekeyed bool) Stream[K, V] {
	return Stream[K, V]{&node[K, V]{topology: t, sources: sources}, rekeyed}
}

// From reads a topic.
func From[K, V any](t *Topology, topic string, format Format[K, V]) Stream[K, V] {
	format.check(t, topic)
	return read(t, t.source(topic, nil), format)
}

func read[K, V any](t *Topology, from *source, format Format[K, V]) Stream[K, V] {
	s := newStream[K, V](t, []*source{from}, false)
	from.decoders = append(from.decoders, func(raw client.ConsumerRecord) (decoded, error) {
		r, err := format.decode(raw)
		return decoded{r.Timestamp, func(t *task) error { return s.forward(t, r) }}, err
	})
	return s
}

// To writes the stream to a topic. A key's partition is the default partitioner's.
func (s Stream[K, V]) To(topic string, format Format[K, V]) {
	s.topology.addSink(topic)
	format.check(s.topology, topic)
	s.then(func(t *task, r Record[K, V]) error { return write(t, topic, format, r.Key, &r.Value, r.Timestamp) })
}

func (t *Topology) addSink(topic string) {
	if !slices.Contains(t.sinks, topic) {
		t.sinks = append(t.sinks, topic)
	}
}

// write sends a tombstone if value is nil.
func write[K, V any](t *task, topic string, format Format[K, V], key K, value *V, timestamp int64) (err error) {
	r := client.Record{Topic: topic, Timestamp: timestamp}
	if r.Key, err = encode(format.Key, topic, key); err != nil {
		return err
	}
	if value != nil {
		if r.Value, err = encode(format.Value, topic, *value); err != nil {
			return err
		}
	}
	return t.emit(r, placedBy(format.Key, r.Key))
}

// Repartition sends the stream through an internal topic, so that equal keys reach the same task.
func (s Stream[K, V]) Repartition(name string, format Format[K, V]) Stream[K, V] {
	s.topology.claim("repartition topic", name)
	format.check(s.topology, name)
	format.EventTime = nil
	through := s.topology.source(name, s.sources)
	s.then(func(t *task, r Record[K, V]) error {
		return write(t, through.topic(t.applicationID), format, r.Key, &r.Value, r.Timestamp)
	})
	return read(s.topology, through, format)
}

// byKey is the stream, repartitioned if it needs to be.
func (s Stream[K, V]) byKey(name string, format Format[K, V]) Stream[K, V] {
	if s.rekeyed {
		return s.Repartition(name, format)
	}
	format.check(s.topology, name)
	return s
}

// Filter keeps the records that pass a test.
func (s Stream[K, V]) Filter(keep func(K, V) bool) Stream[K, V] { return s.Branch(keep)[0] }

// Branch gives each record to the stream of the first test that it passes. One more stream, the last, gets the rest.
func (s Stream[K, V]) Branch(tests ...func(K, V) bool) []Stream[K, V] {
	branches := make([]Stream[K, V], len(tests)+1)
	for i := range branches {
		branches[i] = newStream[K, V](s.topology, s.sources, s.rekeyed)
	}
	s.then(func(t *task, r Record[K, V]) error {
		i := 0
		for i < len(tests) && !tests[i](r.Key, r.Value) {
			i++
		}
		return branches[i].forward(t, r)
	})
	return slices.Clone(branches)
}

// Merge has the records of all the streams.
func (s Stream[K, V]) Merge(others ...Stream[K, V]) Stream[K, V] {
	merged := newStream[K, V](s.topology, nil, false)
	for _, one := range append([]Stream[K, V]{s}, others...) {
		merged.sources, merged.rekeyed = s.topology.meet(merged.sources, one.sources), merged.rekeyed || one.rekeyed
		one.then(merged.forward)
	}
	return merged
}

// Pair is a key and a value.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Map replaces each record's key and value.
func Map[K, V, K2, V2 any](s Stream[K, V], change func(K, V) (K2, V2)) Stream[K2, V2] {
	return FlatMap(s, func(key K, value V) []Pair[K2, V2] {
		newKey, newValue := change(key, value)
		return []Pair[K2, V2]{{newKey, newValue}}
	})
}

// FlatMap replaces each record with any number of others.
func FlatMap[K, V, K2, V2 any](s Stream[K, V], expand func(K, V) []Pair[K2, V2]) Stream[K2, V2] {
	out := newStream[K2, V2](s.topology, s.sources, true)
	s.then(func(t *task, r Record[K, V]) error {
		for _, pair := range expand(r.Key, r.Value) {
			if err := out.forward(t, Record[K2, V2]{pair.Key, pair.Value, r.Timestamp}); err != nil {
				return err
			}
		}
		return nil
	})
	return out
}

// MapValues is Map that keeps the key, and so causes no repartitioning.
func MapValues[K, V, V2 any](s Stream[K, V], change func(K, V) V2) Stream[K, V2] {
	return FlatMapValues(s, func(key K, value V) []V2 { return []V2{change(key, value)} })
}

// FlatMapValues is FlatMap that keeps the key.
func FlatMapValues[K, V, V2 any](s Stream[K, V], expand func(K, V) []V2) Stream[K, V2] {
	return Process(s, func(r Record[K, V], _ Origin) ([]V2, error) { return expand(r.Key, r.Value), nil })
}

// Origin is where the record that a task is processing was read, which may be a repartition topic.
type Origin struct {
	Partition client.Partition
	Offset    int64
}

// Process is FlatMapValues for a function that needs to know more, or may fail. An error stops the instance.
func Process[K, V, V2 any](s Stream[K, V], expand func(Record[K, V], Origin) ([]V2, error)) Stream[K, V2] {
	out := newStream[K, V2](s.topology, s.sources, s.rekeyed)
	s.then(func(t *task, r Record[K, V]) error {
		values, err := expand(r, t.origin)
		if err != nil {
			return fatal{fmt.Errorf("cannot process offset %d of %s: %w", t.origin.Offset, t.origin.Partition, err)}
		}
		for _, value := range values {
			if err := out.forward(t, Record[K, V2]{r.Key, value, r.Timestamp}); err != nil {
				return err
			}
		}
		return nil
	})
	return out
}
