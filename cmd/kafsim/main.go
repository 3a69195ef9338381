// Command kafsim runs a simulated Kafka cluster under faults, and says whether
// it kept its promises.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/workloads/campaign"
)

// The exit statuses.
const (
	exitPass      = 0
	exitFail      = 1
	exitBadInput  = 2
	exitNoVerdict = 3
)

func main() {
	ballast := tuneCollector()
	status := execute()
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

// tuneCollector makes collections rare, since a run allocates much and keeps
// little. The ballast is never touched, so it takes no memory, but it keeps a
// heap of a few megabytes from being collected all the time. Garbage may
// grow to 36 MB plus a quarter of the live heap.
func tuneCollector() (ballast []byte) {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(25)
	return make([]byte, 144<<20)
}

// verdictError ends a command that has already reported a verdict other than a pass.
type verdictError campaign.Verdict

func (v verdictError) Error() string { return string(v) }

func execute() (status int) {
	defer func() {
		if problem := recover(); problem != nil {
			fmt.Fprintf(os.Stderr, "error: a fault in kafsim itself: %v\n%s", problem, debug.Stack())
			status = exitNoVerdict
		}
	}()
	switch err := newRootCommand().Execute(); {
	case err == nil:
		return exitPass
	case errors.Is(err, verdictError(campaign.Fail)):
		return exitFail
	case errors.Is(err, verdictError(campaign.NoVerdict)):
		return exitNoVerdict
	default:
		complain(err)
		return exitBadInput
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kafsim",
		Short: "Find out whether your Kafka settings can lose, duplicate or reorder records",
		Long: `kafsim runs a whole Kafka cluster and its clients on a simulated clock, network and disk,
strikes it with faults, and checks what became of every record. One seed decides everything,
so any failure replays exactly.

Exit status: 0 every promise held, 1 an anomaly, 2 bad usage or input, 3 no verdict.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("kafsim {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(
		newRunCommand(), newMergeCommand(), newReplayCommand(), newShrinkCommand(), newReportCommand(), newExplainCommand(),
		newTestCommand(), newBenchCommand(), newCalibrateCommand(), newCheckCommand(), newServeCommand(), newFaultCommand(), newSQLCommand(),
		newTopicsCommand(), newProduceCommand(), newConsumeCommand(),
		newListCommand(), newInitCommand(), newSchemaCommand(), newVersionCommand(),
	)
	return root
}
