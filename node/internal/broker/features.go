package broker

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/txn"
)

// describeFeatures completes an ApiVersions response. The levels are fixed when the cluster is made.
func (b *Broker) describeFeatures(response *kmsg.ApiVersionsResponse) {
	add := func(name string, level, levelMax int16) {
		response.SupportedFeatures = append(response.SupportedFeatures, kmsg.ApiVersionsResponseSupportedFeature{Name: name, MaxVersion: levelMax})
		if level > 0 {
			response.FinalizedFeatures = append(response.FinalizedFeatures,
				kmsg.ApiVersionsResponseFinalizedFeature{Name: name, MinVersionLevel: level, MaxVersionLevel: level})
		}
	}
	var eligibleLeaders int16
	if b.options.Config.EligibleLeaderReplicas {
		eligibleLeaders = 1
	}
	response.FinalizedFeaturesEpoch = 0
	if !b.options.Config.ZooKeeper.Enabled {
		add("eligible.leader.replicas.version", eligibleLeaders, 1)
		add("group.version", 1, 1)
		add("transaction.version", int16(b.options.Config.Transactions.Version), int16(txn.Version2))
	}

	// Like Kafka, it lists versions of Produce that it refuses: without them librdkafka turns compression off.
	for i := range response.ApiKeys {
		if api := &response.ApiKeys[i]; api.ApiKey == kmsg.Produce.Int16() {
			api.MinVersion = 0
		}
	}
}
