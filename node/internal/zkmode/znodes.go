package zkmode

import (
	"encoding/json"
	"strconv"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
	"github.com/kafsim/kafsim/sim"
)

// Where Kafka keeps what in ZooKeeper.
const (
	controllerPath    = "/controller" // ephemeral
	epochPath         = "/controller_epoch"
	brokersPath       = "/brokers/ids" // of ephemeral children
	topicsPath        = "/brokers/topics"
	topicConfigsPath  = "/config/topics"
	brokerConfigsPath = "/config/brokers"
	producerIDsPath   = "/latest_producer_id_block"
	accessPath        = "/kafka-acl" // here one node, for all ACLs and users
)

func number(n int32) string { return strconv.Itoa(int(n)) }

func brokerPath(id int32) string          { return brokersPath + "/" + number(id) }
func topicPath(topic string) string       { return topicsPath + "/" + topic }
func topicConfigPath(topic string) string { return topicConfigsPath + "/" + topic }
func partitionsPath(topic string) string  { return topicPath(topic) + "/partitions" }

func partitionPath(topic string, index int32) string {
	return partitionsPath(topic) + "/" + number(index)
}

func statePath(topic string, index int32) string { return partitionPath(topic, index) + "/state" }

func brokerConfigPath(id int32) string {
	if id == metadata.AllBrokers {
		return brokerConfigsPath + "/<default>"
	}
	return brokerConfigsPath + "/" + number(id)
}

// foundation is the write with which the first broker prepares an empty ZooKeeper.
func foundation(access []byte) (operations []zookeeper.Operation) {
	for _, path := range []string{"/brokers", brokersPath, topicsPath, "/config", topicConfigsPath, brokerConfigsPath} {
		operations = append(operations, zookeeper.Create(path, nil))
	}
	return append(operations, zookeeper.Create(accessPath, access),
		zookeeper.Create(producerIDsPath, encode(producerIDsNode{BlockEnd: -1})), zookeeper.Create(epochPath, encode(int32(0))))
}

type controllerNode struct {
	BrokerID int32 `json:"brokerid"`
}

// brokerNode is a registration. The zxid of its creation is the broker's epoch.
type brokerNode struct {
	Host string `json:"host"`
	Port int    `json:"port"`
	Rack string `json:"rack,omitempty"`
}

func brokerOf(id int32, node zookeeper.Znode) metadata.Broker {
	b := decode[brokerNode](node.Data)
	return metadata.Broker{ID: id, Epoch: node.Created, Address: netsim.Address{Host: b.Host, Port: b.Port}, Rack: b.Rack}
}

// topicNode holds the replicas of each partition, by its index.
type topicNode struct {
	ID       []byte            `json:"topic_id"`
	Replicas map[int32][]int32 `json:"partitions"`
	Adding   map[int32][]int32 `json:"adding_replicas"`
	Removing map[int32][]int32 `json:"removing_replicas"`
}

func topicNodeOf(topic *metadata.Topic) topicNode {
	node := topicNode{topic.ID[:], map[int32][]int32{}, map[int32][]int32{}, map[int32][]int32{}}
	for index := range int32(len(topic.Partitions)) {
		p := topic.Partition(index)
		if node.Replicas[index] = p.Replicas; p.Reassigning() {
			node.Adding[index], node.Removing[index] = p.Adding, p.Removing
		}
	}
	return node
}

// stateNode is a partition's leadership. The node's version is the partition epoch.
type stateNode struct {
	ControllerEpoch int32                  `json:"controller_epoch"`
	Leader          int32                  `json:"leader"`
	LeaderEpoch     int32                  `json:"leader_epoch"`
	ISR             []int32                `json:"isr"`
	Recovery        metadata.RecoveryState `json:"leader_recovery_state,omitempty"`
}

type configNode struct {
	Config map[string]string `json:"config"`
}

type producerIDsNode struct {
	BlockEnd int64 `json:"block_end,string"`
}

// content is what a node may hold, as JSON.
type content interface {
	int32 | controllerNode | brokerNode | topicNode | stateNode | configNode | producerIDsNode
}

func encode[T content](value T) []byte {
	data, err := json.Marshal(value)
	sim.Assert(err == nil, "a znode's content can be encoded")
	return data
}

func decode[T content](data []byte) (value T) {
	sim.Assert(json.Unmarshal(data, &value) == nil, "a znode holds what Kafka wrote there")
	return value
}

func overwrite(path string, data []byte) zookeeper.Operation {
	return zookeeper.Set(path, data, event.AnyVersion)
}

// storedTopic is a topic as it was read. Its partitions have replicas, but no leadership yet.
type storedTopic struct {
	metadata.SetTopic
	partitions []metadata.SetPartition
}

// readTopics reads each topic's replicas and settings.
func readTopics(zk *zookeeper.Client, done func([]*storedTopic)) {
	zk.Children(topicsPath, nil, func(names []string) {
		var topics []*storedTopic
		for _, name := range names {
			topic := &storedTopic{SetTopic: metadata.SetTopic{Name: name}}
			zk.Get(topicPath(name), func(node zookeeper.Znode) {
				if node.Exists {
					topic.assign(decode[topicNode](node.Data))
					topics = append(topics, topic)
				}
			})
			zk.Get(topicConfigPath(name), func(node zookeeper.Znode) { topic.Configs = configsOf(node) })
		}
		zk.Then(func() { done(topics) })
	})
}

func (t *storedTopic) assign(node topicNode) {
	t.ID = metadata.TopicID(node.ID)
	for index := range int32(len(node.Replicas)) {
		t.partitions = append(t.partitions, metadata.SetPartition{TopicID: t.ID, Index: index, Partition: metadata.Partition{
			Replicas: node.Replicas[index], Adding: node.Adding[index], Removing: node.Removing[index],
			Leader: metadata.NoLeader, LeaderEpoch: -1, PartitionEpoch: -1,
		}})
	}
}

func recordsOf(topics []*storedTopic) (records []metadata.Record) {
	for _, topic := range topics {
		records = append(records, &topic.SetTopic)
		for i := range topic.partitions {
			records = append(records, &topic.partitions[i])
		}
	}
	return records
}

func configsOf(node zookeeper.Znode) map[string]string {
	if !node.Exists {
		return nil
	}
	return decode[configNode](node.Data).Config
}

// change applies records that the cluster's own controller has made.
func change(image *metadata.Image, records ...metadata.Record) *metadata.Delta {
	delta, err := image.Change(records...)
	sim.Assert(err == nil, "what ZooKeeper and the controller say fits the metadata so far")
	return delta
}

func loadAccess(image *metadata.Image, node zookeeper.Znode) {
	sim.Assert(image.LoadAccess(node.Data) == nil, "a znode holds what Kafka wrote there")
}
