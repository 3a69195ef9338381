package broker

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/config"
)

// describeConfigs answers from this broker's image, however stale that is.
func (b *Broker) describeConfigs(call *wire.Call, request *kmsg.DescribeConfigsRequest) {
	response := &kmsg.DescribeConfigsResponse{}
	for _, wanted := range request.Resources {
		settings, cause, message := b.settingsOf(wanted.ResourceType, wanted.ResourceName)
		result := kmsg.DescribeConfigsResponseResource{
			ResourceType: wanted.ResourceType, ResourceName: wanted.ResourceName, ErrorCode: codeOf(cause), ErrorMessage: message,
		}
		for i := range settings {
			if len(wanted.ConfigNames) == 0 || slices.Contains(wanted.ConfigNames, settings[i].Name) {
				result.Configs = append(result.Configs, describeSetting(&settings[i], request))
			}
		}
		response.Resources = append(response.Resources, result)
	}
	call.Reply(response)
}

func (b *Broker) settingsOf(kind kmsg.ConfigResourceType, name string) (settings []config.Description, cause *kerr.Error, message *string) {
	dynamic := b.image.Dynamic(b.options.ID)
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		if topic := b.image.Topic(name); topic != nil {
			return dynamic.Over(b.options.Config.DescribeTopic(topic.Configs)), nil, nil
		}
		if err := config.CheckTopicName(name); err != nil {
			return nil, kerr.InvalidTopicException, new(err.Error())
		}
		return nil, kerr.UnknownTopicOrPartition, nil
	case kmsg.ConfigResourceTypeBroker:
		switch name {
		case "":
			return dynamic.DescribeCluster(), nil, nil
		case strconv.Itoa(int(b.options.ID)):
			return dynamic.DescribeBroker(&b.options.Config), nil, nil
		}
		return nil, kerr.InvalidRequest, new("A broker describes only its own settings.")
	default:
		return nil, kerr.InvalidRequest, new("Only topics and brokers have settings in kafsim.")
	}
}

func describeSetting(setting *config.Description, request *kmsg.DescribeConfigsRequest) kmsg.DescribeConfigsResponseResourceConfig {
	inForce := setting.Layers[0]
	described := kmsg.DescribeConfigsResponseResourceConfig{
		Name: setting.Name, Source: kmsg.ConfigSource(inForce.Level), IsSensitive: setting.Secret,
		ReadOnly: setting.Scope == config.ScopeBroker && !config.IsDynamic(setting.Name),
	}
	described.ConfigType, _ = kmsg.ParseConfigType(setting.Type) // zero is "unknown"
	if inForce.Value != "" || setting.Type == "list" {
		described.Value = &inForce.Value
	}
	if request.IncludeDocumentation && setting.Description != "" {
		described.Documentation = &setting.Description
	}
	for _, layer := range setting.Layers {
		if request.IncludeSynonyms && layer.Value != "" && layer.Name != "" {
			described.ConfigSynonyms = append(described.ConfigSynonyms,
				kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: layer.Name, Value: &layer.Value, Source: kmsg.ConfigSource(layer.Level)})
		}
	}
	return described
}
