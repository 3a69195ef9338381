package jepsen_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker/jepsen"
)

// threeRecords writes values 1 to 3 to key 0, with gaps between the offsets, and reads them.
const threeRecords = `
	0 ok send [[:send 0 [0 1]]]
	0 ok send [[:send 0 [2 2]]]
	0 ok send [[:send 0 [5 3]]]
	9 ok poll [[:poll {0 [[0 1] [2 2] [5 3]]}]]`

func TestWhatEachSetOfRulesFinds(t *testing.T) {
	for _, c := range []struct{ name, script, jepsen, kafsim string }{
		{"gaps between offsets", threeRecords, "", ""},
		{"interleaved transactions", `
			0 invoke send [[:send 0 1] [:send 0 3]]
			1 ok send [[:send 0 [1 2]]]
			0 ok send [[:send 0 [0 1]] [:send 0 [2 3]]]
			2 ok poll [[:poll {0 [[0 1] [1 2] [2 3]]}]]`, "G0 int-send-skip", ""},
		{"a value that is sent again after it failed", `
			0 fail send [[:send 0 1]]
			0 ok send [[:send 0 [0 1]]]
			1 ok poll [[:poll {0 [[0 1]]}]]`, "G1a", ""},
		{"going on after an abort", threeRecords + `
			1 ok poll [[:poll {0 [[0 1]]}]]
			1 fail poll [[:poll {0 [[2 2]]}]]
			1 ok poll [[:poll {0 [[5 3]]}]]`, "poll-skip", ""},
		{"seeking on a kept key", threeRecords + `
			9 ok assign [0], :seek-to-beginning? true
			9 ok poll [[:poll {0 [[0 1]]}]]`, "nonmonotonic-poll", ""},
		{"going back across a rebalance", threeRecords + `
			1 ok subscribe [0]
			1 ok poll [[:poll {0 [[0 1] [2 2]]}]]
			1 ok poll [[:poll {}]], :rebalance-log ({:type :revoked, :keys [0]})
			1 ok poll [[:poll {0 [[0 1]]}]]`, "nonmonotonic-poll", ""},
		{"a skip within one assignment", threeRecords + `
			1 ok subscribe [0]
			1 ok poll [[:poll {}]], :rebalance-log ({:type :assigned, :keys [0]})
			1 ok poll [[:poll {0 [[0 1]]}]]
			1 ok poll [[:poll {0 [[5 3]]}]]`, "poll-skip", "poll-skip"},
		{"a skip where no rebalance is logged", threeRecords + `
			1 ok subscribe [0]
			1 ok poll [[:poll {0 [[0 1]]}]]
			1 ok poll [[:poll {0 [[5 3]]}]]`, "poll-skip", ""},
		{"a repeat in one batch of a rebalance", threeRecords + `
			1 ok poll [[:poll {0 [[0 1] [0 1]]}]], :rebalance-log ({:keys [0], :type :assigned})`, "", "int-nonmonotonic-poll"},
		{"a repeat between the batches of a rebalance", threeRecords + `
			1 ok poll [[:poll {0 [[0 1]]}] [:poll {0 [[0 1]]}]], :rebalance-log ({:type :assigned, :keys [0]})`, "", ""},
		{"a skip behind an empty batch", threeRecords + `
			1 ok poll [[:poll {0 [[0 1]]}]]
			1 ok poll [[:poll {0 []}]]
			1 ok poll [[:poll {0 [[5 3]]}]]`, "", "poll-skip"},
		{"a failed assign", threeRecords + `
			9 fail assign []
			9 ok poll [[:poll {0 [[5 3]]}]]`, "nonmonotonic-poll", "nonmonotonic-poll"},
		{"a skip from the beginning", `
			0 ok send [[:send 0 [0 1]] [:send 0 [1 2]]]
			1 ok assign [0], :seek-to-beginning? true
			1 ok poll [[:poll {0 [[1 2]]}]]
			2 ok poll [[:poll {0 [[0 1]]}]]`, "", "poll-skip"},
		{"inverted sends around an assign", `
			0 ok send [[:send 0 [1 1]]]
			0 ok assign []
			0 ok send [[:send 0 [0 2]]]
			1 ok poll [[:poll {0 [[0 2] [1 1]]}]]`, "G0-realtime", "nonmonotonic-send"},
		{"a send below one that was read", `
			0 info send [[:send 0 1]]
			1 ok poll [[:poll {0 [[1 1]]}]]
			2 ok send [[:send 0 [0 2]]]
			3 ok poll [[:poll {0 [[0 2] [1 1]]}]]`, "G1c-realtime", "nonlinearizable"},
		{"an unknown send that lands late", `
			0 info send [[:send 0 1]]
			1 ok send [[:send 0 [0 2]]]
			2 ok poll [[:poll {0 [[0 2] [1 1]]}]]`, "", ""},
		{"a read of an open transaction", `
			0 invoke send [[:send 0 1] [:send 1 2]]
			1 ok poll [[:poll {0 [[0 1]]}]]
			2 ok send [[:send 1 [0 1]]]
			0 ok send [[:send 0 [0 1]] [:send 1 [1 2]]]
			3 ok poll [[:poll {1 [[0 1] [1 2]]}]]`, "G1c-realtime", "open-transaction-read"},
		{"a torn transaction", `
			0 info send [[:send 0 [0 1]] [:send 1 1]]
			1 ok poll [[:poll {0 [[0 1]]}]]
			2 ok send [[:send 1 [4 2]]]
			1 ok poll [[:poll {1 [[4 2]]}]]`, "", "torn-transaction"},
		{"a commit that shows on one key first", `
			0 info send [[:send 0 [0 1]] [:send 1 1]]
			2 ok send [[:send 1 [0 2]]]
			1 ok poll [[:poll {0 [[0 1]], 1 [[0 2]]}]]`, "", ""},
		{"an aborted record in a failed poll", threeRecords + `
			1 fail send [[:send 1 1]]
			2 fail poll [[:poll {1 [[0 1]]}]]`, "", "G1a"},
		{"a duplicate", `
			0 ok send [[:send 0 [0 1]]]
			0 ok send [[:send 0 [1 2]]]
			1 ok poll [[:poll {0 [[0 1] [1 2] [2 1]]}]]`, "duplicate nonmonotonic-send G0 int-nonmonotonic-poll", "duplicate"},
		{"equal values in other spellings", `
			0 ok send [[:send "k" [0 {:a 1, :b #{1 2}}]] [:send "k" [1 7N]]]
			1 invoke poll [[:poll]]
			1 ok poll [[:poll {"\u006b" ([0 {:b #{2 1} :a +1}] [1 7])}]]`, "", ""},
	} {
		h := read(t, transcript(c.script))
		assert.ElementsMatch(t, strings.Fields(c.jepsen), kinds(h.CheckAsJepsen(jepsen.Options{WriteDependencies: true})), "Jepsen's rules: "+c.name)
		assert.ElementsMatch(t, strings.Fields(c.kafsim), kinds(h.Check()), "kafsim's rules: "+c.name)
	}
}

func TestWitnessesOfTheEdgeCases(t *testing.T) {
	for name, want := range map[string]string{
		"read-then-vanishes": "vanished-read: Process 2 read value 1 at offset 0 of key 4 (line 10, ok), but then the record was gone: " +
			"process 4 went to the beginning of keys [4] (line 14, ok), and first process 4 read value 3 at offset 2 of key 4 (line 16, ok).",
		"poll-of-unassigned-key": "unassigned-read: Process 3 read value 1 at offset 0 of key 4 (line 6, ok), although process 3 was assigned keys [2] (line 4, ok).",
		"group-consumes-twice": "processed-twice: Process 1 read value 1 at offset 0 of key 5 (line 10, ok), " +
			"as before process 0 read value 1 at offset 0 of key 5 (line 6, ok). Both had subscribed, and both committed output.",
		"g0-hides-g1c": "G1c: Each of 2 operations must precede the next, and the last the first: " +
			"process 3 sent value 1 to offset 0 of key 3 (line 3, ok), and process 1 read value 1 at offset 0 of key 3 (line 4, ok); " +
			"process 1 sent value 1 to offset 0 of key 5 (line 4, ok), and process 3 read value 1 at offset 0 of key 5 (line 3, ok).",
	} {
		findings := readFile(t, "testdata/edge-cases/"+name+".edn").Check().Findings
		require.Len(t, findings, 1, name)
		assert.Equal(t, want, string(findings[0].Kind)+": "+findings[0].Examples[0].Witness)
	}
}

func TestHistoryWithoutWritesProvesNothing(t *testing.T) {
	for _, text := range []string{"", "; a comment\n", transcript("0 ok poll [[:poll {}]]\n0 fail send [[:send 0 1]]")} {
		v := read(t, text).Check()
		assert.False(t, v.Valid() || v.Failed(), text)
	}
	v := read(t, "").CheckAsJepsen(jepsen.Options{})
	assert.False(t, v.Valid() || v.Failed())
}

// Clojure lists (set (range 10)) as #{0 7 1 4 6 3 2 9 5 8}.
func TestContestedOffsetGoesToTheFirstOfAClojureSet(t *testing.T) {
	order := strings.Fields("0 7 1 4 6 3 2 9 5 8")
	for i, winner := range order[:len(order)-1] {
		v := read(t, transcript("0 ok send [[:send 0 [0 "+order[i+1]+"]]]\n1 ok send [[:send 0 [0 "+winner+"]]]")).CheckAsJepsen(jepsen.Options{})
		assert.Contains(t, v.Findings[len(v.Findings)-1].Examples[0].Witness, "Process 1 sent value "+winner)
	}
}
