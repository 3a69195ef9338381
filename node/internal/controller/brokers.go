package controller

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// session is what the active controller has heard from a broker's latest incarnation.
type session struct {
	expiry         time.Duration
	nextOffset     int64 // of the broker's image
	shutdownOffset int64 // what the others must reach before it may stop
}

func refuseRegistration(cause *kerr.Error) *kmsg.BrokerRegistrationResponse {
	return &kmsg.BrokerRegistrationResponse{ErrorCode: cause.Code, BrokerEpoch: metadata.NoBrokerEpoch}
}

func (d *decider) registerBroker(request *kmsg.BrokerRegistrationRequest) *kmsg.BrokerRegistrationResponse {
	id := request.BrokerID
	previous := d.image.Broker(id)
	switch {
	case request.ClusterID != d.image.ClusterID:
		return refuseRegistration(kerr.InconsistentClusterID)
	case id < 0 || len(request.Listeners) == 0:
		return refuseRegistration(kerr.InvalidRegistration)
	case previous != nil && previous.Incarnation == request.IncarnationID:
		return &kmsg.BrokerRegistrationResponse{BrokerEpoch: previous.Epoch} // a retry
	case previous != nil && d.sessions[id].expiry > d.now():
		return refuseRegistration(kerr.DuplicateBrokerRegistration)
	}

	registration := &metadata.RegisterBroker{
		Broker: metadata.Broker{
			ID: id, Epoch: d.image.NextOffset, Incarnation: request.IncarnationID, Fenced: true,
			Address: netsim.Address{Host: request.Listeners[0].Host, Port: int(request.Listeners[0].Port)},
		},
		Clean: previous != nil && previous.Epoch == request.PreviousBrokerEpoch,
	}
	if request.Rack != nil {
		registration.Rack = *request.Rack
	}
	d.withdraw(id, !registration.Clean)
	d.write(registration)
	d.sessions[id] = &session{}
	return &kmsg.BrokerRegistrationResponse{BrokerEpoch: registration.Epoch}
}

func (d *decider) brokerHeartbeat(request *kmsg.BrokerHeartbeatRequest) *kmsg.BrokerHeartbeatResponse {
	broker := d.current(request.BrokerID, request.BrokerEpoch)
	if broker == nil {
		return &kmsg.BrokerHeartbeatResponse{ErrorCode: kerr.StaleBrokerEpoch.Code, IsFenced: true}
	}
	session := d.sessions[broker.ID]
	session.expiry, session.nextOffset = d.now()+d.settings.SessionTimeout, request.CurrentMetadataOffset+1
	// Batches are fetched whole, and the epoch is an offset in that of the registration.
	response := &kmsg.BrokerHeartbeatResponse{IsCaughtUp: request.CurrentMetadataOffset >= broker.Epoch}

	switch {
	case broker.Fenced:
		response.ShouldShutdown = request.WantShutdown
		if !request.WantShutdown && !request.WantFence && response.IsCaughtUp && !broker.InControlledShutdown {
			d.unfence(broker.ID)
		}
	case broker.InControlledShutdown:
		response.ShouldShutdown = d.activeBrokersReached(session.shutdownOffset)
	case request.WantShutdown && !request.WantFence && d.leadsAny(broker.ID):
		d.write(&metadata.ChangeBroker{ID: broker.ID, Change: metadata.BeginControlledShutdown})
		d.withdraw(broker.ID, false)
		session.shutdownOffset = d.image.NextOffset
	case request.WantShutdown:
		response.ShouldShutdown = true
	case request.WantFence:
		d.fence(broker.ID)
	}
	if response.ShouldShutdown && !broker.Fenced {
		d.fence(broker.ID) // as in Kafka, its successor still waits out the session
	}
	response.IsFenced = broker.Fenced
	return response
}

func (d *decider) activeBrokersReached(nextOffset int64) bool {
	return !slices.ContainsFunc(d.image.Brokers(), func(broker *metadata.Broker) bool {
		return broker.Active() && d.sessions[broker.ID].nextOffset < nextOffset
	})
}

func (d *decider) leadsAny(id int32) bool {
	return slices.ContainsFunc(d.image.Topics(), func(topic *metadata.Topic) bool {
		return slices.ContainsFunc(topic.Partitions, func(p metadata.Partition) bool { return p.Leader == id })
	})
}

// nextExpiry is when the first session of an unfenced broker ends.
func (d *decider) nextExpiry() time.Duration {
	first := sim.Never
	for _, broker := range d.image.Brokers() {
		if !broker.Fenced {
			first = min(first, d.sessions[broker.ID].expiry)
		}
	}
	return first
}

// fenceOneExpired fences the broker that has been silent longest, if too long.
// The next one's partitions are then judged with this one gone (KAFKA-13173).
func (d *decider) fenceOneExpired() {
	if defect.BatchFenceStaleState.In(d.process) {
		d.fenceAllExpired()
		return
	}
	expiry := d.nextExpiry()
	for _, broker := range d.image.Brokers() {
		if expiry <= d.now() && !broker.Fenced && d.sessions[broker.ID].expiry == expiry {
			d.fence(broker.ID)
			return
		}
	}
}

// fenceAllExpired is the defect: it takes each broker out of the ISRs as they were before the pass.
func (d *decider) fenceAllExpired() {
	before := map[*metadata.Topic][]metadata.Partition{}
	for _, topic := range d.image.Topics() {
		before[topic] = slices.Clone(topic.Partitions)
	}
	for _, broker := range d.image.Brokers() {
		if broker.Fenced || d.sessions[broker.ID].expiry > d.now() {
			continue
		}
		for _, topic := range d.image.Topics() {
			for index, stale := range before[topic] {
				if slices.Contains(stale.ISR, broker.ID) {
					d.revise(topic, int32(index), func(r *revision) { r.isr, r.leaving = without(stale.ISR, broker.ID), broker.ID })
				}
			}
		}
		d.write(&metadata.ChangeBroker{ID: broker.ID, Change: metadata.Fence})
	}
}

func (d *decider) fence(id int32) {
	d.withdraw(id, false)
	d.write(&metadata.ChangeBroker{ID: id, Change: metadata.Fence})
}

func (d *decider) unfence(id int32) {
	d.write(&metadata.ChangeBroker{ID: id, Change: metadata.Unfence})
	d.reviseWhere(isLeaderless, func(*revision) {})
}

// withdraw takes a broker out of every ISR and leadership. One that may have
// lost records leaves every ELR too.
func (d *decider) withdraw(id int32, mayLackRecords bool) {
	d.reviseWhere(func(p *metadata.Partition) bool {
		return slices.Contains(p.ISR, id) || mayLackRecords && slices.Contains(p.ELR, id)
	}, func(r *revision) {
		r.isr, r.leaving, r.leavingUnclean = without(r.isr, id), id, mayLackRecords
	})
}
