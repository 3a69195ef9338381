package streams

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/streams/internal/store"
)

// A side's store has each record under its key, its time, and a number that tells apart those equal in both.
const (
	serialBytes = 4
	suffixBytes = timeBytes + serialBytes
)

// Join describes a join of two streams. All spans are whole milliseconds.
type Join[K, L, R any] struct {
	Name string // what the names of its stores and repartition topics begin with
	Kind JoinKind
	// A right record is a left one's partner if it is at most Before earlier, and at most After later.
	Before, After time.Duration
	// Grace is how much longer, in stream time, a record waits for partners that are out of order.
	Grace time.Duration

	Key   serde.Serde[K]
	Left  serde.Serde[L]
	Right serde.Serde[R]
}

// JoinStreams pairs the records of equal keys that are close in event time. One that
// is passed on alone waits until stream time has left its window and the grace behind.
func JoinStreams[K, L, R, V any](left Stream[K, L], right Stream[K, R], spec Join[K, L, R], join func(K, *L, *R) V) Stream[K, V] {
	t := left.topology
	spec.Kind.check(t, Outer)
	t.require(areSpans(spec.Before, spec.After, spec.Grace), "the window of a join is measured in whole milliseconds, from 0 up")
	before, after := spec.Before.Milliseconds(), spec.After.Milliseconds()
	l := &side[K, L]{format: As(spec.Key, spec.Left), back: before, ahead: after, staysAlone: spec.Kind != Inner}
	r := &side[K, R]{format: As(spec.Key, spec.Right), back: after, ahead: before, staysAlone: spec.Kind == Outer, mark: 1}
	left, right = l.admit(left, spec.Name+"-left"), r.admit(right, spec.Name+"-right")
	out := newStream[K, V](t, t.join(left.sources, right.sources), false)

	j := &windowJoin{grace: spec.Grace.Milliseconds()}
	expires := expiry{max(before+after+j.grace, 1), suffixBytes}
	l.spec, r.spec = t.addStore(spec.Name+"-left", out.sources, expires), t.addStore(spec.Name+"-right", out.sources, expires)
	if spec.Kind != Inner {
		j.waiting = t.addStore(spec.Name+"-waiting", out.sources, expiry{})
	}
	emit := func(t *task, key K, l *L, r *R, timestamp int64) error {
		return out.forward(t, Record[K, V]{key, join(key, l, r), timestamp})
	}
	wire(j, left, l, r, emit)
	wire(j, right, r, l, func(t *task, key K, r *R, l *L, timestamp int64) error { return emit(t, key, l, r, timestamp) })
	return out
}

// windowJoin is what the two sides share.
type windowJoin struct {
	grace int64
	// waiting has the records that would be passed on alone, under the end of their window, their side's mark and their key in its store.
	waiting *storeSpec
	// release passes on a side's record that has waited in vain. The index is its mark.
	release [2]func(t *task, stored string, entry store.Entry) error
}

// side is one of the joined streams.
type side[K, V any] struct {
	format      Format[K, V]
	spec        *storeSpec
	back, ahead int64 // how far it looks for partners
	staysAlone  bool
	mark        byte
}

func (s *side[K, V]) admit(stream Stream[K, V], name string) Stream[K, V] {
	return stream.Filter(func(key K, value V) bool { return !isNull(value) && (s.staysAlone || !isNull(key)) }).byKey(name, s.format)
}

func wire[K, This, Other any](j *windowJoin, stream Stream[K, This], this *side[K, This], other *side[K, Other], emit func(*task, K, *This, *Other, int64) error) {
	j.release[this.mark] = func(t *task, stored string, entry store.Entry) error {
		r, err := this.decode(t, stored, entry)
		if err != nil {
			return err
		}
		return emit(t, r.Key, &r.Value, nil, r.Timestamp)
	}
	stream.then(func(t *task, r Record[K, This]) error {
		stored, entry, err := this.keep(t, r)
		if err != nil {
			return err
		}
		streamTime := max(t.view(this.spec).Clock(), t.view(other.spec).Clock())
		if err := j.releaseClosed(t, streamTime); err != nil {
			return err
		}
		var partners []storedEntry
		if stored != "" {
			partners = other.within(t, stored[:len(stored)-suffixBytes], r.Timestamp-this.back, r.Timestamp+this.ahead)
		}
		for _, p := range partners {
			partner, err := other.decode(t, p.key, p.Entry)
			if err == nil && other.staysAlone {
				err = t.remove(j.waiting, other.waitingKey(p.key, p.Timestamp))
			}
			if err == nil {
				err = emit(t, r.Key, &r.Value, &partner.Value, max(r.Timestamp, p.Timestamp))
			}
			if err != nil {
				return err
			}
		}
		switch {
		case len(partners) > 0 || !this.staysAlone:
			return nil
		case stored == "" || r.Timestamp+this.ahead < streamTime: // as in Kafka, one that is late itself gets no grace
			return emit(t, r.Key, &r.Value, nil, r.Timestamp)
		}
		return t.put(j.waiting, this.waitingKey(stored, r.Timestamp), entry)
	})
}

// keep stores a record, and returns its key there, which is empty if its own is null.
func (s *side[K, V]) keep(t *task, r Record[K, V]) (stored string, entry store.Entry, err error) {
	if isNull(r.Key) {
		return "", entry, nil
	}
	topic := s.spec.changelog(t.applicationID)
	key, err := encode(s.format.Key, topic, r.Key)
	if key == nil || err != nil {
		return "", entry, err
	}
	entry.Timestamp = r.Timestamp
	if entry.Value, err = encode(s.format.Value, topic, r.Value); err != nil {
		return "", entry, err
	}
	serial := len(s.between(t, string(key), r.Timestamp, r.Timestamp))
	key = binary.BigEndian.AppendUint32(appendTime(key, r.Timestamp), uint32(serial))
	return string(key), entry, t.put(s.spec, key, entry)
}

type storedEntry struct {
	key string
	store.Entry
}

// within is between, without what has expired.
func (s *side[K, V]) within(t *task, key string, from, to int64) []storedEntry {
	return s.between(t, key, max(from, t.view(s.spec).Clock()-s.spec.expiry.retention+1, 0), to)
}

// between lists a key's records from one time to another, both included.
func (s *side[K, V]) between(t *task, key string, from, to int64) (found []storedEntry) {
	end := string(appendTime([]byte(key), to+1))
	for stored, entry := range t.view(s.spec).From(appendTime([]byte(key), from)) {
		if stored >= end {
			break
		}
		// The entries of a longer key may sort among them.
		if len(stored) == len(key)+suffixBytes && strings.HasPrefix(stored, key) {
			found = append(found, storedEntry{stored, entry})
		}
	}
	return found
}

func (s *side[K, V]) decode(t *task, stored string, entry store.Entry) (r Record[K, V], err error) {
	topic := s.spec.changelog(t.applicationID)
	if r.Key, err = decodeStored(s.format.Key, topic, []byte(stored[:len(stored)-suffixBytes])); err != nil {
		return r, err
	}
	r.Timestamp = entry.Timestamp
	r.Value, err = decodeStored(s.format.Value, topic, entry.Value)
	return r, err
}

func (s *side[K, V]) waitingKey(stored string, timestamp int64) []byte {
	return append(append(appendTime(nil, timestamp+s.ahead), s.mark), stored...)
}

func (j *windowJoin) releaseClosed(t *task, streamTime int64) error {
	if j.waiting == nil {
		return nil
	}
	var closed []storedEntry
	open := string(appendTime(nil, max(streamTime-j.grace, 0)))
	for key, entry := range t.view(j.waiting).From(nil) {
		if key >= open {
			break
		}
		if len(key) > timeBytes+suffixBytes { // others can only be a stranger's, from the changelog
			closed = append(closed, storedEntry{key, entry})
		}
	}
	for _, c := range closed {
		if err := t.remove(j.waiting, []byte(c.key)); err != nil {
			return err
		}
		if err := j.release[c.key[timeBytes]&1](t, c.key[timeBytes+1:], c.Entry); err != nil {
			return err
		}
	}
	return nil
}
