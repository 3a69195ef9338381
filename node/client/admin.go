package client

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/netsim"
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
	Internal   bool // it is one of Kafka's own
	Partitions []PartitionInfo
}

// ClusterInfo is the cluster as one broker knew it.
type ClusterInfo struct {
	ID      string
	Brokers []BrokerInfo // all that are registered, by id
}

// BrokerInfo is a broker's registration.
type BrokerInfo struct {
	ID      int32
	Address netsim.Address
	Rack    string
	Fenced  bool
}

// Election is a way to choose a leader, numbered as on the wire.
type Election int8

// The kinds of election.
const (
	ElectPreferred Election = iota // the first replica, if it is in sync
	ElectUnclean                   // any live replica, if the partition has no leader
)

// Admin manages topics, partitions and groups. It repeats a request that went
// unanswered, so a call can trip over its own earlier success, as Java's can:
// with kerr.TopicAlreadyExists, for one.
type Admin struct {
	cluster        *cluster.Cluster
	timeout        time.Duration
	requestTimeout time.Duration
}

// NewAdmin starts an admin client whose calls give up after the timeout. Take
// its settings from a producer's or a consumer's. It does not block.
func NewAdmin(host *Host, settings config.Client, timeout time.Duration) (*Admin, error) {
	view, err := host.connect("admin", settings, []rule{within("the timeout", timeout, time.Millisecond, config.Forever)})
	if err != nil {
		return nil, err
	}
	return &Admin{cluster: view, timeout: timeout, requestTimeout: settings.RequestTimeout}, nil
}

// CreateTopics tries to create each topic, and joins the errors. Brokers learn of a topic a little later.
func (a *Admin) CreateTopics(topics ...NewTopic) error {
	var failures []error
	e := a.errand("")
	for _, topic := range topics {
		request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic.request()}, TimeoutMillis: a.brokerMillis()}
		failures = append(failures, call(e.to("create topic "+topic.Name), nil, request, func(response *kmsg.CreateTopicsResponse) error {
			return judgeOnly(response.Topics, func(result kmsg.CreateTopicsResponseTopic) error {
				return cluster.Refusal(result.ErrorCode, result.ErrorMessage)
			})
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
	e := a.errand("")
	for _, name := range names {
		request := &kmsg.DeleteTopicsRequest{TopicNames: []string{name}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}, TimeoutMillis: a.brokerMillis()}
		failures = append(failures, call(e.to("delete topic "+name), nil, request, func(response *kmsg.DeleteTopicsResponse) error {
			return judgeOnly(response.Topics, func(result kmsg.DeleteTopicsResponseTopic) error {
				return cluster.Refusal(result.ErrorCode, result.ErrorMessage)
			})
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
	err := call(a.errand("describe topics"), nil, request, func(response *kmsg.MetadataResponse) error {
		infos = nil
		for _, topic := range response.Topics {
			if topic.Topic == nil {
				return errMisshapen
			}
			if err := cluster.Refusal(topic.ErrorCode, topic.Topic); err != nil {
				return err
			}
			infos = append(infos, TopicInfo{Name: *topic.Topic, ID: topic.TopicID, Internal: topic.IsInternal, Partitions: cluster.Describe(&topic)})
		}
		return cluster.Refusal(response.ErrorCode, nil)
	})
	if err != nil {
		return nil, err
	}
	return infos, nil
}

// DescribeCluster asks a broker about all brokers.
func (a *Admin) DescribeCluster() (info ClusterInfo, err error) {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeFencedBrokers = true
	err = call(a.errand("describe the cluster"), nil, request, func(response *kmsg.DescribeClusterResponse) error {
		info = ClusterInfo{ID: response.ClusterID}
		for _, b := range response.Brokers {
			info.Brokers = append(info.Brokers, BrokerInfo{b.NodeID, netsim.Address{Host: b.Host, Port: int(b.Port)}, orEmpty(b.Rack), b.IsFenced})
		}
		return cluster.Refusal(response.ErrorCode, response.ErrorMessage)
	})
	return info, err
}

// ElectLeaders holds an election in the partitions, or in all if none is
// named, and joins the errors. A partition that needs no election is no error.
func (a *Admin) ElectLeaders(election Election, partitions ...Partition) error {
	request := &kmsg.ElectLeadersRequest{ElectionType: int8(election), TimeoutMillis: a.brokerMillis()}
	for _, partition := range partitions {
		i := slices.IndexFunc(request.Topics, func(topic kmsg.ElectLeadersRequestTopic) bool { return topic.Topic == partition.Topic })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.ElectLeadersRequestTopic{Topic: partition.Topic})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, partition.Index)
	}
	return call(a.errand("elect leaders"), nil, request, func(response *kmsg.ElectLeadersResponse) error {
		failures := []error{cluster.Refusal(response.ErrorCode, nil)}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != kerr.ElectionNotNeeded.Code {
					failures = append(failures, refusalOf(Partition{Topic: topic.Topic, Index: p.Partition}, p.ErrorCode, p.ErrorMessage))
				}
			}
		}
		return errors.Join(failures...)
	})
}

// Close hangs up. It does not block.
func (a *Admin) Close() { a.cluster.Close() }

// brokerMillis is how long a broker may take over one attempt.
func (a *Admin) brokerMillis() int32 { return int32(min(a.timeout, a.requestTimeout).Milliseconds()) }

func refusalOf(partition Partition, code int16, message *string) error {
	if err := cluster.Refusal(code, message); err != nil {
		return fmt.Errorf("%s: %w", partition, err)
	}
	return nil
}
