package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// What stands in for a broker id or a leader epoch where there is none.
const (
	NoLeader = -1
	NoEpoch  = -1
)

// PartitionInfo is what a broker said about one partition.
type PartitionInfo struct {
	Index       int32
	Leader      int32 // -1 while it has none
	LeaderEpoch int32
	Replicas    []int32
	ISR         []int32
}

// Describe lists a topic's partitions in order.
func Describe(topic *kmsg.MetadataResponseTopic) []PartitionInfo {
	infos := make([]PartitionInfo, len(topic.Partitions))
	for i, p := range topic.Partitions {
		infos[i] = PartitionInfo{Index: p.Partition, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, ISR: p.ISR}
	}
	slices.SortFunc(infos, func(a, b PartitionInfo) int { return cmp.Compare(a.Index, b.Index) })
	return infos
}

// Topic is the cached metadata of one topic. The cluster updates it in place.
type Topic struct {
	Name       string
	ID         [16]byte
	Partitions []PartitionInfo // empty while the topic is unknown; otherwise the start of seen
	Described  bool            // a broker has answered for it, if only that there is no such topic

	err     error           // from the latest answer
	seen    []PartitionInfo // the newest under this ID; a leader epoch here never falls
	leaders []*Node         // as long as seen
}

// Leader returns a partition's leader, or nil, and its leader epoch.
func (t *Topic) Leader(index int32) (*Node, int32) {
	if int(index) >= len(t.Partitions) {
		return nil, NoEpoch
	}
	return t.leaders[index], t.Partitions[index].LeaderEpoch
}

func (t *Topic) forget() { t.Partitions = nil }

// Topic returns the cache entry of a topic, and keeps it fresh from now on.
func (c *Cluster) Topic(name string) *Topic {
	topic := c.byName[name]
	if topic == nil {
		topic = &Topic{Name: name}
		c.byName[name] = topic
		c.topics = append(c.topics, topic)
		c.refresher.widened = true
		c.scheduleRefresh()
	}
	return topic
}

// KeepOnly drops the other topics from the cache. Their entries are no longer updated.
func (c *Cluster) KeepOnly(names []string) {
	c.topics = slices.DeleteFunc(c.topics, func(topic *Topic) bool {
		dropped := !slices.Contains(names, topic.Name)
		if dropped {
			delete(c.byName, topic.Name)
		}
		return dropped
	})
}

// Replica returns the broker of that id, if it is alive and has the partition.
func (c *Cluster) Replica(topic *Topic, index, id int32) *Node {
	node := c.node(id)
	if int(index) >= len(topic.Partitions) || !slices.Contains(topic.Partitions[index].Replicas, id) || !slices.Contains(c.current, node) {
		return nil
	}
	return node
}

// AwaitPartition blocks until the topic is known to have that partition.
func (c *Cluster) AwaitPartition(topic *Topic, index int32, deadline time.Duration) error {
	for int(index) >= len(topic.Partitions) {
		c.Refresh()
		if err := topic.Refusal(); err != nil {
			return fmt.Errorf("topic %q: %w", topic.Name, err)
		}
		if err := c.Wait(deadline); err != nil {
			return fmt.Errorf("no metadata for partition %d of topic %q: %w", index, topic.Name, err)
		}
	}
	return nil
}

// Refusal is the error that the topic's metadata came with, if waiting will not cure it.
func (t *Topic) Refusal() error {
	if t.err == nil || kerr.IsRetriable(t.err) {
		return nil
	}
	return t.err
}

// LearnLeader takes the hint that came with an error (KIP-951), if it is news.
func (c *Cluster) LearnLeader(topic *Topic, index, leader, epoch int32) {
	_, known := topic.Leader(index)
	if node := c.node(leader); node != nil && known != NoEpoch && epoch > known {
		topic.seen[index].Leader, topic.seen[index].LeaderEpoch = leader, epoch
		topic.leaders[index] = node
		c.Revision++
	}
}

// absorbTopic reports whether it saw a new leader epoch.
func (c *Cluster) absorbTopic(topic *Topic, answer *kmsg.MetadataResponseTopic) (news bool) {
	topic.Described = true
	if topic.err = kerr.ErrorForCode(answer.ErrorCode); topic.err != nil {
		topic.forget()
		c.refresher.wanted = c.refresher.wanted || topic.Refusal() == nil
		return false
	}
	if topic.ID != answer.TopicID { // it was created anew, and its epochs start over
		topic.ID, topic.seen, topic.leaders = answer.TopicID, nil, nil
	}
	for i, info := range Describe(answer) {
		if i == len(topic.seen) {
			topic.seen, topic.leaders = append(topic.seen, PartitionInfo{LeaderEpoch: NoEpoch}), append(topic.leaders, nil)
		}
		news = news || info.LeaderEpoch > topic.seen[i].LeaderEpoch
		if info.LeaderEpoch >= topic.seen[i].LeaderEpoch {
			topic.seen[i] = info
		}
		topic.leaders[i] = nil
		if node := c.node(topic.seen[i].Leader); slices.Contains(c.current, node) {
			topic.leaders[i] = node
		} else {
			c.refresher.wanted = true
		}
	}
	topic.Partitions = topic.seen[:len(answer.Partitions)]
	return news
}
