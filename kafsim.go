// Package kafsim tests a Go application against a simulated Kafka cluster that fails.
//
// Run calls a test function once for each seed, with a fresh cluster and in virtual
// time: time.Sleep, timers and deadlines cost nothing. The function starts applications
// on simulated machines, feeds them records and says what must come of those. Faults
// strike the cluster and the applications. Afterwards kafsim checks the applications'
// effects, and everything that crossed the wire.
//
// A failure is shrunk, explained, and saved under testdata/kafsim, from where later
// runs replay it first. How exactly it replays depends on the Kafka client:
//
//   - Package node/client, in a task, replays exactly under `go test`, on any machine.
//   - franz-go meets the same faults under `go test`, but goroutines may run in another order.
//   - franz-go, sarama and kafka-go replay exactly under `kafsim test`, for one build and kind of CPU.
//
// The flags -kafsim.seed and -kafsim.seeds choose the seeds. docs/testing.md has the others.
package kafsim

import (
	"errors"
	"flag"
	"testing"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/internal/apptest/report"
	"github.com/kafsim/kafsim/internal/apptest/search"
)

var flags = search.NewFlags(flag.CommandLine)

// Run calls the test function for each saved case and each seed, and fails t at the first run that fails.
//
// Like that of synctest.Test, the function must make its own channels, timers and clients,
// and use no real sockets. Each run may have a process of its own, so the function
// can hand nothing back to its caller.
func Run(t *testing.T, options Options, test func(*T)) {
	t.Helper()
	search.Run(t, mustSetUp(t, options, test), flags, options.Seeds)
}

// Try does one run in this process, and returns what went wrong in it, or nil. It shrinks
// and saves nothing. That suits a property test, and a test that a fault is really noticed.
// With franz-go it needs `go test -tags synctests` or `kafsim test`.
func Try(t *testing.T, options Options, seed uint64, test func(*T)) error {
	t.Helper()
	outcome := apptest.Execute(t, mustSetUp(t, options, test), apptest.Job{Seed: seed}, apptest.Watch{Limit: flags.Watchdog})
	switch {
	case outcome.Passed():
		return nil
	case outcome.Misuse != "":
		return errors.New("kafsim: " + outcome.Misuse)
	}
	return errors.New((&report.Failure{Outcome: outcome}).String())
}

// HasOverlay reports whether `kafsim test` has built this test, as sarama and kafka-go need.
func HasOverlay() bool { return apptest.HasOverlay() }

func mustSetUp(t *testing.T, options Options, test func(*T)) apptest.Setup {
	t.Helper()
	setup, err := options.setup()
	if err = errors.Join(err, flags.Check()); err != nil {
		t.Fatal("kafsim: ", err)
	}
	setup.Test = func(trial *apptest.Trial) { newT(trial).run(test) }
	return setup
}
