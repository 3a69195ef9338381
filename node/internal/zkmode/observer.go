package zkmode

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
)

// Observer turns what an ensemble commits into a cluster's events. It is no part of any node, and none can ask it anything.
type Observer struct {
	settings *config.Broker
	report   func(node int32, e event.Event)

	zxid          int64
	controller    int32
	epoch         int32
	brokers       map[int64]int32 // by each session that has registered
	registrations map[int32]int64 // the epoch of each broker's node, while it exists
	inService     map[int32]int64 // the epoch in which a controller took each broker in
	writer        pushHeader      // of the latest state since the latest election

	clusterConfigs map[string]string
	topicConfigs   map[string]map[string]string
	assignments    map[string]topicNode
	states         map[event.Partition]event.PartitionChanged
}

// NewObserver returns one for an empty ensemble.
func NewObserver(settings *config.Broker, report func(node int32, e event.Event)) *Observer {
	return &Observer{
		settings: settings, report: report, brokers: map[int64]int32{}, registrations: map[int32]int64{}, inService: map[int32]int64{},
		topicConfigs: map[string]map[string]string{}, assignments: map[string]topicNode{}, states: map[event.Partition]event.PartitionChanged{},
	}
}

// Committed takes a change from each server that applies it, and reports it once.
func (o *Observer) Committed(server int32, c zookeeper.Change) {
	if c.Zxid <= o.zxid {
		return
	}
	o.zxid = c.Zxid
	if c.Ended {
		broker, registered := o.brokers[c.Session]
		if !registered {
			broker = event.NoLeader
		}
		delete(o.brokers, c.Session)
		o.report(server, event.SessionEnded{Session: c.Session, Broker: broker, Expired: c.Expired})
	}
	for _, operation := range c.Operations {
		directory, name := path.Dir(operation.Path), path.Base(operation.Path)
		switch deleted := operation.Action == event.ZnodeDelete; {
		case operation.Action == event.ZnodeCheck || !deleted && len(operation.Data) == 0:
		case directory == brokersPath:
			o.registrationChanged(c, name, deleted)
		case directory == topicsPath && deleted:
			o.topicDeleted(name)
		case deleted:
		case operation.Path == controllerPath:
			o.controller = decode[controllerNode](operation.Data).BrokerID
			o.brokers[c.Session] = o.controller
		case operation.Path == epochPath:
			if o.epoch, o.writer = decode[int32](operation.Data), (pushHeader{}); o.epoch > 0 {
				o.report(o.controller, event.ControllerElected{Term: int64(o.epoch)})
			}
		case operation.Path == brokerConfigPath(metadata.AllBrokers):
			o.clusterConfigs = decode[configNode](operation.Data).Config
		case directory == topicConfigsPath:
			o.topicConfigs[name] = decode[configNode](operation.Data).Config
		case directory == topicsPath:
			o.assignments[name] = decode[topicNode](operation.Data)
		case strings.HasPrefix(directory, topicsPath):
			index, _ := strconv.Atoi(path.Base(directory)) // as statePath wrote it
			partition := event.Partition{Topic: path.Base(path.Dir(path.Dir(directory))), Index: int32(index)}
			o.stateChanged(o.brokers[c.Session], partition, decode[stateNode](operation.Data))
		}
	}
}

func (o *Observer) registrationChanged(c zookeeper.Change, name string, deleted bool) {
	id, _ := strconv.Atoi(name) // as brokerPath wrote it
	if deleted {
		delete(o.registrations, int32(id))
		return
	}
	o.brokers[c.Session], o.registrations[int32(id)] = int32(id), c.Zxid
}

func (o *Observer) topicDeleted(name string) {
	for index := range int32(len(o.assignments[name].Replicas)) {
		delete(o.states, event.Partition{Topic: name, Index: index})
	}
	delete(o.assignments, name)
	delete(o.topicConfigs, name)
	o.report(o.controller, event.TopicDeleted{Topic: name})
}

func (o *Observer) stateChanged(writer int32, partition event.Partition, state stateNode) {
	if header := (pushHeader{controller: writer, epoch: state.ControllerEpoch}); header != o.writer {
		o.writer = header
		o.report(writer, event.ControllerWrote{Epoch: state.ControllerEpoch})
	}
	replicas := o.assignments[partition.Topic].Replicas[partition.Index]
	defaults, _ := config.Dynamic{Cluster: o.clusterConfigs}.Apply(o.settings.Topic) // the controller has checked both
	settings, _ := defaults.With(o.topicConfigs[partition.Topic])
	now := event.PartitionChanged{
		Partition: partition, Leader: state.Leader, LeaderEpoch: state.LeaderEpoch, Replicas: replicas, ISR: state.ISR,
		MinISR: min(settings.MinInsyncReplicas, int32(len(replicas))), Election: event.CleanElection,
	}
	if before, existed := o.states[partition]; existed {
		now.PartitionEpoch, now.Election = before.PartitionEpoch+1, electionOf(before, now, state.Recovery)
	}
	o.states[partition] = now
	o.report(writer, now)
}

// electionOf tells from two states what ZooKeeper does not record.
func electionOf(before, now event.PartitionChanged, recovery metadata.RecoveryState) event.Election {
	switch {
	case now.Leader == before.Leader || now.Leader == event.NoLeader:
		return event.NoElection
	case !slices.Contains(before.ISR, now.Leader) && recovery == metadata.Recovering:
		return event.UncleanElection
	case slices.Equal(now.ISR, before.ISR) && slices.Contains(now.ISR, before.Leader): // brokers that are lost together leave it one by one
		return event.PreferredElection
	default:
		return event.CleanElection
	}
}

// Noted is Options.Noted for every broker. What a deposed controller notes can have no effect, and is left out.
func (o *Observer) Noted(controllerEpoch int32, broker metadata.Broker) {
	switch epoch, serving := o.inService[broker.ID]; {
	case controllerEpoch != o.epoch:
	case broker.Fenced && serving:
		delete(o.inService, broker.ID)
		o.report(o.controller, event.BrokerFenced{Broker: broker.ID})
	case !broker.Fenced && epoch != broker.Epoch:
		o.inService[broker.ID] = broker.Epoch
		if o.registrations[broker.ID] == broker.Epoch { // and not that of an incarnation that has gone meanwhile
			o.report(o.controller, event.BrokerRegistered{Broker: broker.ID, Epoch: broker.Epoch, Ephemeral: true})
		}
		o.report(o.controller, event.BrokerUnfenced{Broker: broker.ID})
	}
}
