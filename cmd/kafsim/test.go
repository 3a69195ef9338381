package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kafsim/kafsim/internal/overlay"
	"github.com/kafsim/kafsim/internal/quote"
	"github.com/kafsim/kafsim/workloads/campaign"
)

type testCommand struct {
	// search has the flags that the root package reads from the environment. As
	// flags of `go test`, they would fail each package that does not import it.
	search   *pflag.FlagSet
	noShrink bool
	pattern  string
	verbose  bool
}

func newTestCommand() *cobra.Command {
	t := testCommand{search: pflag.NewFlagSet("", pflag.ContinueOnError)}
	command := &cobra.Command{
		Use:   "test [PACKAGES] [-- GO TEST FLAGS]",
		Short: "Run Go tests so that franz-go, sarama and kafka-go replay exactly",
		Long: `Run ` + "`go test`" + ` with a runtime in which a seed decides the order of goroutines, and with a process
for each run of kafsim.Run. The runtime is an overlay of your own Go 1.26, which stays as it is.
The first build compiles everything anew, and takes a minute or two.`,
		Example: "  kafsim test ./...\n  kafsim test ./billing --run TestCharges --seeds 1000 --twice\n  kafsim test ./... -- -race -timeout 1h",
		RunE:    t.run,
	}
	t.search.SortFlags, command.Flags().SortFlags = false, false
	t.search.Var(seedValue{new(uint64(1))}, "seed", "start at seed `N`, a number or a commit hash; on its own, run only that seed")
	t.search.Uint("seeds", 0, "run `COUNT` seeds of each test, whatever it asks for")
	t.search.String("case", "", "replay only the case in `FILE`, counted from the package's directory")
	t.search.Bool("twice", false, "run each seed twice, and fail if the runs differ")
	t.search.Uint("jobs", 0, "do `N` runs of each package at once, and not one for each CPU")
	t.search.Duration("watchdog", 30*time.Second, "fail a run whose virtual time stands still for this much real `TIME`")
	t.search.String("out", "kafsim-out", "write reports below `DIR`, counted from the package's directory")
	command.Flags().StringVar(&t.pattern, "run", "", "run only the tests that match `REGEXP`")
	command.Flags().AddFlagSet(t.search)
	command.Flags().BoolVar(&t.noShrink, "no-shrink", false, "leave a failure as large as its seed made it")
	command.Flags().BoolVarP(&t.verbose, "verbose", "v", false, "print a line for each seed, and the journal of a single one")
	return command
}

func (t *testCommand) run(command *cobra.Command, arguments []string) error {
	packages, rest := arguments, []string(nil)
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		packages, rest = arguments[:dash], arguments[dash:]
	}
	environment, err := t.environment()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(rest, strings.Fields(os.Getenv("GOFLAGS"))), func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return name == "-overlay" || name == "--overlay"
	}) {
		return errors.New("go takes one -overlay, and `kafsim test` needs that for its own")
	}
	path, err := generateOverlay()
	if err != nil {
		return err
	}
	// Vet would analyse the whole standard library again.
	words := []string{"test", "-overlay=" + path, "-vet=off", "-count=1", "-run=" + t.pattern, "-v=" + strconv.FormatBool(t.verbose)}
	if t.search.Changed("seeds") { // a sweep takes as long as it takes, and the watchdog ends a run that hangs
		words = append(words, "-timeout=0")
	}
	goTest := exec.Command("go", slices.Concat(words, packages, rest)...)
	goTest.Env, goTest.Stdout, goTest.Stderr = environment, os.Stdout, os.Stderr
	switch err := goTest.Run(); goTest.ProcessState.ExitCode() {
	case exitPass:
		return nil
	case exitFail:
		return verdictError(campaign.Fail)
	default:
		return fmt.Errorf("go test: %w", err)
	}
}

func (t *testCommand) environment() (variables []string, err error) {
	variables = append(os.Environ(), "KAFSIM_COMMAND="+quote.ShellLine(invocation(os.Args[0])...))
	if t.noShrink {
		variables = append(variables, "KAFSIM_SHRINK=false")
	}
	t.search.VisitAll(func(flag *pflag.Flag) {
		switch value := flag.Value.String(); {
		case !flag.Changed:
		case value == "" || value == "0" && flag.Name != "seed":
			err = fmt.Errorf("--%s cannot be %q", flag.Name, value)
		default:
			variables = append(variables, "KAFSIM_"+strings.ToUpper(flag.Name)+"="+value)
		}
	})
	return variables, err
}

func generateOverlay() (string, error) {
	describe := exec.Command("go", "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE")
	describe.Stderr = os.Stderr
	description, err := describe.Output()
	var toolchain overlay.Toolchain
	if err == nil {
		err = json.Unmarshal(description, &toolchain)
	}
	if err != nil {
		return "", fmt.Errorf("`kafsim test` needs a go command that works: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache directory for the overlay: %w", err)
	}
	return overlay.Generate(toolchain, filepath.Join(cache, "kafsim"))
}
