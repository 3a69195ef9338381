package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// serve has every broker answer one kind of request. A nil response hangs up.
func serve[R kmsg.Request](f *fake, answer func(R) kmsg.Response) {
	var kind R
	for _, b := range f.brokers {
		wire.Handle(b.server, 0, kind.MaxVersion(), func(call *wire.Call, request R) {
			if response := answer(request); response != nil {
				call.Reply(response)
			} else {
				call.Hangup()
			}
		})
	}
}

func (f *fake) admin() *client.Admin {
	admin, err := client.NewAdmin(f.host, config.DefaultProducer().Client, 10*time.Second)
	require.NoError(f.t, err)
	return admin
}

func TestCreateTopicsRetriesUntilAControllerAnswers(t *testing.T) {
	f := newFake(t, 1, 1)
	var asked []kmsg.CreateTopicsRequestTopic
	serve(f, func(request *kmsg.CreateTopicsRequest) kmsg.Response {
		if asked = append(asked, request.Topics[0]); len(asked) == 1 {
			return nil
		}
		code := []int16{kerr.NotController.Code, 0, kerr.TopicAlreadyExists.Code}[len(asked)-2]
		return &kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseTopic{{ErrorCode: code}}}
	})
	f.run(func() {
		admin := f.admin()
		wanted := client.NewTopic{Name: "audit", Partitions: 2, Settings: map[string]string{"min.insync.replicas": "2"}}
		require.NoError(t, admin.CreateTopics(wanted))
		assert.Equal(t, kmsg.CreateTopicsRequestTopic{
			Topic: "audit", NumPartitions: 2, ReplicationFactor: -1,
			Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("2")}},
		}, asked[2])
		assert.ErrorIs(t, admin.CreateTopics(wanted), kerr.TopicAlreadyExists)
	})
}

func TestDeleteTopicsGivesUpAtTheTimeout(t *testing.T) {
	f := newFake(t, 1, 1)
	serve(f, func(*kmsg.DeleteTopicsRequest) kmsg.Response {
		return &kmsg.DeleteTopicsResponse{Topics: []kmsg.DeleteTopicsResponseTopic{{ErrorCode: kerr.NotController.Code}}}
	})
	f.run(func() {
		took := f.timed(func() { assert.ErrorIs(t, f.admin().DeleteTopics(topic), client.ErrTimedOut) })
		assert.InDelta(t, 9.5, took.Seconds(), 0.5)
	})
}

func TestDescribeTopicsAndElectLeaders(t *testing.T) {
	f := newFake(t, 1, 2)
	serve(f, func(request *kmsg.ElectLeadersRequest) kmsg.Response {
		answers := kmsg.ElectLeadersResponseTopic{Topic: topic}
		for _, index := range request.Topics[0].Partitions {
			code := []int16{kerr.ElectionNotNeeded.Code, kerr.PreferredLeaderNotAvailable.Code}[index]
			answers.Partitions = append(answers.Partitions, kmsg.ElectLeadersResponseTopicPartition{Partition: index, ErrorCode: code})
		}
		return &kmsg.ElectLeadersResponse{Topics: []kmsg.ElectLeadersResponseTopic{answers}}
	})
	f.run(func() {
		admin := f.admin()
		infos, err := admin.DescribeTopics(topic)
		require.NoError(t, err)
		assert.Equal(t, []client.TopicInfo{{Name: topic, ID: f.topicID, Partitions: []client.PartitionInfo{{}, {Index: 1, Leader: 1}}}}, infos)
		_, err = admin.DescribeTopics("missing")
		assert.ErrorIs(t, err, kerr.UnknownTopicOrPartition)

		assert.NoError(t, admin.ElectLeaders(client.ElectPreferred, orders(0)))
		assert.ErrorIs(t, admin.ElectLeaders(client.ElectPreferred, orders(0), orders(1)), kerr.PreferredLeaderNotAvailable)
		admin.Close()
		assert.ErrorIs(t, admin.DeleteTopics(topic), client.ErrClosed)
	})
}
