package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/cmd/kafsim/internal/console"
)

type consumeCommand struct {
	toolFlags
	consumer                                 console.Consumer
	topic, include, group, offset, isolation string
	fromBeginning                            bool
	partition                                int32
	patienceMillis                           uint32
	format                                   []string
}

func newConsumeCommand() *cobra.Command {
	var c consumeCommand
	command := &cobra.Command{
		Use:   "consume",
		Short: "Print the records of a topic, as kafka-console-consumer.sh does",
		Long: `Print the records of a topic, as kafka-console-consumer.sh does.

The properties of the format are print.timestamp, print.partition, print.offset, print.epoch,
print.headers, print.key, print.value, key.separator, line.separator, headers.separator and null.literal.

The flags --consumer.config, --consumer-property and --property are earlier names of
--command-config, --command-property and --formatter-property.`,
		Example: `  kafsim consume --bootstrap-server 127.0.0.1:9092 --topic orders --from-beginning --property print.key=true`,
		Args:    cobra.NoArgs,
		RunE:    c.run,
	}
	c.add(command, map[string]string{"consumer.config": "command-config", "consumer-property": "command-property", "property": "formatter-property"})
	flags := command.Flags()
	flags.Var(once{&c.topic}, "topic", "read the topic `NAME`")
	flags.Var(once{&c.include}, "include", "read the topics that match a regular `EXPRESSION`")
	flags.BoolVar(&c.fromBeginning, "from-beginning", false, "start at the earliest offset, unless the group has one")
	flags.Var(once{&c.group}, "group", "join the group `NAME`, and commit what has been printed")
	flags.Int32Var(&c.partition, "partition", 0, "read only the partition `N`")
	flags.Var(once{&c.offset}, "offset", "start that partition at `OFFSET`: a number, earliest or latest")
	flags.Var(once{&c.isolation}, "isolation-level", "`LEVEL` is read_uncommitted or read_committed")
	flags.IntVar(&c.consumer.CountMax, "max-messages", -1, "stop after `COUNT` records")
	flags.Uint32Var(&c.patienceMillis, "timeout-ms", 0, "stop when no record has come for `MILLISECONDS`")
	flags.StringArrayVar(&c.format, "formatter-property", nil, "set a property of the format, `KEY=VALUE`; repeatable")
	command.MarkFlagsOneRequired("topic", "include")
	command.MarkFlagsMutuallyExclusive("topic", "include")
	command.MarkFlagsMutuallyExclusive("partition", "include")
	command.MarkFlagsMutuallyExclusive("partition", "group")
	command.MarkFlagsMutuallyExclusive("offset", "from-beginning")
	return command
}

func (c *consumeCommand) run(command *cobra.Command, _ []string) (err error) {
	consumer := &c.consumer
	if consumer.Target, err = c.target(); err != nil {
		return err
	}
	setIfGiven(consumer.Settings, "group.id", c.group)
	setIfGiven(consumer.Settings, "isolation.level", c.isolation)
	if c.fromBeginning {
		consumer.Settings["auto.offset.reset"], c.offset = "earliest", "earliest"
	}
	consumer.Properties, consumer.Patience = map[string]string{}, time.Duration(c.patienceMillis)*time.Millisecond
	if err := errors.Join(c.chooseSource(command), addAssignments(consumer.Properties, "--formatter-property", c.format)); err != nil {
		return err
	}
	ctx, release := interruptible()
	defer release()
	count, err := consumer.Run(ctx, os.Stdout)
	if err == nil || count > 0 {
		fmt.Fprintf(os.Stderr, "Processed a total of %d messages\n", count)
	}
	return err
}

func (c *consumeCommand) chooseSource(command *cobra.Command) error {
	switch consumer := &c.consumer; {
	case command.Flags().Changed("partition"):
		start, err := parseOffset(cmp.Or(c.offset, "latest"))
		if c.partition < 0 {
			err = errors.New("--partition must not be negative")
		}
		consumer.Source = kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.topic: {c.partition: start}})
		delete(consumer.Settings, "group.id")
		return err
	case command.Flags().Changed("offset"):
		return errors.New("--offset needs --partition")
	case c.include != "":
		pattern, err := console.WholeNames(c.include)
		if err != nil {
			return fmt.Errorf("--include: %w", err)
		}
		consumer.Source, consumer.Pattern = kgo.ConsumeTopics(pattern.String()), true
	default:
		consumer.Source = kgo.ConsumeTopics(c.topic)
	}
	return nil
}

func parseOffset(text string) (kgo.Offset, error) {
	switch number, err := strconv.ParseUint(text, 10, 63); {
	case strings.EqualFold(text, "earliest"):
		return kgo.NewOffset().AtStart(), nil
	case strings.EqualFold(text, "latest"):
		return kgo.NewOffset().AtEnd(), nil
	case err != nil:
		return kgo.Offset{}, errors.New("--offset must be a number from 0, earliest or latest")
	default:
		return kgo.NewOffset().At(int64(number)), nil
	}
}
