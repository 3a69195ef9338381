package client

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
)

// Setting is a value in force, and the level that it comes from.
type Setting struct {
	Value string
	Level config.Level
}

// TopicSettings returns all of a topic's settings by name, as one broker knew them.
func (a *Admin) TopicSettings(topic string) (map[string]Setting, error) {
	return describeSettings(a.errand("describe the settings of "+topic), nil, kmsg.ConfigResourceTypeTopic, topic)
}

// BrokerSettings asks a broker for all of its settings, by name.
func (a *Admin) BrokerSettings(id int32) (map[string]Setting, error) {
	name := strconv.Itoa(int(id))
	e := a.errand("describe the settings of broker " + name)
	return describeSettings(e, e.toBroker(id), kmsg.ConfigResourceTypeBroker, name)
}

func describeSettings(e errand, via route, kind kmsg.ConfigResourceType, name string) (settings map[string]Setting, err error) {
	request := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name}}}
	err = call(e, via, request, func(response *kmsg.DescribeConfigsResponse) error {
		return judgeOnly(response.Resources, func(result kmsg.DescribeConfigsResponseResource) error {
			if err := cluster.Refusal(result.ErrorCode, result.ErrorMessage); err != nil {
				return err
			}
			settings = make(map[string]Setting, len(result.Configs))
			for _, setting := range result.Configs {
				settings[setting.Name] = Setting{orEmpty(setting.Value), config.Level(setting.Source)}
			}
			return nil
		})
	})
	return settings, err
}

// AlterTopicSettings sets some of a topic's settings and returns others to the
// broker's default, all or none. Brokers learn of that a little later.
func (a *Admin) AlterTopicSettings(topic string, set map[string]string, reset ...string) error {
	wanted := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		wanted.Configs = append(wanted.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpSet, Value: new(set[name])})
	}
	for _, name := range reset {
		wanted.Configs = append(wanted.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpDelete})
	}
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{wanted}}
	return call(a.errand("alter the settings of "+topic), nil, request, func(response *kmsg.IncrementalAlterConfigsResponse) error {
		return judgeOnly(response.Resources, func(result kmsg.IncrementalAlterConfigsResponseResource) error {
			return cluster.Refusal(result.ErrorCode, result.ErrorMessage)
		})
	})
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
