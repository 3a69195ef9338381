package streams

// JoinKind says what becomes of a record without a partner.
type JoinKind int8

// The kinds of join. A missing partner is nil.
const (
	Inner JoinKind = iota // it is dropped
	Left                  // it is passed on alone if it is of the left side
	Outer                 // it is passed on alone
)

func (k JoinKind) check(t *Topology, last JoinKind) {
	t.require(Inner <= k && k <= last, "a join is Inner, Left or, unless it is of a stream and a table, Outer")
}

func (k JoinKind) yields(hasLeft, hasRight bool) bool {
	return hasLeft && hasRight || hasLeft && k != Inner || hasRight && k == Outer
}

// JoinTable joins each record with its key's row, as that is when the record's turn comes.
// If the stream's key may have changed, it first passes a repartition topic of that name and format.
func JoinTable[K, V, T, R any](s Stream[K, V], table Table[K, T], kind JoinKind, name string, format Format[K, V], join func(K, V, *T) R) Stream[K, R] {
	kind.check(s.topology, Left)
	s = s.Filter(func(key K, value V) bool { return !isNull(value) && (kind == Left || !isNull(key)) }).byKey(name, format)
	out := newStream[K, R](s.topology, s.topology.join(s.sources, table.sources), false)
	s.then(func(t *task, r Record[K, V]) error {
		row, err := table.get(t.state, r.Key)
		if err != nil || !kind.yields(true, row != nil) {
			return err
		}
		return out.forward(t, Record[K, R]{r.Key, join(r.Key, r.Value, valueOf(row)), r.Timestamp})
	})
	return out
}

// JoinTables joins the rows of equal keys, and follows the changes of both tables.
func JoinTables[K, L, R, V any](left Table[K, L], right Table[K, R], kind JoinKind, join func(K, *L, *R) V) Table[K, V] {
	t := left.topology
	kind.check(t, Outer)
	joined := func(key K, l *L, r *R) *V {
		if !kind.yields(l != nil, r != nil) {
			return nil
		}
		return unlessNull(join(key, l, r))
	}
	out := Table[K, V]{node: &node[K, change[V]]{topology: t, sources: t.join(left.sources, right.sources)}, locate: left.locate}
	follow(out, left, right, joined)
	follow(out, right, left, func(key K, r *R, l *L) *V { return joined(key, l, r) })
	out.get = func(in state, key K) (*Record[K, V], error) {
		l, err := left.get(in, key)
		if err != nil {
			return nil, err
		}
		r, err := right.get(in, key)
		if err != nil {
			return nil, err
		}
		return rowOf(key, joined(key, valueOf(l), valueOf(r)), max(timeOf(l), timeOf(r))), nil
	}
	out.keys = func(in state) ([]K, error) {
		lefts, err := keysWhere(in, left, left, true)
		if err != nil {
			return nil, err
		}
		others, err := keysWhere(in, right, left, false)
		return append(lefts, others...), err
	}
	return out
}

// follow passes on the changes of one side of a join.
func follow[K, This, Other, V any](out Table[K, V], this Table[K, This], other Table[K, Other], joined func(K, *This, *Other) *V) {
	this.then(func(t *task, r Record[K, change[This]]) error {
		partner, err := other.get(t.state, r.Key)
		if err != nil {
			return err
		}
		c := change[V]{joined(r.Key, r.Value.before, valueOf(partner)), joined(r.Key, r.Value.after, valueOf(partner))}
		if partner == nil {
			return out.announce(t, r.Key, c, r.Timestamp)
		}
		return out.forward(t, Record[K, change[V]]{r.Key, c, max(r.Timestamp, partner.Timestamp)}) // as in Kafka, even a deletion of nothing
	})
}

// keysWhere lists those of a table's keys for which another table has, or has not, a row.
func keysWhere[K, A, B any](in state, table Table[K, A], other Table[K, B], has bool) (found []K, err error) {
	keys, err := table.keys(in)
	for _, key := range keys {
		row, err := other.get(in, key)
		if err != nil {
			return nil, err
		}
		if (row != nil) == has {
			found = append(found, key)
		}
	}
	return found, err
}

func timeOf[K, V any](row *Record[K, V]) int64 {
	if row == nil {
		return 0
	}
	return row.Timestamp
}
