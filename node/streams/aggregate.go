package streams

import (
	"encoding/binary"
	"errors"

	"github.com/kafsim/kafsim/node/client/serde"
)

// Grouped is a stream whose records are in their keys' partitions, ready to be aggregated.
// It lacks those with a null key. As in Kafka, a null value is aggregated only in windows.
type Grouped[K, V any] struct {
	stream Stream[K, V]
	format Format[K, V]
	expiry expiry
	// isLate, if set, tells a record to drop when the aggregation's stream time is the clock.
	isLate func(key K, clock int64) bool
}

// GroupByKey groups by the present key. If that may have changed, the records pass a repartition topic of that name.
func (s Stream[K, V]) GroupByKey(name string, format Format[K, V]) Grouped[K, V] {
	keyed := s.Filter(func(key K, _ V) bool { return !isNull(key) })
	return Grouped[K, V]{stream: keyed.byKey(name, format), format: format}
}

// GroupBy groups by a new key, through a repartition topic of that name.
func GroupBy[K, V, G any](s Stream[K, V], name string, keyOf func(K, V) G, format Format[G, V]) Grouped[G, V] {
	return Map(s, func(key K, value V) (G, V) { return keyOf(key, value), value }).GroupByKey(name, format)
}

// Count counts each group's records, in a store of that name.
func Count[K, V any](g Grouped[K, V], storeName string) Table[K, int64] {
	return Aggregate(g, storeName, func() int64 { return 0 }, func(_ K, _ V, count int64) int64 { return count + 1 }, serde.Integer[int64]{})
}

// Reduce combines the result so far with each further value of a group.
func Reduce[K, V any](g Grouped[K, V], storeName string, combine func(soFar, next V) V) Table[K, V] {
	return aggregate(g, storeName, g.format.Value, func(_ K, value V, soFar *V) V {
		if soFar == nil {
			return value
		}
		return combine(*soFar, value)
	})
}

// Aggregate adds each record to its group's result, which add may modify. A null result deletes the row.
func Aggregate[K, V, A any](g Grouped[K, V], storeName string, initial func() A, add func(K, V, A) A, as serde.Serde[A]) Table[K, A] {
	return aggregate(g, storeName, as, func(key K, value V, soFar *A) A {
		if soFar == nil {
			return add(key, value, initial())
		}
		return add(key, value, *soFar)
	})
}

func aggregate[K, V, A any](g Grouped[K, V], storeName string, as serde.Serde[A], add func(K, V, *A) A) Table[K, A] {
	results := newRows(g.stream.topology, g.stream.sources, storeName, As(g.format.Key, as), g.expiry)
	g.stream.then(func(t *task, r Record[K, V]) error {
		if windowed := g.isLate != nil; !windowed && isNull(r.Value) || windowed && g.isLate(r.Key, t.view(results.spec).Clock()) {
			return nil
		}
		soFar, err := results.find(t.state, r.Key)
		if err != nil {
			return err
		}
		if soFar != nil {
			r.Timestamp = max(r.Timestamp, soFar.Timestamp)
		}
		return results.set(t, r.Key, unlessNull(add(r.Key, r.Value, valueOf(soFar))), r.Timestamp)
	})
	return results.Table
}

// Fold says how to aggregate rows that may be withdrawn again.
type Fold[K, V, A any] struct {
	Initial       func() A
	Add, Subtract func(K, V, A) A
	As            serde.Serde[A]
}

// Regroup aggregates a table's rows by a new key. An update subtracts the old row from its
// group, and adds the new one to its own. The name is that of the repartition topic and of the store.
func Regroup[K, V, G, A any](table Table[K, V], name string, keyOf func(K, V) G, format Format[G, V], fold Fold[G, V, A]) Table[G, A] {
	format.check(table.topology, name)
	moves := newStream[G, change[V]](table.topology, table.sources, true)
	table.then(func(t *task, r Record[K, change[V]]) error {
		var halves []Record[G, change[V]]
		var groups []string
		for _, half := range []change[V]{{before: r.Value.before}, {after: r.Value.after}} {
			if row := half.either(); row != nil {
				group := keyOf(r.Key, *row)
				if isNull(group) {
					continue
				}
				data, err := encode(format.Key, repartitionTopic(t.applicationID, name), group)
				if err != nil {
					return err
				}
				halves, groups = append(halves, Record[G, change[V]]{group, half, r.Timestamp}), append(groups, string(data))
			}
		}
		// Within one group the two are one step, or its result would dip in between (KIP-904).
		if len(groups) == 2 && groups[0] == groups[1] {
			halves = []Record[G, change[V]]{{halves[0].Key, r.Value, r.Timestamp}}
		}
		for _, half := range halves {
			if err := moves.forward(t, half); err != nil {
				return err
			}
		}
		return nil
	})
	grouped := moves.GroupByKey(name, As(format.Key, changeSerde[V]{format.Value}))
	return Aggregate(grouped, name, fold.Initial, func(group G, c change[V], result A) A {
		if c.before != nil {
			result = fold.Subtract(group, *c.before, result)
		}
		if c.after != nil {
			result = fold.Add(group, *c.after, result)
		}
		return result
	}, fold.As)
}

func (c change[V]) either() *V {
	if c.before != nil {
		return c.before
	}
	return c.after
}

// changeSerde writes each half that is there as its length plus one and its bytes, and one that is not as zero.
type changeSerde[V any] struct{ values serde.Serde[V] }

func (s changeSerde[V]) Serialize(topic string, c change[V]) (data []byte, err error) {
	for _, half := range []*V{c.before, c.after} {
		if half == nil {
			data = append(data, 0)
			continue
		}
		value, err := s.values.Serialize(topic, *half)
		if err != nil {
			return nil, err
		}
		data = append(binary.AppendUvarint(data, uint64(len(value))+1), value...)
	}
	return data, nil
}

func (s changeSerde[V]) Deserialize(topic string, data []byte) (c change[V], err error) {
	for _, half := range []**V{&c.before, &c.after} {
		length, size := binary.Uvarint(data)
		if size <= 0 || length > uint64(len(data)-size)+1 {
			return c, errors.New("it is not a change of a table's row")
		}
		if data = data[size:]; length > 0 {
			value, err := s.values.Deserialize(topic, data[:length-1])
			if err != nil {
				return c, err
			}
			*half, data = &value, data[length-1:]
		}
	}
	return c, nil
}
