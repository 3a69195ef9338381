package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/stored"
	"github.com/kafsim/kafsim/reports"
)

type checkCommand struct {
	rules             string
	subscribeVia      []string
	writeDependencies bool
	out               string
	json              bool
}

func newCheckCommand() *cobra.Command {
	var c checkCommand
	command := &cobra.Command{
		Use:   "check HISTORY",
		Short: "Check a history of kafsim or of Jepsen's Kafka workload",
		Long: `Check a history of kafsim (history.jsonl) or of Jepsen's Kafka workload (history.edn).

The file may be compressed with gzip, and - is standard input. The default rules find more than
Jepsen's and report nothing that Kafka allows; --rules jepsen gives Jepsen's own verdict.
The exit status is 0 for a valid history, 1 for an anomaly, 2 for a damaged file, and 3 for a
history that proves nothing.`,
		Example: "  kafsim check store/latest/history.edn\n  kafsim check --rules jepsen --sub-via assign --ww-deps=false history.edn.gz",
		RunE:    c.run,
	}
	flags := command.Flags()
	flags.StringVar(&c.rules, "rules", "kafsim", "judge by the `RULES` of kafsim or jepsen")
	flags.StringSliceVar(&c.subscribeVia, "sub-via", nil, "Jepsen's `MODE`, assign or subscribe; unless given, subscribe if any consumer does")
	flags.BoolVar(&c.writeDependencies, "ww-deps", true, "Jepsen's option to add write-write edges, which allows every cycle")
	flags.Var(once{&c.out}, "out", "write report.html and Jepsen's files into `DIR`")
	flags.BoolVar(&c.json, "json", false, "write the result as one JSON object")
	return command
}

func (c *checkCommand) validate(paths []string) error {
	switch {
	case len(paths) == 2 && (paths[0] == "true" || paths[0] == "false" || paths[1] == "true" || paths[1] == "false"):
		return errors.New("a flag takes true or false only after an equals sign, as in --ww-deps=false")
	case len(paths) != 1:
		return errors.New("check needs one history, such as history.edn, or - for standard input")
	case c.rules != "kafsim" && c.rules != "jepsen":
		return fmt.Errorf("--rules is %q, but must be kafsim or jepsen", c.rules)
	case c.out != "" && paths[0] != "-" && sameFile(c.out, filepath.Dir(paths[0])):
		return fmt.Errorf("--out %s holds the history, and the report could replace the run's own files: name another directory", c.out)
	}
	for _, mode := range c.subscribeVia {
		if mode != "assign" && mode != "subscribe" {
			return fmt.Errorf("--sub-via is %q, but must be assign or subscribe", mode)
		}
	}
	return nil
}

func (c *checkCommand) run(command *cobra.Command, paths []string) error {
	if err := c.validate(paths); err != nil {
		return err
	}
	checked, err := readHistory(paths[0])
	if err != nil {
		return err
	}
	if c.rules == "jepsen" {
		err = c.judgeAsJepsen(checked)
	} else {
		checked.Judgement = checked.File.Check()
		if command.Flags().Changed("sub-via") || command.Flags().Changed("ww-deps") {
			checked.Warnings = append(checked.Warnings, "--sub-via and --ww-deps have no effect without --rules jepsen.")
		}
	}
	if err != nil {
		return err
	}
	_ = terminal(os.Stderr).Warnings(checked.Warnings) // without stderr there is nowhere to tell of it
	if c.out != "" {
		if checked.Report, err = checked.Observed().Write(c.out); err != nil {
			err = fmt.Errorf("cannot write the report: %w", err)
		}
	}
	if c.json {
		return conclude(checked.Verdict(), reports.CheckJSON(os.Stdout, checked), err)
	}
	return conclude(checked.Verdict(), terminal(os.Stdout).Check(checked), err)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (c *checkCommand) judgeAsJepsen(checked *reports.Checked) (err error) {
	checked.Jepsen = &jepsen.Options{
		Subscribe:         slices.Contains(c.subscribeVia, "subscribe") || len(c.subscribeVia) == 0 && checked.File.Subscribes(),
		WriteDependencies: c.writeDependencies,
	}
	checked.Judgement, err = checked.File.CheckAsJepsen(*checked.Jepsen)
	if checked.File.Format == stored.JSONL && len(checked.Judgement.Findings) > 0 {
		checked.Warnings = append(checked.Warnings, "Witnesses name the lines and processes of this history in Jepsen's form, history.edn.")
	}
	return err
}

// readHistory reads a file, or standard input for "-", and leaves the judgement to the caller.
func readHistory(path string) (*reports.Checked, error) {
	checked, in := &reports.Checked{Name: "standard input"}, os.Stdin
	var err error
	if path != "-" {
		checked.Name = path
		if in, err = os.Open(path); err == nil {
			defer func() { _ = in.Close() }() // it was only read
		}
	}
	if err == nil {
		checked.File, err = stored.Read(in)
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", checked.Name, err)
	}
	if line := checked.File.CutAt; line > 0 {
		checked.Warnings = append(checked.Warnings, fmt.Sprintf(
			"%s is cut off at line %d, and is checked up to there. Records that were read later may count as unseen or lost.", checked.Name, line))
	}
	if line := checked.File.GapAt; line > 0 {
		checked.Warnings = append(checked.Warnings, fmt.Sprintf(
			"%s lacks lines: its :index jumps at line %d. If they were a client's, anomalies may be false or missed.", checked.Name, line))
	}
	return checked, nil
}
