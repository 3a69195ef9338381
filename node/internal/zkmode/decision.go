package zkmode

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
	"github.com/kafsim/kafsim/sim"
)

// decision is what the planner's records come to, in ZooKeeper and for the brokers.
type decision struct {
	layout []zookeeper.Operation // on any node but a partition's state
	states []zookeeper.Operation

	assigned []*metadata.Topic // whose replicas change
	changed  []partitionChange // each partition once
	deleted  []metadata.Topic
	brokers  bool
	access   bool
}

// partitionChange has a partition of the planner's image, and what it was before. That is zero if it is new.
type partitionChange struct {
	metadata.PartitionRef
	before metadata.Partition
}

// carryOut stores what the planner has decided, pushes it to the brokers, and calls done.
// As in Kafka, each partition's state is a write of its own, so a controller can fall between two.
func (o *office) carryOut(done func()) {
	d := o.translate(o.planner.TakeRecords())
	writes := slices.Collect(slices.Chunk(d.states, 1))
	if len(d.layout) > 0 {
		writes = [][]zookeeper.Operation{slices.Concat(d.layout, d.states)}
	}
	left := len(writes)
	finish := func() {
		o.push(d)
		done()
	}
	if left == 0 {
		finish()
	}
	for _, operations := range writes {
		o.write(operations, func() {
			if left--; left == 0 {
				finish()
			}
		})
	}
}

// write calls done unless the office has closed, or the write closes it.
func (o *office) write(operations []zookeeper.Operation, done func()) {
	fence := zookeeper.Check(epochPath, o.epochVersion)
	o.link.zk.Write(slices.Concat([]zookeeper.Operation{fence}, operations), func(outcome zookeeper.Outcome) {
		switch {
		case o.closed:
		case outcome.Code != zookeeper.OK && outcome.Refused == 0:
			o.link.depose(event.FenceEpoch)
		default:
			// Nobody else writes in this epoch, so a retry can only have met its own first attempt.
			sim.Assert(outcome.Code == zookeeper.OK || outcome.Retried, "the controller knows what ZooKeeper holds")
			done()
		}
	})
}

// translate moves the stored image on, as the writes will move ZooKeeper.
func (o *office) translate(records []metadata.Record) *decision {
	d, seen := &decision{}, map[partitionKey]bool{}
	for _, untyped := range records {
		switch r := untyped.(type) {
		case *metadata.SetPartition:
			topic, key := o.image.TopicByID(r.TopicID), partitionKey{r.TopicID, r.Index}
			before := o.stored.TopicByID(r.TopicID).Partition(r.Index)
			d.setPartition(topic, r, before, o.epoch, seen[key])
			seen[key] = true
		case *metadata.SetTopic:
			d.setTopic(r, o.stored.TopicByID(r.ID) != nil)
		case *metadata.RemoveTopic:
			d.removeTopic(o.stored.TopicByID(r.ID))
		case *metadata.SetBrokerConfigs:
			dynamic := o.stored.Dynamic(r.Broker)
			exists := dynamic.Broker != nil || r.Broker == metadata.AllBrokers && dynamic.Cluster != nil
			d.put(brokerConfigPath(r.Broker), encode(configNode{r.Configs}), exists)
		case *metadata.SetProducerIDs:
			d.put(producerIDsPath, encode(producerIDsNode{BlockEnd: r.Next - 1}), true)
		case *metadata.SetACL, *metadata.SetCredential:
			d.access = true
		case *metadata.RegisterBroker:
			d.brokers = true
		}
		sim.Assert(o.stored.Apply(untyped) == nil, "the controller's own records apply")
	}
	for _, topic := range d.assigned {
		d.put(topicPath(topic.Name), encode(topicNodeOf(topic)), true)
	}
	if d.access {
		d.put(accessPath, o.image.Access(), true)
	}
	return d
}

func (d *decision) put(path string, data []byte, exists bool) {
	if exists {
		d.layout = append(d.layout, overwrite(path, data))
	} else {
		d.layout = append(d.layout, zookeeper.Create(path, data))
	}
}

func (d *decision) setTopic(r *metadata.SetTopic, exists bool) {
	d.put(topicConfigPath(r.Name), encode(configNode{r.Configs}), exists)
	if !exists {
		d.put(topicPath(r.Name), nil, false)
		d.put(partitionsPath(r.Name), nil, false)
	}
}

func (d *decision) removeTopic(topic *metadata.Topic) {
	d.deleted = append(d.deleted, *topic)
	for index := range int32(len(topic.Partitions)) {
		d.layout = append(d.layout, zookeeper.Delete(statePath(topic.Name, index)), zookeeper.Delete(partitionPath(topic.Name, index)))
	}
	for _, path := range []string{partitionsPath(topic.Name), topicPath(topic.Name), topicConfigPath(topic.Name)} {
		d.layout = append(d.layout, zookeeper.Delete(path))
	}
}

func (d *decision) setPartition(topic *metadata.Topic, r *metadata.SetPartition, before *metadata.Partition, controllerEpoch int32, again bool) {
	path, state := statePath(topic.Name, r.Index), encode(stateNode{controllerEpoch, r.Leader, r.LeaderEpoch, r.ISR, r.Recovery})
	if before == nil {
		before = &metadata.Partition{}
		d.put(partitionPath(topic.Name, r.Index), nil, false)
		d.states = append(d.states, zookeeper.Create(path, state))
	} else {
		d.states = append(d.states, zookeeper.Set(path, state, before.PartitionEpoch))
	}
	sameReplicas := slices.Equal(before.Replicas, r.Replicas) && slices.Equal(before.Adding, r.Adding) && slices.Equal(before.Removing, r.Removing)
	if !sameReplicas && !slices.Contains(d.assigned, topic) {
		d.assigned = append(d.assigned, topic)
	}
	if !again {
		d.changed = append(d.changed, partitionChange{metadata.PartitionRef{Topic: topic, Index: r.Index}, *before})
	}
}
