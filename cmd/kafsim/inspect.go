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
	flags.BoolVar(&f.exact, "pcap-exact", false, "with --pcap, keep protocol versions that are too new for Wireshark 4.0")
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
		if err := f.capture(recording); err != nil {
			return fmt.Errorf("cannot write the capture %s: %w", f.pcap, err)
		}
	}
	if !f.log {
		return nil
	}
	return terminal(os.Stdout).Log(recording, f.filter)
}

// capture writes the file whole or not at all, without holding it in memory. A pipe or a device is written as it is.
func (f *inspectFlags) capture(recording *workloads.Recording) error {
	path := f.pcap + ".partial"
	if info, err := os.Stat(f.pcap); err == nil && !info.Mode().IsRegular() {
		path = f.pcap
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = errors.Join(reports.Capture(file, recording, f.exact), file.Close()); path == f.pcap {
		return err
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return os.Rename(path, f.pcap)
}
