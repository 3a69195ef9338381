package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/control"
)

// producerIDs is what is left of the block that the controller gave this incarnation.
type producerIDs struct {
	next, end int64
	asking    bool
}

// initProducerID gives an idempotent producer a fresh id each time it asks.
func (b *Broker) initProducerID(call *wire.Call, request *kmsg.InitProducerIDRequest) {
	response := &kmsg.InitProducerIDResponse{ProducerID: -1, ProducerEpoch: -1}
	if request.TransactionalID != nil {
		response.ErrorCode = kerr.NotCoordinator.Code
	} else if id, ok := b.nextProducerID(); ok {
		response.ProducerID, response.ProducerEpoch = id, 0
	} else {
		response.ErrorCode = kerr.CoordinatorLoadInProgress.Code
	}
	call.Reply(response)
}

// nextProducerID reports false while a new block is on its way.
func (b *Broker) nextProducerID() (id int64, ok bool) {
	ids := &b.producerIDs
	if ids.next < ids.end {
		ids.next++
		return ids.next - 1, true
	}
	if !ids.asking {
		ids.asking = true
		b.controller.AllocateProducerIDs(func(block control.ProducerIDBlock, err error) {
			ids.asking = false
			if err == nil {
				ids.next, ids.end = block.First, block.First+int64(block.Count)
			}
		})
	}
	return 0, false
}
