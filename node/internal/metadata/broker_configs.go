package metadata

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// AllBrokers stands for the whole cluster where settings take a broker's id.
const AllBrokers int32 = -1

// SetBrokerConfigs replaces the settings that were altered for one broker, or for all.
type SetBrokerConfigs struct {
	Broker  int32
	Configs map[string]string
}

// Dynamic returns what was altered for a broker, or for AllBrokers. Its maps must not be modified.
func (m *Image) Dynamic(broker int32) config.Dynamic {
	dynamic := config.Dynamic{Cluster: m.brokerConfigs[AllBrokers]}
	if broker != AllBrokers {
		dynamic.Broker = m.brokerConfigs[broker]
	}
	return dynamic
}

// TopicDefaults is what a topic without settings of its own gets on a broker.
func (m *Image) TopicDefaults(static *config.Broker, broker int32) config.Topic {
	defaults, err := m.Dynamic(broker).Apply(static.Topic)
	sim.Assert(err == nil, "the controller accepts only valid broker settings")
	return defaults
}

func (r *SetBrokerConfigs) apply(m *Image, delta *Delta) error {
	if !maps.Equal(m.brokerConfigs[r.Broker], r.Configs) {
		delta.Configs = append(delta.Configs, m.topics...)
	}
	m.brokerConfigs[r.Broker] = r.Configs
	return nil
}

func (r *SetBrokerConfigs) appendTo(data []byte) []byte {
	return appendConfigs(kbin.AppendVarint(append(data, kindSetBrokerConfigs), r.Broker), r.Configs)
}

func (r *SetBrokerConfigs) readFrom(reader *kbin.Reader) {
	r.Broker, r.Configs = reader.Varint(), readConfigs(reader)
}
