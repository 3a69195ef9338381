// Package broker is a Kafka broker: its life from registration to shutdown,
// and a file for each kind of request that it serves.
package broker

import (
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/replica"
	"github.com/kafsim/kafsim/sim"
)

// handoverTimeMax is how long Kafka waits for the controller in a controlled shutdown.
const handoverTimeMax = 5 * time.Minute

// Options are what a broker is started with.
type Options struct {
	ID     int32
	Port   int
	Config config.Broker
	Cost   wire.Cost
	// Connect opens the link to the cluster's controller.
	Connect func(previousBrokerEpoch int64, broker control.Broker) control.Controller
	Emit    func(event.Event)
	// Halt must kill the process.
	Halt func(reason string)
	// Full reports whether producers must be turned away for lack of room.
	Full func() bool
}

// Broker is one incarnation of a broker.
type Broker struct {
	options    Options
	process    *sim.Process
	network    *netsim.Network
	files      *disk.FS
	random     *sim.Rand
	store      *log.Store
	controller control.Controller
	image      *metadata.Image
	replicas   *replica.Manager
	server     *wire.Server

	sessions     fetchSessions
	productions  spares[production]
	commitWaits  spares[commitWait]
	producerIDs  producerIDs
	groups       groups
	transactions transactions
	creating     map[string]bool // topics being created because a client asked for them
	serving      bool
	closing      bool
}

// Start begins a broker in the process. It listens once it has registered,
// recovered its logs and been unfenced. If its disk fails at once, it halts and
// the result is nil.
func Start(process *sim.Process, network *netsim.Network, files *disk.FS, options Options) *Broker {
	b := &Broker{options: options, process: process, network: network, files: files, random: process.Rand("broker"), creating: map[string]bool{}}
	settings := &b.options.Config
	if defect.LateEndTxn.In(process) || defect.UnverifiedTxnProduce.In(process) {
		settings.Transactions.Version = 1 // the protocol of their day
	}
	var err error
	if b.store, err = log.OpenStore(process, files, log.Options{Broker: *settings, Emit: options.Emit, Failed: b.diskFailed}); err != nil {
		b.diskFailed(err)
		return nil
	}
	b.controller = options.Connect(b.store.PreviousBrokerEpoch(), b)
	b.image = b.controller.Image()
	b.replicas = replica.NewManager(replica.Host{
		ID: options.ID, Config: settings, Process: process, Files: files, Store: b.store,
		Controller: b.controller, Emit: options.Emit, DiskFailed: b.diskFailed, RoleChanged: b.roleChanged,
		Dialer: wire.NewDialer(process, network, wire.DialerOptions{
			ClientID:     "broker-" + strconv.Itoa(int(options.ID)) + "-fetcher",
			SetupTimeout: wire.Backoff{First: settings.ConnectionSetupTimeout, Max: settings.ConnectionSetupTimeoutMax},
		}),
	})
	b.server = wire.NewServer(process, network, wire.ServerOptions{
		Port: options.Port, RequestSizeMax: int(settings.RequestBytesMax), IdleMax: settings.ConnectionIdleMax, Cost: options.Cost,
	})
	b.server.Screen = b.refuseWhenFull
	b.serveLogs()
	b.serveAdmin()
	b.serveInspection()
	b.serveGroups()
	b.serveTransactions()
	if settings.ZooKeeper.Enabled {
		b.limitToZooKeeperMode()
	}
	return b
}

func (b *Broker) roleChanged(partition *replica.Partition) {
	b.groups.roleChanged(partition)
	b.transactions.roleChanged(partition)
}

// onDisk makes a handler hang while the disk is stalled.
func onDisk[R any](b *Broker, handle func(*wire.Call, R)) func(*wire.Call, R) {
	return func(call *wire.Call, request R) {
		if b.files.Ready() {
			handle(call, request)
			return
		}
		b.files.WhenReady(func() { handle(call, request) })
	}
}

// Recover implements control.Broker.
func (b *Broker) Recover(done func()) {
	load := func() {
		b.files.WhenReady(func() {
			if !b.closing {
				b.replicas.Load(done)
			}
		})
	}
	if rare.SlowRecovery.Taken(b.process) {
		b.process.After(time.Second, load)
	} else {
		load()
	}
}

// MetadataChanged implements control.Broker.
func (b *Broker) MetadataChanged(delta *metadata.Delta) {
	b.replicas.Apply(delta)
	b.groups.metadataChanged(delta)
}

// Unfenced implements control.Broker.
func (b *Broker) Unfenced() {
	if !b.closing {
		b.serving = true
		b.server.Listen()
	}
}

// Halt implements control.Broker.
func (b *Broker) Halt(reason string) { b.options.Halt(reason) }

// diskFailed halts, as Kafka does when its only log directory fails.
func (b *Broker) diskFailed(err error) { b.Halt("the log directory failed: " + err.Error()) }

// Shutdown hands leadership over, if the settings say so, makes the logs
// durable and then calls done. Call it at most once.
func (b *Broker) Shutdown(done func()) {
	closeOnce := func() {
		if !b.closing {
			b.closing = true
			b.server.Close()
			b.replicas.Stop()
			b.store.Close(b.controller.BrokerEpoch(), done)
		}
	}
	if !b.serving || !b.options.Config.ControlledShutdown {
		closeOnce()
		return
	}
	b.controller.Shutdown(closeOnce)
	b.process.After(handoverTimeMax, closeOnce)
}

// Topic finds a topic by its name or, if that is empty, by its id. The result may be nil.
func (b *Broker) Topic(name string, id metadata.TopicID) *metadata.Topic {
	return b.findTopic(name, id, name == "")
}

// findTopic looks a topic up by its id if the request's version has one.
func (b *Broker) findTopic(name string, id metadata.TopicID, byID bool) *metadata.Topic {
	if byID {
		return b.image.TopicByID(id)
	}
	return b.image.Topic(name)
}

func (b *Broker) findReplica(topic *metadata.Topic, index int32, byID bool) (*replica.Partition, *kerr.Error) {
	if topic == nil && byID {
		return nil, kerr.UnknownTopicID
	}
	return b.replicas.Find(topic, index)
}

// isUnknown reports whether an error of findReplica says that the partition does not exist.
func isUnknown(err *kerr.Error) bool {
	return err == kerr.UnknownTopicOrPartition || err == kerr.UnknownTopicID
}

// redirect tells a client that asked the wrong broker where to go instead
// (KIP-951). The broker is nil unless the leader is known and alive, and the
// epoch is log.NoEpoch unless the error calls for a redirection.
func (b *Broker) redirect(err *kerr.Error, topic *metadata.Topic, index int32) (leader *metadata.Broker, epoch int32) {
	state := topic.Partition(index)
	if state == nil || err != kerr.NotLeaderForPartition && err != kerr.FencedLeaderEpoch {
		return nil, log.NoEpoch
	}
	return b.aliveBroker(state.Leader), state.LeaderEpoch
}

func (b *Broker) aliveBroker(id int32) *metadata.Broker {
	if broker := b.image.Broker(id); broker != nil && !broker.Fenced {
		return broker
	}
	return nil
}

func rackOf(broker *metadata.Broker) *string {
	if broker.Rack == "" {
		return nil
	}
	return new(broker.Rack)
}

func codeOf(err *kerr.Error) int16 {
	if err == nil {
		return 0
	}
	return err.Code
}

func millis(count int32) time.Duration { return time.Duration(count) * time.Millisecond }
