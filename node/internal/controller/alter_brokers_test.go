package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/metadata"
)

func (b *bench) editBroker(name string, edits ...edit) error {
	return b.alterResources(alteration{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: name, Configs: edits})
}

func TestABrokersOwnDefaultBeatsTheClustersAndSurvivesASnapshot(t *testing.T) {
	b := newBench(t)
	require.NoError(t, b.editBroker("", set("message.max.bytes", "100"), edit{Name: "log.cleanup.policy", Op: kmsg.IncrementalAlterConfigOpAppend, Value: new("compact")}))
	require.NoError(t, b.editBroker("2", set("message.max.bytes", "200"), set("leader.replication.throttled.rate", "5")))
	restored := metadata.NewImage("")
	_, err := restored.Load(b.image.Snapshot())
	require.NoError(t, err)
	assert.EqualValues(t, 100, restored.TopicDefaults(b.settings, 1).MessageBytesMax)
	assert.EqualValues(t, 200, restored.TopicDefaults(b.settings, 2).MessageBytesMax)
	assert.Equal(t, "delete,compact", restored.Dynamic(2).Cluster["log.cleanup.policy"])
}

func TestAnotherMinimumISRForTheClusterStartsAPartitionEpoch(t *testing.T) {
	b := newBench(t)
	topic := b.image.Topic("t")
	before := topic.Partitions[0].PartitionEpoch
	require.NoError(t, b.editBroker("", set("min.insync.replicas", "3")))
	assert.EqualValues(t, 3, b.policyOf(topic).minISR)
	assert.Equal(t, before+1, topic.Partitions[0].PartitionEpoch)
}

func TestRefusedBrokerSettings(t *testing.T) {
	b := newBench(t)
	require.NoError(t, b.edit(set("max.compaction.lag.ms", "10")))
	for name, err := range map[string]error{
		"an unknown broker":              b.editBroker("77", set("log.retention.ms", "1")),
		"no id":                          b.editBroker("-1", set("log.retention.ms", "1")),
		"a static setting":               b.editBroker("", set("broker.session.timeout.ms", "1")),
		"a topic's name for it":          b.editBroker("", set("retention.ms", "1")),
		"a bad value":                    b.editBroker("", set("log.retention.ms", "soon")),
		"a bad throttle":                 b.editBroker("1", set("leader.replication.throttled.rate", "-1")),
		"one broker's minimum ISR":       b.editBroker("1", set("min.insync.replicas", "1")),
		"a clash with a topic's setting": b.editBroker("", set("log.cleaner.min.compaction.lag.ms", "11")),
	} {
		assert.Equal(t, kerr.InvalidRequest, err, name)
	}
	assert.Zero(t, b.image.Dynamic(1))
}
