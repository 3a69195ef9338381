package streams

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client/serde"
)

const (
	timeBytes = 8
	// overlapMax bounds how many windows one record falls into.
	overlapMax = 10_000
	// timeMax is the latest event time, so that adding spans to one cannot overflow.
	timeMax = math.MaxInt64 / 2
)

// Windows divide event time, from the epoch on. All spans are whole milliseconds.
type Windows struct {
	Size time.Duration
	// Advance is the hop from one window's start to the next. Zero means Size: they tumble.
	Advance time.Duration
	// Grace is how long after its end a window takes records, in stream time:
	// the latest timestamp that the aggregation has seen in its partition.
	Grace time.Duration
	// Retention is how long after its start a window stays in the store. Zero means Size + Grace, the least.
	Retention time.Duration
}

// Windowed is a key within the window from Start up to, but not including, End.
type Windowed[K any] struct {
	Key        K
	Start, End int64 // Unix milliseconds
}

// WindowedBy groups by key and window. A record is dropped from the windows that have closed.
func WindowedBy[K, V any](g Grouped[K, V], w Windows) Grouped[Windowed[K], V] {
	size, advance, grace := w.Size.Milliseconds(), cmp.Or(w.Advance, w.Size).Milliseconds(), w.Grace.Milliseconds()
	retention, t := cmp.Or(w.Retention.Milliseconds(), size+grace), g.stream.topology
	t.require(g.isLate == nil, "a grouping cannot be windowed twice")
	t.require(areSpans(w.Size, w.Advance, w.Grace, w.Retention), "windows are measured in whole milliseconds, from 0 up")
	t.require(size > 0 && advance <= size, "windows need a size above zero, and an advance of at most that")
	t.require(size <= overlapMax*advance, "a record would fall into more than %d windows: raise their advance", overlapMax)
	t.require(retention >= size+grace, "the retention of windows must cover their size and their grace")

	out := newStream[Windowed[K], V](t, g.stream.sources, false)
	g.stream.then(func(t *task, r Record[K, V]) error {
		for start := max(r.Timestamp-size+advance, 0) / advance * advance; start <= r.Timestamp; start += advance {
			if err := out.forward(t, Record[Windowed[K], V]{Windowed[K]{r.Key, start, start + size}, r.Value, r.Timestamp}); err != nil {
				return err
			}
		}
		return nil
	})
	return Grouped[Windowed[K], V]{
		stream: out, format: As(WindowedSerde(g.format.Key, w.Size), g.format.Value), expiry: expiry{retention, timeBytes},
		isLate: func(key Windowed[K], clock int64) bool { return key.End+grace <= clock },
	}
}

func areSpans(spans ...time.Duration) bool {
	return !slices.ContainsFunc(spans, func(span time.Duration) bool { return span < 0 || span%time.Millisecond != 0 })
}

// WindowedSerde is Java's TimeWindowedSerde: the key, then the window's start in eight
// bytes. A record's partition follows from the key alone, so that all its windows share one.
func WindowedSerde[K any](keys serde.Serde[K], size time.Duration) serde.Serde[Windowed[K]] {
	if keys == nil {
		return nil
	}
	return windowedSerde[K]{keys, size.Milliseconds()}
}

type windowedSerde[K any] struct {
	keys serde.Serde[K]
	size int64
}

func (s windowedSerde[K]) Serialize(topic string, w Windowed[K]) ([]byte, error) {
	key, err := s.keys.Serialize(topic, w.Key)
	if key == nil || err != nil {
		return nil, err
	}
	return appendTime(key, w.Start), nil
}

func (s windowedSerde[K]) Deserialize(topic string, data []byte) (w Windowed[K], err error) {
	cut := len(data) - timeBytes
	if cut < 0 {
		return w, errors.New("it is too short to end in a window's start")
	}
	w.Start = int64(binary.BigEndian.Uint64(data[cut:]))
	w.End = w.Start + s.size
	w.Key, err = s.keys.Deserialize(topic, data[:cut])
	return w, err
}

func (windowedSerde[K]) withoutWindow(data []byte) []byte { return data[:len(data)-timeBytes] }

// placedBy is the part of a serialized key that chooses its partition.
func placedBy[K any](keys serde.Serde[K], data []byte) []byte {
	if windowed, is := keys.(interface{ withoutWindow([]byte) []byte }); is && data != nil {
		return windowed.withoutWindow(data)
	}
	return data
}

// appendTime leaves the key as it is, since that may be part of a fetched batch.
func appendTime(key []byte, timestamp int64) []byte {
	return binary.BigEndian.AppendUint64(slices.Clip(key), uint64(timestamp))
}

// expiry says when a store forgets a key, by the time that is in it. The zero value never does.
type expiry struct {
	retention int64
	fromEnd   int // how many bytes before a key's end its time begins
}

func (e expiry) timeOf(key string) int64 {
	return int64(binary.BigEndian.Uint64([]byte(key[len(key)-e.fromEnd:][:timeBytes])))
}

// hides reports whether a key has expired. Reads ask, so that no result depends on when the store is swept.
func (e expiry) hides(key string, clock int64) bool {
	return e.retention > 0 && (len(key) < e.fromEnd || e.timeOf(key) <= clock-e.retention)
}
