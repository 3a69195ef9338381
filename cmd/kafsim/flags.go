package main

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// runnerFlags are the flags of every command that does runs.
type runnerFlags struct {
	jobs int
	json bool
}

func (f *runnerFlags) add(command *cobra.Command) {
	command.Flags().IntVar(&f.jobs, "jobs", runtime.GOMAXPROCS(0), "do `N` runs at once; results do not depend on it")
	command.Flags().BoolVar(&f.json, "json", false, "write the result as one JSON object")
}

func (f *runnerFlags) runner() (campaign.Runner, error) {
	const jobsMax = 1024
	if f.jobs < 1 || f.jobs > jobsMax {
		return campaign.Runner{}, fmt.Errorf("--jobs must be from 1 to %d", jobsMax)
	}
	return campaign.Runner{Schedule: workloads.Schedule, Run: workloads.Run, Jobs: f.jobs, Version: version()}, nil
}

func addFileFlags(command *cobra.Command, overrides *scenario.Overrides) {
	command.Flags().Var(once{&overrides.BrokerFile}, "broker", "read broker settings from a .properties `FILE`")
	command.Flags().Var(once{&overrides.ProducerFile}, "producer", "read producer settings from a .properties `FILE`")
	command.Flags().Var(once{&overrides.ConsumerFile}, "consumer", "read consumer settings from a .properties `FILE`")
}

func addConnectFlags(command *cobra.Command, overrides *scenario.Overrides) {
	command.Flags().Var(once{&overrides.ConnectFile}, "connect", "read the settings of Connect's workers from a .properties `FILE`")
	command.Flags().Var(once{&overrides.ConnectorFile}, "connector", "read a connector from a .properties `FILE`")
	command.Flags().Var(once{&overrides.MirrorFile}, "mirror", "read MirrorMaker's settings from a .properties `FILE`")
}

// once is the value of a flag that must not vanish in silence, as it would if a
// second replaced it or if it came from an unset variable of a script.
type once struct{ text *string }

func (o once) String() string { return *o.text }

func (once) Type() string { return "string" }

func (o once) Set(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty")
	case *o.text != "":
		return errors.New("it can be given only once")
	}
	*o.text = text
	return nil
}
