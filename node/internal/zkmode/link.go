// Package zkmode is Kafka 3.9's ZooKeeper mode: a broker's link to the ensemble, and
// the controller that one of the brokers becomes.
//
// The controller stores each decision in ZooKeeper, on condition that its epoch is still
// the latest, and then pushes it to the brokers. They read from ZooKeeper only their own
// replicas when they start, and the settings.
package zkmode

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/quorum"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
	"github.com/kafsim/kafsim/sim"
)

// Options describe one incarnation of a broker.
type Options struct {
	BrokerID   int32
	Rack       string
	Address    netsim.Address // where clients, followers and the controller reach it
	ClusterID  string
	FirstUsers []metadata.Credential
	Ensemble   []netsim.Address
	Config     config.Broker

	Emit func(event.Event)
	// Noted is told, while this broker is the controller, of each that it takes into service or, if fenced, out of it.
	Noted func(controllerEpoch int32, broker metadata.Broker)
}

// Link is a control.Controller and a control.Resident.
type Link struct {
	process *sim.Process
	options Options
	broker  control.Broker
	image   *metadata.Image
	zk      *zookeeper.Client
	dialer  *wire.Dialer

	phase     phase
	epoch     int64 // of its latest registration
	elected   int32 // whom /controller last named, or metadata.NoLeader
	office    *office
	inbox     inbox
	configs   map[string]map[string]string // of each topic whose settings it follows
	forwarded *control.Channel
	*control.ISRChanges
}

// Connect starts the link. It calls the broker only after it has returned.
func Connect(process *sim.Process, network *netsim.Network, options Options, broker control.Broker) *Link {
	l := &Link{
		process: process, options: options, broker: broker, image: metadata.NewImage(options.ClusterID),
		dialer: quorum.NewDialer(process, network, "broker-"+number(options.BrokerID)+"-control", &options.Config),
		epoch:  metadata.NoBrokerEpoch, elected: metadata.NoLeader, inbox: inbox{controller: metadata.NoLeader},
		configs: map[string]map[string]string{},
	}
	l.zk = zookeeper.Dial(process, network, zookeeper.ClientOptions{
		Servers: options.Ensemble, SessionTimeout: options.Config.ZooKeeper.SessionTimeout, Emit: options.Emit, Expired: l.sessionExpired,
	})
	l.ISRChanges = control.NewISRChanges(l.newChannel(), options.BrokerID, func() int64 { return l.epoch })
	l.forwarded = l.newChannel()
	l.start()
	return l
}

// Image implements control.Controller.
func (l *Link) Image() *metadata.Image { return l.image }

// BrokerEpoch implements control.Controller. With ZooKeeper neither leaders nor
// the controller ask which incarnation of a follower was in sync.
func (l *Link) BrokerEpoch() int64 { return metadata.NoBrokerEpoch }

// Active implements control.Resident.
func (l *Link) Active() int32 { return l.inbox.controller }

// AllocateProducerIDs implements control.Controller.
func (l *Link) AllocateProducerIDs(done func(control.ProducerIDBlock, error)) {
	l.forwarded.AllocateProducerIDs(l.options.BrokerID, l.epoch, done)
}

// Forward implements control.Controller. The envelope keeps a broker that is not the controller from passing the request on.
func (l *Link) Forward(request kmsg.Request, done func(kmsg.Response, error)) {
	const sizeBytes = 4
	frame := kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)
	if len(frame) <= sizeBytes {
		l.process.After(0, func() { done(nil, kerr.InvalidRequest) })
		return
	}
	l.forwarded.Send(&kmsg.EnvelopeRequest{RequestData: frame[sizeBytes:]}, control.ForwardTimeout, func(answer kmsg.Response, err error) {
		if err != nil {
			done(nil, err)
			return
		}
		response := request.ResponseKind()
		if response.ReadFrom(answer.(*kmsg.EnvelopeResponse).ResponseData) != nil {
			done(nil, kerr.InvalidRequest)
			return
		}
		done(response, nil)
	})
}

// newChannel leads to the broker that last pushed as the controller.
func (l *Link) newChannel() *control.Channel {
	peers := map[netsim.Address]*wire.Peer{}
	return &control.Channel{Process: l.process, TryTimeout: l.options.Config.RequestTimeout, Locate: func() *wire.Peer {
		controller := l.image.Broker(l.Active())
		if controller == nil {
			return nil
		}
		if peers[controller.Address] == nil {
			peers[controller.Address] = l.dialer.Peer(controller.Address, nil)
		}
		return peers[controller.Address]
	}}
}

// Serve implements control.Resident.
func (l *Link) Serve(server *wire.Server) {
	serveBrokers(server, 7, l.leaderAndISR)
	serveBrokers(server, 8, l.updateMetadata)
	serveBrokers(server, 4, l.stopReplica)
	serveBrokers(server, 3, askController[*kmsg.ControlledShutdownRequest](l))
	serveBrokers(server, 3, askController[*kmsg.AlterPartitionRequest](l))
	serveBrokers(server, 0, askController[*kmsg.AllocateProducerIDsRequest](l))
	serveBrokers(server, 0, l.openEnvelope)
}

// serveBrokers hangs up on a client from outside the simulation.
func serveBrokers[Request kmsg.Request](server *wire.Server, version int16, handle func(*wire.Call, Request)) {
	wire.Handle(server, version, version, func(call *wire.Call, request Request) {
		if call.Guard() != nil {
			call.Hangup()
			return
		}
		handle(call, request)
	})
}

func askController[Request kmsg.Request](l *Link) func(*wire.Call, Request) {
	return func(call *wire.Call, request Request) {
		l.ask(request, func(response kmsg.Response) {
			if response == nil {
				response = control.Refusal(request, kerr.NotController, nil)
			}
			call.Reply(response)
		})
	}
}

func (l *Link) openEnvelope(call *wire.Call, envelope *kmsg.EnvelopeRequest) {
	request, valid := wire.ReadRequest(envelope.RequestData)
	if !valid {
		call.Reply(&kmsg.EnvelopeResponse{ErrorCode: kerr.InvalidRequest.Code})
		return
	}
	l.ask(request.Body, func(response kmsg.Response) {
		if response == nil {
			call.Reply(&kmsg.EnvelopeResponse{ErrorCode: kerr.NotController.Code})
			return
		}
		response.SetVersion(request.Body.GetVersion())
		call.Reply(&kmsg.EnvelopeResponse{ResponseData: response.AppendTo(nil)})
	})
}

// ask answers nil unless this broker is the controller, and stays so until the decision is stored.
func (l *Link) ask(request kmsg.Request, answer func(kmsg.Response)) {
	if l.office == nil {
		answer(nil)
		return
	}
	l.office.ask(request, answer)
}
