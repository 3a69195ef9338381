// Package topiclog follows a topic from its start, which is how Connect keeps state in Kafka.
package topiclog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

const (
	retryPause = 100 * time.Millisecond
	// A poll ends early when records come or somebody waits for the end.
	idlePoll, busyPoll = time.Minute, 20 * time.Millisecond
)

// Log hands each record of a topic to a function, in the background.
type Log struct {
	host     *client.Host
	settings config.Consumer
	topic    string
	apply    func(client.ConsumerRecord)

	consumer   *client.Consumer
	partitions []client.Partition // nil until the topic is known
	positions  []int64            // by partition, of what has been applied
	polling    bool
	waiters    int
	progress   sim.Signal
	closed     bool
}

// Compacted describes a topic that keeps the latest value of each key.
func Compacted(name string, partitions int32, replicas int16) client.NewTopic {
	return client.NewTopic{Name: name, Partitions: partitions, ReplicationFactor: replicas, Settings: map[string]string{"cleanup.policy": "compact"}}
}

// Ensure creates a topic unless it exists.
func Ensure(admin *client.Admin, topic client.NewTopic) error {
	if _, err := admin.DescribeTopics(topic.Name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	if err := admin.CreateTopics(topic); !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return nil
}

// Follow starts to read a topic, which need not exist yet. apply must not block.
func Follow(host *client.Host, settings config.Consumer, topic string, apply func(client.ConsumerRecord)) (*Log, error) {
	settings.GroupID, settings.GroupInstanceID, settings.OffsetReset, settings.AutoCreateTopics = "", "", config.ResetEarliest, false
	consumer, err := client.NewConsumer(host, settings)
	if err != nil {
		return nil, err
	}
	l := &Log{host: host, settings: settings, topic: topic, apply: apply, consumer: consumer}
	host.Process.Go(l.follow)
	return l, nil
}

func (l *Log) follow() {
	for l.partitions == nil && !l.closed {
		infos, err := l.consumer.PartitionsFor(l.topic)
		if err != nil {
			l.host.Process.Sleep(retryPause)
		}
		for _, info := range infos {
			l.partitions, l.positions = append(l.partitions, client.Partition{Topic: l.topic, Index: info.Index}), append(l.positions, 0)
		}
	}
	_ = l.consumer.Assign(l.partitions...) // it fails only once closed
	for l.progress.Notify(); !l.closed; l.progress.Notify() {
		l.poll()
	}
}

func (l *Log) poll() {
	timeout := busyPoll
	if l.polling = l.waiters == 0; l.polling {
		timeout = idlePoll
	}
	records, err := l.consumer.Poll(timeout)
	l.polling = false
	if damage, ok := errors.AsType[*client.PartitionError](err); ok && errors.Is(err, client.ErrCorrupt) {
		_ = l.consumer.Seek(damage.Partition, damage.Offset+1) // the partition is assigned
	} else if err != nil && !errors.Is(err, client.ErrWakeup) {
		l.host.Process.Sleep(retryPause)
	}
	for _, record := range records {
		l.apply(record)
	}
	for _, position := range l.consumer.Positions() {
		l.positions[position.Partition.Index] = position.Offset
	}
}

// ReadToEnd blocks until all that the topic held at the call has been applied.
// That includes transactions which were open then, so it waits for those to end.
func (l *Log) ReadToEnd(timeout time.Duration) error {
	process := l.host.Process
	deadline := process.Deadline(timeout)
	l.waiters++
	defer func() { l.waiters-- }()
	var ends []int64
	var err error
	if process.Await(&l.progress, deadline, func() bool { return l.partitions != nil || l.closed }) && !l.closed {
		ends, err = l.ends(timeout)
	}
	if l.polling {
		l.polling = false
		l.consumer.Wakeup()
	}
	reached := func() bool {
		return !slices.ContainsFunc(l.partitions, func(p client.Partition) bool { return l.positions[p.Index] < ends[p.Index] })
	}
	if ends == nil || !process.Await(&l.progress, deadline, func() bool { return l.closed || reached() }) || l.closed {
		return fmt.Errorf("could not read %s to its end: %w", l.topic, cmp.Or(err, client.ErrTimedOut))
	}
	return nil
}

// ends asks with fresh metadata, as Java's admin client does.
func (l *Log) ends(timeout time.Duration) ([]int64, error) {
	settings := l.settings
	settings.Isolation, settings.APITimeout = config.ReadUncommitted, timeout
	asker, err := client.NewConsumer(l.host, settings)
	if err != nil {
		return nil, err
	}
	defer asker.Close()
	return asker.EndOffsets(l.partitions...)
}

// Close stops reading. It does not block.
func (l *Log) Close() {
	l.closed = true
	l.consumer.Close()
	l.progress.Notify()
}
