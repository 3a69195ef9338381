package live_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	readTopic     = "read topic orders"
	describeTopic = "describe topic orders"
	readGroup     = "read group x"
	describeGroup = "describe group x"
	writeID       = "write transactional_id x"
	alterCluster  = "alter cluster kafka-cluster"
	seeCluster    = "describe cluster kafka-cluster"
	seeSettings   = "describe_configs cluster kafka-cluster"
	actAsBroker   = "cluster_action cluster kafka-cluster"
)

// needs lists what each kind of request takes, as sample fills it in. Without a need, a request is open to all, or hides items in silence.
var needs = map[kmsg.Key][]string{
	kmsg.ApiVersions: {}, kmsg.SASLHandshake: {}, kmsg.SASLAuthenticate: {}, kmsg.DescribeCluster: {}, kmsg.ListGroups: {}, kmsg.ListTransactions: {},

	kmsg.Produce: {"write topic orders"}, kmsg.Fetch: {readTopic}, kmsg.DeleteRecords: {"delete topic orders"},
	kmsg.ListOffsets: {describeTopic}, kmsg.OffsetForLeaderEpoch: {describeTopic}, kmsg.DescribeProducers: {readTopic},

	kmsg.Metadata: {describeTopic}, kmsg.DescribeTopicPartitions: {describeTopic},
	kmsg.CreateTopics: {"create topic orders"}, kmsg.DeleteTopics: {"delete topic orders"}, kmsg.CreatePartitions: {"alter topic orders"},
	kmsg.DescribeConfigs: {"describe_configs topic orders"}, kmsg.AlterConfigs: {"alter_configs topic orders"},
	kmsg.IncrementalAlterConfigs: {"alter_configs topic orders"},

	kmsg.FindCoordinator: {describeGroup}, kmsg.JoinGroup: {readGroup}, kmsg.SyncGroup: {readGroup}, kmsg.Heartbeat: {readGroup},
	kmsg.LeaveGroup: {readGroup}, kmsg.ConsumerGroupHeartbeat: {readGroup, describeTopic},
	kmsg.DescribeGroups: {describeGroup}, kmsg.ConsumerGroupDescribe: {describeGroup}, kmsg.DeleteGroups: {"delete group x"},

	kmsg.OffsetCommit: {readGroup, readTopic}, kmsg.TxnOffsetCommit: {writeID, readGroup, readTopic},
	kmsg.OffsetFetch: {describeGroup, describeTopic}, kmsg.OffsetDelete: {"delete group x", readTopic},

	kmsg.InitProducerID: {writeID}, kmsg.AddPartitionsToTxn: {writeID, "write topic orders"}, kmsg.AddOffsetsToTxn: {writeID, readGroup},
	kmsg.EndTxn: {writeID}, kmsg.WriteTxnMarkers: {actAsBroker}, kmsg.DescribeTransactions: {"describe transactional_id x"},

	kmsg.DescribeACLs: {seeCluster}, kmsg.CreateACLs: {alterCluster}, kmsg.DeleteACLs: {alterCluster},
	kmsg.DescribeUserSCRAMCredentials: {seeCluster}, kmsg.AlterUserSCRAMCredentials: {alterCluster},
	kmsg.DescribeLogDirs: {seeCluster}, kmsg.DescribeQuorum: {seeCluster}, kmsg.ElectLeaders: {alterCluster},
	kmsg.ListPartitionReassignments: {seeCluster}, kmsg.AlterPartitionAssignments: {alterCluster},
	kmsg.ListConfigResources: {seeSettings}, kmsg.DescribeClientQuotas: {seeSettings},
}

func needsOf(key kmsg.Key, version int16) []string {
	if key == kmsg.AddPartitionsToTxn && version >= 4 {
		return []string{actAsBroker}
	}
	return needs[key]
}

// sample is a request with one item in each list. Its topic is orders, and every other name is x.
func sample(key kmsg.Key, version int16, topicID [16]byte) kmsg.Request {
	var fill func(name string, value reflect.Value)
	fill = func(name string, value reflect.Value) {
		switch value.Kind() {
		case reflect.Struct:
			if value.Type().Name() == "Tags" {
				return
			}
			if defaulter, ok := value.Addr().Interface().(interface{ Default() }); ok {
				defaulter.Default()
			}
			for field, content := range value.Fields() {
				fill(field.Name, content)
			}
		case reflect.Slice:
			value.Set(reflect.MakeSlice(value.Type(), 1, 1))
			fill(name, value.Index(0))
		case reflect.Pointer:
			if name != "Cursor" {
				value.Set(reflect.New(value.Type().Elem()))
				fill(name, value.Elem())
			}
		case reflect.String:
			if value.SetString("x"); strings.Contains(name, "Topic") || name == "ResourceName" {
				value.SetString("orders")
			}
		case reflect.Array:
			value.Set(reflect.ValueOf(topicID))
		case reflect.Bool:
			value.SetBool(strings.HasPrefix(name, "Include"))
		case reflect.Int8, reflect.Int16, reflect.Int32:
			if number, set := map[string]int64{
				"Acks": 1, "ReplicaID": -1, "MaxWaitMillis": 0, "Generation": -1,
				"ResourceType": 2, "ResourcePatternType": 3, "Operation": 3, "PermissionType": 3,
			}[name]; set {
				value.SetInt(number)
			}
		}
	}
	request := key.Request()
	fill("", reflect.ValueOf(request).Elem())
	request.SetVersion(version)
	switch r := request.(type) { // these fields would contradict others
	case *kmsg.MetadataRequest:
		r.Topics[0].TopicID = [16]byte{}
	case *kmsg.DeleteTopicsRequest:
		r.Topics[0].Topic = nil
	case *kmsg.FetchRequest:
		r.ForgottenTopics, r.Topics[0].Partitions[0].ReplicaDirectoryID = nil, [16]byte{}
	case *kmsg.OffsetCommitRequest:
		r.MemberID, r.InstanceID = "", nil
	}
	return request
}

func refusalFor(need string) int16 {
	return map[string]*kerr.Error{
		"topic": kerr.TopicAuthorizationFailed, "group": kerr.GroupAuthorizationFailed,
		"transactional_id": kerr.TransactionalIDAuthorizationFailed, "cluster": kerr.ClusterAuthorizationFailed,
	}[strings.Fields(need)[1]].Code
}

func userWith(needs []string) string {
	return strings.Join(strings.Fields("with "+strings.Join(needs, " ")), "_")
}

// trials are the sets of permissions to try: each request's own, and those less any one.
func trials() (users, acls []string) {
	for _, all := range needs {
		for lacking := range len(all) + 1 {
			held := slices.Concat(all[:lacking], all[min(lacking+1, len(all)):])
			users = append(users, userWith(held))
			for _, need := range held {
				acls = append(acls, "allow "+userWith(held)+" "+need)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(users))), acls
}

// tryEveryRequest sends every version of every advertised request, as a user who lacks each of its needs and as one who lacks none.
func tryEveryRequest(t *testing.T, address string, answered func(request kmsg.Request, lacking string, response kmsg.Response)) {
	admin, lines := logIn(t, address, "admin"), map[string]line{}
	topicID, apis := admin.ensureTopic("orders"), askFor[*kmsg.ApiVersionsResponse](admin, &kmsg.ApiVersionsRequest{}).ApiKeys
	until(func() bool { // the group must exist for an OffsetDelete to get as far as its topics
		admin.ask(&kmsg.FindCoordinatorRequest{CoordinatorKey: "x"})
		return errorCodes(admin.ask(sample(kmsg.OffsetCommit, 8, topicID))) == nil
	})
	deletesLast := map[kmsg.Key]int16{kmsg.DeleteGroups: 1000, kmsg.DeleteTopics: 1001}
	slices.SortFunc(apis, func(a, b kmsg.ApiVersionsResponseApiKey) int {
		return cmp.Compare(cmp.Or(deletesLast[kmsg.Key(a.ApiKey)], a.ApiKey), cmp.Or(deletesLast[kmsg.Key(b.ApiKey)], b.ApiKey))
	})
	try := func(request kmsg.Request, held []string, lacking string) {
		user := userWith(held)
		if lines[user].conn == nil {
			lines[user] = logIn(t, address, user)
		}
		response := lines[user].ask(request)
		if answered(request, lacking, response); response == nil {
			delete(lines, user)
		}
	}
	for _, api := range apis {
		key := kmsg.Key(api.ApiKey)
		if key == kmsg.Produce {
			api.MinVersion = 3 // the earlier ones are only advertised
		}
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			all := needsOf(key, version)
			for i, lacking := range all {
				try(sample(key, version, topicID), slices.Concat(all[:i], all[i+1:]), lacking)
			}
		}
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			try(sample(key, version, topicID), needsOf(key, version), "")
		}
	}
}

func TestEveryRequestIsGuarded(t *testing.T) {
	users, acls := trials()
	c := startSecured(t, users, oneBroker...)
	grant(t, c.Bootstrap(), acls...)
	untried := maps.Clone(needs)
	tryEveryRequest(t, c.Bootstrap()[0], func(request kmsg.Request, lacking string, response kmsg.Response) {
		key := kmsg.Key(request.Key())
		name := fmt.Sprintf("%s v%d, lacking %q", key.Name(), request.GetVersion(), lacking)
		require.Contains(t, needs, key, "%s needs a case in auth.Session.rule, and a line in this test", key.Name())
		delete(untried, key)
		switch {
		case !assert.NotNil(t, response, "%s: the broker hung up", name):
		case lacking != "" && key == kmsg.DescribeLogDirs && request.GetVersion() < 3: // it has no field for the error
			assert.Empty(t, response.(*kmsg.DescribeLogDirsResponse).Dirs, name)
		case lacking != "":
			assert.Contains(t, errorCodes(response), refusalFor(lacking), name)
		default:
			for _, need := range []string{readTopic, readGroup, writeID, actAsBroker} {
				assert.NotContains(t, errorCodes(response), refusalFor(need), name)
			}
		}
	})
	assert.Empty(t, untried)
}

func TestNoRequestIsServedBeforeALogin(t *testing.T) {
	address := startSecured(t, nil, oneBroker...).Bootstrap()[0]
	for _, api := range askFor[*kmsg.ApiVersionsResponse](openLine(t, address), &kmsg.ApiVersionsRequest{}).ApiKeys {
		if key := kmsg.Key(api.ApiKey); key != kmsg.ApiVersions && key != kmsg.SASLHandshake {
			assert.Nil(t, openLine(t, address).ask(sample(key, api.MaxVersion, [16]byte{1})), key.Name())
		}
	}
}
