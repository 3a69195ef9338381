package zkmode

import (
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
	"github.com/kafsim/kafsim/sim"
)

// controllerChanged takes each reading of /controller. Whoever owns that node is the controller.
func (l *Link) controllerChanged(node zookeeper.Znode) {
	if l.office != nil && l.office.zxid != node.Created {
		l.depose(event.FenceZnode)
	}
	if !node.Exists {
		l.elected = metadata.NoLeader
		l.campaign()
		return
	}
	if l.elected = decode[controllerNode](node.Data).BrokerID; node.Owner != l.zk.Session() {
		return
	}
	l.zk.Get(epochPath, func(epoch zookeeper.Znode) {
		// The epoch is its own only if one transaction wrote both.
		if l.office == nil && node.Owner == l.zk.Session() && epoch.Modified == node.Created {
			l.office = takeOffice(l, node.Created, decode[int32](epoch.Data), epoch.Version)
		}
	})
}

// campaign races the other brokers. The watch on /controller tells who won.
func (l *Link) campaign() {
	l.zk.Get(epochPath, func(epoch zookeeper.Znode) {
		l.zk.Write([]zookeeper.Operation{
			zookeeper.CreateEphemeral(controllerPath, encode(controllerNode{l.options.BrokerID})),
			zookeeper.Set(epochPath, encode(decode[int32](epoch.Data)+1), epoch.Version),
		}, func(outcome zookeeper.Outcome) {
			if outcome.Code == zookeeper.BadVersion { // a controller has come and gone, perhaps unseen
				l.campaign()
			}
		})
	})
}

func (l *Link) depose(by event.Fence) {
	if l.office != nil {
		l.options.Emit(event.ControllerFenced{Epoch: l.office.epoch, By: by})
		l.leaveOffice()
	}
}

func (l *Link) leaveOffice() {
	if o := l.office; o != nil {
		l.office = nil
		o.close()
	}
}

// DeposeController deletes /controller, as an operator does to force an election, and then ends the process.
func DeposeController(process *sim.Process, network *netsim.Network, options zookeeper.ClientOptions) {
	options.Expired = func() {}
	zk := zookeeper.Dial(process, network, options)
	zk.Write([]zookeeper.Operation{zookeeper.Delete(controllerPath)}, func(zookeeper.Outcome) { zk.Close(process.Kill) })
	process.After(options.SessionTimeout, process.Kill)
}
