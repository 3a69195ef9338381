package broker

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
)

// versionsWithZooKeeper has each request that went further after Kafka 3.9, the last release with ZooKeeper, or that needs KRaft.
var versionsWithZooKeeper = [...]struct {
	key        kmsg.Key
	versionMax int16
}{
	{kmsg.Produce, 11},
	{kmsg.Fetch, 17},
	{kmsg.ListOffsets, 9},
	{kmsg.Metadata, 12},
	{kmsg.OffsetCommit, 9},
	{kmsg.OffsetFetch, 9},
	{kmsg.DescribeGroups, 5},
	{kmsg.EndTxn, 4},
	{kmsg.WriteTxnMarkers, 1},
	{kmsg.TxnOffsetCommit, 4},
	{kmsg.DescribeLogDirs, 4},
	{kmsg.DeleteGroups, 2},
	{kmsg.AlterPartitionAssignments, 0},
	{kmsg.DescribeCluster, 1},
	{kmsg.ListTransactions, 1},

	{kmsg.DescribeQuorum, wire.NoVersion},
	{kmsg.ConsumerGroupHeartbeat, wire.NoVersion},
	{kmsg.ConsumerGroupDescribe, wire.NoVersion},
	{kmsg.ListConfigResources, wire.NoVersion},
	{kmsg.DescribeTopicPartitions, wire.NoVersion},
}

// limitToZooKeeperMode makes clients choose the versions that they would on such a cluster.
func (b *Broker) limitToZooKeeperMode() {
	for _, api := range versionsWithZooKeeper {
		b.server.Limit(api.key, api.versionMax)
	}
}
