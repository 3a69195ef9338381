package controller

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

type newTopic = kmsg.CreateTopicsRequestTopic

func automatic(name string, partitions int32, factor int16, configs ...kmsg.CreateTopicsRequestTopicConfig) newTopic {
	return newTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: factor, Configs: configs}
}

func manual(name string, assignment ...[]int32) newTopic {
	topic := automatic(name, -1, -1)
	for index, replicas := range assignment {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(index), Replicas: replicas})
	}
	return topic
}

func setting(name string, value *string) kmsg.CreateTopicsRequestTopicConfig {
	return kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: value}
}

func (b *bench) create(topics ...newTopic) kmsg.CreateTopicsResponseTopic {
	response := b.createTopics(&kmsg.CreateTopicsRequest{Topics: topics})
	require.Len(b.t, response.Topics, 1)
	return response.Topics[0]
}

func TestCreateTopicsRefusals(t *testing.T) {
	b := newBench(t)
	require.Zero(t, b.create(automatic("a.b", -1, -1)).ErrorCode)
	b.lose(3)
	b.takeRecords()
	gap, sized := manual("x", []int32{1}), manual("x", []int32{1})
	gap.ReplicaAssignment[0].Partition, sized.NumPartitions = 1, 1

	for i, c := range []struct {
		topic newTopic
		want  *kerr.Error
	}{
		{automatic("t", 1, 1), kerr.TopicAlreadyExists},
		{automatic("", 1, 1), kerr.InvalidTopicException},
		{automatic("a b", 1, 1), kerr.InvalidTopicException},
		{automatic("a_b", 1, 1), kerr.InvalidTopicException},
		{automatic(metadata.LogTopic, 1, 1), kerr.InvalidRequest},
		{automatic("x", 0, 1), kerr.InvalidPartitions},
		{automatic("x", 1<<30, 1), kerr.PolicyViolation},
		{automatic("x", 1, 0), kerr.InvalidReplicationFactor},
		{automatic("x", 1, 4), kerr.InvalidReplicationFactor},
		{automatic("x", 1, 1, setting("min.insync.replicas", new("0"))), kerr.InvalidConfig},
		{automatic("x", 1, 1, setting("min.insync.replicas", nil)), kerr.InvalidConfig},
		{sized, kerr.InvalidRequest},
		{gap, kerr.InvalidReplicaAssignment},
		{manual("x", []int32{}), kerr.InvalidReplicaAssignment},
		{manual("x", []int32{1, 1}), kerr.InvalidReplicaAssignment},
		{manual("x", []int32{1, 9}), kerr.InvalidReplicaAssignment},
		{manual("x", []int32{3}), kerr.InvalidReplicaAssignment},
		{manual("x", []int32{1}, []int32{1, 2}), kerr.InvalidReplicaAssignment},
	} {
		assert.Equal(t, c.want.Code, b.create(c.topic).ErrorCode, "case %d", i)
	}
	assert.Equal(t, kerr.InvalidRequest.Code, b.create(automatic("x", 1, 1), automatic("x", 2, 1)).ErrorCode)

	checked := b.createTopics(&kmsg.CreateTopicsRequest{ValidateOnly: true, Topics: []newTopic{automatic("x", 4, 3)}}).Topics[0]
	assert.EqualValues(t, 4, checked.NumPartitions)
	assert.Empty(t, b.takeRecords())
}

func TestANewTopicHasItsOwnSettingsAndNoFencedBrokerInSync(t *testing.T) {
	b := newBench(t)
	b.deleteTopics(&kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}})
	b.lose(3)
	topic := manual("t", []int32{3, 2, 1})
	topic.Configs = append(topic.Configs, setting("min.insync.replicas", new("1")))
	require.Zero(t, b.create(topic).ErrorCode)
	b.lose(1)
	b.expect("leader 2 epochs 0/0 isr [2 1] on [3 2 1] clean", "leader 2 epochs 0/1 isr [2] on [3 2 1]")
}

func TestCreateTopicsListsTheSettingsInForce(t *testing.T) {
	configs := newBench(t).create(automatic("x", 1, 1, setting("retention.ms", new("7")))).Configs
	assert.Len(t, configs, 37)
	assert.Subset(t, configs, []kmsg.CreateTopicsResponseTopicConfig{
		{Name: "retention.ms", Value: new("7"), Source: int8(kmsg.ConfigSourceDynamicTopicConfig)},
		{Name: "min.insync.replicas", Value: new("2"), Source: int8(kmsg.ConfigSourceDynamicDefaultBrokerConfig)},
		{Name: "preallocate", Value: new("false"), Source: int8(kmsg.ConfigSourceDefaultConfig)},
	})
}

func TestCreatePartitions(t *testing.T) {
	b := newBench(t)
	to := func(count int32, assignment ...[]int32) kmsg.CreatePartitionsRequestTopic {
		wanted := kmsg.CreatePartitionsRequestTopic{Topic: "t", Count: count}
		for _, replicas := range assignment {
			wanted.Assignment = append(wanted.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: replicas})
		}
		return wanted
	}
	extend := func(topics ...kmsg.CreatePartitionsRequestTopic) error {
		return kerr.ErrorForCode(b.createPartitions(&kmsg.CreatePartitionsRequest{Topics: topics}).Topics[0].ErrorCode)
	}
	assert.Equal(t, kerr.UnknownTopicOrPartition, extend(kmsg.CreatePartitionsRequestTopic{Topic: "x", Count: 2}))
	assert.Equal(t, kerr.InvalidRequest, extend(to(2), to(3)))
	assert.Equal(t, kerr.InvalidPartitions, extend(to(1)))
	assert.Equal(t, kerr.PolicyViolation, extend(to(1<<30)))
	assert.Equal(t, kerr.InvalidReplicaAssignment, extend(to(3, []int32{1, 2, 3})))
	assert.Equal(t, kerr.InvalidReplicaAssignment, extend(to(3, []int32{1, 2, 3}, []int32{1, 2})))
	assert.Zero(t, b.createPartitions(&kmsg.CreatePartitionsRequest{ValidateOnly: true, Topics: []kmsg.CreatePartitionsRequestTopic{to(2)}}).Topics[0].ErrorCode)
	b.expect()

	require.NoError(t, extend(to(2, []int32{3, 1, 2})))
	b.expect("leader 3 epochs 0/0 isr [3 1 2] on [3 1 2] clean")
	require.NoError(t, extend(to(5)))
	assert.Len(t, b.image.Topic("t").Partition(4).Replicas, 3)
}

func TestDeleteTopics(t *testing.T) {
	b := newBench(t)
	id := b.image.Topic("t").ID
	remove := func(topics ...kmsg.DeleteTopicsRequestTopic) error {
		return kerr.ErrorForCode(b.deleteTopics(&kmsg.DeleteTopicsRequest{Version: 6, Topics: topics}).Topics[0].ErrorCode)
	}
	byName, byID := kmsg.DeleteTopicsRequestTopic{Topic: new("t")}, kmsg.DeleteTopicsRequestTopic{TopicID: id}

	assert.Equal(t, kerr.InvalidRequest, remove(kmsg.DeleteTopicsRequestTopic{}))
	assert.Equal(t, kerr.InvalidRequest, remove(byName, byID))
	require.NoError(t, remove(byID))
	assert.Equal(t, kerr.UnknownTopicID, remove(byID))
	assert.Equal(t, kerr.UnknownTopicOrPartition, remove(byName))
	b.settings.DeleteTopics = false
	assert.Equal(t, kerr.TopicDeletionDisabled, remove(byName))
}

func TestPlacement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var brokers []*metadata.Broker
		racks, leaderships := map[string]bool{}, []int{}
		for id := range rapid.Int32Range(1, 9).Draw(t, "brokers") {
			rack := strconv.Itoa(rapid.IntRange(0, 3).Draw(t, "rack"))
			brokers = append(brokers, &metadata.Broker{ID: id, Rack: rack, Fenced: id > 0 && rapid.Bool().Draw(t, "fenced")})
			racks[rack], leaderships = true, append(leaderships, 0)
		}
		partitions, factor := rapid.IntRange(1, 30).Draw(t, "partitions"), rapid.IntRange(1, len(brokers)).Draw(t, "factor")

		for _, replicas := range place(brokers, partitions, factor, sim.NewRand(rapid.Uint64().Draw(t, "seed"), "")) {
			require.Len(t, replicas, factor)
			require.False(t, hasDuplicates(replicas))
			leaderships[replicas[0]]++
			used := map[string]bool{}
			for _, id := range replicas {
				used[brokers[id].Rack] = true
				require.False(t, brokers[id].Fenced && slices.ContainsFunc(brokers, func(other *metadata.Broker) bool {
					return other.Rack == brokers[id].Rack && !other.Fenced && !slices.Contains(replicas, other.ID)
				}), "a fenced broker is its rack's last resort")
			}
			require.Len(t, used, min(factor, len(racks)))
		}
		for id, count := range leaderships {
			if brokers[id].Fenced {
				require.Zero(t, count)
			} else {
				require.LessOrEqual(t, slices.Max(leaderships)-count, 1)
			}
		}
	})
}

func TestPlacementSpreadsTheLoadOfLikeBrokers(t *testing.T) {
	var brokers []*metadata.Broker
	for id := range int32(6) {
		brokers = append(brokers, &metadata.Broker{ID: id, Rack: strconv.Itoa(int(id % 3))})
	}
	load := make([]int, len(brokers))
	for _, id := range slices.Concat(place(brokers, 60, 3, sim.NewRand(1, ""))...) {
		load[id]++
	}
	assert.Equal(t, []int{30, 30, 30, 30, 30, 30}, load)
}
