package checker_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

// world is a correct log with two producers and two consumers, which all act at random.
type world struct {
	*transcript
	t         *rapid.T
	log       []history.RecordID // NoRecord is a gap
	committed int
	producers [2]worldProducer
	positions [2]int
	asked     history.Instant // of the end-offset query that is open
	answer    int
	abandoned []history.RecordID // unknown sends, which may still land
}

type worldProducer struct {
	acks    history.Acks
	queued  []history.RecordID // sent, and not yet in the log
	waiting []history.RecordID // in the log, and not yet completed
}

func newWorld(t *rapid.T) *world {
	w := &world{transcript: newTranscript(), t: t}
	for i := range w.producers {
		w.producers[i].acks = rapid.SampledFrom([]history.Acks{history.AcksAll, history.AcksLeader, history.AcksNone}).Draw(t, "acks")
	}
	w.asked = w.Now()
	return w
}

func (w *world) run() {
	actions := []func(client int){w.offer, w.offer, w.land, w.land, w.complete, w.abandon, w.commit, w.consume, w.query}
	for range rapid.IntRange(0, 1500).Draw(w.t, "steps") {
		choice := rapid.IntRange(0, 2*len(actions)-1).Draw(w.t, "action")
		actions[choice/2](choice % 2)
	}
	// The log ends with three records that both consumers have yet to read.
	for i := range w.producers {
		for len(w.producers[i].queued) > 0 {
			w.land(i)
		}
	}
	w.acks = history.AcksAll
	for range 3 {
		w.log = append(w.log, w.send(alice))
		w.ack(w.log[len(w.log)-1], int64(len(w.log)-1))
	}
	w.committed = len(w.log)
}

func (w *world) offer(i int) {
	p := &w.producers[i]
	w.acks = p.acks
	p.queued = append(p.queued, w.send(history.Process(i)))
	if p.acks == history.AcksNone {
		w.ack(p.queued[len(p.queued)-1], history.NoOffset)
	}
}

func (w *world) land(i int) {
	if p := &w.producers[i]; len(p.queued) > 0 {
		w.log = append(w.log, p.queued[0])
		if p.acks != history.AcksNone {
			p.waiting = append(p.waiting, p.queued[0])
		}
		p.queued = p.queued[1:]
	}
}

func (w *world) complete(i int) {
	if p := &w.producers[i]; len(p.waiting) > 0 {
		if offset := slices.Index(w.log, p.waiting[0]); offset < w.committed || p.acks == history.AcksLeader {
			w.ack(p.waiting[0], int64(offset))
			p.waiting = p.waiting[1:]
		}
	}
}

// abandon gives up on a send, or lets one land that was given up.
func (w *world) abandon(i int) {
	if p := &w.producers[i]; len(p.queued) > 0 && p.acks != history.AcksNone {
		w.SendInfo(p.queued[0], history.NoPartition, "timeout")
		w.abandoned, p.queued = append(w.abandoned, p.queued[0]), p.queued[1:]
	} else if len(w.abandoned) > 0 {
		w.log, w.abandoned = append(w.log, history.NoRecord, w.abandoned[0]), w.abandoned[1:]
	}
}

func (w *world) commit(lag int) { w.committed = max(w.committed, len(w.log)-lag) }

func (w *world) consume(i int) {
	w.poll(carol+history.Process(i), int64(w.positions[i]), w.log[w.positions[i]:w.committed]...)
	w.positions[i] = w.committed
}

// query delivers the answer that was taken when it last ran, and asks again.
func (w *world) query(int) {
	w.EndOffset(dave, w.asked, onlyPartition, int64(w.answer), 0)
	w.asked, w.answer = w.Now(), w.committed
}

func (w *world) finish() checker.Result {
	w.finalRead(w.log...)
	return checker.Check(w.Finish())
}

func TestACorrectLogIsNeverFlagged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.run()
		result := w.finish()
		require.Empty(t, result.Anomalies)
		require.True(t, result.Valid())
	})
}

// mutations each break one promise at the end of a run. The log's last index is last.
var mutations = []struct {
	kind  checker.Kind
	plant func(w *world, last int)
}{
	{checker.LostWrite, func(w *world, last int) { w.log[last-1] = history.NoRecord }},
	{checker.Duplicate, func(w *world, last int) { w.log = append(w.log, w.log[last]) }},
	{checker.InventedRecord, func(w *world, _ int) { w.log = append(w.log, w.NextRecord()) }},
	{checker.MisplacedRecord, func(w *world, last int) { w.log = slices.Insert(w.log, last, history.NoRecord) }},
	{checker.NonmonotonicSend, func(w *world, last int) {
		first, second := w.send(bob), w.send(bob)
		w.log = append(w.log, second, first)
		w.ack(first, int64(last+2))
		w.ack(second, int64(last+1))
	}},
	{checker.CorruptedRecord, func(w *world, last int) {
		w.Poll(alice, w.Now(), []history.Read{{Offset: int64(last), Record: w.log[last]}})
	}},
	{checker.AbortedRead, func(w *world, last int) {
		w.log = append(w.log, w.send(bob))
		w.SendFail(w.log[last+1], onlyPartition, "refused")
	}},
	{checker.InconsistentOffsets, func(w *world, last int) { w.poll(alice, int64(last), w.send(bob)) }},
	{checker.VanishedRead, func(w *world, last int) { w.poll(alice, int64(last+1), w.send(bob)) }},
	{checker.PollSkip, func(w *world, last int) { w.poll(alice, int64(last-2), w.log[last-2], history.NoRecord, w.log[last]) }},
	{checker.NonmonotonicPoll, func(w *world, last int) {
		w.consume(0)
		w.poll(carol, int64(last), w.log[last])
	}},
	{checker.EndOffsetRegression, func(w *world, last int) {
		w.endOffset(int64(last+1), 0)
		w.endOffset(int64(last), 0)
	}},
	{checker.Nonlinearizable, func(w *world, last int) { w.endOffset(int64(last), 0) }},
	{checker.Stuck, func(w *world, _ int) {
		w.ExpectWrite(onlyPartition, w.now+time.Second)
		w.now += time.Minute
	}},
}

func TestEveryPlantedMutationIsFlagged(t *testing.T) {
	for _, mutation := range mutations {
		t.Run(string(mutation.kind), rapid.MakeCheck(func(t *rapid.T) {
			w := newWorld(t)
			w.run()
			mutation.plant(w, len(w.log)-1)
			anomalies := w.finish().Anomalies
			require.NotEmpty(t, anomalies)
			require.Equal(t, mutation.kind, anomalies[0].Kind, summarize(t, anomalies))
		}))
	}
}

// A cut is reported as what it is, and never as reordering, a skip or the like.
func TestALossBringsNoDerivedAnomaly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.run()
		cut := rapid.IntRange(0, len(w.log)-1).Draw(t, "cut")
		w.log, w.committed, w.answer = w.log[:cut], cut, cut
		for i := range w.producers {
			w.producers[i].waiting = nil
			if w.positions[i] > cut {
				w.positions[i] = cut
				w.ResetTruncated(carol+history.Process(i), onlyPartition, int64(cut))
			}
		}
		w.run()
		kinds := map[checker.Kind]bool{}
		for _, anomaly := range w.finish().Anomalies {
			kinds[anomaly.Kind] = true
			require.Contains(t, []checker.Kind{
				checker.LostWrite, checker.VanishedRead, checker.InconsistentOffsets, checker.EndOffsetRegression,
			}, anomaly.Kind, anomaly)
		}
		require.True(t, kinds[checker.LostWrite])
	})
}
