package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func set(name, value string) edit { return edit{Name: name, Value: &value} }

func (b *bench) alterResources(resources ...alteration) error {
	return kerr.ErrorForCode(b.incrementalAlterConfigs(&kmsg.IncrementalAlterConfigsRequest{Resources: resources}).Resources[0].ErrorCode)
}

func ofTopic(name string, edits ...edit) alteration {
	return alteration{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, Configs: edits}
}

func (b *bench) edit(edits ...edit) error { return b.alterResources(ofTopic("t", edits...)) }

func TestEditsOfATopicsSettings(t *testing.T) {
	b := newBench(t)
	topic := b.image.Topic("t")
	require.NoError(t, b.edit(set("retention.ms", "5"), edit{Name: "cleanup.policy", Op: kmsg.IncrementalAlterConfigOpAppend, Value: new("compact,delete")}))
	assert.Equal(t, map[string]string{"retention.ms": "5", "cleanup.policy": "delete,compact"}, topic.Configs)
	require.NoError(t, b.edit(
		edit{Name: "retention.ms", Op: kmsg.IncrementalAlterConfigOpDelete},
		edit{Name: "cleanup.policy", Op: kmsg.IncrementalAlterConfigOpSubtract, Value: new("delete")}))
	assert.Equal(t, map[string]string{"cleanup.policy": "compact"}, topic.Configs)

	replacement := &kmsg.AlterConfigsRequest{ValidateOnly: true, Resources: []kmsg.AlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t", Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "segment.ms", Value: new("9")}},
	}}}
	require.Zero(t, b.alterConfigs(replacement).Resources[0].ErrorCode)
	assert.Equal(t, map[string]string{"cleanup.policy": "compact"}, topic.Configs)
	replacement.ValidateOnly = false
	require.Zero(t, b.alterConfigs(replacement).Resources[0].ErrorCode)
	assert.Equal(t, map[string]string{"segment.ms": "9"}, topic.Configs)
	b.expect()
}

func TestAlterConfigsRefusals(t *testing.T) {
	b := newBench(t)
	assert.Equal(t, kerr.UnknownTopicOrPartition, b.alterResources(ofTopic("missing")))
	assert.Equal(t, kerr.InvalidRequest, b.alterResources(ofTopic("t"), ofTopic("t")))
	assert.Equal(t, kerr.InvalidRequest, b.alterResources(alteration{ResourceType: kmsg.ConfigResourceTypeBrokerLogger}))
	assert.Equal(t, kerr.InvalidRequest, b.edit(set("retention.ms", "1"), set("retention.ms", "2")))
	assert.Equal(t, kerr.InvalidRequest, b.edit(edit{Name: "retention.ms"}))
	assert.Equal(t, kerr.InvalidRequest, b.edit(edit{Name: "retention.ms", Op: 9, Value: new("1")}))
	assert.Equal(t, kerr.InvalidConfig, b.edit(edit{Name: "retention.ms", Op: kmsg.IncrementalAlterConfigOpAppend, Value: new("1")}))
	assert.Equal(t, kerr.InvalidConfig, b.edit(set("retention.ms", "1"), set("retention", "1")))
	assert.Equal(t, kerr.InvalidConfig, b.edit(set("min.compaction.lag.ms", "2"), set("max.compaction.lag.ms", "1")))
	assert.Empty(t, b.takeRecords())
}

func TestAnotherMinimumISREmptiesTheELR(t *testing.T) {
	b := newBench(t)
	b.lose(3)
	b.lose(2)
	b.expect("leader 1 epochs 0/1 isr [1 2]", "leader 1 epochs 0/2 isr [1] elr [2]")
	require.NoError(t, b.edit(set("min.insync.replicas", "3")))
	b.expect("leader 1 epochs 0/3 isr [1]")
	require.NoError(t, b.edit(set("min.insync.replicas", "1")))
	b.expect("leader 1 epochs 0/4 isr [1]")
}

func TestAllowingUncleanElectionsHoldsOne(t *testing.T) {
	b := newBench(t)
	b.loseAll()
	b.beat(3, false)
	b.takeRecords()
	require.NoError(t, b.edit(set("unclean.leader.election.enable", "true")))
	b.expect("leader 3 epochs 2/4 isr [3] recovering unclean")
}
