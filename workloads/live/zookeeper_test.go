package live_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func startWithZooKeeper(t *testing.T) cluster {
	return start(t, live.Options{}, "broker.zookeeper.connect=ensemble:2181",
		"broker.zookeeper.session.timeout.ms=400", "broker.zookeeper.connection.timeout.ms=60000")
}

func TestZooKeeperModeSpeaksNothingNewerThanKafka39(t *testing.T) {
	t.Parallel()
	c := startWithZooKeeper(t)
	versions := askBroker[*kmsg.ApiVersionsResponse](c, 1, &kmsg.ApiVersionsRequest{ClientSoftwareName: "test", ClientSoftwareVersion: "1"})
	assert.Empty(t, versions.FinalizedFeatures)
	require.NotEmpty(t, versions.ApiKeys)
	for _, api := range versions.ApiKeys {
		versionMax, known := kversion.V3_9_0().LookupMaxKeyVersion(api.ApiKey)
		assert.True(t, known && api.MaxVersion <= versionMax, "%s v%d", kmsg.NameForKey(api.ApiKey), api.MaxVersion)
	}

	described, err := kadm.NewClient(c.client()).DescribeBrokerConfigs(c.context(), 1)
	require.NoError(t, err)
	values := map[string]string{}
	for _, setting := range described[0].Configs {
		values[setting.Key] = setting.MaybeValue()
	}
	assert.Equal(t, "400", values["zookeeper.session.timeout.ms"])

	assert.Nil(t, openLine(t, c.Bootstrap()[0]).ask(&kmsg.UpdateMetadataRequest{Version: 8, ControllerEpoch: 99}), "no client passes for the controller")
}

func TestTopicsAndRecordsOutliveAZooKeeperModeController(t *testing.T) {
	t.Parallel()
	c := startWithZooKeeper(t)
	client := c.client(kgo.ConsumeTopics("orders"))
	admin := kadm.NewClient(client)
	c.produce(client, numbered(0, 5)...)
	_, err := admin.CreateTopic(c.context(), 2, 3, nil, "again")
	require.NoError(t, err)
	before, err := c.Status()
	require.NoError(t, err)
	require.True(t, before.ZooKeeper)

	c.strike(nemesis.Fault{Kind: nemesis.Crash, Target: "controller"})
	c.await(func(status live.Status) bool {
		return status.Controller != before.Controller &&
			!slices.ContainsFunc(status.Partitions, func(p live.PartitionStatus) bool { return slices.Contains(p.ISR, before.Controller) })
	})
	c.produce(client, numbered(5, 10)...)
	assert.Equal(t, numbered(0, 10), c.consume(client, 10))

	// The dead broker misses this, and must drop its replicas of the old topic when it is back.
	_, err = admin.DeleteTopic(c.context(), "again")
	require.NoError(t, err)
	_, err = admin.CreateTopic(c.context(), 1, 2, nil, "again")
	require.NoError(t, err)
	assert.Equal(t, 10, c.passes().Records.Acked)
}
