package txn

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/event"
)

// stepHost is a Host in which nothing happens until a test makes it.
type stepHost struct {
	now       time.Duration
	idsGiven  int64
	log       []logRecord
	committed int
	refusing  bool // appends and producer ids

	waiters    []func(*kerr.Error)
	timers     []alarm
	deliveries []func()
	onMarkers  func(Marker, []event.Partition)
}

type logRecord struct{ key, value []byte }

type alarm struct {
	due  time.Duration
	fire func()
}

func (h *stepHost) WallMillis() int64              { return h.now.Milliseconds() }
func (h *stepHost) Changed(string, *State, Origin) {}

func (h *stepHost) NextProducerID() (int64, bool) {
	h.idsGiven++
	return h.idsGiven, !h.refusing
}

func (h *stepHost) Append(key, value []byte) *kerr.Error {
	if h.refusing {
		return kerr.NotEnoughReplicas
	}
	h.log = append(h.log, logRecord{key, value})
	return nil
}

func (h *stepHost) AwaitCommit(_ time.Duration, done func(*kerr.Error)) {
	h.waiters = append(h.waiters, done)
}

func (h *stepHost) WriteMarkers(marker Marker, partitions []event.Partition, done func()) {
	h.onMarkers(marker, partitions)
	h.deliveries = append(h.deliveries, done)
}

func (h *stepHost) After(delay time.Duration, fire func()) {
	h.timers = append(h.timers, alarm{h.now + delay, fire})
}

// answer ends every wait for the log. Without an error, the log is committed.
func (h *stepHost) answer(err *kerr.Error) {
	if err == nil {
		h.committed = len(h.log)
	}
	for _, done := range take(&h.waiters) {
		done(err)
	}
}

func (h *stepHost) deliver() {
	for _, done := range take(&h.deliveries) {
		done()
	}
}

func (h *stepHost) pass(span time.Duration) {
	h.now += span
	for _, timer := range take(&h.timers) {
		if timer.due <= h.now {
			timer.fire()
		} else {
			h.timers = append(h.timers, timer)
		}
	}
}

// depose ends a coordinator's term. The next one finds that many records, and commits them.
func (h *stepHost) depose(kept int) {
	h.answer(kerr.NotCoordinator)
	h.log, h.committed, h.deliveries = slices.Clip(h.log[:kept]), kept, nil
}

func take[T any](items *[]T) (taken []T) {
	taken, *items = *items, nil
	return taken
}
