package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/txn"
)

// producerIDs is what is left of the block that the controller gave this incarnation.
type producerIDs struct {
	next, end int64
	asking    bool
}

// initProducerID gives a producer without a transactional id a fresh id each time it asks.
func (b *Broker) initProducerID(call *wire.Call, request *kmsg.InitProducerIDRequest) {
	reply := func(producer txn.Producer, err *kerr.Error) {
		call.Reply(&kmsg.InitProducerIDResponse{
			ProducerID: producer.ID, ProducerEpoch: producer.Epoch, ErrorCode: fencingCode(err, request.Version >= initVersionFenced),
		})
	}
	current, none := txn.Producer{ID: request.ProducerID, Epoch: request.ProducerEpoch}, txn.NoProducer()
	if (current.ID == none.ID) != (current.Epoch == none.Epoch) {
		reply(none, kerr.InvalidRequest)
	} else if request.TransactionalID == nil {
		b.initIdempotent(reply)
	} else if *request.TransactionalID != "" && !txn.IsValidTimeout(request.TransactionTimeoutMillis, b.options.Config.Transactions.TimeoutMax) {
		reply(none, kerr.InvalidTransactionTimeout)
	} else if shard, err := b.transactions.find(*request.TransactionalID); err != nil {
		reply(none, err)
	} else {
		shard.InitProducerID(transactionRequest(call, *request.TransactionalID, current, false), request.TransactionTimeoutMillis, reply)
	}
}

func (b *Broker) initIdempotent(reply txn.Reply) {
	if id, ok := b.nextProducerID(); ok {
		reply(txn.Producer{ID: id}, nil)
	} else {
		reply(txn.NoProducer(), kerr.CoordinatorLoadInProgress)
	}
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
