package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kafsim/kafsim/cmd/kafsim/internal/console"
)

type produceCommand struct {
	toolFlags
	producer    console.Producer
	format      []string
	acks, codec string
}

func newProduceCommand() *cobra.Command {
	var c produceCommand
	command := &cobra.Command{
		Use:   "produce",
		Short: "Send each line of the input as a record, as kafka-console-producer.sh does",
		Long: `Send each line of the input as a record, as kafka-console-producer.sh does.

The properties of the format are parse.key, key.separator, parse.headers, headers.delimiter,
headers.separator, headers.key.separator, null.marker and ignore.error.

The flags --producer.config, --producer-property and --property are earlier names of
--command-config, --command-property and --reader-property.`,
		Example: `  echo 'k:v' | kafsim produce --bootstrap-server 127.0.0.1:9092 --topic orders \
      --property parse.key=true --property key.separator=:`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.add(command, map[string]string{"producer.config": "command-config", "producer-property": "command-property", "property": "reader-property"})
	flags := command.Flags()
	flags.Var(once{&c.producer.Topic}, "topic", "send to the topic `NAME` (required)")
	flags.StringArrayVar(&c.format, "reader-property", nil, "set a property of the format, `KEY=VALUE`; repeatable")
	flags.Var(once{&c.acks}, "request-required-acks", "wait for `ACKS`: all, 1 or 0")
	flags.Var(once{&c.codec}, "compression-codec", "compress with `CODEC`: none, gzip, snappy, lz4 or zstd")
	flags.BoolVar(&c.producer.Sync, "sync", false, "send one record at a time")
	return command
}

func (c *produceCommand) run(*cobra.Command, []string) (err error) {
	p := &c.producer
	if p.Target, err = c.target(); err != nil {
		return err
	}
	if p.Topic == "" {
		return errors.New("--topic is required")
	}
	setIfGiven(p.Settings, "acks", c.acks)
	setIfGiven(p.Settings, "compression.type", c.codec)
	p.Properties = map[string]string{}
	if err := addAssignments(p.Properties, "--reader-property", c.format); err != nil {
		return err
	}
	p.Prompt = func() {}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		p.Prompt = func() { fmt.Fprint(os.Stderr, ">") }
	}
	ctx, release := interruptible()
	defer release()
	return p.Run(ctx, os.Stdin)
}

func setIfGiven(settings map[string]string, name, value string) {
	if value != "" {
		settings[name] = value
	}
}
