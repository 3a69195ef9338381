package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/scenario"
)

func newInitCommand() *cobra.Command {
	var files scenario.Origins
	command := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a scenario to start from, with your own settings if you give them",
		Long: `Write a scenario to start from, by default to scenario.yaml; - is standard output.

It takes the modelled settings of the files that you give, and so no password and nothing that
is specific to a host. It never overwrites a file.`,
		Example: `  kafsim init orders.yaml --broker server.properties --producer producer.properties
  kafka-topics.sh --bootstrap-server localhost:9092 --describe --topic orders > topics.txt
  kafsim init --describe topics.txt --producer rdkafka.conf --librdkafka`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, arguments []string) error {
			return initScenario(append(arguments, "scenario.yaml")[0], files)
		},
	}
	addFileFlags(command, &files.Overrides)
	command.Flags().StringArrayVar(&files.Described, "describe", nil, "take topics and settings from a `FILE` with the output of kafka-topics\n--describe or kafka-configs --describe; repeatable")
	command.Flags().BoolVar(&files.Librdkafka, "librdkafka", false, "read the clients' files as librdkafka's, even if no name in them shows it")
	return command
}

func initScenario(path string, files scenario.Origins) error {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if name == "-" || name == "" {
		name = "scenario"
	}
	content, s, err := scenario.Starter(name, files)
	if err != nil {
		return err
	}
	notify(s)
	if path == "-" {
		_, err := fmt.Print(content)
		return err
	}
	if err := create(path, content); err != nil {
		return err
	}
	_, err = fmt.Printf("Wrote %s. Edit it, then give it to `kafsim run`.\n", reports.Printable(path))
	return err
}

// create writes a new file, and leaves none if that fails.
func create(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already: name another file, or remove it", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
