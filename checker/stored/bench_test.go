package stored_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/jsonl"
)

// generate returns a valid history of about so many lines. In each round ten processes
// run interleaved transactions of four micro-ops over eight keys, and each reads every record.
func generate(lines int) []byte {
	const processes, keys, steps = 10, 8, 4
	random := rand.New(rand.NewPCG(1, 2))
	var out bytes.Buffer
	var ends [keys]int
	var positions [processes][keys]int
	for index, last := 0, false; !last; {
		last = index+2*processes >= lines
		stable := ends
		var requests, answers [processes][]string
		for i := range processes * steps {
			process, key := i%processes, random.IntN(keys)
			var answer string
			request := "[:poll]"
			if !last && random.IntN(2) == 0 {
				request, answer = fmt.Sprintf("[:send %d %d]", key, ends[key]), fmt.Sprintf("[:send %d [%d %[2]d]]", key, ends[key])
				ends[key]++
			} else {
				answer = "[:poll {" + batches(positions[process][:], stable[:]) + "}]"
			}
			requests[process], answers[process] = append(requests[process], request), append(answers[process], answer)
		}
		for i, value := range append(requests[:], answers[:]...) {
			fmt.Fprintf(&out, "{:index %d, :time %d, :type %s, :process %d, :f :txn, :value [%s]}\n",
				index, index*1_000_003, [...]string{":invoke", ":ok"}[i/processes], i%processes, strings.Join(value, " "))
			index++
		}
	}
	return out.Bytes()
}

func batches(positions, ends []int) string {
	var entries []string
	for key, end := range ends {
		var pairs []string
		for ; positions[key] < end; positions[key]++ {
			pairs = append(pairs, fmt.Sprintf("[%d %[1]d]", positions[key]))
		}
		if len(pairs) > 0 {
			entries = append(entries, fmt.Sprintf("%d [%s]", key, strings.Join(pairs, " ")))
		}
	}
	return strings.Join(entries, ", ")
}

func TestInterleavedTransactionsAreValidInBothFormats(t *testing.T) {
	file := open(t, generate(2000))
	assert.True(t, file.Check().Valid())
	v, err := file.CheckAsJepsen(jepsen.Options{WriteDependencies: true})
	require.NoError(t, err)
	assert.True(t, v.Valid())
	assert.Equal(t, jepsen.WriteCycle, v.Findings[0].Kind)

	var text bytes.Buffer
	require.NoError(t, jsonl.Write(&text, file.History(), nil))
	assert.Equal(t, file.Check(), open(t, text.Bytes()).Check())
}

// If KAFSIM_KEEP_HISTORIES names a folder, the inputs are left there for timing the command.
func BenchmarkCheck(b *testing.B) {
	run := func(name string, data []byte, asJepsen bool) {
		if folder := os.Getenv("KAFSIM_KEEP_HISTORIES"); folder != "" {
			require.NoError(b, os.WriteFile(filepath.Join(folder, name), data, 0o600))
		}
		b.Run(fmt.Sprintf("%s/jepsen=%t", name, asJepsen), func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if file := open(b, data); !asJepsen {
					require.True(b, file.Check().Valid())
				} else if v, err := file.CheckAsJepsen(jepsen.Options{WriteDependencies: true}); err != nil || !v.Valid() {
					b.Fatal(v, err)
				}
			}
		})
	}
	for _, lines := range []int{100_000, 1_000_000} {
		data := generate(lines)
		run(fmt.Sprint(lines, ".edn"), data, true)
		run(fmt.Sprint(lines, ".edn"), data, false)
		// A line of EDN becomes about two of JSONL.
		var text bytes.Buffer
		require.NoError(b, jsonl.Write(&text, open(b, generate(lines*52/100)).History(), nil))
		run(fmt.Sprint(lines, ".jsonl"), text.Bytes(), false)
	}
}
