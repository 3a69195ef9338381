package controller

import (
	"maps"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

func (d *decider) topicDefaults() config.Topic {
	return d.image.TopicDefaults(d.settings, metadata.AllBrokers)
}

func (d *decider) describeTopic(configs map[string]string) []config.Description {
	return d.image.Dynamic(metadata.AllBrokers).Over(d.settings.DescribeTopic(configs))
}

// alterBroker takes a broker's id, or no name for all brokers.
func (d *decider) alterBroker(name string, edits []edit, replace, validateOnly bool) failure {
	id := metadata.AllBrokers
	if name != "" {
		number, err := strconv.ParseUint(name, 10, 31)
		if id = int32(number); err != nil || d.image.Broker(id) == nil {
			return fail(kerr.InvalidRequest, "The name of the resource is not the id of a broker.")
		}
	}
	dynamic := d.image.Dynamic(id)
	level := &dynamic.Broker
	if id == metadata.AllBrokers {
		level = &dynamic.Cluster
	}
	current := *level
	configs, cause := edited(current, edits, replace, func(configs map[string]string) []config.Description {
		*level = configs
		return dynamic.DescribeBroker(d.settings)
	})
	if cause.failed() {
		return cause
	}
	*level = configs
	if err := d.checkDefaults(dynamic); err != nil {
		return fail(kerr.InvalidRequest, err.Error())
	}
	if !validateOnly && !maps.Equal(configs, current) {
		d.configure(&metadata.SetBrokerConfigs{Broker: id, Configs: configs}, configs[minISRName] != current[minISRName], d.image.Topics()...)
	}
	return failure{}
}

// checkDefaults refuses what is invalid, alone or together with any topic's own settings.
func (d *decider) checkDefaults(dynamic config.Dynamic) error {
	defaults, err := dynamic.Apply(d.settings.Topic)
	for _, topic := range d.image.Topics() {
		if err == nil {
			_, err = defaults.With(topic.Configs)
		}
	}
	return err
}
