package broker

import (
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/coordinator"
	"github.com/kafsim/kafsim/node/internal/replica"
	"github.com/kafsim/kafsim/node/internal/txn"
)

// transactions is the broker as a transaction coordinator, and as a client of others.
type transactions struct {
	shards   *coordinator.Runtime[*transactionShard]
	markers  *txn.MarkerChannel
	verifier *txn.Verifier
}

func (b *Broker) serveTransactions() {
	settings := &b.options.Config
	network := txn.Network{
		Process: b.process, Image: b.image, RequestTimeout: settings.RequestTimeout,
		Dialer: wire.NewDialer(b.process, b.network, wire.DialerOptions{
			ClientID:     "broker-" + strconv.Itoa(int(b.options.ID)) + "-transactions",
			SetupTimeout: wire.Backoff{First: settings.ConnectionSetupTimeout, Max: settings.ConnectionSetupTimeoutMax},
		}),
	}
	b.transactions = transactions{
		markers: txn.NewMarkerChannel(network), verifier: txn.NewVerifier(network),
		shards: coordinator.New(coordinator.Options[*transactionShard]{
			Topic: event.TransactionsTopic, Process: b.process, Image: b.image, Emit: b.options.Emit,
			LoadBufferBytes: settings.Transactions.LoadBufferBytes, NewShard: b.newTransactionShard,
		}),
	}
	b.server.Features = b.describeFeatures
	wire.Handle(b.server, 0, 5, onDisk(b, b.initProducerID))
	wire.Handle(b.server, 0, 5, onDisk(b, b.addPartitionsToTxn))
	wire.Handle(b.server, 0, 4, onDisk(b, b.addOffsetsToTxn))
	wire.Handle(b.server, 0, 5, onDisk(b, b.endTxn))
	wire.Handle(b.server, 1, 2, onDisk(b, b.writeTxnMarkers))
	wire.Handle(b.server, 0, 0, b.describeTransactions)
	wire.Handle(b.server, 0, 2, b.listTransactions)
}

func (t *transactions) roleChanged(partition *replica.Partition) { t.shards.RoleChanged(partition) }

func (t *transactions) find(transactionalID string) (*transactionShard, *kerr.Error) {
	if transactionalID == "" {
		return nil, kerr.InvalidRequest
	}
	return t.shards.Find(transactionalID)
}

func versionOf(bumpsEpoch bool) txn.Version {
	if bumpsEpoch {
		return txn.Version2
	}
	return txn.Version1
}

// transactionShard ties a state machine to its log and its broker. It is a
// coordinator.Shard to the runtime, and a txn.Host to the state machine.
type transactionShard struct {
	*txn.Shard
	broker   *Broker
	log      *coordinator.Log
	unloaded bool
}

func (b *Broker) newTransactionShard(log *coordinator.Log) *transactionShard {
	settings := &b.options.Config.Transactions
	s := &transactionShard{broker: b, log: log}
	s.Shard = txn.NewShard(s, txn.Settings{
		Version: versionOf(txn.Version(settings.Version) == txn.Version2), TimeoutMax: settings.TimeoutMax,
		AbortInterval: settings.TimeoutCheckInterval, IDExpiration: settings.IDExpiration, ExpiryInterval: settings.ExpirationCheckInterval,
	})
	return s
}

func (s *transactionShard) Replay(_ record.Batch, r record.Record) error {
	return s.Shard.Replay(r.Key, r.Value)
}

func (s *transactionShard) Loaded() { s.Start() }

func (s *transactionShard) Unload() {
	s.unloaded = true
	s.Stop()
}

func (s *transactionShard) WallMillis() int64 { return s.broker.process.WallMillis() }

func (s *transactionShard) NextProducerID() (int64, bool) { return s.broker.nextProducerID() }

func (s *transactionShard) After(delay time.Duration, fire func()) {
	s.broker.process.After(delay, func() { s.broker.files.WhenReady(fire) })
}

func (s *transactionShard) Append(key, value []byte) *kerr.Error {
	return s.log.Append(record.Record{Key: key, Value: value})
}

func (s *transactionShard) AwaitCommit(timeout time.Duration, done func(*kerr.Error)) {
	s.log.AwaitCommit(timeout, done)
}

func (s *transactionShard) WriteMarkers(marker txn.Marker, partitions []event.Partition, done func()) {
	s.broker.transactions.markers.Deliver(&txn.Delivery{
		Marker: marker, CoordinatorEpoch: s.log.Epoch(),
		Wanted: func() bool { return !s.unloaded }, Done: func() { s.broker.files.WhenReady(done) },
	}, partitions)
}

func (s *transactionShard) Changed(id string, state *txn.State, origin txn.Origin) {
	s.broker.options.Emit(event.TransactionChanged{
		TransactionalID: id, Partition: s.log.Partition(), ProducerID: state.ID, ProducerEpoch: state.Epoch,
		State: event.TransactionState(state.Phase.String()), Partitions: state.Partitions,
		Client: origin.Client, CorrelationID: origin.CorrelationID,
	})
}
