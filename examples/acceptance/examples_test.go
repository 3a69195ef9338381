//go:build acceptance

package acceptance

import (
	"fmt"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFaultyServiceIsCaughtAndTheFixedOneIsNot(t *testing.T) {
	found := shell(t, workspace, 1, commandsUnder(t, "Failures"))
	t.Log(found)
	assert.Regexp(t, `(?s)done-twice \(cause: application\).*did charge.*again.*make the effect idempotent.*Shrunk from \d+ faults in 20s to [12] fault`, found)
	assert.FileExists(t, find(t, `Report +(.+)`, found))

	const story = `(?s)(done-twice ×.*Prevent it)`
	replayed := shell(t, workspace, 1, find(t, `Replay +(.+)`, found))
	assert.Contains(t, replayed, find(t, story, found))
	assert.NotContains(t, replayed, "The trace is")

	count := seeds(10, 1000)
	fixed := shell(t, workspace, 0, fmt.Sprint("kafsim test ./payments -v --seeds ", count))
	t.Log(find(t, fmt.Sprintf(`(%d runs passed.*)`, count+1), fixed)) // the saved case comes first
}

var runPattern = regexp.MustCompile(`seed \d+: .*; trace [0-9a-f]{16} and goroutine order ([0-9a-f]{16})`)

func TestEveryClientReplaysExactly(t *testing.T) {
	for _, example := range []struct{ client, directory, test string }{
		{"franz-go", "payments", "TestEachOrderIsChargedOnce"},
		{"franz-go-transactions", "orderflow", "TestOrdersFlowAsIfNothingFailed"},
		{"sarama", "ledger", "TestEachDepositIsBookedOnce"},
		{"kafka-go", "mailer", "TestEveryUserIsWelcomed"},
	} {
		t.Run(example.client, func(t *testing.T) {
			count := seeds(4, 100)
			shell(t, workspace, 0, fmt.Sprintf("kafsim test ./%s -- -c", example.directory))
			line := fmt.Sprintf("./%s.test -test.v -test.run %s -kafsim.seed 1 -kafsim.seeds %d", example.directory, example.test, count)
			calm := shell(t, workspace, 0, line+" -kafsim.jobs 1")
			// With four runs for each CPU, they are each other's load.
			loaded := shell(t, workspace, 0, fmt.Sprintf("GOGC=10 %s -kafsim.jobs %d", line, 4*runtime.NumCPU()))
			require.Equal(t, runPattern.FindAllString(calm, -1), runPattern.FindAllString(loaded, -1))
			orders := map[string]bool{}
			for _, run := range runPattern.FindAllStringSubmatch(calm, -1) {
				orders[run[1]] = true
			}
			assert.Len(t, orders, count)
			t.Log(find(t, `(\d+ runs passed.*)`, calm))
		})
	}
}
