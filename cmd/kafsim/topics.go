package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/cmd/kafsim/internal/console"
)

type topicsCommand struct {
	toolFlags
	topics     console.Topics
	assignment string
	configs    []string
}

// topicAction is a flag that says what to do, and the flags that go with it.
type topicAction struct {
	name, usage string
	perform     func(*console.Topics, context.Context) error
	needs, also []string
}

var topicActions = []topicAction{
	{"list", "list the topics", (*console.Topics).List, nil, []string{"topic", "exclude-internal"}},
	{"describe", "show partitions, replicas and settings", (*console.Topics).Describe, nil, []string{
		"topic", "exclude-internal", "if-exists",
		"under-replicated-partitions", "unavailable-partitions", "under-min-isr-partitions", "at-min-isr-partitions", "topics-with-overrides",
	}},
	{"create", "create a topic", (*console.Topics).Create, []string{"topic"}, []string{"partitions", "replication-factor", "replica-assignment", "config", "if-not-exists"}},
	{"alter", "add partitions", (*console.Topics).Alter, []string{"topic", "partitions"}, []string{"replica-assignment", "if-exists"}},
	{"delete", "delete topics", (*console.Topics).Delete, []string{"topic"}, []string{"exclude-internal", "if-exists"}},
}

func newTopicsCommand() *cobra.Command {
	var c topicsCommand
	command := &cobra.Command{
		Use:   "topics",
		Short: "List, describe, create, alter or delete topics, as kafka-topics.sh does",
		Example: `  kafsim topics --bootstrap-server 127.0.0.1:9092 --create --topic events --partitions 3
  kafsim topics --bootstrap-server 127.0.0.1:9092 --describe --under-replicated-partitions`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	c.add(command, nil)
	flags, t := command.Flags(), &c.topics
	for _, action := range topicActions {
		flags.Bool(action.name, false, action.usage)
	}
	flags.Var(once{&t.Topic}, "topic", "the topic's `NAME`; except with --create, a regular expression")
	flags.Int32Var(&t.Partitions, "partitions", -1, "the `COUNT` of partitions; -1 is the broker's default")
	flags.Int16Var(&t.ReplicationFactor, "replication-factor", -1, "the `COUNT` of replicas; -1 is the broker's default")
	flags.Var(once{&c.assignment}, "replica-assignment", "the `BROKERS` of each partition, such as 1:2,2:3")
	flags.StringArrayVar(&c.configs, "config", nil, "give the topic a setting, `KEY=VALUE`; repeatable")
	flags.BoolVar(&t.Lenient, "if-not-exists", false, "succeed if the topic to create exists")
	flags.BoolVar(&t.Lenient, "if-exists", false, "succeed if the topic does not exist")
	flags.BoolVar(&t.ExcludeInternal, "exclude-internal", false, "leave out Kafka's own topics")
	flags.BoolVar(&t.Only.UnderReplicated, "under-replicated-partitions", false, "describe only partitions with a replica out of sync")
	flags.BoolVar(&t.Only.Unavailable, "unavailable-partitions", false, "describe only partitions without a leader")
	flags.BoolVar(&t.Only.UnderMinISR, "under-min-isr-partitions", false, "describe only partitions below min.insync.replicas")
	flags.BoolVar(&t.Only.AtMinISR, "at-min-isr-partitions", false, "describe only partitions just at min.insync.replicas")
	flags.BoolVar(&t.Only.WithOverrides, "topics-with-overrides", false, "describe only topics that depart from Kafka's defaults")
	return command
}

func (c *topicsCommand) run(command *cobra.Command, _ []string) error {
	action, err := chooseTopicAction(command)
	if err != nil {
		return err
	}
	t := &c.topics
	if t.Target, err = c.target(); err != nil {
		return err
	}
	if t.Assignment, err = parseAssignment(c.assignment); err != nil {
		return err
	}
	t.Configs = map[string]string{}
	if err := addAssignments(t.Configs, "--config", c.configs); err != nil {
		return err
	}
	return t.Run(context.Background(), action.perform, os.Stdout)
}

func chooseTopicAction(command *cobra.Command) (topicAction, error) {
	flags := command.Flags()
	chosen := slices.DeleteFunc(slices.Clone(topicActions), func(action topicAction) bool {
		given, _ := flags.GetBool(action.name) // each action has its flag
		return !given
	})
	if len(chosen) != 1 {
		return topicAction{}, errors.New("give one of --list, --describe, --create, --alter and --delete")
	}
	action := chosen[0]
	for _, name := range action.needs {
		if !flags.Changed(name) {
			return action, fmt.Errorf("--%s needs --%s", action.name, name)
		}
	}
	for _, other := range topicActions {
		for _, name := range other.also {
			if flags.Changed(name) && !slices.Contains(action.needs, name) && !slices.Contains(action.also, name) {
				return action, fmt.Errorf("--%s does not go with --%s", name, action.name)
			}
		}
	}
	return action, nil
}

func parseAssignment(text string) (assignment [][]int32, err error) {
	if text == "" {
		return nil, nil
	}
	for partition := range strings.SplitSeq(text, ",") {
		var replicas []int32
		for digits := range strings.SplitSeq(partition, ":") {
			id, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 31)
			if err != nil {
				return nil, errors.New("--replica-assignment takes broker ids, with : between replicas and , between partitions")
			}
			replicas = append(replicas, int32(id))
		}
		assignment = append(assignment, replicas)
	}
	return assignment, nil
}
