package linear

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// serial returns appends at even offsets, of which number i lasts from 10i to 10i+5.
func serial(count int) []Append {
	appends := make([]Append, count)
	for i := range int64(count) {
		appends[i] = Append{Offset: 2 * i, Call: 10 * i, Written: 10*i + 5, Committed: 10*i + 5}
	}
	return appends
}

func TestAConflictIsFoundAcrossWindows(t *testing.T) {
	appends := serial(3 * windowSize)
	last := len(appends) - 1
	assert.Zero(t, Check(appends, nil))

	appends[0].Call, appends[0].Written = appends[last].Written+1, math.MaxInt64
	for i := 1; i < last; i++ {
		appends[i].Written = math.MaxInt64
	}
	assert.Equal(t, Verdict{Conflicts: []Conflict{{Op{AppendOp, last}, Op{AppendOp, 0}}}}, Check(appends, nil))
}

func TestOnlyAStaleQueryMayMissACommit(t *testing.T) {
	appends := serial(2)
	assert.Zero(t, Check(appends, []Query{{End: 1, Call: 16, Return: 17, Stale: true}}))
	assert.Equal(t, Verdict{Conflicts: []Conflict{{Op{CommitOp, 1}, Op{QueryOp, 0}}}},
		Check(appends, []Query{{End: 1, Call: 16, Return: 17}}))
}

func TestASearchThatRunsOutOfStepsGivesUp(t *testing.T) {
	appends := serial(20)
	for i := range appends {
		appends[i].Call, appends[i].Written = int64(-i), math.MaxInt64
	}
	assert.Zero(t, Check(appends, nil))
	assert.Equal(t, Verdict{GaveUp: true}, check(appends, nil, 1))
}

// legal compares every pair of operations, with no windows and no search.
func legal(appends []Append, queries []Query) bool {
	for i, a := range appends {
		for _, higher := range appends[i+1:] {
			if higher.Written < a.Call {
				return false
			}
		}
		for _, q := range queries {
			if a.Offset < q.End && q.Return < a.Call || a.Offset >= q.End && a.Committed < q.Call && !q.Stale {
				return false
			}
		}
	}
	return true
}

func TestWindowsHideNothingAndInventNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		appends := serial(rapid.IntRange(1, 3*windowSize).Draw(t, "appends"))
		index, shift := rapid.IntRange(0, len(appends)-1), rapid.Int64Range(-30, 30)
		for range rapid.IntRange(0, 2).Draw(t, "moves") {
			a := &appends[index.Draw(t, "moved")]
			a.Call += shift.Draw(t, "shift")
			a.Written = a.Call + rapid.Int64Range(1, 2000).Draw(t, "latency")
			a.Committed = a.Written + rapid.Int64Range(0, 2000).Draw(t, "lag")
		}
		var queries []Query
		for range rapid.IntRange(0, 3).Draw(t, "queries") {
			near := int64(index.Draw(t, "near"))
			call := 10*near + shift.Draw(t, "shift")
			queries = append(queries, Query{
				End: 2*near + 1, Call: call, Return: call + rapid.Int64Range(1, 40).Draw(t, "latency"),
				Stale: rapid.Bool().Draw(t, "stale"),
			})
		}
		verdict := Check(appends, queries)
		require.False(t, verdict.GaveUp)
		require.Equal(t, legal(appends, queries), len(verdict.Conflicts) == 0)
	})
}
