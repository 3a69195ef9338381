package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/config"
)

// The limits are well above what users bring, and below what exhausts a laptop.
const (
	brokersMax       = 100
	controllersMax   = 9
	topicsMax        = 1000
	partitionsMax    = 10_000 // of all topics
	clientsMax       = 1000   // of each kind
	rateMax          = 1_000_000
	recordSizeMin    = 16
	recordSizeMax    = 16 << 20
	abortsMax        = 90 // percent
	keysMax          = 10_000_000
	durationShortest = time.Second
	durationLongest  = 24 * time.Hour
	faultsMax        = 5000
	settingsMax      = 500 // in one map
	allowedMax       = 100
	nameLengthMax    = 200

	// memoryMax bounds one run, whose simulated disks keep every replica of every record.
	memoryMax = 4 << 30
	// recordOverhead is about what a replica of a record costs beyond its value.
	recordOverhead = 200
)

func (s *Scenario) checkSize() error {
	partitions, replicas := 0, 0
	for _, topic := range s.Topics {
		partitions += topic.Partitions
		replicas = max(replicas, topic.Replicas)
	}
	if partitions > partitionsMax {
		return fmt.Errorf("the topics have %d partitions in all: the limit is %d", partitions, partitionsMax)
	}
	w := s.Workload
	if count := s.Broker.Groups.TopicPartitions; w.Program.UsesGroups() && count > partitionsMax {
		return fmt.Errorf("broker.offsets.topic.num.partitions is %d: the limit is %d", count, partitionsMax)
	}
	if count := s.Broker.Transactions.TopicPartitions; w.Program.UsesTransactions() && count > partitionsMax {
		return fmt.Errorf("broker.transaction.state.log.num.partitions is %d: the limit is %d", count, partitionsMax)
	}
	records := int64(w.Rate) * w.Duration.Milliseconds() / 1000
	if recordsMax := memoryMax / (int64(w.RecordSize+recordOverhead) * int64(replicas)); records > recordsMax {
		return fmt.Errorf("%d records a second for %v are %d records, but at %d bytes and %d replicas only %d fit in the %d GiB that a run may take: lower the rate, the duration or the record size",
			w.Rate, w.Duration, records, w.RecordSize, replicas, recordsMax, memoryMax>>30)
	}
	return nil
}

func (d *draft) checkTopicName(name string) error {
	// Kafka's metrics confuse dots with underscores, so it refuses names that differ only in those.
	collides := func(other topicDraft) bool {
		return strings.ReplaceAll(other.name, ".", "_") == strings.ReplaceAll(name, ".", "_")
	}
	switch {
	case config.IsKafkasOwnTopic(name):
		return fmt.Errorf("%s is one of Kafka's own topics", name)
	case slices.ContainsFunc(d.topics, collides):
		return fmt.Errorf("there is already a topic %s, or one that differs only in '.' and '_'", name)
	}
	return config.CheckTopicName(name)
}
