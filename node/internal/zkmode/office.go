package zkmode

import (
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/node/internal/controller"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
	"github.com/kafsim/kafsim/sim"
)

// firstRebalanceDelay is how soon after its election a controller looks for preferred leaders.
const firstRebalanceDelay = 5 * time.Second

// office is one broker's time as the controller. Like Kafka's controller thread it
// does one thing at a time, and waits for ZooKeeper in the middle of it.
type office struct {
	link         *Link
	zxid         int64 // of its election
	epoch        int32
	epochVersion int32 // of /controller_epoch; every write checks it
	closed       bool

	image     *metadata.Image // the planner's, which is ahead of ZooKeeper during a decision
	stored    *metadata.Image
	planner   controller.Planner
	tasks     []task // the first is under way
	couriers  []*courier
	rebalance *sim.Timer
}

// task must call next when it is done. If the office closes first, abandon runs instead, unless it is nil.
type task struct{ run, abandon func() }

func takeOffice(l *Link, zxid int64, epoch, epochVersion int32) *office {
	o := &office{
		link: l, zxid: zxid, epoch: epoch, epochVersion: epochVersion,
		image: metadata.NewImage(l.options.ClusterID), stored: metadata.NewImage(l.options.ClusterID),
	}
	o.planner = controller.NewPlanner(l.process, o.image, &l.options.Config, l.process.Rand("controller-"+number(epoch)))
	o.rebalance = l.process.NewTimer(func() {
		o.enqueue(task{run: func() {
			o.rebalance.Reset(l.options.Config.LeaderImbalanceCheckInterval)
			o.planner.Rebalance()
			o.carryOut(o.next)
		}})
	})
	if l.options.Config.AutoLeaderRebalance {
		o.rebalance.Reset(firstRebalanceDelay)
	}
	o.enqueue(task{run: o.takeOver})
	return o
}

func (o *office) close() {
	o.closed = true
	o.rebalance.Stop()
	for _, c := range o.couriers {
		c.dismiss()
	}
	for _, t := range o.tasks {
		if t.abandon != nil {
			t.abandon()
		}
	}
}

// ifOpen guards a step that follows a wait.
func (o *office) ifOpen(step func()) func() {
	return func() {
		if !o.closed {
			step()
		}
	}
}

func (o *office) enqueue(t task) {
	if o.tasks = append(o.tasks, t); len(o.tasks) == 1 {
		o.link.process.After(0, o.ifOpen(t.run))
	}
}

func (o *office) next() {
	if o.tasks = o.tasks[1:]; len(o.tasks) > 0 {
		o.link.process.After(0, o.ifOpen(o.tasks[0].run))
	}
}

func (o *office) ask(request kmsg.Request, answer func(kmsg.Response)) {
	o.enqueue(task{abandon: func() { answer(nil) }, run: func() {
		response := o.planner.Decide(request)
		o.carryOut(func() {
			if shutdown, ok := request.(*kmsg.ControlledShutdownRequest); ok {
				o.stopFollowers(shutdown.BrokerID)
			}
			answer(response)
			o.next()
		})
	}})
}

// takeOver reads the whole cluster, and finishes whatever its predecessor left half done.
// It cannot tell whether a broker has restarted since that one last looked.
func (o *office) takeOver() {
	o.readBrokers(func(live []metadata.Broker) {
		o.load(live, func() {
			o.welcome(live)
			o.lose(o.absentReplicas(), func() {
				o.planner.Admit(nil)
				o.carryOut(o.next)
			})
		})
	})
}

func (o *office) absentReplicas() (absent []int32) {
	for _, topic := range o.image.Topics() {
		for _, p := range topic.Partitions {
			for _, id := range p.Replicas {
				if o.image.Broker(id) == nil && !slices.Contains(absent, id) {
					absent = append(absent, id)
				}
			}
		}
	}
	slices.Sort(absent)
	return absent
}

// reviewBrokers follows a change of the registrations. A broker with a new epoch is first lost, and then admitted.
func (o *office) reviewBrokers() {
	o.readBrokers(func(live []metadata.Broker) {
		var gone []int32
		for _, known := range o.image.Brokers() {
			if !known.Fenced && !slices.ContainsFunc(live, func(b metadata.Broker) bool { return b.Epoch == known.Epoch }) {
				gone = append(gone, known.ID)
			}
		}
		come := slices.DeleteFunc(live, func(b metadata.Broker) bool {
			known := o.image.Broker(b.ID)
			return known != nil && known.Epoch == b.Epoch
		})
		o.lose(gone, func() {
			o.welcome(come)
			o.planner.Admit(come)
			o.carryOut(o.next)
		})
	})
}

func (o *office) lose(ids []int32, done func()) {
	o.couriers = slices.DeleteFunc(o.couriers, func(c *courier) bool {
		if slices.Contains(ids, c.broker.ID) {
			c.dismiss()
		}
		return c.dismissed
	})
	o.planner.Lose(ids)
	o.carryOut(func() {
		for _, id := range ids {
			o.link.options.Noted(o.epoch, *o.image.Broker(id))
		}
		done()
	})
}

func (o *office) welcome(brokers []metadata.Broker) {
	for _, broker := range brokers {
		o.link.options.Noted(o.epoch, broker)
		o.couriers = append(o.couriers, &courier{link: o.link, broker: broker, peer: o.link.dialer.Peer(broker.Address, nil)})
	}
}

func (o *office) readBrokers(done func([]metadata.Broker)) {
	zk := o.link.zk
	zk.Children(brokersPath, o.ifOpen(func() { o.enqueue(task{run: o.reviewBrokers}) }), func(names []string) {
		var live []metadata.Broker
		for _, name := range names {
			id, _ := strconv.Atoi(name) // as brokerPath wrote it
			zk.Get(brokerPath(int32(id)), func(node zookeeper.Znode) {
				if node.Exists {
					live = append(live, brokerOf(int32(id), node))
				}
			})
		}
		zk.Then(o.ifOpen(func() { done(live) }))
	})
}

// load fills both images from ZooKeeper.
func (o *office) load(live []metadata.Broker, done func()) {
	zk := o.link.zk
	var records []metadata.Record
	for _, broker := range live {
		records = append(records, &metadata.RegisterBroker{Broker: broker})
	}
	zk.Get(producerIDsPath, func(node zookeeper.Znode) {
		records = append(records, &metadata.SetProducerIDs{Next: decode[producerIDsNode](node.Data).BlockEnd + 1})
	})
	zk.Get(accessPath, func(node zookeeper.Znode) { loadAccess(o.image, node) })
	zk.Children(brokerConfigsPath, nil, func(names []string) {
		for _, name := range names {
			id := metadata.AllBrokers
			if own, err := strconv.Atoi(name); err == nil {
				id = int32(own)
			}
			zk.Get(brokerConfigPath(id), func(node zookeeper.Znode) {
				records = append(records, &metadata.SetBrokerConfigs{Broker: id, Configs: configsOf(node)})
			})
		}
	})
	readTopics(zk, func(topics []*storedTopic) {
		for _, topic := range topics {
			for i := range topic.partitions {
				o.readState(topic.Name, &topic.partitions[i])
			}
		}
		zk.Then(o.ifOpen(func() {
			records = append(records, recordsOf(topics)...)
			change(o.image, records...)
			change(o.stored, records...)
			done()
		}))
	})
}

func (o *office) readState(topic string, p *metadata.SetPartition) {
	o.link.zk.Get(statePath(topic, p.Index), func(node zookeeper.Znode) {
		if node.Exists { // or else a successor has deleted the topic
			state := decode[stateNode](node.Data)
			p.Leader, p.LeaderEpoch, p.ISR, p.Recovery, p.PartitionEpoch = state.Leader, state.LeaderEpoch, state.ISR, state.Recovery, node.Version
		}
	})
}
