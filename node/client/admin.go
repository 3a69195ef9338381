package client

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
)

// NewTopic is a topic to create.
type NewTopic struct {
	Name              string
	Partitions        int32             // zero means the broker's num.partitions
	ReplicationFactor int16             // zero means the broker's default.replication.factor
	Replicas          [][]int32         // the brokers of each partition, in place of the two above
	Settings          map[string]string // under Kafka's names, such as min.insync.replicas
}

// TopicInfo is a topic as one broker knew it.
type TopicInfo struct {
	Name       string
	ID         [16]byte
	Partitions []PartitionInfo
}

// Election is a way to choose a leader, numbered as on the wire.
type Election int8

// The kinds of election.
const (
	ElectPreferred Election = iota // the first replica, if it is in sync
	ElectUnclean                   // any live replica, if the partition has no leader
)

// Admin manages topics through any broker. It repeats a request that went
// unanswered, so a call can trip over its own earlier success, as Java's can:
// with kerr.TopicAlreadyExists, for one.
type Admin struct {
	cluster *cluster.Cluster
	timeout time.Duration
	// brokerMillis is how long a broker may take over one attempt.
	brokerMillis int32
}

// NewAdmin starts an admin client whose calls give up after the timeout. Take
// its settings from a producer's or a consumer's. It does not block.
func NewAdmin(host *Host, settings config.Client, timeout time.Duration) (*Admin, error) {
	view, err := host.connect("admin", settings, []rule{within("the timeout", timeout, time.Millisecond, config.Forever)})
	if err != nil {
		return nil, err
	}
	return &Admin{cluster: view, timeout: timeout, brokerMillis: int32(min(timeout, settings.RequestTimeout).Milliseconds())}, nil
}

// CreateTopics tries to create each topic, and joins the errors. Brokers learn of a topic a little later.
func (a *Admin) CreateTopics(topics ...NewTopic) error {
	var failures []error
	deadline := a.deadline()
	for _, topic := range topics {
		request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic.request()}, TimeoutMillis: a.brokerMillis}
		failures = append(failures, call(a, "create topic "+topic.Name, request, deadline, func(response *kmsg.CreateTopicsResponse) error {
			if len(response.Topics) != 1 {
				return errMisshapen
			}
			return cluster.Refusal(response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
		}))
	}
	return errors.Join(failures...)
}

func (t NewTopic) request() kmsg.CreateTopicsRequestTopic {
	const brokerDefault = -1
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Name, NumPartitions: t.Partitions, ReplicationFactor: t.ReplicationFactor}
	if t.Partitions == 0 {
		topic.NumPartitions = brokerDefault
	}
	if t.ReplicationFactor == 0 {
		topic.ReplicationFactor = brokerDefault
	}
	for index, replicas := range t.Replicas {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(index), Replicas: replicas})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Settings)) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(t.Settings[name])})
	}
	return topic
}

// DeleteTopics tries to delete each topic, and joins the errors.
func (a *Admin) DeleteTopics(names ...string) error {
	var failures []error
	deadline := a.deadline()
	for _, name := range names {
		request := &kmsg.DeleteTopicsRequest{TopicNames: []string{name}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}, TimeoutMillis: a.brokerMillis}
		failures = append(failures, call(a, "delete topic "+name, request, deadline, func(response *kmsg.DeleteTopicsResponse) error {
			if len(response.Topics) != 1 {
				return errMisshapen
			}
			return cluster.Refusal(response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
		}))
	}
	return errors.Join(failures...)
}

// DescribeTopics asks a broker about the topics, or about all if none is named,
// and returns them in the broker's order.
func (a *Admin) DescribeTopics(names ...string) ([]TopicInfo, error) {
	request := &kmsg.MetadataRequest{}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	var infos []TopicInfo
	err := call(a, "describe topics", request, a.deadline(), func(response *kmsg.MetadataResponse) error {
		infos = nil
		for _, topic := range response.Topics {
			if topic.Topic == nil {
				return errMisshapen
			}
			if err := cluster.Refusal(topic.ErrorCode, topic.Topic); err != nil {
				return err
			}
			infos = append(infos, TopicInfo{Name: *topic.Topic, ID: topic.TopicID, Partitions: cluster.Describe(&topic)})
		}
		return cluster.Refusal(response.ErrorCode, nil)
	})
	if err != nil {
		return nil, err
	}
	return infos, nil
}

// ElectLeaders holds an election in the partitions, or in all if none is
// named, and joins the errors. A partition that needs no election is no error.
func (a *Admin) ElectLeaders(election Election, partitions ...Partition) error {
	request := &kmsg.ElectLeadersRequest{ElectionType: int8(election), TimeoutMillis: a.brokerMillis}
	for _, partition := range partitions {
		i := slices.IndexFunc(request.Topics, func(topic kmsg.ElectLeadersRequestTopic) bool { return topic.Topic == partition.Topic })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.ElectLeadersRequestTopic{Topic: partition.Topic})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, partition.Index)
	}
	return call(a, "elect leaders", request, a.deadline(), func(response *kmsg.ElectLeadersResponse) error {
		failures := []error{cluster.Refusal(response.ErrorCode, nil)}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if err := cluster.Refusal(p.ErrorCode, p.ErrorMessage); err != nil && !errors.Is(err, kerr.ElectionNotNeeded) {
					failures = append(failures, fmt.Errorf("%s: %w", Partition{Topic: topic.Topic, Index: p.Partition}, err))
				}
			}
		}
		return errors.Join(failures...)
	})
}

// Close hangs up. It does not block.
func (a *Admin) Close() { a.cluster.Close() }

var errMisshapen = errors.New("the broker's answer does not fit the request")

func (a *Admin) deadline() time.Duration { return a.cluster.Process.Deadline(a.timeout) }

// call repeats a request until it gets through to a controller, and returns the judge's verdict on the answer.
func call[R kmsg.Response](a *Admin, what string, request kmsg.Request, deadline time.Duration, judge func(R) error) error {
	for failures := 1; ; failures++ {
		response, err := a.cluster.Call(request, deadline)
		if err == nil {
			if err = judge(response.(R)); err == nil {
				return nil
			}
		}
		if !worthRepeating(err) {
			return fmt.Errorf("could not %s: %w", what, err)
		}
		retryAt := a.cluster.RetryAt(failures)
		if retryAt >= deadline {
			return fmt.Errorf("could not %s: %w after: %w", what, ErrTimedOut, err)
		}
		a.cluster.Process.Sleep(retryAt - a.cluster.Process.Now())
	}
}

func worthRepeating(err error) bool {
	return slices.ContainsFunc([]error{
		wire.ErrDisconnected, wire.ErrTimedOut, kerr.NotController, kerr.RequestTimedOut, kerr.ThrottlingQuotaExceeded,
	}, func(transient error) bool { return errors.Is(err, transient) })
}
