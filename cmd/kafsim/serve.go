package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	defaultListen = "127.0.0.1:9092"
	// controlPortOffset leads from the first broker's port to that of the fault API.
	controlPortOffset = 1000
	defaultControl    = "127.0.0.1:10092"
)

type serveCommand struct {
	overrides scenario.Overrides
	options   live.Options
	memory    string
	control   string
	out       string
	export    string
	json      bool
}

func newServeCommand() *cobra.Command {
	var s serveCommand
	command := &cobra.Command{
		Use:   "serve [SCENARIO]",
		Short: "Serve real Kafka clients from the simulated brokers",
		Long: `Serve real Kafka clients from the simulated brokers, paced to the wall clock.

SCENARIO gives the cluster, its settings and its first topics; without one it is ` + scenario.Reference + `.
Its clients do not run, and no fault strikes unless --faults or ` + "`kafsim fault`" + ` asks. Data lives in memory.

Ctrl-C checks what crossed the wire and gives a verdict. Real clients decide when things
happen, so this mode does not replay.`,
		Example: `  kafsim serve
  kafsim serve --listen 127.0.0.1:0 --set broker.default.replication.factor=3
  kafsim serve --registry 127.0.0.1:8081
  kafsim serve --faults default:crash,partition --export-logs logs`,
		Args: cobra.MaximumNArgs(1),
		RunE: s.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.options.Listen, "listen", defaultListen, "give the brokers a port each from `HOST:PORT` up; port 0 picks free ones")
	flags.Var(once{&s.options.Advertise}, "advertise", "tell clients to connect to `HOST[:PORT]`, and the ports after it")
	flags.Var(once{&s.control}, "control", "open the fault API at the loopback `HOST:PORT`, or off\n(default: 1000 above the port of --listen, or else a free one)")
	flags.Var(once{&s.options.Registry}, "registry", "run a schema registry, with a port for each server from `HOST:PORT` up\n(default: from 8081 up, if cluster.registries asks for one)")
	flags.Var(once{&s.overrides.BrokerFile}, "broker", "read broker settings from a .properties `FILE`")
	flags.StringArrayVar(&s.overrides.Sets, "set", nil, "set `SCOPE.KEY=VALUE`, repeatable; the scopes are cluster, broker and topic")
	flags.Var(once{&s.overrides.Faults}, "faults", "draw faults from `PROFILE[:KIND,...]`: none, default, frantic or harsh")
	flags.Uint64Var(&s.options.Seed, "seed", 1, "draw the faults, and the brokers' own choices, from seed `N`")
	flags.StringVar(&s.memory, "memory", "1GiB", "refuse producers once all replicas together hold this `SIZE`")
	flags.IntVar(&s.options.RecordsMax, "history", live.DefaultRecordsMax, "record and check the first `COUNT` records; 0 checks nothing")
	flags.Var(once{&s.out}, "out", "at the end, write report.html and the history into `DIR`")
	flags.Var(once{&s.export}, "export-logs", "at the end, write the brokers' segment files below a new `DIR`")
	flags.BoolVar(&s.json, "json", false, "write the verdict as one JSON object")
	return command
}

func (s *serveCommand) run(_ *cobra.Command, arguments []string) error {
	if err := s.prepare(arguments); err != nil {
		return err
	}
	interrupted, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	lines := make(chan string, 256)
	s.options.Log = func(line string) {
		select {
		case lines <- line:
		default: // the cluster must not wait for a reader of stderr
		}
	}
	server, err := live.Start(s.options)
	if err != nil {
		return err
	}
	defer server.Close() //nolint:errcheck // the verdict tells of a fault in kafsim
	if err := s.announce(server); err != nil {
		return err
	}
	go func() {
		for line := range lines {
			fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), reports.Printable(line))
		}
	}()
	select {
	case <-interrupted.Done():
	case <-server.Done():
	}
	release() // a second Ctrl-C kills
	if s.options.RecordsMax > 0 {
		fmt.Fprintln(os.Stderr, "Checking the history.")
	}
	return s.finish(server)
}

func (s *serveCommand) prepare(arguments []string) (err error) {
	if s.options.DataBytesMax, err = parseSize(s.memory); err != nil {
		return fmt.Errorf("--memory: %w", err)
	}
	const recordsMax = 100_000_000
	switch count := s.options.RecordsMax; {
	case count < 0 || count > recordsMax:
		return fmt.Errorf("--history must be from 0 to %d", recordsMax)
	case count == 0:
		s.options.RecordsMax = -1
	}
	if err := s.prepareDirectories(); err != nil {
		return err
	}
	name := scenario.Reference
	if len(arguments) > 0 {
		name = arguments[0]
	}
	s.options.Faults = s.overrides.Faults != ""
	s.options.Scenario, err = scenario.Load(name, s.overrides)
	if err == nil && s.options.Registry != "" && s.options.Scenario.ForSeed(s.options.Seed).Cluster.Registries == 0 {
		s.overrides.Sets = append([]string{"cluster.registries=1"}, s.overrides.Sets...)
		s.options.Scenario, err = scenario.Load(name, s.overrides)
	}
	if err == nil {
		s.options.Scenario = s.options.Scenario.ForSeed(s.options.Seed)
		notify(asServed(*s.options.Scenario))
	}
	return err
}

// prepareDirectories fails now rather than after a long session.
func (s *serveCommand) prepareDirectories() error {
	if s.export != "" {
		if err := live.PrepareExport(s.export); err != nil {
			return fmt.Errorf("--export-logs: %w", err)
		}
	}
	if s.out == "" {
		return nil
	}
	if s.options.RecordsMax < 0 {
		return errors.New("--out needs a history, but --history is 0")
	}
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

func (s *serveCommand) announce(server *live.Server) error {
	ready := "bootstrap: " + strings.Join(server.Bootstrap(), ",") + "\n"
	if s.control != "off" {
		address, err := s.openControl(server)
		if err != nil {
			return fmt.Errorf("--control: %w", err)
		}
		ready += "control: " + address + "\n"
	}
	if urls := server.RegistryURLs(); len(urls) > 0 {
		ready += "registry: " + strings.Join(urls, ",") + "\n"
	}
	fmt.Print(ready)
	fmt.Fprintln(os.Stderr, "Serving until Ctrl-C. Data lives in memory, up to "+reports.Printable(s.memory)+". This mode does not replay.")
	return nil
}

func (s *serveCommand) openControl(server *live.Server) (string, error) {
	if s.control != "" {
		return server.Control(s.control)
	}
	_, digits, _ := net.SplitHostPort(s.options.Listen) // the server has accepted it
	if port, _ := strconv.Atoi(digits); port != 0 {
		if address, err := server.Control(":" + strconv.Itoa(port+controlPortOffset)); err == nil {
			return address, nil
		}
	}
	return server.Control(":0")
}

func (s *serveCommand) finish(server *live.Server) error {
	verdict := server.Check()
	var saveError error
	if s.export != "" {
		if saveError = server.ExportLogs(s.export); saveError == nil {
			fmt.Fprintln(os.Stderr, "The logs are in", reports.Printable(s.export))
		}
	}
	if s.options.RecordsMax < 0 && verdict.Stack == "" { // no verdict was asked for
		return saveError
	}
	var reportError error
	if s.json {
		reportError = reports.ServedJSON(os.Stdout, verdict)
	} else {
		reportError = terminal(os.Stdout).Served(verdict)
	}
	return conclude(reports.ServedVerdict(verdict), reportError, errors.Join(saveError, s.writeReport(verdict)))
}

func (s *serveCommand) writeReport(verdict live.Verdict) error {
	if s.out == "" || verdict.History == nil {
		return nil
	}
	page, err := reports.ObservedServer(s.options.Scenario, verdict.Result, verdict.History).Write(s.out)
	switch {
	case err != nil:
		return fmt.Errorf("cannot write the report: %w", err)
	case s.json:
		return terminal(os.Stderr).Wrote(page)
	}
	return terminal(os.Stdout).Wrote(page)
}

// parseSize reads a size such as 512MiB. As for Java's -Xmx, every unit is a power of 1024.
func parseSize(text string) (int64, error) {
	digits := strings.TrimRight(strings.ToLower(text), "bikmgt")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text)[len(digits):], "b"), "i")
	shift, known := map[string]int{"": 0, "k": 10, "m": 20, "g": 30, "t": 40}[unit]
	count, err := strconv.ParseInt(digits, 10, 64)
	if !known || err != nil || count <= 0 || count > math.MaxInt64>>shift {
		return 0, fmt.Errorf("%q is not a size such as 512MiB or 4GiB", text)
	}
	return count << shift, nil
}
