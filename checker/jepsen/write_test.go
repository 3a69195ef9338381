package jepsen_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/verdict"
	"github.com/kafsim/kafsim/node/event"
)

// run records a producer and a consumer on one partition.
type run struct {
	*history.Recorder
	producer, consumer history.Process
}

func newRun() run {
	var now time.Duration
	r := history.NewRecorder(func() time.Duration { now++; return now })
	r.Partition(event.Partition{Topic: "orders"})
	started := run{r, r.Process("producer"), r.Process("consumer")}
	r.SetIsolation(started.consumer, history.ReadCommitted)
	return started
}

func (r run) send(offset int64) history.Read {
	record := r.Send(r.producer, 0, 0, history.AcksAll)
	r.SendOK(record, 0, offset)
	return history.Read{Offset: offset, Record: record}
}

func (r run) poll(reads ...history.Read) { r.Poll(r.consumer, r.Now(), reads) }

func (r run) text(t *testing.T, faults ...history.Fault) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, jepsen.WriteHistory(&out, r.Finish(), faults))
	return out.String()
}

func TestWrittenHistoryHasJepsensShapes(t *testing.T) {
	r := newRun()
	first, second := r.Send(r.producer, 0, 0, history.AcksAll), r.Send(r.producer, 0, 0, history.AcksAll)
	r.SendOK(first, 0, 0)
	r.SendInfo(second, 0, "timed \"out\"\x1b")
	r.Send(r.producer, 0, 0, history.AcksAll)
	r.FinalRead(r.consumer, 0, time.Hour)
	r.poll(history.Read{Record: first})
	faults := []history.Fault{{Kind: "crash", Target: "node-1", Start: 2, End: 4}}
	text := r.text(t, faults...)
	assert.Equal(t, `{:index 0, :time 1, :type :invoke, :process 0, :f :send, :value [[:send "orders-0" 1]]}
{:index 1, :time 2, :type :invoke, :process 1, :f :send, :value [[:send "orders-0" 2]]}
{:index 2, :time 2, :type :info, :process :nemesis, :f :kill, :value "node-1"}
{:index 3, :time 2, :type :info, :process :nemesis, :f :kill, :value "node-1"}
{:index 4, :time 3, :type :ok, :process 0, :f :send, :value [[:send "orders-0" [0 1]]]}
{:index 5, :time 4, :type :info, :process 1, :f :send, :value [[:send "orders-0" 2]], :error "timed \"out\"\u001b"}
{:index 6, :time 4, :type :info, :process :nemesis, :f :start, :value "node-1"}
{:index 7, :time 4, :type :info, :process :nemesis, :f :start, :value "node-1"}
{:index 8, :time 5, :type :invoke, :process 4, :f :send, :value [[:send "orders-0" 3]]}
{:index 9, :time 6, :type :invoke, :process 2, :f :assign, :value ["orders-0"], :seek-to-beginning? true}
{:index 10, :time 6, :type :ok, :process 2, :f :assign, :value ["orders-0"], :seek-to-beginning? true}
{:index 11, :time 7, :type :invoke, :process 2, :f :poll, :value [[:poll]]}
{:index 12, :time 8, :type :ok, :process 2, :f :poll, :value [[:poll {"orders-0" [[0 1]]}]]}
`, text)
	h := read(t, text)
	assert.Equal(t, faults, h.Faults)
	assert.Equal(t, []event.Partition{{Topic: "orders"}}, h.Convert().Partitions)
}

func TestWrittenHistoryIsJudgedSensibly(t *testing.T) {
	for _, c := range []struct {
		name, want string
		play       func(r run)
	}{
		{"a loss", "lost-write unseen", func(r run) { r.send(0); r.poll(r.send(1)) }},
		{"a rewind", "nonmonotonic-poll", func(r run) { one := r.send(0); r.poll(one); r.poll(one) }},
		{"an invented record", "invented-record", func(r run) { r.poll(r.send(0), history.Read{Offset: 1}) }},
		{"a reset within a poll", "", func(r run) {
			one := r.send(0)
			r.poll(one)
			invoked := r.Now()
			r.ResetTruncated(r.consumer, 0, 0)
			r.Poll(r.consumer, invoked, []history.Read{one})
		}},
		{"a crash", "", func(r run) { one := r.send(0); r.poll(one); r.Crash(r.consumer); r.poll(one) }},
		{"a rebalance", "", func(r run) {
			r.Member(r.consumer, r.Group("g", 0), "")
			one := r.send(0)
			for epoch := range int32(2) {
				r.Assigned(r.consumer, epoch, 0)
				r.poll(one)
				r.Revoked(r.consumer, 0)
			}
		}},
		{"a resend", "", func(r run) {
			record := r.Send(r.producer, 0, 0, history.AcksAll)
			r.SendInfo(record, 0, "")
			r.SendOK(r.Resend(r.producer, 0, record, history.AcksAll), 0, 1)
			r.poll(history.Read{Offset: 0, Record: record}, history.Read{Offset: 1, Record: record})
		}},
		{"an aborted read", "G1a", func(r run) {
			r.Begin(r.producer)
			aborted := r.send(0)
			r.Crash(r.producer)
			r.poll(aborted)
		}},
		{"an abort, its rewind and an uncommitted reader", "", func(r run) {
			input := r.send(0)
			id := r.Begin(r.producer, r.consumer)
			r.poll(input)
			aborted := r.send(1)
			r.TransactionEnded(id, history.Fail, "aborted")
			r.Poll(r.Process("dirty"), r.Now(), []history.Read{input, aborted})
			r.poll(input, r.send(3))
		}},
		{"compaction", "", func(r run) {
			r.SetPolicy("table", history.Policy{Compacted: true})
			table := r.Partition(event.Partition{Topic: "table"})
			r.SendOK(r.Send(r.producer, table, 0, history.AcksAll), table, 0)
			r.poll(r.send(0))
		}},
	} {
		r := newRun()
		c.play(r)
		assert.ElementsMatch(t, strings.Fields(c.want), kinds(read(t, r.text(t)).CheckAsJepsen(jepsen.Options{})), c.name)
	}
}

func TestResults(t *testing.T) {
	var v verdict.Verdict
	text := func() string {
		var out strings.Builder
		require.NoError(t, jepsen.WriteResults(&out, v))
		return out.String()
	}
	assert.Contains(t, text(), "{:valid? true,")
	v.Inconclusive = "no write"
	assert.Contains(t, text(), "{:valid? :unknown,\n :error \"no write\",")
	for _, kind := range []checker.Kind{checker.LostWrite, checker.LostWrite, jepsen.WriteCycle} {
		v.Add(kind, 2, func() verdict.Example { return verdict.Example{Witness: `a "b"`, Time: 7} })
	}
	v.Findings[1].Allowed = true
	assert.Equal(t, `{:valid? false,
 :error-types [:lost-write :G0],
 :bad-error-types [:lost-write],
 :stats {:ok-count 0, :fail-count 0, :info-count 0, :read-count 0},
 :lost-write
 {:count 4,
  :errs
  [{:time 7, :witness "a \"b\""}
   {:time 7, :witness "a \"b\""}]},
 :G0
 {:count 2,
  :errs
  [{:time 7, :witness "a \"b\""}]}}
`, text())
}

func TestConversionKeepsTimesOutcomesAndRecords(t *testing.T) {
	h := read(t, transcript(`
		0 ok send [[:send 4 [3 7]]]
		1 fail txn [[:poll {4 [[3 7]]}] [:send 4 [5 8]] [:send 4 9]], :error :aborted
		2 invoke send [[:send 4 10]]`)).Convert()
	type summary struct {
		function           history.Function
		outcome            history.Outcome
		invoked, completed time.Duration
	}
	var got []summary
	for _, op := range h.Ops {
		got = append(got, summary{op.Function, op.Outcome, op.Invoked.Time, op.Completed.Time})
	}
	assert.Equal(t, []summary{
		{history.OpSend, history.OK, 0, 1000}, {history.OpTransaction, history.Fail, 2000, 3000},
		{history.OpSend, history.OK, 2000, 3000}, {history.OpSend, history.Fail, 2000, 3000},
		{history.OpPoll, history.Fail, 2000, 3000}, {history.OpAssign, history.OK, 3000, 3000}, {history.OpSend, history.Info, 4000, history.Never},
	}, got)
	assert.Equal(t, []history.Read{{Offset: 3, Record: 1}}, h.Reads)
	assert.Equal(t, "key-4", h.Partitions[0].String())
	assert.Equal(t, "aborted", h.Errors[h.Ops[1].Error])
}

func TestConvertedHistoryShowsTheCheckerTheSameFaultyRecords(t *testing.T) {
	paths, err := filepath.Glob("testdata/histories/*.edn")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		h := readFile(t, path)
		original, converted := kinds(h.Check()), kinds(verdict.Of(checker.Check(h.Convert())))
		for _, kind := range original {
			if kind == "G1a" || kind == "duplicate" || kind == "inconsistent-offsets" {
				assert.Contains(t, converted, kind, path)
			}
		}
	}
}
