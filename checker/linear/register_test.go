package linear

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// explains tries every order of the accesses, with no windows and no porcupine.
func explains(value int64, accesses []Access) bool {
	for i, next := range accesses {
		if next.apply(value) && !slices.ContainsFunc(accesses, func(other Access) bool { return other.Return < next.Call }) &&
			explains(next.Value, slices.Delete(slices.Clone(accesses), i, i+1)) {
			return true
		}
	}
	return len(accesses) == 0
}

func drawAccess(t *rapid.T, kind AccessKind, value, call int64) Access {
	return Access{Kind: kind, Value: value, Call: 2 * call, Return: 2*(call+rapid.Int64Range(0, 6).Draw(t, "duration")) + 1}
}

func TestAKeyIsJudgedAsByTryingEveryOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var writes, gets []Access
		for i := range rapid.Int64Range(1, 4).Draw(t, "writes") {
			writes = append(writes, drawAccess(t, writeNext, i, 4*i))
		}
		for range rapid.IntRange(1, 3).Draw(t, "gets") {
			shown := rapid.Int64Range(-1, int64(len(writes)-1)).Draw(t, "shown")
			gets = append(gets, drawAccess(t, Read, shown, 4*shown+rapid.Int64Range(-4, 10).Draw(t, "delay")))
		}
		require.Equal(t, explains(-1, slices.Concat(writes, gets)), len(CheckKey(writes, gets).Rejected) == 0)
	})
}

func TestARegisterCarriesItsValueAcrossWindows(t *testing.T) {
	var accesses []Access
	for i := range int64(3 * registerWindowMin) {
		accesses = append(accesses, Access{Kind: Write, Value: i, Call: 4 * i, Return: 4*i + 1}, Access{Kind: Read, Value: i, Call: 4*i + 2, Return: 4*i + 3})
	}
	assert.Zero(t, CheckRegister(-1, accesses))
	for read := 3; read < len(accesses); read += 2 {
		stale := slices.Clone(accesses)
		stale[read].Value--
		assert.Equal(t, RegisterVerdict{Rejected: []int{read}}, CheckRegister(-1, stale))
	}
}

func TestARegisterWithTooManyOrdersGivesUp(t *testing.T) {
	var accesses []Access
	for i := range int64(16) {
		accesses = append(accesses, Access{Kind: Write, Value: i, Call: i, Return: 100}, Access{Kind: Read, Value: i, Call: 200 + i, Return: 300})
	}
	assert.Equal(t, RegisterVerdict{GaveUp: true}, CheckRegister(-1, accesses))
}

func TestEqualWritesAreJudgedAsByTryingEveryOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var accesses []Access
		var window []int
		for i := range rapid.IntRange(2, 7).Draw(t, "accesses") {
			kind := rapid.SampledFrom([]AccessKind{Write, Write, Read}).Draw(t, "kind")
			accesses, window = append(accesses, drawAccess(t, kind, rapid.Int64Range(0, 1).Draw(t, "value"), int64(2*i))), append(window, i)
		}
		legal, _ := registerAllows(-1, accesses, window, math.MaxInt64)
		require.Equal(t, explains(-1, accesses), legal)
	})
}

func TestAPipelineOfEqualWritesIsNoHardCase(t *testing.T) {
	var accesses []Access
	for i := range int64(100) {
		accesses = append(accesses, Access{Kind: Write, Value: i / 50, Call: i, Return: 200 + i})
	}
	accesses = append(accesses, Access{Kind: Read, Value: 0, Call: 150, Return: 151}, Access{Kind: Read, Value: 1, Call: 400, Return: 401})
	assert.Zero(t, CheckRegister(-1, accesses))
	accesses = append(accesses, Access{Kind: Read, Value: 0, Call: 500, Return: 501})
	assert.Equal(t, RegisterVerdict{Rejected: []int{102}}, CheckRegister(-1, accesses))
}

func TestADeepPipelineOfRisingWritesIsNoHardCase(t *testing.T) {
	var accesses []Access
	for i := range int64(60) {
		accesses = append(accesses, Access{Kind: Write, Value: i, Call: i, Return: 101 + 4*i}, Access{Kind: Read, Value: i, Call: 102 + 4*i, Return: 103 + 4*i})
	}
	assert.Zero(t, CheckRegister(-1, accesses))
}
