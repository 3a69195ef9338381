//go:build synctests

package payments_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/examples/payments"
)

func TestTheFaultyVersionIsCaught(t *testing.T) {
	var err error
	for seed := uint64(1); seed <= 50 && err == nil; seed++ {
		err = kafsim.Try(t, options, seed, func(t *kafsim.T) { shop(t, payments.Faulty) })
	}
	require.ErrorContains(t, err, "done-twice (cause: application)")
}
