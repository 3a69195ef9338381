package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
)

// inspectFlags are the flags with which replay shows the inside of one run.
type inspectFlags struct {
	log    bool
	filter reports.LogFilter
	pcap   string
	exact  bool
}

func (f *inspectFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.log, "log", false, "print the step, time and machine of each fault, event and operation")
	flags.StringSliceVar(&f.filter.Machines, "machine", nil, "with --log, only those of the machines `NAME,...`, such as node-1")
	flags.DurationVar(&f.filter.From, "from", 0, "with --log, only those from this simulated `TIME` on, such as 12.5s")
	flags.DurationVar(&f.filter.To, "to", 0, "with --log, only those up to this simulated `TIME`")
	flags.BoolVar(&f.filter.Messages, "messages", false, "with --log, each request and response too")
	flags.Var(once{&f.pcap}, "pcap", "write the network's packets to `FILE`, for Wireshark")
	flags.BoolVar(&f.exact, "pcap-exact", false, "with --pcap, keep every byte, even what Wireshark 4.0 cannot decode")
}

func (f *inspectFlags) validate(given func(flag string) bool) error {
	if !given("to") {
		f.filter.To = history.Never
	}
	switch {
	case !f.log && (given("machine") || given("from") || given("to") || given("messages")):
		return errors.New("--machine, --from, --to and --messages need --log")
	case f.filter.To < f.filter.From:
		return errors.New("--to must not be before --from")
	case f.log && given("json"):
		return errors.New("--log and --json both take standard output: choose one")
	case f.exact && f.pcap == "":
		return errors.New("--pcap-exact needs --pcap")
	case f.pcap == "-":
		return errors.New("--pcap needs a file or a named pipe, since the verdict takes standard output")
	case filepath.Ext(f.pcap) == ".json":
		return fmt.Errorf("--pcap would overwrite %s, which looks like a case: name the capture, as in --pcap run.pcap", f.pcap)
	}
	return nil
}

// inspect writes the log and the capture, as far as they are wanted.
func (f *inspectFlags) inspect(paths []string) error {
	if !f.log && f.pcap == "" {
		return nil
	}
	c, err := readCase("--log or --pcap", paths)
	if err != nil {
		return err
	}
	recording := workloads.Record(c.Scenario, c.Seed, c.Schedule)
	if f.pcap != "" {
		note, err := reports.Capture(f.pcap, recording, f.exact)
		if err != nil {
			return fmt.Errorf("cannot write the capture %s: %w", f.pcap, err)
		}
		if note != "" {
			_ = terminal(os.Stderr).Warnings([]string{note}) // without stderr there is nowhere to tell of it
		}
	}
	if !f.log {
		return nil
	}
	return terminal(os.Stdout).Log(recording, f.filter)
}
