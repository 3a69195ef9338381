package campaign

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/scenario"
)

// The files in testdata/format-1 stand for those that users keep. They never change.

func TestCasesOfFormat1OpenWhole(t *testing.T) {
	for _, path := range frozen(t, "cases/*.json") {
		c, err := readCase(path)
		require.NoError(t, err)
		assertHolds(t, path, c)
	}
}

// Beside each scenario is what it meant when it was frozen.
func TestScenariosOfFormat1KeepTheirMeaning(t *testing.T) {
	for _, path := range frozen(t, "scenarios/*.yaml") {
		s, err := scenario.Load(path, scenario.Overrides{})
		require.NoError(t, err)
		assertHolds(t, strings.TrimSuffix(path, ".yaml")+".json", s.ForSeed(1))
	}
}

func frozen(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob("testdata/format-1/" + pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

// assertHolds asserts that the value has all that the file has. It may have more.
func assertHolds[T *Case | *scenario.Scenario](t *testing.T, path string, value T) {
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	written, err := json.Marshal(value)
	require.NoError(t, err)
	assert.Subset(t, leaves("", written), leaves("", stored), path)
}

// leaves lists each plain value of a JSON document with the way to it.
func leaves(way string, document json.RawMessage) (found []string) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal(document, &object) == nil:
		for key, value := range object {
			found = append(found, leaves(way+"/"+key, value)...)
		}
	case json.Unmarshal(document, &list) == nil:
		for i, value := range list {
			found = append(found, leaves(way+"/"+strconv.Itoa(i), value)...)
		}
	default:
		found = []string{way + " = " + string(document)}
	}
	return found
}
