package zkmode

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
)

// phase is a step in a broker's life. It only moves forward.
type phase uint8

const (
	connecting  phase = iota
	reading           // what is placed on it
	recovering        // until the broker has loaded its logs
	registering       // for the first time
	running           // with a session or without
)

func (l *Link) start() {
	l.process.After(l.options.Config.ZooKeeper.ConnectionTimeout, func() {
		if l.phase == connecting {
			l.broker.Halt("could not reach ZooKeeper within zookeeper.connection.timeout.ms")
		}
	})
	l.zk.Get(epochPath, func(node zookeeper.Znode) {
		if l.phase = reading; node.Exists {
			l.checkVacancy()
			return
		}
		l.found()
	})
}

func (l *Link) found() {
	first := metadata.NewImage(l.options.ClusterID)
	for _, user := range l.options.FirstUsers {
		change(first, &metadata.SetCredential{Credential: user})
	}
	l.zk.Write(foundation(first.Access()), func(outcome zookeeper.Outcome) {
		if outcome.Code == zookeeper.SessionExpired {
			l.found()
		} else { // by this broker or another
			l.checkVacancy()
		}
	})
}

// checkVacancy spares a broker the recovery of its logs if it could not register after it.
func (l *Link) checkVacancy() {
	l.zk.Get(brokerPath(l.options.BrokerID), func(node zookeeper.Znode) {
		if node.Exists {
			l.haltAsDuplicate()
			return
		}
		readTopics(l.zk, l.recoverLogs)
	})
}

// haltAsDuplicate is what Kafka does until its predecessor's session has expired.
func (l *Link) haltAsDuplicate() {
	l.broker.Halt(fmt.Sprintf("%s belongs to another session", brokerPath(l.options.BrokerID)))
}

func (l *Link) recoverLogs(topics []*storedTopic) {
	change(l.image, recordsOf(topics)...)
	// A controller that is older than what has been read could take a topic for deleted.
	l.zk.Get(epochPath, func(node zookeeper.Znode) { l.inbox.epoch = decode[int32](node.Data) })
	l.readBrokerConfigs()
	l.zk.Then(func() {
		l.phase = recovering
		l.broker.Recover(func() {
			l.phase = registering
			l.followSettings()
			l.register()
		})
	})
}

func (l *Link) register() {
	own, address := brokerPath(l.options.BrokerID), l.options.Address
	registration := zookeeper.CreateEphemeral(own, encode(brokerNode{address.Host, address.Port, l.options.Rack}))
	l.zk.Write([]zookeeper.Operation{registration}, func(zookeeper.Outcome) {}) // whose node it is tells more than the outcome
	l.zk.Get(own, func(node zookeeper.Znode) {
		switch {
		case !node.Exists: // the session has expired, and the next registers again
		case node.Owner != l.zk.Session():
			l.haltAsDuplicate()
		case l.phase == registering:
			l.epoch, l.phase = node.Created, running
			l.broker.Unfenced()
			l.zk.Follow(controllerPath, l.controllerChanged)
		default:
			l.epoch = node.Created
		}
	})
}

// sessionExpired leaves the broker's replicas as they are: only the controller can tell it that it no longer leads.
func (l *Link) sessionExpired() {
	l.depose(event.FenceSession)
	if l.phase >= registering {
		l.register()
	}
}

// Shutdown implements control.Controller. It gives up after controlled.shutdown.max.retries.
func (l *Link) Shutdown(done func()) {
	l.process.After(0, func() { l.handOver(l.options.Config.ZooKeeper.ShutdownTries, done) })
}

func (l *Link) handOver(tries int32, done func()) {
	settings := &l.options.Config.ZooKeeper
	again := func() { l.process.After(settings.ShutdownBackoff, func() { l.handOver(tries-1, done) }) }
	switch controller := l.image.Broker(l.elected); {
	case tries == 0:
		done()
	case controller == nil:
		again()
	default:
		peer, request := l.dialer.Peer(controller.Address, nil), &kmsg.ControlledShutdownRequest{BrokerID: l.options.BrokerID, BrokerEpoch: l.epoch}
		wire.Send(peer, request, settings.PushTimeout, func(response *kmsg.ControlledShutdownResponse, err error) {
			if peer.Close(); err == nil && response.ErrorCode == 0 && len(response.PartitionsRemaining) == 0 {
				done()
			} else {
				again()
			}
		})
	}
}

// Close ends the broker's session, once its logs are closed, and then calls done.
func (l *Link) Close(done func()) {
	l.leaveOffice()
	l.zk.Close(done)
}
