package live_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// operationsOn asks what a user may do to a topic, which need not exist.
func (l line) operationsOn(topic string) string {
	request := &kmsg.MetadataRequest{Version: 12, IncludeTopicAuthorizedOperations: true, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	var names []string
	for operation := range kmsg.ACLOperationIdempotentWrite {
		if askFor[*kmsg.MetadataResponse](l, request).Topics[0].AuthorizedOperations&(1<<operation) != 0 {
			names = append(names, strings.ToLower(operation.String()))
		}
	}
	return strings.Join(names, " ")
}

func TestHowACLsCombine(t *testing.T) {
	const everything = "read write create delete alter describe describe_configs alter_configs"
	for _, everyone := range []string{"false", "true"} {
		c := startSecured(t, []string{"alice"}, append(oneBroker, "broker.allow.everyone.if.no.acl.found="+everyone)...)
		grant(t, c.Bootstrap(),
			"allow alice read topic logs-", "allow alice alter_configs topic logs-app", "deny alice all topic logs-secret-",
			"allow * all topic open", "deny alice read topic open", "deny admin all topic open",
			"allow bob read topic bobs", "allow alice read group grouped",
			"allow alice write topic near 127.0.0.1", "allow alice read topic near 127.0.0.0/8", "allow alice delete topic near 192.0.2.1")
		alice, uncovered := logIn(t, c.Bootstrap()[0], "alice"), map[string]string{"true": everything}[everyone]
		for topic, want := range map[string]string{
			"logs-web": "read describe", "logs-app": "read describe describe_configs alter_configs", "logs-secret-1": "",
			"open": strings.TrimPrefix(everything, "read "), "bobs": "", "near": "read write describe", "logs": uncovered, "grouped": uncovered,
		} {
			assert.Equal(t, want, alice.operationsOn(topic), topic)
		}
		assert.Equal(t, everything, logIn(t, c.Bootstrap()[0], "admin").operationsOn("open"))
	}
}

func TestAnApplicationWorksWithTheLeastThatKafkaAsks(t *testing.T) {
	c := startSecured(t, []string{"writer", "reader"})
	grant(t, c.Bootstrap(), "allow writer write topic orders", "allow writer write transactional_id tx-",
		"allow reader read topic orders", "allow reader read group billing")
	c.produce(c.client(as("writer")), "plain")
	transactional := c.client(as("writer"), kgo.TransactionalID("tx-1"))
	require.NoError(t, transactional.BeginTransaction())
	c.produce(transactional, "committed")
	require.NoError(t, transactional.EndTransaction(c.context(), kgo.TryCommit))

	reader := c.client(as("reader"), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	assert.Equal(t, []string{"plain", "committed"}, c.consume(reader, 2))
	require.NoError(t, reader.CommitUncommittedOffsets(c.context()))
	assert.ErrorIs(t, reader.ProduceSync(c.context(), kgo.StringRecord("refused")).FirstErr(), kerr.ClusterAuthorizationFailed)
	unsequenced := c.client(as("reader"), kgo.DisableIdempotentWrite())
	assert.ErrorIs(t, unsequenced.ProduceSync(c.context(), kgo.StringRecord("refused")).FirstErr(), kerr.TopicAuthorizationFailed)
	reader.Close()
	assert.Equal(t, 2, c.passes().Records.Acked)
}

func TestNoClientPassesForABroker(t *testing.T) {
	c := startSecured(t, []string{"ANONYMOUS"})
	grant(t, c.Bootstrap(), "allow ANONYMOUS all topic *", "allow ANONYMOUS all transactional_id *")
	for _, address := range c.Bootstrap() {
		l := logIn(t, address, "ANONYMOUS") // with a fetcher's client id
		id := l.ensureTopic("orders")
		for _, version := range []int16{12, 18} {
			fetch := sample(kmsg.Fetch, version, id).(*kmsg.FetchRequest)
			fetch.ReplicaID, fetch.ReplicaState.ID = 2, 2
			assert.Equal(t, []int16{kerr.TopicAuthorizationFailed.Code}, errorCodes(l.ask(fetch)))
		}
		assert.Equal(t, []int16{kerr.ClusterAuthorizationFailed.Code}, errorCodes(l.ask(sample(kmsg.WriteTxnMarkers, 1, id))))
		assert.Equal(t, []int16{kerr.ClusterAuthorizationFailed.Code}, errorCodes(l.ask(sample(kmsg.AddPartitionsToTxn, 5, id))))
		assert.Nil(t, l.ask(kmsg.NewPtrBrokerRegistrationRequest()))
	}
}

func TestAFetchSessionFollowsTheACLs(t *testing.T) {
	c := startSecured(t, []string{"alice"}, oneBroker...)
	grant(t, c.Bootstrap(), "allow alice read topic orders")
	admin, alice := logIn(t, c.Bootstrap()[0], "admin"), logIn(t, c.Bootstrap()[0], "alice")
	fetch := sample(kmsg.Fetch, 18, admin.ensureTopic("orders")).(*kmsg.FetchRequest)
	fetch.SessionEpoch = 0
	next := func() *kmsg.FetchResponse {
		response := askFor[*kmsg.FetchResponse](alice, fetch)
		fetch.SessionID, fetch.SessionEpoch, fetch.Topics = response.SessionID, fetch.SessionEpoch+1, nil
		return response
	}
	require.Empty(t, errorCodes(next()))

	grant(t, c.Bootstrap(), "deny alice read topic *")
	assert.Equal(t, []int16{kerr.TopicAuthorizationFailed.Code}, errorCodes(next()))
	c.produce(c.client(as("admin")), "secret")
	assert.Empty(t, next().Topics[0].Partitions[0].RecordBatches)

	denials := kmsg.DeleteACLsRequestFilter{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: new("orders"), ResourcePatternType: kmsg.ACLResourcePatternTypeMatch,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeDeny,
	}
	deleted := askFor[*kmsg.DeleteACLsResponse](admin, &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{denials}})
	require.Len(t, deleted.Results[0].MatchingACLs, 1)
	until(func() bool { return admin.countACLs() == 1 })
	assert.Contains(t, string(next().Topics[0].Partitions[0].RecordBatches), "secret")
}

func TestARequestIsRefusedOnlyInPartAndThatPartHasNoEffect(t *testing.T) {
	c := startSecured(t, []string{"alice"}, oneBroker...)
	grant(t, c.Bootstrap(), "allow alice create topic mine-", "allow alice describe topic *")
	alice := logIn(t, c.Bootstrap()[0], "alice")
	request := &kmsg.CreateTopicsRequest{Version: 7}
	for _, name := range []string{"theirs-1", "mine-1", "theirs-2", "mine-2"} {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1})
	}
	for i, result := range askFor[*kmsg.CreateTopicsResponse](alice, request).Topics {
		assert.Equal(t, request.Topics[i].Topic, result.Topic)
		assert.Equal(t, i%2 == 0, result.ErrorCode == kerr.TopicAuthorizationFailed.Code, result.Topic)
		assert.Empty(t, result.Configs, "she may not describe those")
	}
	onDemand := &kmsg.MetadataRequest{Version: 0, Topics: []kmsg.MetadataRequestTopic{{Topic: new("theirs-3")}}}
	assert.Equal(t, []string{"theirs-3"}, topicNames(askFor[*kmsg.MetadataResponse](alice, onDemand)))
	alice.ensureTopic("mine-3")
	assert.Equal(t, []string{"mine-1", "mine-2", "mine-3", "orders"}, topicNames(askFor[*kmsg.MetadataResponse](alice, &kmsg.MetadataRequest{Version: 12})))

	unanswered := sample(kmsg.Produce, 9, [16]byte{}).(*kmsg.ProduceRequest)
	unanswered.Acks = 0
	assert.Nil(t, alice.ask(unanswered))
}

func topicNames(response *kmsg.MetadataResponse) (names []string) {
	for _, topic := range response.Topics {
		names = append(names, *topic.Topic)
	}
	return names
}

func TestListingsHideWhatMayNotBeDescribed(t *testing.T) {
	c := startSecured(t, []string{"alice"}, oneBroker...)
	grant(t, c.Bootstrap(), "allow alice read topic orders", "allow alice read group x", "allow alice describe transactional_id x")
	admin, alice := logIn(t, c.Bootstrap()[0], "admin"), logIn(t, c.Bootstrap()[0], "alice")
	orders := admin.ensureTopic("orders")
	admin.ensureTopic("secret")
	for _, name := range []string{"x", "secret"} {
		producer := c.client(as("admin"), kgo.TransactionalID(name), kgo.DefaultProduceTopic("secret"))
		require.NoError(t, producer.BeginTransaction())
		c.produce(producer, "v")
		commit := sample(kmsg.OffsetCommit, 8, orders).(*kmsg.OffsetCommitRequest)
		commit.Group, commit.Topics[0].Topic = name, "secret"
		until(func() bool {
			admin.ask(&kmsg.FindCoordinatorRequest{CoordinatorKey: name})
			return errorCodes(admin.ask(commit)) == nil
		})
	}
	for _, request := range []kmsg.Request{
		&kmsg.MetadataRequest{Version: 0}, &kmsg.MetadataRequest{Version: 12}, &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 100},
		&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 6, Cursor: &kmsg.DescribeTopicPartitionsRequestCursor{Topic: "b"}},
		&kmsg.ListGroupsRequest{}, &kmsg.ListTransactionsRequest{}, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"x"}},
		&kmsg.OffsetFetchRequest{Version: 7, Group: "x"}, &kmsg.OffsetFetchRequest{Version: 8, Groups: []kmsg.OffsetFetchRequestGroup{{Group: "x"}}},
	} {
		name, seen := kmsg.NameForKey(request.Key()), alice.ask(request)
		assert.Contains(t, string(admin.ask(request).AppendTo(nil)), "secret", name)
		assert.NotContains(t, string(seen.AppendTo(nil)), "secret", name)
		assert.Empty(t, errorCodes(seen), name)
	}

	joined := askFor[*kmsg.ConsumerGroupHeartbeatResponse](alice, &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: "x", MemberID: "m", RebalanceTimeoutMillis: 1000, SubscribedTopicRegex: new(".*"), Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	})
	require.Len(t, joined.Assignment.Topics, 1)
	assert.Equal(t, orders, joined.Assignment.Topics[0].TopicID)
}
