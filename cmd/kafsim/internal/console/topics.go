package console

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/reports"
)

// Topics manages the topics of a cluster. Each exported method but Run is an action for Run.
type Topics struct {
	Target
	// Topic is a name to Create, and otherwise a regular expression. Empty stands for all.
	Topic           string
	ExcludeInternal bool
	// Lenient makes it no error that a topic to create exists, or that another does not.
	Lenient bool

	Partitions        int32 // -1 for the broker's default
	ReplicationFactor int16 // likewise
	Assignment        [][]int32
	Configs           map[string]string
	Only              Selection

	client *kgo.Client
	output io.Writer
}

// Run connects and performs an action.
func (t *Topics) Run(ctx context.Context, action func(*Topics, context.Context) error, output io.Writer) (err error) {
	if t.client, err = t.connect(ctx); err != nil {
		return err
	}
	defer t.client.Close()
	buffered := bufio.NewWriter(output) // it keeps the first error of writing
	t.output = buffered
	return cmp.Or(action(t, ctx), buffered.Flush())
}

// WholeNames turns a script's pattern, in which a comma means "or", into an expression that matches whole names.
func WholeNames(pattern string) (*regexp.Regexp, error) {
	pattern = strings.Trim(strings.NewReplacer(",", "|", " ", "").Replace(pattern), `"'`)
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + pattern + ")$")
}

// matching lists topics by name.
func (t *Topics) matching(ctx context.Context) ([]kmsg.MetadataResponseTopic, error) {
	pattern, err := WholeNames(cmp.Or(t.Topic, ".*"))
	if err != nil {
		return nil, fmt.Errorf("--topic: %w", err)
	}
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}
	topics := slices.DeleteFunc(response.Topics, func(topic kmsg.MetadataResponseTopic) bool {
		return topic.Topic == nil || !pattern.MatchString(*topic.Topic) || topic.IsInternal && t.ExcludeInternal
	})
	slices.SortFunc(topics, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(*a.Topic, *b.Topic) })
	return topics, nil
}

// existing is matching for an action that needs a topic.
func (t *Topics) existing(ctx context.Context) ([]kmsg.MetadataResponseTopic, error) {
	topics, err := t.matching(ctx)
	if err == nil && len(topics) == 0 && t.Topic != "" && !t.Lenient {
		err = fmt.Errorf("topic %s does not exist, or this user may not describe it", t.Topic)
	}
	return topics, err
}

// List prints a name on each line.
func (t *Topics) List(ctx context.Context) error {
	topics, err := t.matching(ctx)
	for _, topic := range topics {
		fmt.Fprintln(t.output, reports.Printable(*topic.Topic))
	}
	return err
}

// Create creates one topic.
func (t *Topics) Create(ctx context.Context) error {
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Topic, NumPartitions: t.Partitions, ReplicationFactor: t.ReplicationFactor}
	for index, replicas := range t.Assignment {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(index), Replicas: replicas})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Configs)) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(t.Configs[name])})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return err
	}
	for _, result := range response.Topics {
		if result.ErrorCode == 0 {
			fmt.Fprintf(t.output, "Created topic %s.\n", reports.Printable(result.Topic))
		} else if result.ErrorCode != kerr.TopicAlreadyExists.Code || !t.Lenient {
			err = failure(result.Topic, result.ErrorCode, result.ErrorMessage)
		}
	}
	return err
}

// Alter raises the number of partitions. An assignment lists the old ones too.
func (t *Topics) Alter(ctx context.Context) error {
	topics, err := t.existing(ctx)
	if len(topics) == 0 {
		return err
	}
	request := kmsg.NewPtrCreatePartitionsRequest()
	for _, topic := range topics {
		wanted := kmsg.CreatePartitionsRequestTopic{Topic: *topic.Topic, Count: t.Partitions}
		for _, replicas := range t.Assignment[min(len(topic.Partitions), len(t.Assignment)):] {
			wanted.Assignment = append(wanted.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: replicas})
		}
		request.Topics = append(request.Topics, wanted)
	}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return err
	}
	for _, result := range response.Topics {
		err = errors.Join(err, failure(result.Topic, result.ErrorCode, result.ErrorMessage))
	}
	return err
}

// Delete deletes each topic that matches.
func (t *Topics) Delete(ctx context.Context) error {
	topics, err := t.existing(ctx)
	if len(topics) == 0 {
		return err
	}
	request := kmsg.NewPtrDeleteTopicsRequest()
	for _, topic := range topics { // each version has one of the two lists
		request.TopicNames, request.Topics = append(request.TopicNames, *topic.Topic), append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: topic.Topic})
	}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return err
	}
	for _, result := range response.Topics {
		err = errors.Join(err, failure(*cmp.Or(result.Topic, &t.Topic), result.ErrorCode, result.ErrorMessage))
	}
	return err
}
