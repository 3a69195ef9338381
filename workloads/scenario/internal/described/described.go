// Package described reads what Kafka's tools print of a cluster: `kafka-topics --describe`
// and `kafka-configs --describe`, as they have been since Kafka 2.
package described

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
)

// Cluster is what the descriptions say together.
type Cluster struct {
	// Brokers lists the ids that hold a replica or have settings.
	Brokers []string
	Topics  []*Topic
	// Defaults are the settings of all brokers, and Own those of single ones, which beat them.
	Defaults, Own []config.Entry
}

// Topic has no Partitions or Replicas if only its settings were described.
type Topic struct {
	Name                 string
	Partitions, Replicas string
	Settings             []config.Entry
	Source               config.Source
}

var (
	topicPattern     = regexp.MustCompile(`^Topic: ?(\S+)\s+(?:TopicId: ?\S+\s+)?PartitionCount: ?(\d+)\s+ReplicationFactor: ?(\d+)(?:\s+Configs: ?(\S*))?`)
	partitionPattern = regexp.MustCompile(`^Topic: ?\S+\s+Partition: ?\d+\s+Leader: ?\S+\s+Replicas: ?([\d,]+)`)
	sectionPattern   = regexp.MustCompile(`^(?:(?:Dynamic|All|Default|Quota|SCRAM credential) configs|Configs) for (\S+) '?(.*?)'? are:?\s*(.*)$`)
	settingPattern   = regexp.MustCompile(`^([\w.-]+)=(.*) sensitive=(true|false) synonyms=\{(.*)\}$`)
)

// section is where the settings that follow a heading go.
type section struct {
	scope   config.Scope
	entries *[]config.Entry // nil for those of users, clients and groups
	all     bool            // it lists Kafka's defaults too
}

// Read adds a file's content. It passes over lines such as a prompt or a log message, but
// refuses one that looks like a part of a description and is not whole.
func (c *Cluster) Read(path, content string) error {
	var current section
	known := false
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))
		source := config.Source{Origin: config.FromFile, File: path, Line: i + 1}
		if m := topicPattern.FindStringSubmatch(line); m != nil {
			topic := c.topic(m[1], source)
			topic.Partitions, topic.Replicas, topic.Source, known = m[2], m[3], source, true
			section{scope: config.ScopeTopic, entries: &topic.Settings}.addList(m[4], source)
		} else if m := partitionPattern.FindStringSubmatch(line); m != nil {
			c.addBrokers(strings.Split(m[1], ",")...)
		} else if m := sectionPattern.FindStringSubmatch(line); m != nil {
			current, known = c.section(m[1], m[2], source), true
			current.all = strings.HasPrefix(line, "All")
			current.addList(m[3], source)
		} else if m := settingPattern.FindStringSubmatch(line); m != nil && known {
			if isDefault := strings.HasPrefix(m[4], "DEFAULT_CONFIG") || m[4] == "" && current.all; m[3] == "false" && !isDefault {
				current.add(m[1], m[2], source)
			}
		} else if strings.HasPrefix(line, "Topic:") || strings.Contains(line, "sensitive=") || strings.Contains(line, "synonyms=") {
			return fmt.Errorf("%s: this line is cut short, wrapped or without its heading: redirect the tool's output to the file", source)
		}
	}
	if !known {
		return fmt.Errorf("%s is not the output of kafka-topics --describe or kafka-configs --describe", path)
	}
	return nil
}

func (c *Cluster) section(entity, name string, source config.Source) section {
	switch {
	case entity == "topic":
		return section{scope: config.ScopeTopic, entries: &c.topic(name, source).Settings}
	case entity == "brokers" || entity == "broker" && strings.Contains(name, "default"):
		return section{scope: config.ScopeBroker, entries: &c.Defaults}
	case entity == "broker":
		c.addBrokers(name)
		return section{scope: config.ScopeBroker, entries: &c.Own}
	}
	return section{}
}

func (c *Cluster) topic(name string, source config.Source) *Topic {
	// A topic's lines stand together, and a large cluster has many.
	for _, topic := range slices.Backward(c.Topics) {
		if topic.Name == name {
			return topic
		}
	}
	c.Topics = append(c.Topics, &Topic{Name: name, Source: source})
	return c.Topics[len(c.Topics)-1]
}

func (c *Cluster) addBrokers(ids ...string) {
	for _, id := range ids {
		if id != "" && !slices.Contains(c.Brokers, id) {
			c.Brokers = append(c.Brokers, id)
		}
	}
}

func (s section) add(name, value string, source config.Source) {
	if s.entries != nil && value != "null" {
		*s.entries = append(*s.entries, config.Entry{Scope: s.scope, Name: name, Value: value, Source: source})
	}
}

// addList reads NAME=VALUE,... in which a value may have commas of its own, as compact,delete does.
func (s section) addList(list string, source config.Source) {
	var assignments []string
	for part := range strings.SplitSeq(list, ",") {
		if strings.Contains(part, "=") {
			assignments = append(assignments, part)
		} else if last := len(assignments) - 1; last >= 0 {
			assignments[last] += "," + part
		}
	}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		s.add(name, strings.Trim(value, "[]"), source)
	}
}
