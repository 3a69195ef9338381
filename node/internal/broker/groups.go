package broker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/group"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/replica"
)

// txnOffsetCommitVersionAdds is sent only under transaction version 2, in place of AddOffsetsToTxn.
const txnOffsetCommitVersionAdds = 5

// groups is the broker's side of its group coordinator.
type groups struct{ coordinator *group.Coordinator }

func (b *Broker) serveGroups() {
	c := group.New(group.Host{Process: b.process, Image: b.image, Config: &b.options.Config.Groups, Emit: b.options.Emit})
	b.groups.coordinator = c
	wire.Handle(b.server, 0, 6, b.findCoordinator)

	serveGroup(b, 0, 9, c.JoinGroup)
	serveGroup(b, 0, 5, c.SyncGroup)
	serveGroup(b, 0, 4, c.Heartbeat)
	serveGroup(b, 0, 5, c.LeaveGroup)
	serveGroup(b, 0, 1, c.ConsumerGroupHeartbeat)

	serveGroup(b, 2, 10, c.OffsetCommit)
	serveGroup(b, 0, 6, b.txnOffsetCommit)
	serveGroup(b, 1, 10, c.OffsetFetch)
	serveGroup(b, 0, 0, c.OffsetDelete)

	serveGroup(b, 0, 5, c.ListGroups)
	serveGroup(b, 0, 6, c.DescribeGroups)
	serveGroup(b, 0, 1, c.ConsumerGroupDescribe)
	serveGroup(b, 0, 3, c.DeleteGroups)
}

func serveGroup[R kmsg.Request](b *Broker, versionMin, versionMax int16, handle func(group.Caller, R)) {
	wire.Handle(b.server, versionMin, versionMax, onDisk(b, func(call *wire.Call, request R) {
		handle(callerOf(call), request)
	}))
}

func (b *Broker) txnOffsetCommit(caller group.Caller, request *kmsg.TxnOffsetCommitRequest) {
	b.groups.coordinator.TxnOffsetCommit(caller, request, func(index int32, done func(log.Guard, *kerr.Error)) {
		partition, err := b.replicas.Find(b.image.Topic(event.OffsetsTopic), index)
		if err != nil {
			done(log.NoGuard, err)
			return
		}
		add := request.Version >= txnOffsetCommitVersionAdds
		b.verifyTransaction(request.TransactionalID, request.ProducerID, request.ProducerEpoch, partition, add, func(guard log.Guard, err *kerr.Error) {
			if err == nil && !add {
				b.options.Emit(event.OffsetsStaged{
					Group: request.Group, TransactionalID: request.TransactionalID, ProducerEpoch: request.ProducerEpoch,
					Client: caller.ClientID, CorrelationID: caller.CorrelationID,
				})
			}
			done(guard, err)
		})
	})
}

func (g *groups) roleChanged(partition *replica.Partition) { g.coordinator.RoleChanged(partition) }

func (g *groups) metadataChanged(delta *metadata.Delta) { g.coordinator.MetadataChanged(delta) }

// completeTransaction writes a marker to a partition of __consumer_offsets.
func (g *groups) completeTransaction(partition *replica.Partition, producerID int64, producerEpoch int16, commit bool,
	coordinatorEpoch int32, transactionVersion int8, done func(*kerr.Error),
) {
	marker := record.Marker{ProducerID: producerID, ProducerEpoch: producerEpoch, Commit: commit, CoordinatorEpoch: coordinatorEpoch}
	g.coordinator.CompleteTransaction(partition.Name().Index, marker, transactionVersion, done)
}
