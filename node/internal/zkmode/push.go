package zkmode

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// pushBackoff is the pause before a request to a broker is tried again.
const pushBackoff = 100 * time.Millisecond

// courier takes the controller's requests to one registration of a broker,
// in order, and tries each until it is answered, whatever the answer.
type courier struct {
	link      *Link
	broker    metadata.Broker
	peer      *wire.Peer
	queue     []kmsg.Request // the first is on its way
	briefed   bool           // it has been given the whole cluster
	dismissed bool
}

func (c *courier) send(request kmsg.Request) {
	if c.queue = append(c.queue, request); len(c.queue) == 1 {
		c.deliver()
	}
}

func (c *courier) deliver() {
	if c.dismissed || len(c.queue) == 0 {
		return
	}
	c.peer.Send(c.queue[0], c.link.options.Config.ZooKeeper.PushTimeout, func(_ kmsg.Response, err error) {
		if err != nil {
			c.link.process.After(pushBackoff, c.deliver)
			return
		}
		c.queue = c.queue[1:]
		c.deliver()
	})
}

func (c *courier) dismiss() {
	c.dismissed = true
	c.peer.Close()
}

// push tells each broker its new roles, then the metadata, and last what it must delete.
func (o *office) push(d *decision) {
	var changed []metadata.PartitionRef
	for _, p := range d.changed {
		changed = append(changed, p.PartitionRef)
	}
	for _, c := range o.couriers {
		if !c.briefed {
			c.briefed = true
			o.updateMetadata(c, o.partitionsWhere(func(*metadata.Partition) bool { return true }), nil)
			o.leaderAndISR(c, o.partitionsWhere(func(p *metadata.Partition) bool { return slices.Contains(p.Replicas, c.broker.ID) }))
			continue
		}
		var roles, removed []metadata.PartitionRef
		for _, p := range d.changed {
			had, has := slices.Contains(p.before.Replicas, c.broker.ID), slices.Contains(p.State().Replicas, c.broker.ID)
			if has && (!had || p.State().LeaderEpoch != p.before.LeaderEpoch) {
				roles = append(roles, p.PartitionRef)
			} else if had && !has {
				removed = append(removed, p.PartitionRef)
			}
		}
		o.leaderAndISR(c, roles)
		if len(changed) > 0 || len(d.deleted) > 0 || d.brokers {
			o.updateMetadata(c, changed, d.deleted)
		}
		o.stopReplica(c, removed, true)
	}
}

// stopFollowers keeps a broker that shuts down from catching up again.
func (o *office) stopFollowers(id int32) {
	for _, c := range o.couriers {
		if c.broker.ID == id && o.image.Broker(id).InControlledShutdown {
			o.stopReplica(c, o.partitionsWhere(func(p *metadata.Partition) bool { return p.Leader != id && slices.Contains(p.Replicas, id) }), false)
		}
	}
}

func (o *office) partitionsWhere(matches func(*metadata.Partition) bool) (refs []metadata.PartitionRef) {
	for _, topic := range o.image.Topics() {
		for index := range int32(len(topic.Partitions)) {
			if matches(topic.Partition(index)) {
				refs = append(refs, metadata.PartitionRef{Topic: topic, Index: index})
			}
		}
	}
	return refs
}

// eachRun calls visit with each run of partitions of one topic, in the form that convert gives them.
func eachRun[T any](refs []metadata.PartitionRef, convert func(int32, *metadata.Partition) T, visit func(*metadata.Topic, []T)) {
	var run []T
	for i, ref := range refs {
		if run = append(run, convert(ref.Index, ref.State())); i+1 == len(refs) || refs[i+1].Topic != ref.Topic {
			visit(ref.Topic, run)
			run = nil
		}
	}
}

func (o *office) leaderAndISR(c *courier, refs []metadata.PartitionRef) {
	if len(refs) == 0 {
		return
	}
	request := &kmsg.LeaderAndISRRequest{ControllerID: o.link.options.BrokerID, ControllerEpoch: o.epoch, BrokerEpoch: c.broker.Epoch}
	eachRun(refs, func(index int32, p *metadata.Partition) kmsg.LeaderAndISRRequestTopicPartition {
		return kmsg.LeaderAndISRRequestTopicPartition{
			Partition: index, ControllerEpoch: o.epoch, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, ISR: p.ISR, ZKVersion: p.PartitionEpoch,
			Replicas: p.Replicas, AddingReplicas: p.Adding, RemovingReplicas: p.Removing, LeaderRecoveryState: int8(p.Recovery),
		}
	}, func(topic *metadata.Topic, states []kmsg.LeaderAndISRRequestTopicPartition) {
		request.TopicStates = append(request.TopicStates, kmsg.LeaderAndISRRequestTopicState{Topic: topic.Name, TopicID: topic.ID, PartitionStates: states})
	})
	for _, b := range o.image.Brokers() {
		if slices.ContainsFunc(refs, func(ref metadata.PartitionRef) bool { return ref.State().Leader == b.ID }) {
			request.LiveLeaders = append(request.LiveLeaders, kmsg.LeaderAndISRRequestLiveLeader{BrokerID: b.ID, Host: b.Address.Host, Port: int32(b.Address.Port)})
		}
	}
	c.send(request)
}

func (o *office) updateMetadata(c *courier, refs []metadata.PartitionRef, deleted []metadata.Topic) {
	type state = kmsg.UpdateMetadataRequestTopicPartition
	request := &kmsg.UpdateMetadataRequest{ControllerID: o.link.options.BrokerID, ControllerEpoch: o.epoch, BrokerEpoch: c.broker.Epoch}
	add := func(topic *metadata.Topic, states []state) {
		request.TopicStates = append(request.TopicStates, kmsg.UpdateMetadataRequestTopicState{Topic: topic.Name, TopicID: topic.ID, PartitionStates: states})
	}
	for _, topic := range deleted {
		states := make([]state, len(topic.Partitions))
		for index := range states {
			states[index] = state{Partition: int32(index), ControllerEpoch: o.epoch, Leader: leaderDuringDelete}
		}
		add(&topic, states)
	}
	eachRun(refs, func(index int32, p *metadata.Partition) state {
		return state{
			Partition: index, ControllerEpoch: o.epoch, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, ISR: p.ISR, ZKVersion: p.PartitionEpoch, Replicas: p.Replicas,
		}
	}, add)
	for _, b := range o.image.Brokers() {
		if !b.Fenced {
			request.LiveBrokers = append(request.LiveBrokers, kmsg.UpdateMetadataRequestLiveBroker{
				ID: b.ID, Rack: new(b.Rack),
				Endpoints: []kmsg.UpdateMetadataRequestLiveBrokerEndpoint{{Host: b.Address.Host, Port: int32(b.Address.Port), ListenerName: "PLAINTEXT"}},
			})
		}
	}
	c.send(request)
}

func (o *office) stopReplica(c *courier, refs []metadata.PartitionRef, remove bool) {
	if len(refs) == 0 {
		return
	}
	type state = kmsg.StopReplicaRequestTopicPartitionState
	request := &kmsg.StopReplicaRequest{ControllerID: o.link.options.BrokerID, ControllerEpoch: o.epoch, BrokerEpoch: c.broker.Epoch}
	eachRun(refs, func(index int32, p *metadata.Partition) state {
		return state{Partition: index, LeaderEpoch: p.LeaderEpoch, Delete: remove}
	}, func(topic *metadata.Topic, states []state) {
		request.Topics = append(request.Topics, kmsg.StopReplicaRequestTopic{Topic: topic.Name, PartitionStates: states})
	})
	c.send(request)
}
