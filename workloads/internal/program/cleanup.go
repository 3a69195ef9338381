package program

import (
	"cmp"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// cleanup tells the history what each topic may drop, and what its brokers will judge
// each record by. Without that, a legal deletion would count as a loss.
type cleanup struct {
	recorder *history.Recorder
	topics   map[string]*config.Topic
}

func declareCleanup(rig *Rig) cleanup {
	c := cleanup{recorder: rig.Recorder, topics: map[string]*config.Topic{}}
	for _, topic := range rig.Scenario.Topics {
		settings, err := rig.Scenario.Broker.Topic.With(topic.Settings)
		must(err)
		c.topics[topic.Name] = &settings
		c.recorder.SetPolicy(topic.Name, policyOf(&settings))
	}
	return c
}

func policyOf(topic *config.Topic) history.Policy {
	policy := history.Policy{Compacted: topic.CleanupPolicy.Compact, RetentionMillis: history.Unlimited, RetentionBytes: history.Unlimited}
	if topic.CleanupPolicy.Delete {
		policy.RetentionBytes = max(topic.RetentionBytes, history.Unlimited)
		if topic.Retention < config.Forever {
			policy.RetentionMillis = topic.Retention.Milliseconds()
		}
	}
	return policy
}

// sending describes a record that a producer is about to get, on a machine with this clock.
func (c cleanup) sending(id history.RecordID, record *client.Record, wallMillis int64) {
	topic := c.topics[record.Topic]
	if topic.CleanupPolicy.Compact {
		c.recorder.SetKey(id, record.Key, record.Value == nil)
	}
	if topic.CleanupPolicy.Delete && topic.TimestampType != config.LogAppendTime {
		c.recorder.SetTimestamp(id, max(cmp.Or(record.Timestamp, wallMillis), 0))
	}
}

// acknowledged notes the time that a broker has put on a record. Only its answer tells.
func (c cleanup) acknowledged(id history.RecordID, receipt client.Receipt) {
	if receipt.Offset >= 0 && c.topics[receipt.Partition.Topic].TimestampType == config.LogAppendTime {
		c.recorder.SetTimestamp(id, receipt.Timestamp)
	}
}
