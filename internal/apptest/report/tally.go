package report

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kafsim/kafsim/internal/apptest"
)

// Tally adds up runs that passed. The zero value is ready.
type Tally struct {
	runs, faults, records, effects int
	virtual                        time.Duration
	inexact                        bool
	digest                         uint64 // of all traces and orders
}

// Add takes the next run.
func (t *Tally) Add(o apptest.Outcome) {
	t.runs, t.records, t.effects, t.virtual = t.runs+1, t.records+o.Records.Acked, t.effects+o.Effects, t.virtual+o.Simulated
	for _, strike := range o.Faults {
		if strike.Skipped == "" {
			t.faults++
		}
	}
	var words []byte
	for _, word := range []uint64{t.digest, o.Trace, o.Order} {
		words = binary.BigEndian.AppendUint64(words, word)
	}
	t.digest, t.inexact = xxhash.Sum64(words), t.inexact || !o.Exact
}

func (t *Tally) String() string {
	summary := fmt.Sprintf("kafsim: %s passed: %s", count(t.runs, "run"), t.figures())
	if t.inexact {
		return summary
	}
	return fmt.Sprintf("%s; digest %016x", summary, t.digest)
}

func (t *Tally) figures() string {
	return fmt.Sprintf("%s, %s, %s, %v of virtual time", count(t.faults, "fault"), count(t.records, "record"), count(t.effects, "effect"), t.virtual.Round(time.Second))
}
