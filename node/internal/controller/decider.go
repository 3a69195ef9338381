package controller

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

const producerIDBlockSize = 1000

// decider makes the decisions of one term of the active controller.
type decider struct {
	process  *sim.Process
	image    *metadata.Image // with every record written, committed or not
	settings *config.Broker
	random   *sim.Rand
	now      func() time.Duration
	sessions map[int32]*session // one for each registered broker
	records  []metadata.Record  // written, not yet taken
}

func newDecider(process *sim.Process, image *metadata.Image, settings *config.Broker, random *sim.Rand, now func() time.Duration) *decider {
	d := &decider{process: process, image: image, settings: settings, random: random, now: now, sessions: map[int32]*session{}}
	// Sessions are not in the log, so each broker in service gets a fresh one.
	for _, broker := range image.Brokers() {
		d.sessions[broker.ID] = &session{}
		if !broker.Fenced {
			d.sessions[broker.ID].expiry = now() + settings.SessionTimeout
		}
	}
	return d
}

func (d *decider) write(r metadata.Record) {
	sim.Assert(d.image.Apply(r) == nil, "the controller's own records apply")
	d.records = append(d.records, r)
}

func (d *decider) takeRecords() []metadata.Record {
	records := d.records
	d.records = nil
	return records
}

// current returns the broker's registration if it has that epoch, or else nil.
func (d *decider) current(id int32, epoch int64) *metadata.Broker {
	if broker := d.image.Broker(id); broker != nil && broker.Epoch == epoch && (!broker.Fenced || !d.pushes()) {
		return broker
	}
	return nil
}

func (d *decider) isActive(id int32) bool {
	broker := d.image.Broker(id)
	return broker != nil && broker.Active()
}

func (d *decider) allocateProducerIDs(request *kmsg.AllocateProducerIDsRequest) *kmsg.AllocateProducerIDsResponse {
	if d.current(request.BrokerID, request.BrokerEpoch) == nil {
		return &kmsg.AllocateProducerIDsResponse{ErrorCode: kerr.StaleBrokerEpoch.Code}
	}
	first := d.image.NextProducerID
	d.write(&metadata.SetProducerIDs{Next: first + producerIDBlockSize})
	return &kmsg.AllocateProducerIDsResponse{ProducerIDStart: first, ProducerIDLen: producerIDBlockSize}
}

// failure is an error as admin responses carry it. The zero value is success.
type failure struct {
	code    int16
	message *string
}

func fail(cause *kerr.Error, message string) failure { return failure{cause.Code, &message} }

func (f failure) failed() bool { return f.code != 0 }
