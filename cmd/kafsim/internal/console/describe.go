package console

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/reports"
)

// Selection narrows a description to the partitions with any of these troubles, or to the topics with settings.
type Selection struct{ UnderReplicated, Unavailable, UnderMinISR, AtMinISR, WithOverrides bool }

func (s Selection) wants(p *kmsg.MetadataResponseTopicPartition, minISR int) bool {
	offline := p.Leader < 0
	return s == Selection{} || s.UnderReplicated && len(p.ISR) < len(p.Replicas) || s.Unavailable && offline ||
		s.UnderMinISR && (offline || len(p.ISR) < minISR) || s.AtMinISR && len(p.ISR) == minISR
}

// Describe prints a line for each topic and one for each of its partitions.
func (t *Topics) Describe(ctx context.Context) error {
	topics, err := t.existing(ctx)
	if len(topics) == 0 {
		return err
	}
	configs, err := t.configsOf(ctx, topics)
	if err != nil {
		return err
	}
	eligible := t.eligibleLeaders(ctx, topics)
	for _, topic := range topics {
		name, settings := reports.Printable(*topic.Topic), configs[*topic.Topic]
		slices.SortFunc(topic.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
		if len(topic.Partitions) > 0 && (t.Only == Selection{} || t.Only.WithOverrides && len(settings.overrides) > 0) {
			fmt.Fprintf(t.output, "Topic: %s\tTopicId: %s\tPartitionCount: %d\tReplicationFactor: %d\tConfigs: %s\n", name,
				base64.RawURLEncoding.EncodeToString(topic.TopicID[:]), len(topic.Partitions), len(topic.Partitions[0].Replicas),
				reports.Printable(strings.Join(settings.overrides, ",")))
		}
		for _, p := range topic.Partitions {
			if !t.Only.wants(&p, settings.minISR) {
				continue
			}
			leader := "none"
			if p.Leader >= 0 {
				leader = strconv.Itoa(int(p.Leader))
			}
			fmt.Fprintf(t.output, "\tTopic: %s\tPartition: %d\tLeader: %s\tReplicas: %s\tIsr: %s\t%s\n", name, p.Partition, leader,
				joined(p.Replicas), joined(p.ISR), cmp.Or(eligible[partition{*topic.Topic, p.Partition}], "Elr: N/A\tLastKnownElr: N/A"))
		}
	}
	return nil
}

func joined(ids []int32) string {
	return strings.Join(strings.Fields(strings.Trim(fmt.Sprint(ids), "[]")), ",")
}

type topicConfigs struct {
	overrides []string // NAME=VALUE, of all that are not Kafka's default
	minISR    int
}

func (t *Topics) configsOf(ctx context.Context, topics []kmsg.MetadataResponseTopic) (map[string]topicConfigs, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: *topic.Topic})
	}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}
	all := map[string]topicConfigs{}
	for _, result := range response.Resources {
		if err := failure(result.ResourceName, result.ErrorCode, result.ErrorMessage); err != nil {
			return nil, err
		}
		var configs topicConfigs
		for _, setting := range result.Configs {
			value := *cmp.Or(setting.Value, new("null"))
			if setting.Source != kmsg.ConfigSourceDefaultConfig {
				configs.overrides = append(configs.overrides, setting.Name+"="+value)
			}
			if setting.Name == "min.insync.replicas" {
				configs.minISR, _ = strconv.Atoi(value) // brokers take only numbers
			}
		}
		all[result.ResourceName] = configs
	}
	return all, nil
}

type partition struct {
	topic string
	index int32
}

// eligibleLeaders returns the last two columns of each partition, as far as the brokers are new enough to tell them.
func (t *Topics) eligibleLeaders(ctx context.Context, topics []kmsg.MetadataResponseTopic) map[partition]string {
	columns, request := map[partition]string{}, kmsg.NewPtrDescribeTopicPartitionsRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: *topic.Topic})
	}
	for {
		response, err := request.RequestWith(ctx, t.client)
		if err != nil {
			return columns
		}
		known := len(columns)
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				columns[partition{*cmp.Or(topic.Topic, new("")), p.Partition}] = "Elr: " + joined(p.EligibleLeaderReplicas) + "\tLastKnownElr: " + joined(p.LastKnownELR)
			}
		}
		if response.NextCursor == nil || len(columns) == known {
			return columns
		}
		request.Cursor = (*kmsg.DescribeTopicPartitionsRequestCursor)(response.NextCursor)
	}
}
