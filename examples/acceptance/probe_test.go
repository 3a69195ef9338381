//go:build acceptance

package acceptance

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProbes(t *testing.T) {
	shell(t, workspace, 0, "kafsim test ./acceptance/testdata/probe -- -c")
	probe := func(t *testing.T, status int, flags string) string {
		t.Helper()
		return shell(t, workspace, status, "./probe.test -test.v -kafsim.twice "+flags)
	}

	t.Run("the seed alone decides who runs first", func(t *testing.T) {
		var orders []string
		for _, seed := range []string{"1", "2", "3", "3"} {
			orders = append(orders, find(t, `goroutines ran as (.+)`, probe(t, 0, "-test.run TestRace -kafsim.seed "+seed)))
		}
		assert.Len(t, slices.Compact(orders), 3, orders)
	})
	t.Run("maps, select and random numbers repeat", func(t *testing.T) { probe(t, 0, "-test.run TestChance -kafsim.seeds 20") })
	t.Run("nothing leaks between seeds or parallel tests", func(t *testing.T) {
		digests := regexp.MustCompile(`digest \w+`).FindAllString(probe(t, 0, "-test.run TestIsolation -kafsim.seeds 2"), -1)
		assert.Len(t, digests, 3)
		assert.Len(t, slices.Compact(digests), 1)
	})
	for test, want := range map[string]string{
		"TestProcessID":      `unrepeatable.*The first run had trace \w+`,
		"TestSpin":           `hung.*stood still for 1s.*spinner, 1 goroutine.*probe\.spin`,
		"TestOutsideChannel": `hung.*stood still for 1s.*waiter, 1 goroutine.*probe_test\.go`,
		"TestDeadlock":       `hung.*had not returned.*locker, 1 goroutine.*Mutex\)\.Lock`,
		"TestStrayPanic":     `It said: panic: nobody recovers this.*probe_test\.go`,
		"TestExit":           `ended with exit status 7`,
	} {
		t.Run(test, func(t *testing.T) {
			watchdog := ""
			if test == "TestSpin" || test == "TestOutsideChannel" {
				watchdog = " -kafsim.watchdog 1s"
			}
			assert.Regexp(t, `(?s)`+want+`.*Replay  kafsim test `, probe(t, 1, "-kafsim.seed 1 -test.run "+test+watchdog))
		})
	}
}
