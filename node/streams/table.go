package streams

import (
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/streams/internal/store"
)

// Table holds the latest value of each key. Every change to it is passed on at once: there is no record cache.
type Table[K, V any] struct {
	*node[K, change[V]]
	// get finds a key's row, or nil, in the stores that the table derives from.
	get func(in state, key K) (*Record[K, V], error)
	// keys lists at least those that have a row.
	keys func(in state) ([]K, error)
	// locate returns the bytes that choose a key's partition.
	locate func(applicationID string, key K) ([]byte, error)
}

// change is a row's value before and after. Nil means that there is no row.
type change[V any] struct{ before, after *V }

// state is one task's stores, as they are or as they were committed.
type state struct {
	applicationID string
	view          func(*storeSpec) store.View
}

// TableFrom reads a topic as a table, which it keeps in a store of that name.
// A null value deletes its key, and a record without a key is dropped.
func TableFrom[K, V any](t *Topology, topic, storeName string, format Format[K, V]) Table[K, V] {
	format.check(t, topic)
	from := t.source(topic, nil)
	rows := newRows(t, []*source{from}, storeName, format, expiry{})
	changes := Format[K, *V]{Key: format.Key, Value: serde.Nullable(format.Value)}
	if format.EventTime != nil {
		changes.EventTime = func(r Record[K, *V]) int64 {
			if r.Value == nil {
				return r.Timestamp
			}
			return format.EventTime(Record[K, V]{r.Key, *r.Value, r.Timestamp})
		}
	}
	from.decoders = append(from.decoders, func(raw client.ConsumerRecord) (decoded, error) {
		if raw.Key == nil {
			return decoded{raw.Timestamp, func(*task) error { return nil }}, nil // it still takes its turn
		}
		r, err := changes.decode(raw)
		return decoded{r.Timestamp, func(t *task) error { return rows.set(t, r.Key, r.Value, r.Timestamp) }}, err
	})
	return rows.Table
}

// ToTable keeps the latest value of each key in a store of that name. A null value deletes its key.
func ToTable[K, V any](s Stream[K, V], storeName string, format Format[K, V]) Table[K, V] {
	s = s.byKey(storeName, format)
	rows := newRows(s.topology, s.sources, storeName, format, expiry{})
	s.then(func(t *task, r Record[K, V]) error { return rows.set(t, r.Key, unlessNull(r.Value), r.Timestamp) })
	return rows.Table
}

// Changes is the stream of a table's updates. A nil value is a deletion.
func Changes[K, V any](table Table[K, V]) Stream[K, *V] {
	out := newStream[K, *V](table.topology, table.sources, false)
	table.then(func(t *task, r Record[K, change[V]]) error {
		return out.forward(t, Record[K, *V]{r.Key, r.Value.after, r.Timestamp})
	})
	return out
}

// To writes the table's updates to a topic, and its deletions as tombstones.
func (table Table[K, V]) To(topic string, format Format[K, V]) {
	table.topology.addSink(topic)
	format.check(table.topology, topic)
	table.then(func(t *task, r Record[K, change[V]]) error {
		return write(t, topic, format, r.Key, r.Value.after, r.Timestamp)
	})
}

// Filter has the rows that pass a test. One that ceases to is deleted.
func (table Table[K, V]) Filter(keep func(K, V) bool) Table[K, V] {
	return deriveTable(table, func(r Record[K, V]) *V {
		if keep(r.Key, r.Value) {
			return &r.Value
		}
		return nil
	})
}

// MapTable replaces each row's value. It keeps no state, so the function also runs for
// each lookup, and for the value that an update replaces, which it sees with the update's timestamp.
func MapTable[K, V, V2 any](table Table[K, V], replace func(Record[K, V]) V2) Table[K, V2] {
	return deriveTable(table, func(r Record[K, V]) *V2 { return unlessNull(replace(r)) })
}

func deriveTable[K, V, V2 any](table Table[K, V], derive func(Record[K, V]) *V2) Table[K, V2] {
	out := Table[K, V2]{node: &node[K, change[V2]]{topology: table.topology, sources: table.sources}, keys: table.keys, locate: table.locate}
	out.get = func(in state, key K) (*Record[K, V2], error) {
		row, err := table.get(in, key)
		if row == nil {
			return nil, err
		}
		return rowOf(key, derive(*row), row.Timestamp), nil
	}
	table.then(func(t *task, r Record[K, change[V]]) error {
		from := func(value *V) *V2 {
			if value == nil {
				return nil
			}
			return derive(Record[K, V]{r.Key, *value, r.Timestamp})
		}
		return out.announce(t, r.Key, change[V2]{from(r.Value.before), from(r.Value.after)}, r.Timestamp)
	})
	return out
}

// announce passes a change on, unless there neither was nor is a row.
func (table Table[K, V]) announce(t *task, key K, c change[V], timestamp int64) error {
	if c.before == nil && c.after == nil {
		return nil
	}
	return table.forward(t, Record[K, change[V]]{key, c, timestamp})
}

func rowOf[K, V any](key K, value *V, timestamp int64) *Record[K, V] {
	if value == nil {
		return nil
	}
	return &Record[K, V]{key, *value, timestamp}
}

func valueOf[K, V any](row *Record[K, V]) *V {
	if row == nil {
		return nil
	}
	return &row.Value
}

// rows is a table with a store of its own.
type rows[K, V any] struct {
	Table[K, V]
	spec   *storeSpec
	format Format[K, V]
}

func newRows[K, V any](t *Topology, sources []*source, name string, format Format[K, V], expires expiry) *rows[K, V] {
	format.check(t, name)
	r := &rows[K, V]{spec: t.addStore(name, sources, expires), format: format}
	r.Table = Table[K, V]{node: &node[K, change[V]]{topology: t, sources: sources}, get: r.find, keys: r.list, locate: r.place}
	return r
}

func (r *rows[K, V]) encodeKey(applicationID string, key K) ([]byte, error) {
	if isNull(key) {
		return nil, nil
	}
	return encode(r.format.Key, r.spec.changelog(applicationID), key)
}

func (r *rows[K, V]) place(applicationID string, key K) ([]byte, error) {
	data, err := r.encodeKey(applicationID, key)
	return placedBy(r.format.Key, data), err
}

func (r *rows[K, V]) find(in state, key K) (*Record[K, V], error) {
	data, err := r.encodeKey(in.applicationID, key)
	if data == nil || err != nil {
		return nil, err
	}
	view := in.view(r.spec)
	entry := view.Get(data)
	if entry.Value == nil || r.spec.expiry.hides(string(data), view.Clock()) {
		return nil, nil
	}
	value, err := decodeStored(r.format.Value, r.spec.changelog(in.applicationID), entry.Value)
	if err != nil {
		return nil, err
	}
	return &Record[K, V]{key, value, entry.Timestamp}, nil
}

func (r *rows[K, V]) list(in state) (keys []K, err error) {
	for data := range in.view(r.spec).From(nil) {
		key, err := decodeStored(r.format.Key, r.spec.changelog(in.applicationID), []byte(data))
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// set replaces a row, or deletes it if value is nil, and passes that on. It drops a null key.
func (r *rows[K, V]) set(t *task, key K, value *V, timestamp int64) error {
	data, err := r.encodeKey(t.applicationID, key)
	if data == nil || err != nil {
		return err
	}
	before, err := r.find(t.state, key)
	if err != nil {
		return err
	}
	entry := store.Entry{Timestamp: timestamp}
	if value != nil {
		if entry.Value, err = encode(r.format.Value, r.spec.changelog(t.applicationID), *value); err != nil {
			return err
		}
	}
	if err := t.put(r.spec, data, entry); err != nil {
		return err
	}
	return r.forward(t, Record[K, change[V]]{key, change[V]{valueOf(before), value}, timestamp})
}
