package zkmode

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// leaderDuringDelete is the leader that UpdateMetadata gives to the partitions of a deleted topic.
const leaderDuringDelete int32 = -2

// inbox is what a broker has been pushed. It acts on one request at a time.
type inbox struct {
	controller    int32 // that it last obeyed
	epoch         int32 // the latest controller epoch that it knows of
	correlationID int32 // of that controller's latest request
	briefed       pushHeader

	waiting  []func()       // the first is being acted on
	unplaced []partitionKey // have been given a role, but are not in the image yet
}

// pushHeader is what all of the controller's requests begin with.
type pushHeader struct {
	controller, epoch int32
	brokerEpoch       int64
}

type partitionKey struct {
	topicID metadata.TopicID
	index   int32
}

// obey lets a request act in its turn, unless it is out of date, and then answers it.
func (l *Link) obey(call *wire.Call, header pushHeader, act func(done func()), respond func(code int16) kmsg.Response) {
	in := &l.inbox
	finish := func(code int16) {
		call.Reply(respond(code))
		if in.waiting = in.waiting[1:]; len(in.waiting) > 0 {
			l.process.After(0, in.waiting[0])
		}
	}
	in.waiting = append(in.waiting, func() {
		switch known := header.controller == in.controller && header.epoch == in.epoch; {
		case header.brokerEpoch < l.epoch:
			finish(kerr.StaleBrokerEpoch.Code)
		case header.epoch < in.epoch:
			l.options.Emit(event.ControllerRefused{Controller: header.controller, Epoch: header.epoch, Known: in.epoch})
			finish(kerr.StaleControllerEpoch.Code)
		case known && call.CorrelationID < in.correlationID: // its retry has overtaken it
			finish(0)
		default:
			if !known {
				l.options.Emit(event.ControllerObeyed{Controller: header.controller, Epoch: header.epoch})
			}
			in.controller, in.epoch, in.correlationID = header.controller, header.epoch, call.CorrelationID
			act(func() { finish(0) })
		}
	})
	if len(in.waiting) == 1 {
		in.waiting[0]()
	}
}

// leaderAndISR gives replicas their roles.
func (l *Link) leaderAndISR(call *wire.Call, request *kmsg.LeaderAndISRRequest) {
	l.obey(call, pushHeader{request.ControllerID, request.ControllerEpoch, request.BrokerEpoch}, func(done func()) {
		var records []metadata.Record
		for _, leader := range request.LiveLeaders {
			if l.image.Broker(leader.BrokerID) == nil {
				address := netsim.Address{Host: leader.Host, Port: int(leader.Port)}
				records = append(records, &metadata.RegisterBroker{Broker: metadata.Broker{ID: leader.BrokerID, Address: address}})
			}
		}
		var roles []partitionKey
		for _, topic := range request.TopicStates {
			for _, p := range topic.PartitionStates {
				key := partitionKey{topic.TopicID, p.Partition}
				if l.find(key) == nil {
					l.inbox.unplaced = append(l.inbox.unplaced, key)
					continue
				}
				roles, records = append(roles, key), append(records, &metadata.SetPartition{TopicID: key.topicID, Index: key.index, Partition: metadata.Partition{
					Replicas: p.Replicas, ISR: p.ISR, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.ZKVersion,
				}})
			}
		}
		l.tell(change(l.image, records...), roles)
		done()
	}, func(code int16) kmsg.Response { return &kmsg.LeaderAndISRResponse{ErrorCode: code} })
}

// stopReplica ends the fetching of replicas, or deletes those that have been moved elsewhere.
func (l *Link) stopReplica(call *wire.Call, request *kmsg.StopReplicaRequest) {
	l.obey(call, pushHeader{request.ControllerID, request.ControllerEpoch, request.BrokerEpoch}, func(done func()) {
		delta := &metadata.Delta{}
		for _, topic := range request.Topics {
			for _, p := range topic.PartitionStates {
				switch ref := (metadata.PartitionRef{Topic: l.image.Topic(topic.Topic), Index: p.Partition}); {
				case ref.Topic.Partition(ref.Index) == nil:
				case p.Delete:
					delta.Partitions = append(delta.Partitions, ref) // whose replicas UpdateMetadata has just given
				default:
					delta.Stopped = append(delta.Stopped, ref)
				}
			}
		}
		l.broker.MetadataChanged(delta)
		done()
	}, func(code int16) kmsg.Response { return &kmsg.StopReplicaResponse{ErrorCode: code} })
}

// updateMetadata changes what the broker tells its clients.
func (l *Link) updateMetadata(call *wire.Call, request *kmsg.UpdateMetadataRequest) {
	header := pushHeader{request.ControllerID, request.ControllerEpoch, request.BrokerEpoch}
	l.obey(call, header, func(done func()) {
		var unknown []string
		for _, topic := range request.TopicStates {
			if l.image.TopicByID(topic.TopicID) == nil && !isDeleted(topic) {
				unknown = append(unknown, topic.Topic)
			}
		}
		l.learnTopics(unknown, func() {
			whole := header != l.inbox.briefed // a controller first tells each registration everything
			l.inbox.briefed = header
			records, roles := l.topicRecords(request.TopicStates, whole)
			delta := change(l.image, append(records, l.brokerRecords(request.LiveBrokers)...)...)
			l.tell(delta, append(roles, l.inbox.unplaced...))
			l.inbox.unplaced = nil
			done()
		})
	}, func(code int16) kmsg.Response { return &kmsg.UpdateMetadataResponse{ErrorCode: code} })
}

func isDeleted(topic kmsg.UpdateMetadataRequestTopicState) bool {
	return topic.PartitionStates[0].Leader == leaderDuringDelete
}

// topicRecords also returns the replicas here that must hear of the change although their leader epoch stays.
func (l *Link) topicRecords(topics []kmsg.UpdateMetadataRequestTopicState, whole bool) (records []metadata.Record, roles []partitionKey) {
	lives := map[metadata.TopicID]bool{}
	for _, topic := range topics {
		lives[topic.TopicID] = !isDeleted(topic)
	}
	for _, topic := range l.image.Topics() {
		if alive, named := lives[topic.ID]; !alive && (named || whole) {
			records = append(records, &metadata.RemoveTopic{Name: topic.Name, ID: topic.ID})
		}
	}
	for _, topic := range topics {
		if isDeleted(topic) {
			continue
		}
		if l.image.TopicByID(topic.TopicID) == nil {
			records = append(records, &metadata.SetTopic{Name: topic.Topic, ID: topic.TopicID, Configs: l.configs[topic.Topic]})
		}
		for _, p := range topic.PartitionStates {
			key, own := partitionKey{topic.TopicID, p.Partition}, l.options.BrokerID
			records = append(records, &metadata.SetPartition{TopicID: key.topicID, Index: key.index, Partition: metadata.Partition{
				Replicas: p.Replicas, ISR: p.ISR, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.ZKVersion,
			}})
			// A leader may have missed the answer to its proposal, and a broker without a session the StopReplica.
			if old := l.find(key); old != nil && (p.Leader == own && p.LeaderEpoch == old.LeaderEpoch || whole && !slices.Contains(p.Replicas, own)) {
				roles = append(roles, key)
			}
		}
	}
	return records, roles
}

// brokerRecords fences those that are not listed.
func (l *Link) brokerRecords(live []kmsg.UpdateMetadataRequestLiveBroker) (records []metadata.Record) {
	for _, known := range l.image.Brokers() {
		if !known.Fenced && !slices.ContainsFunc(live, func(b kmsg.UpdateMetadataRequestLiveBroker) bool { return b.ID == known.ID }) {
			records = append(records, &metadata.ChangeBroker{ID: known.ID, Change: metadata.Fence})
		}
	}
	for _, b := range live {
		broker := metadata.Broker{ID: b.ID, Address: netsim.Address{Host: b.Endpoints[0].Host, Port: int(b.Endpoints[0].Port)}, Rack: *b.Rack}
		records = append(records, &metadata.RegisterBroker{Broker: broker})
	}
	return records
}

func (l *Link) find(key partitionKey) *metadata.Partition {
	return l.image.TopicByID(key.topicID).Partition(key.index)
}

// tell passes a change of the image on to the broker, but of its partitions only those whose replicas are to act.
func (l *Link) tell(delta *metadata.Delta, roles []partitionKey) {
	delta.Partitions = nil
	for _, key := range roles {
		if l.find(key) != nil {
			delta.Partitions = append(delta.Partitions, metadata.PartitionRef{Topic: l.image.TopicByID(key.topicID), Index: key.index})
		}
	}
	l.broker.MetadataChanged(delta)
}
