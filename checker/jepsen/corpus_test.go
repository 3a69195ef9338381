package jepsen_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/verdict"
)

// answer is what Jepsen's checker said. Valid is true, false or "unknown".
type answer struct {
	Valid     json.RawMessage
	Anomalies []string
}

// corrections replaces the answers where Jepsen crashes or is wrong.
var corrections = map[string]answer{
	"never-completed-send-is-read.edn": {json.RawMessage("true"), nil},
	"only-empty-batch-for-key.edn":     {json.RawMessage("true"), nil},
	"unseen-false-positive.edn":        {json.RawMessage("true"), nil},
	"phantom-value.edn":                {json.RawMessage("false"), []string{"invented-record"}},
}

func readFile(t testing.TB, path string) *jepsen.History {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return read(t, string(content))
}

func kinds(v verdict.Verdict) (names []string) {
	for _, finding := range v.Findings {
		names = append(names, string(finding.Kind))
	}
	return names
}

// withoutCycleNames leaves what must agree: Elle's names for cycles have quirks.
func withoutCycleNames(names []string) (plain []string) {
	for _, name := range names {
		if strings.HasPrefix(name, "G0") || strings.HasPrefix(name, "G1c") || strings.HasSuffix(name, "-cycle-exists") {
			name = "a cycle"
		}
		plain = append(plain, name)
	}
	slices.Sort(plain)
	return slices.Compact(plain)
}

// KAFSIM_JEPSEN_CORPUS may name another folder whose subfolders hold histories and an expected.json.
func TestAgreesWithJepsen(t *testing.T) {
	indexes, err := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("KAFSIM_JEPSEN_CORPUS"), "testdata"), "*", "expected.json"))
	require.NoError(t, err)
	require.NotEmpty(t, indexes)
	for _, index := range indexes {
		content, err := os.ReadFile(index)
		require.NoError(t, err)
		var expected map[string]map[string]answer
		require.NoError(t, json.Unmarshal(content, &expected))
		for name, answers := range expected {
			h := readFile(t, filepath.Join(filepath.Dir(index), name))
			require.Len(t, answers, 4)
			for options, want := range answers {
				if corrected, wrong := corrections[name]; wrong {
					want = corrected
				}
				got := h.CheckAsJepsen(jepsen.Options{
					Subscribe: strings.Contains(options, "sub-via=subscribe"), WriteDependencies: strings.Contains(options, "ww-deps=true"),
				})
				assert.Equal(t, string(want.Valid), fmt.Sprint(got.Valid()), "%s %s", name, options)
				assert.Equal(t, withoutCycleNames(want.Anomalies), withoutCycleNames(kinds(got)), "%s %s", name, options)
			}
		}
		t.Logf("%s: compared %d histories", index, len(expected))
	}
}
