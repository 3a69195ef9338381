package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/internal/program"
)

// pauseMax is the longest backoff or interval of which several fit within a run's deadlines.
const pauseMax = 30 * time.Second

// blameStall explains a lack of progress by timers that work against each other, or
// outlast the run. A record that such a run left unread is explained with it.
func (t *trial) blameStall(a checker.Anomaly) blame {
	if a.Kind != checker.Stuck && a.Kind != checker.Unseen {
		return blameBug()
	}
	ofConsumer := a.Group != "" || len(a.Witness) > 0 && a.Witness[0].Function == history.OpExpectCatchUp
	explanations := []func() blame{t.blameFencing, t.blameRegistration, func() blame { return t.blameLongWaits(ofConsumer) }}
	if ofConsumer {
		explanations = append(explanations, t.blameFetchWait, func() blame { return t.blameSlowPolls(a.Group) })
	}
	for _, explain := range explanations {
		if b := explain(); b.cause != CauseBug {
			return b
		}
	}
	return blameBug()
}

func stall(sentence string, advice ...string) blame {
	return blame{cause: CauseSettings, advice: advice, story: func() []string { return []string{sentence} }}
}

func adviseMillis(name string, value time.Duration) string {
	return fmt.Sprintf("%s=%d", name, value.Milliseconds())
}

// healedAt is when the faults ended.
func (t *trial) healedAt() time.Duration {
	ops := t.history().Ops
	return ops[slices.IndexFunc(ops, func(op history.Op) bool { return op.Function == history.OpHeal })].Invoked.Time
}

// blameFencing looks for brokers whose sessions end between two heartbeats.
func (t *trial) blameFencing() blame {
	b, usual := &t.scenario.Broker, config.DefaultBroker()
	if b.HeartbeatInterval < b.SessionTimeout || b.ZooKeeper.Enabled {
		return blameBug()
	}
	if _, fenced := firstEntry(t.chronicle, 0, t.world.Now(), func(event.BrokerFenced) bool { return true }); !fenced {
		return blameBug()
	}
	return stall(fmt.Sprintf("Healthy brokers were fenced, since their sessions of %v end between two heartbeats, %v apart.", b.SessionTimeout, b.HeartbeatInterval),
		adviseMillis("broker.broker.heartbeat.interval.ms", usual.HeartbeatInterval), adviseMillis("broker.broker.session.timeout.ms", usual.SessionTimeout))
}

// blameRegistration looks for a broker that gives up before its predecessor's session has
// ended. If it is a controller too, its exit brings an election, which renews every session.
func (t *trial) blameRegistration() blame {
	b, usual := &t.scenario.Broker, config.DefaultBroker()
	if b.SessionTimeout < b.InitialRegistrationTimeout || b.ZooKeeper.Enabled {
		return blameBug()
	}
	halt, halted := firstEntry(t.chronicle, t.healedAt(), t.world.Now(), func(e event.NodeStopped) bool { return e.Reason != "" })
	if !halted {
		return blameBug()
	}
	return stall(fmt.Sprintf("At %v %s halted: it tries to register for %v, but its id stays taken for the %v of its old session.",
		halt.Time.Round(time.Millisecond), nodeName(halt.Node), b.InitialRegistrationTimeout, b.SessionTimeout),
		adviseMillis("broker.broker.session.timeout.ms", usual.SessionTimeout),
		adviseMillis("broker.initial.broker.registration.timeout.ms", usual.InitialRegistrationTimeout))
}

// blameFetchWait explains a consumer that never gets the last few records.
func (t *trial) blameFetchWait() blame {
	c := &t.scenario.Consumer
	if c.FetchBytesMin <= 1 || c.FetchWaitMax < c.RequestTimeout {
		return blameBug()
	}
	return stall(fmt.Sprintf("A broker holds a fetch of less than %d bytes for %v, but the consumer gives up on it after %v.", c.FetchBytesMin, c.FetchWaitMax, c.RequestTimeout),
		adviseMillis("consumer.fetch.max.wait.ms", c.RequestTimeout/2))
}

// blameSlowPolls looks for a member that, without any fault, takes too long over one poll's records to commit them.
func (t *trial) blameSlowPolls(group string) blame {
	h, limit, healed := t.history(), t.scenario.Consumer.PollIntervalMax, t.healedAt()
	polled := map[history.Process]time.Duration{}
	for i := range h.Ops {
		op := &h.Ops[i]
		refused := op.Function == history.OpLost || op.Function == history.OpCommitOffsets && op.Outcome == history.Fail
		if op.Function != history.OpPoll && !refused || op.Invoked.Time < healed {
			continue
		}
		member := &h.Clients[op.Process]
		if member.Group == history.NoGroup || h.Groups[member.Group].Name != group {
			continue
		}
		last, known := polled[op.Process]
		if op.Function == history.OpPoll {
			polled[op.Process] = op.Completed.Time
		} else if gap := op.Invoked.Time - last; known && gap > limit {
			return stall(fmt.Sprintf("At %v %s could not commit: one poll's records had taken it %v, and a member leaves its group after %v without a poll.",
				op.Invoked.Time.Round(time.Millisecond), member.Name, gap.Round(time.Millisecond), limit),
				adviseMillis("consumer.max.poll.interval.ms", max(config.DefaultConsumer().PollIntervalMax, 2*gap)))
		}
	}
	return blameBug()
}

// wait is a setting for how long something rests, or goes unnoticed.
type wait struct {
	name                  string
	value, usual, awaited time.Duration
}

// blameLongWaits names the waits that can outlast a run's deadlines.
func (t *trial) blameLongWaits(ofConsumer bool) blame {
	b, usual := &t.scenario.Broker, config.DefaultBroker()
	waits := append(clientWaits("producer", &t.scenario.Producer.Client),
		wait{"broker.broker.session.timeout.ms", b.SessionTimeout, usual.SessionTimeout, program.WaitMax},
		wait{"broker.replica.lag.time.max.ms", b.ReplicaLagTimeMax, usual.ReplicaLagTimeMax, program.WaitMax},
		wait{"broker.replica.socket.timeout.ms", b.ReplicaSocketTimeout, usual.ReplicaSocketTimeout, program.WaitMax},
		wait{"broker.replica.fetch.backoff.ms", b.ReplicaFetchBackoff, usual.ReplicaFetchBackoff, pauseMax},
		wait{"broker.request.timeout.ms", b.RequestTimeout, usual.RequestTimeout, 4 * pauseMax},
		wait{"broker.controller.quorum.election.timeout.ms", b.QuorumElectionTimeout, usual.QuorumElectionTimeout, pauseMax},
		wait{"broker.controller.quorum.fetch.timeout.ms", b.QuorumFetchTimeout, usual.QuorumFetchTimeout, pauseMax},
		wait{"broker.controller.quorum.request.timeout.ms", b.QuorumRequestTimeout, usual.QuorumRequestTimeout, pauseMax},
		wait{"broker.controller.quorum.retry.backoff.ms", b.QuorumRetryBackoff, usual.QuorumRetryBackoff, pauseMax},
	)
	if z, usual := &b.ZooKeeper, usual.WithZooKeeper().ZooKeeper; z.Enabled {
		waits = append(waits, wait{"broker.zookeeper.session.timeout.ms", z.SessionTimeout, usual.SessionTimeout, program.WaitMax},
			wait{"broker.controller.socket.timeout.ms", z.PushTimeout, usual.PushTimeout, 4 * pauseMax},
			wait{"broker.controlled.shutdown.retry.backoff.ms", z.ShutdownBackoff, usual.ShutdownBackoff, pauseMax})
	}
	if t.scenario.Workload.Program.UsesTransactions() {
		waits = append(waits, wait{"broker.add.partitions.to.txn.retry.backoff.ms", b.Transactions.AddPartitionsBackoff, usual.Transactions.AddPartitionsBackoff, pauseMax})
	}
	if c := &t.scenario.Consumer; ofConsumer {
		waits = append(append(waits, clientWaits("consumer", &c.Client)...),
			wait{"consumer.fetch.max.wait.ms", c.FetchWaitMax, config.DefaultConsumer().FetchWaitMax, 4 * pauseMax},
			wait{"consumer.session.timeout.ms", c.SessionTimeout, config.DefaultConsumer().SessionTimeout, program.WaitMax},
			wait{"broker.group.consumer.session.timeout.ms", b.Groups.ConsumerSessionTimeout, usual.Groups.ConsumerSessionTimeout, program.WaitMax},
		)
	}
	var advice, sentences []string
	for _, w := range waits {
		if w.value > w.awaited {
			advice = append(advice, adviseMillis(w.name, w.usual))
			sentences = append(sentences, fmt.Sprintf("%s is %v, so recovery can take longer than the run waits.", w.name, w.value))
		}
	}
	if advice == nil {
		return blameBug()
	}
	return blame{cause: CauseSettings, advice: advice, story: func() []string { return sentences }}
}

func clientWaits(scope string, c *config.Client) []wait {
	usual := config.DefaultProducer().Client
	return []wait{
		{scope + ".request.timeout.ms", c.RequestTimeout, usual.RequestTimeout, program.WaitMax},
		{scope + ".retry.backoff.ms", c.RetryBackoff, usual.RetryBackoff, pauseMax},
		{scope + ".retry.backoff.max.ms", c.RetryBackoffMax, usual.RetryBackoffMax, 2 * pauseMax},
		{scope + ".reconnect.backoff.ms", c.ReconnectBackoff, usual.ReconnectBackoff, pauseMax},
		{scope + ".reconnect.backoff.max.ms", c.ReconnectBackoffMax, usual.ReconnectBackoffMax, 2 * pauseMax},
	}
}
