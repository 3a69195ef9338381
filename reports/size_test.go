package reports_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/verdict"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports"
)

// The latencies cover the whole chart in each outcome, and faults abound, which makes the charts as large as they get.
func TestPageOfALargeHistoryIsSmall(t *testing.T) {
	t.Parallel()
	var now time.Duration
	random, r := rand.New(rand.NewPCG(1, 1)), history.NewRecorder(func() time.Duration { return now })
	producer, partition := r.Process("producer"), r.Partition(event.Partition{Topic: "orders"})
	var faults []history.Fault
	for i := range 100_000 {
		now += time.Millisecond
		r.SendOK(r.Send(producer, partition, 0, history.AcksAll), partition, int64(i))
		if i%5 == 0 {
			faults = append(faults, history.Fault{Kind: "crash", Target: "node-1", Start: now, End: now + time.Duration(random.IntN(1e7))})
		}
	}
	h := r.Finish()
	judgement := verdict.Verdict{Counts: checker.Counts{SendsOK: len(h.Sends)}}
	for i := range h.Ops {
		op := &h.Ops[i]
		op.Outcome = history.Outcome(random.IntN(3))
		op.Completed.Time += time.Duration((1 + random.Float64()) * float64(time.Microsecond<<(3+random.IntN(22))))
	}
	page, err := reports.Observed{History: h, Faults: faults, Judgement: judgement}.Write(t.TempDir())
	require.NoError(t, err)
	assert.Less(t, len(read(t, page)), 5_000_000)
	t.Logf("%d bytes", len(read(t, page)))
}
