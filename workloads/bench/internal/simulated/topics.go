package simulated

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

const (
	// keptBytesMax is about how much the brokers keep. A run that writes more discards what has been consumed.
	keptBytesMax    = 128 << 20
	discardInterval = 20 * time.Millisecond
)

func (r *run) replicas() (all, most int) {
	for _, topic := range r.Scenario.Topics {
		all, most = all+topic.Partitions*topic.Replicas, max(most, topic.Replicas)
	}
	return all, most
}

// discards reports whether the run may write more than the brokers can keep.
func (r *run) discards() bool {
	if r.Rate < 0 {
		return r.Rate == traffic.Flood || r.Window > 0
	}
	warmUp, window := r.plannedTimes()
	_, replicas := r.replicas()
	return int64(r.Rate)*(warmUp+window).Milliseconds()/1000 > keptBytesMax/int64(r.RecordSize()*replicas)
}

func (r *run) brokerSettings() config.Broker {
	settings := r.Scenario.Broker
	if r.discards() {
		settings.InitialTaskDelay, settings.RetentionCheckInterval = 0, discardInterval
	}
	return settings
}

// batchBytesMax is what a segment must have room for.
func (r *run) batchBytesMax(topic config.Topic) int32 {
	const overhead = 1024 // of a batch with one record
	if r.Compressed() || topic.Compression != config.CompressionProducer {
		return topic.MessageBytesMax
	}
	return int32(min(int(topic.MessageBytesMax), max(int(r.Scenario.Producer.BatchSize), r.RecordSizeMax()+overhead)))
}

func (r *run) createTopics(admin *client.Admin) error {
	for _, topic := range r.Scenario.Topics {
		settings := map[string]string{}
		if maps.Copy(settings, topic.Settings); r.discards() {
			resolved, _ := r.Scenario.Broker.Topic.With(topic.Settings) // they have been resolved
			replicas, _ := r.replicas()
			settings["cleanup.policy"] = "delete"
			settings["segment.bytes"] = strconv.Itoa(int(min(resolved.SegmentBytes, max(int32(keptBytesMax/2/replicas), r.batchBytesMax(resolved)))))
		}
		err := admin.CreateTopics(client.NewTopic{Name: topic.Name, Partitions: int32(topic.Partitions), ReplicationFactor: int16(topic.Replicas), Settings: settings})
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("the topic could not be created: %w", err)
		}
	}
	for _, partition := range r.Scenario.Stage().Partitions {
		r.read[partition] = make([]int64, r.Readings())
	}
	return nil
}

// discardConsumed has the operator, whose requests cost nothing, delete what all consumers have read.
// A deletion holds its connection until the followers know of it, so each partition has a client of its own.
func (r *run) discardConsumed() {
	if !r.discards() {
		return
	}
	const bytesMin = 256 << 10
	for _, partition := range r.Scenario.Stage().Partitions {
		r.operator.Process.Go(func() {
			admin, err := r.newAdmin()
			if err != nil {
				r.fail(err)
				return
			}
			for start := int64(0); ; r.operator.Process.Sleep(discardInterval) {
				before := slices.Min(append([]int64{math.MaxInt64}, r.read[partition]...))
				if r.Readings() == 0 {
					before = client.HighWatermark
				} else if (before-start)*int64(r.RecordSize()) < bytesMin {
					continue
				}
				start, _ = admin.DeleteRecords(partition, before) // the next turn tries again
			}
		})
	}
}
