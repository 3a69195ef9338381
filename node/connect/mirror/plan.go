package mirror

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
)

// deal shares names out in turn, as the list under a setting of each task.
func deal(setting string, names []string, tasksMax int) []connect.Settings {
	hands := make([][]string, min(tasksMax, len(names)))
	for i, name := range names {
		hands[i%len(hands)] = append(hands[i%len(hands)], name)
	}
	tasks := make([]connect.Settings, len(hands))
	for i, hand := range hands {
		tasks[i] = connect.Settings{setting: strings.Join(hand, ",")}
	}
	return tasks
}

func (l *link) planHeartbeats(int) ([]connect.Settings, error) {
	if l.heartbeatInterval == 0 {
		return nil, nil
	}
	return []connect.Settings{nil}, l.ensure(l.target, l.heartbeats)
}

func (l *link) planGroups(tasksMax int) ([]connect.Settings, error) {
	if !l.Enabled || l.checkpointInterval == 0 {
		return nil, nil
	}
	var groups []string
	err := l.administer(l.source, func(admin *client.Admin) error {
		listed, err := admin.ListGroups()
		for _, group := range listed {
			if !l.groups.admits(group.ID) {
				continue
			}
			offsets, err := admin.GroupOffsets(group.ID)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(offsets, func(o client.Offset) bool { return l.Mirrors(o.Partition.Topic) }) {
				groups = append(groups, group.ID)
			}
		}
		return err
	})
	return deal(assignedGroups, groups, tasksMax), cmp.Or(err, l.ensure(l.target, l.Checkpoints))
}

// planTopics gives each topic of the source its copy on the target, and deals their partitions out.
func (l *link) planTopics(tasksMax int) ([]connect.Settings, error) {
	if !l.Enabled {
		return nil, nil
	}
	if err := l.ensure(l.syncsSide(), l.OffsetSyncs); err != nil {
		return nil, err
	}
	var partitions []string
	err := l.administer(l.source, func(source *client.Admin) error {
		topics, err := source.DescribeTopics()
		slices.SortFunc(topics, func(a, b client.TopicInfo) int { return cmp.Compare(a.Name, b.Name) })
		for _, topic := range topics {
			if !l.Mirrors(topic.Name) {
				continue
			}
			if err := l.administer(l.target, func(target *client.Admin) error { return l.shapeCopy(source, target, topic) }); err != nil {
				return err
			}
			for index := range topic.Partitions {
				partitions = append(partitions, topic.Name+"-"+strconv.Itoa(index))
			}
		}
		return err
	})
	return deal(assignedPartitions, partitions, tasksMax), err
}

// shapeCopy creates a topic's copy, or gives it the partitions and the settings that it lacks.
func (l *link) shapeCopy(source, target *client.Admin, topic client.TopicInfo) error {
	wanted := client.NewTopic{Name: l.Remote(topic.Name), Partitions: int32(len(topic.Partitions)), ReplicationFactor: l.replicas}
	if l.syncsSettings {
		settings, err := source.TopicSettings(topic.Name)
		if err != nil {
			return err
		}
		wanted.Settings = copiedSettings(settings)
	}
	copies, err := target.DescribeTopics(wanted.Name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return topiclog.Ensure(target, wanted)
	}
	if err == nil && len(copies[0].Partitions) < len(topic.Partitions) {
		err = target.CreatePartitions(wanted.Name, wanted.Partitions)
	}
	if err == nil && len(wanted.Settings) > 0 {
		err = target.AlterTopicSettings(wanted.Name, wanted.Settings)
	}
	return err
}

// copiedSettings keeps those set on the topic itself, but not what Kafka's config.properties.exclude leaves to each cluster.
func copiedSettings(settings map[string]client.Setting) map[string]string {
	excluded := []string{
		"follower.replication.throttled.replicas", "leader.replication.throttled.replicas", "message.timestamp.difference.max.ms",
		"message.timestamp.type", "unclean.leader.election.enable", "min.insync.replicas",
	}
	copied := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if settings[name].Level == config.Level(kmsg.ConfigSourceDynamicTopicConfig) && !slices.Contains(excluded, name) {
			copied[name] = settings[name].Value
		}
	}
	return copied
}
