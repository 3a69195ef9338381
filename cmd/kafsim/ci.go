package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// ciFlags tell a CI system of a verdict.
type ciFlags struct{ junit string }

func (f *ciFlags) add(command *cobra.Command) {
	command.Flags().Var(once{&f.junit}, "junit", "also write the result to `FILE` as JUnit XML")
}

func (f *ciFlags) validate() error {
	if filepath.Ext(f.junit) == ".json" {
		return fmt.Errorf("--junit would overwrite %s, which looks like a case: name the XML file, as in --junit cases.xml", f.junit)
	}
	return nil
}

// publish returns the error of the file that was asked for, and only complains of GitHub's.
func (f *ciFlags) publish(suite reports.Suite) error {
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		if err := errors.Join(suite.Annotations(os.Stderr), appendStepSummary(suite)); err != nil {
			complain(fmt.Errorf("cannot report to GitHub Actions: %w", err))
		}
	}
	if f.junit == "" {
		return nil
	}
	if err := suite.JUnit(f.junit); err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}

func appendStepSummary(suite reports.Suite) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(suite.StepSummary(file), file.Close())
}

// runArguments are those that run the same scenario again. They lack the settings
// that have no effect, since passwords are among those.
func runArguments(name string, o scenario.Overrides) []string {
	arguments := []string{"run", name}
	for _, flag := range [][]string{
		{"--broker", o.BrokerFile}, {"--producer", o.ProducerFile}, {"--consumer", o.ConsumerFile},
		{"--connect", o.ConnectFile}, {"--connector", o.ConnectorFile}, {"--mirror", o.MirrorFile},
		{"--duration", o.Duration}, {"--faults", o.Faults}, {"--defect", o.Defect},
	} {
		if flag[1] != "" {
			arguments = append(arguments, flag...)
		}
	}
	for _, assignment := range o.Sets {
		if key, _, _ := strings.Cut(assignment, "="); hasEffect(strings.TrimSpace(key)) {
			arguments = append(arguments, "--set", assignment)
		}
	}
	return arguments
}

// hasEffect reports whether a valid key of --set is kafsim's own, or a setting that it models.
func hasEffect(key string) bool {
	scope, name, _ := strings.Cut(key, ".")
	if slices.Contains([]string{"cluster", "workload", "connect", "connector", "mirror"}, scope) || key == "topic.partitions" || key == "topic.replication.factor" {
		return true
	}
	return slices.ContainsFunc(config.List(), func(info config.Info) bool {
		return string(info.Scope) == scope && info.Name == name && info.Support == config.Modelled
	})
}

// seedValue is a number, or a commit hash. Of that only the first seven digits
// count, so that its short and long forms agree.
type seedValue struct{ seed *uint64 }

var commitPattern = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

func (s seedValue) String() string { return strconv.FormatUint(*s.seed, 10) }

func (seedValue) Type() string { return "seed" }

func (s seedValue) Set(text string) (err error) {
	const hashLength = 40
	if *s.seed, err = strconv.ParseUint(text, 10, 64); err == nil && len(text) < hashLength {
		return nil
	}
	if !commitPattern.MatchString(text) || errors.Is(err, strconv.ErrRange) && len(text) < hashLength {
		return errors.New("a seed is a number below 2^64, or a commit hash")
	}
	*s.seed, err = strconv.ParseUint(text[:7], 16, 64)
	return err
}
