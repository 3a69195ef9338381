package clients

import (
	"context"
	"sync"
	"time"

	"github.com/kafsim/kafsim/checker/history"
)

// Journal is a history on the wall clock that goroutines share. An invocation is
// recorded before the call and a completion after it, so delay only widens an operation.
type Journal struct {
	start time.Time

	mutex    sync.Mutex
	recorder *history.Recorder // nil once it is finished
}

// NewJournal starts the clock.
func NewJournal() *Journal {
	j := &Journal{start: time.Now()}
	j.recorder = history.NewRecorder(j.Elapsed)
	return j
}

// Elapsed is the time in the history.
func (j *Journal) Elapsed() time.Duration { return time.Since(j.start) }

// Until returns a context that ends at a time in the history.
func (j *Journal) Until(ctx context.Context, deadline time.Duration) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, j.start.Add(deadline))
}

// Record runs a function under the lock, which also guards what the clients tell
// each other. After Finish it does nothing.
func (j *Journal) Record(record func(*history.Recorder)) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.recorder != nil {
		record(j.recorder)
	}
}

// Finish ends the history and returns it.
func (j *Journal) Finish() (h *history.History) {
	j.Record(func(r *history.Recorder) { h, j.recorder = r.Finish(), nil })
	return h
}

func (j *Journal) now() (instant history.Instant) {
	j.Record(func(r *history.Recorder) { instant = r.Now() })
	return instant
}

// holds evaluates a condition under the lock.
func (j *Journal) holds(condition func() bool) (held bool) {
	j.Record(func(*history.Recorder) { held = condition() })
	return held
}
