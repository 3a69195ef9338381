package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// Planner makes the decisions of one controller epoch in ZooKeeper mode. Each changes
// its image at once, and leaves records for the caller to store. A broker
// without a registration in ZooKeeper is fenced in that image.
type Planner struct{ d *decider }

// NewPlanner takes over an image.
func NewPlanner(process *sim.Process, image *metadata.Image, settings *config.Broker, random *sim.Rand) Planner {
	return Planner{newDecider(process, image, settings, random, process.Now)}
}

// pushes reports whether brokers hear of decisions from the controller's requests, not from a log.
func (d *decider) pushes() bool { return d.settings.ZooKeeper.Enabled }

// mayKeepLeading differs by mode: with ZooKeeper, a broker that shuts down keeps what nobody can take over.
func (d *decider) mayKeepLeading(id int32) bool {
	broker := d.image.Broker(id)
	return broker != nil && (broker.Active() || d.pushes() && !broker.Fenced)
}

// TakeRecords returns what has been decided since the last call.
func (p Planner) TakeRecords() []metadata.Record { return p.d.takeRecords() }

// Lose takes brokers out of every ISR and leadership. None of them succeeds another.
func (p Planner) Lose(ids []int32) {
	for _, id := range ids {
		p.d.write(&metadata.RegisterBroker{Broker: metadata.Broker{ID: id, Epoch: metadata.NoBrokerEpoch, Fenced: true}})
	}
	for _, id := range ids {
		p.d.withdraw(id, false)
	}
}

// Admit takes brokers into service, and gives a leader to each partition that can now have one.
func (p Planner) Admit(brokers []metadata.Broker) {
	for _, broker := range brokers {
		p.d.write(&metadata.RegisterBroker{Broker: broker})
	}
	p.d.reviseWhere(isLeaderless, func(*revision) {})
}

// Rebalance gives back their partitions to the brokers that lead too few of those that prefer them.
func (p Planner) Rebalance() {
	preferred, elsewhere := map[int32]int64{}, map[int32]int64{}
	for _, topic := range p.d.image.Topics() {
		for _, partition := range topic.Partitions {
			if preferred[partition.Replicas[0]]++; lacksPreferredLeader(&partition) {
				elsewhere[partition.Replicas[0]]++
			}
		}
	}
	p.d.reviseWhere(func(partition *metadata.Partition) bool {
		id := partition.Replicas[0]
		return lacksPreferredLeader(partition) && !partition.Reassigning() &&
			100*elsewhere[id] > int64(p.d.settings.ZooKeeper.ImbalancePercent)*preferred[id]
	}, wantPreferred)
}

// Decide answers a request, or returns nil if it is none for a controller.
func (p Planner) Decide(request kmsg.Request) kmsg.Response {
	switch d := p.d; request := request.(type) {
	case *kmsg.ControlledShutdownRequest:
		return d.controlledShutdown(request)
	case *kmsg.AlterPartitionRequest:
		return d.alterPartition(request)
	case *kmsg.AllocateProducerIDsRequest:
		return d.allocateProducerIDs(request)
	case *kmsg.CreateTopicsRequest:
		return d.createTopics(request)
	case *kmsg.DeleteTopicsRequest:
		return d.deleteTopics(request)
	case *kmsg.CreatePartitionsRequest:
		return d.createPartitions(request)
	case *kmsg.AlterConfigsRequest:
		return d.alterConfigs(request)
	case *kmsg.IncrementalAlterConfigsRequest:
		return d.incrementalAlterConfigs(request)
	case *kmsg.AlterPartitionAssignmentsRequest:
		return d.alterReassignments(request)
	case *kmsg.ListPartitionReassignmentsRequest:
		return d.listReassignments(request)
	case *kmsg.ElectLeadersRequest:
		return d.electLeaders(request)
	case *kmsg.CreateACLsRequest:
		return d.createACLs(request)
	case *kmsg.DeleteACLsRequest:
		return d.deleteACLs(request)
	case *kmsg.AlterUserSCRAMCredentialsRequest:
		return d.alterCredentials(request)
	default:
		return nil
	}
}

// controlledShutdown moves what other members of the ISR can take, and names what the broker still leads.
func (d *decider) controlledShutdown(request *kmsg.ControlledShutdownRequest) *kmsg.ControlledShutdownResponse {
	id := request.BrokerID
	switch broker := d.image.Broker(id); {
	case broker == nil || broker.Fenced:
		return &kmsg.ControlledShutdownResponse{ErrorCode: kerr.BrokerNotAvailable.Code}
	case request.BrokerEpoch < broker.Epoch:
		return &kmsg.ControlledShutdownResponse{ErrorCode: kerr.StaleBrokerEpoch.Code}
	}
	d.write(&metadata.ChangeBroker{ID: id, Change: metadata.BeginControlledShutdown})
	d.reviseWhere(func(p *metadata.Partition) bool {
		return slices.Contains(p.ISR, id) && (p.Leader != id || slices.ContainsFunc(p.ISR, d.isActive))
	}, func(r *revision) { r.isr, r.leaving, r.allowUnclean = without(r.isr, id), id, false })

	response := &kmsg.ControlledShutdownResponse{}
	for _, topic := range d.image.Topics() {
		for index, p := range topic.Partitions {
			if p.Leader == id && len(p.Replicas) > 1 {
				response.PartitionsRemaining = append(response.PartitionsRemaining,
					kmsg.ControlledShutdownResponsePartitionsRemaining{Topic: topic.Name, Partition: int32(index)})
			}
		}
	}
	return response
}
