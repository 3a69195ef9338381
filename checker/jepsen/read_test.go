package jepsen_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen"
)

const (
	invocation = "{:index 0, :type :invoke, :process 0, :f :txn, :value [[:send 1 2] [:poll]]}\n"
	completion = `#jepsen.history.Op{:value [[:send 1 [0 2]] [:poll {1 []}]], :error "a \"}\" \\", :x (a.b$c_BANG_ -1.25E-4 \} ##Inf #{nil}` +
		` #object[T 0x1f "t"] #:a{:b 1} #"\d" #_ 1 1/2), :f :txn, :process 0, :index 1, :type :ok}`
)

func TestEveryCutOfTheLastLineIsTolerated(t *testing.T) {
	for size := 1; size < len(completion); size++ {
		for _, ending := range []string{"", "\r\n\n"} {
			h := read(t, invocation+completion[:size]+ending)
			require.Equal(t, 2, h.CutAt, completion[:size])
			require.Equal(t, checker.Counts{SendsInfo: 1}, h.Check().Counts)
		}
	}
	h := read(t, invocation+completion)
	assert.Zero(t, h.CutAt)
	assert.Equal(t, checker.Counts{SendsOK: 1}, h.Check().Counts)
	assert.Contains(t, h.Convert().Errors, `a "}" \`)
}

func TestDamageNamesItsLine(t *testing.T) {
	valued := func(value string) string { return "{:type :ok, :process 0, :f :txn, :value " + value + "}" }
	for line, message := range map[string]string{
		"{:type :ok\n" + completion:                  "the entry stops short",
		"oops":                                       "expected an operation",
		"[" + completion + "]":                       "expected an operation",
		completion + completion:                      "more text follows",
		"{:type :ok, :f :txn}":                       "an operation needs a :type, a :process and an :f",
		"{:type :ok, :type :ok}":                     ":type is given twice",
		"{:type :okay, :process 0, :f :txn}":         ":type is :okay",
		"{:type :ok, :process 0, :f :txn}":           "expected a :value of micro-ops",
		"{:type :ok, :process 1, :f :crash}":         "process 1 completes an operation that it never invoked",
		"{:type :invoke, :process 0, :f :crash}":     "process 0 invokes an operation while that of line 1 is open",
		"{:type :ok, :process 1x, :f :crash}":        "1x is not a number",
		"{:time :now, :type :ok, :process 0, :f :x}": ":time is :now",
		strings.TrimSpace(invocation):                ":index 0 follows :index 0",
		valued("[[:send 1 2)]"):                      "unexpected ')'",
		valued("[\x00]"):                             `unexpected '\x00'`,
		valued("[[:poll {1}]]"):                      "a map has a key without a value",
		valued("[[:append 1 2]]"):                    ":append is no micro-op",
		valued("[[:send 1]]"):                        "expected a send",
		valued("[[:send 1 [0 2 3]]]"):                "expected a send",
		valued("[[:send 1 [-1 2]]]"):                 "an offset is -1",
		valued("[[:poll {1 [0 2]}]]"):                "expected a poll",
		valued("[[:poll {1 [[0 2x]]}]]"):             "2x is not a number",
		valued("[], :rebalance-log [1]"):             "expected a :rebalance-log",
		valued(strings.Repeat("[", 1e6)):             "values are nested more than",
		valued(strings.Repeat("#_", 1e6)):            "values are nested more than",
	} {
		_, err := jepsen.Read(strings.NewReader(invocation + "\n" + line))
		assert.ErrorContains(t, err, "line 3: "+message)
	}
}

func TestNemesisLinesBecomeFaults(t *testing.T) {
	h := read(t, transcript(`
		:nemesis info kill :primaries
		:nemesis info start-partition :one
		:nemesis info bump-clock {"n1" -4}
		:nemesis info start :all`))
	assert.Zero(t, h.Operations())
	assert.Equal(t, []history.Fault{
		{Kind: "crash", Target: "primaries", Start: 0, End: 6000},
		{Kind: "partition", Target: "one", Start: 2000, End: history.Never},
		{Kind: "bump-clock", Target: `{"n1" -4}`, Start: 4000, End: 4000},
	}, h.Faults)
}

func TestEveryKindIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/histories.md")
	require.NoError(t, err)
	for _, kind := range []checker.Kind{
		jepsen.PrecommittedRead, jepsen.InternalPollSkip, jepsen.InternalNonmonotonicPoll, jepsen.InternalSendSkip, jepsen.InternalNonmonotonicSend,
		jepsen.WriteCycle, jepsen.WriteCycleRealtime, jepsen.WriteReadCycleRealtime, jepsen.EmptyTransactionGraph, jepsen.UnassignedRead,
	} {
		assert.Contains(t, string(page), "`"+string(kind)+"`")
	}
}
