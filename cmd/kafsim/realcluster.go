package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kafsim/kafsim/internal/properties"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/live/realcluster"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// realClusterRun is `kafsim run --bootstrap-server`.
type realClusterRun struct {
	*runCommand
	flags          *pflag.FlagSet // its own
	options        realcluster.Options
	configFile     string
	strikes, heals []string
}

var faultCommandPattern = regexp.MustCompile(`(?s)^([a-z][a-z0-9-]{0,39})=(.*\S.*)$`)

// addRealCluster adds --bootstrap-server and its companions, which take the command over.
func (r *runCommand) addRealCluster(command *cobra.Command) {
	c := realClusterRun{runCommand: r, flags: pflag.NewFlagSet("real cluster", pflag.ContinueOnError)}
	flags := c.flags
	flags.SortFlags = false
	flags.Var(once{&c.options.Bootstrap}, "bootstrap-server", "run once against the real cluster at `HOST:PORT`, on topics and groups\nof its own; the flags below need this one")
	flags.Var(once{&c.configFile}, "command-config", "read TLS and SASL settings from a client's .properties `FILE`")
	flags.StringVar(&c.options.Prefix, "prefix", realcluster.DefaultPrefix, "start the names of topics, groups and transactional ids with `TEXT`")
	flags.StringArrayVar(&c.strikes, "fault-command", nil, "strike with `NAME=COMMAND`, repeatable; sh runs it, with a leader's\nid in $KAFSIM_BROKER and its followers' in $KAFSIM_FOLLOWERS")
	flags.StringArrayVar(&c.heals, "heal-command", nil, "end the fault of that name with `NAME=COMMAND`, repeatable")
	flags.DurationVar(&c.options.FaultFor, "fault-for", realcluster.DefaultFaultFor, "heal a fault after this much `TIME`")
	flags.DurationVar(&c.options.FaultGap, "fault-gap", realcluster.DefaultFaultGap, "strike this much `TIME` after the cluster has recovered")
	flags.DurationVar(&c.options.Patience, "patience", 0, "wait this much `TIME` for progress after the faults; unless given,\na minute more than the clients' timeouts")
	command.Flags().AddFlagSet(flags)
	command.Example += "\n  kafsim run txn --bootstrap-server localhost:9092"

	simulate := command.RunE
	command.RunE = func(command *cobra.Command, arguments []string) error {
		switch err := c.refuseStrayFlags(command); {
		case err != nil:
			return err
		case c.options.Bootstrap == "":
			return simulate(command, arguments)
		}
		return c.run(cmp.Or(append(arguments, scenario.Reference)...))
	}
}

func (c *realClusterRun) refuseStrayFlags(command *cobra.Command) (err error) {
	shared := []string{"producer", "consumer", "set", "seed", "duration", "out", "report", "json", "no-shrink"}
	command.Flags().Visit(func(flag *pflag.Flag) {
		own := c.flags.Lookup(flag.Name) != nil
		switch span, notSpan := c.flags.GetDuration(flag.Name); {
		case own && c.options.Bootstrap == "":
			err = fmt.Errorf("--%s needs --bootstrap-server", flag.Name)
		case notSpan == nil && span <= 0:
			err = fmt.Errorf("--%s must be above zero", flag.Name)
		case own || c.options.Bootstrap == "" || slices.Contains(shared, flag.Name):
		case flag.Name == "faults" && c.overrides.Faults == "none" && len(c.strikes) == 0:
		case flag.Name == "seeds" && c.plan.Count == 1:
		case flag.Name == "faults":
			err = errors.New("--faults draws simulated faults; a real cluster takes --fault-command")
		default:
			err = fmt.Errorf("--%s is for simulated runs; with --bootstrap-server there is one run, on the cluster as it is", flag.Name)
		}
	})
	return err
}

func (c *realClusterRun) run(name string) (err error) {
	options := c.options
	if options.Faults, err = c.faults(); err != nil {
		return err
	}
	if err := c.output.validate(c.plan.Out); err != nil {
		return err
	}
	if options.Scenario, err = scenario.Load(name, c.overrides); err != nil {
		return err
	}
	options.Scenario = options.Scenario.ForSeed(c.plan.First)
	if c.configFile != "" {
		if options.Connection, err = properties.ReadMap(c.configFile); err != nil {
			return err
		}
	}
	if c.output.report != "none" { // the run cannot be repeated, so it must not find out too late
		if err := os.MkdirAll(c.plan.Out, 0o777); err != nil {
			return err
		}
	}
	notify(options.Scenario)
	options.Seed = c.plan.First
	options.Log = func(line string) { fmt.Fprintln(os.Stderr, reports.Printable(line)) }
	options.Warn = func(line string) { _ = terminal(os.Stderr).Warnings([]string{line}) }

	ctx, release := untilInterrupted()
	result, err := realcluster.Run(ctx, options)
	if release(); err != nil {
		return err
	}
	run := reports.RealRun{Result: result}
	if c.output.report != "none" {
		directory := filepath.Join(c.plan.Out, string(result.Scenario.Workload.Program)+"-"+result.ID)
		if run.Report, err = run.Observed().Write(directory); err != nil {
			err = fmt.Errorf("cannot write the report: %w", err)
		}
	}
	if c.json {
		return conclude(run.Verdict(), reports.RealRunJSON(os.Stdout, run), err)
	}
	return conclude(run.Verdict(), terminal(os.Stdout).RealRun(run), err)
}

// faults never repeats a command in an error, since it may hold a password.
func (c *realClusterRun) faults() (faults []realcluster.Fault, err error) {
	for i, assignment := range slices.Concat(c.strikes, c.heals) {
		parts, heals := faultCommandPattern.FindStringSubmatch(assignment), i >= len(c.strikes)
		if parts == nil {
			return nil, errors.New("--fault-command and --heal-command take NAME=COMMAND, with a name of lower-case letters, digits and dashes, such as 'kill=./kill-broker.sh'")
		}
		name, action := parts[1], realcluster.Shell(strings.TrimSpace(parts[2]))
		switch known := slices.IndexFunc(faults, func(f realcluster.Fault) bool { return f.Name == name }); {
		case !heals && known < 0:
			faults = append(faults, realcluster.Fault{Name: name, Strike: action})
		case known < 0:
			return nil, fmt.Errorf("--heal-command names %s, but no --fault-command does", name)
		case heals && faults[known].Heal == nil:
			faults[known].Heal = action
		default:
			return nil, fmt.Errorf("the fault %s is given twice", name)
		}
	}
	return faults, nil
}

// untilInterrupted has the first signal end the run in order, and the second kill.
func untilInterrupted() (ctx context.Context, release func()) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Ctrl-C also ends the reader of a pipe, which must not end the cleaning up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stopTelling := context.AfterFunc(ctx, func() {
		stop()
		fmt.Fprintln(os.Stderr, "healing and cleaning up; interrupt again to leave the cluster as it is")
	})
	return ctx, func() {
		stopTelling()
		stop()
	}
}
