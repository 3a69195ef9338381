package connect

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect/internal/balance"
	"github.com/kafsim/kafsim/node/connect/internal/rpc"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
	"github.com/kafsim/kafsim/sim"
)

const (
	// DefaultPort is where a worker takes requests, unless told otherwise.
	DefaultPort = 8083

	retryPause = 100 * time.Millisecond
	// requestTimeout bounds a request to a worker, and each write that it makes for one.
	requestTimeout = 30 * time.Second
)

// WorkerOptions describe one worker.
type WorkerOptions struct {
	Config *WorkerConfig
	// Name is the start of its clients' ids; without one, it is its machine's.
	Name string
	Port int // or DefaultPort
	// Connectors are configured by whichever worker leads, as MirrorMaker's are.
	Connectors []Settings
	// Observe, if set, is called as each task starts. The run's name is unique to the worker, and is its clients' id.
	Observe func(task TaskID, run string) Observer
}

// Worker is one member of a Connect cluster.
type Worker struct {
	options WorkerOptions
	config  *WorkerConfig
	host    *client.Host
	process *sim.Process
	address netsim.Address

	admin                           *client.Admin
	party                           *client.Party
	configLog, offsetLog, statusLog *topiclog.Log
	offsetProducer, statusProducer  *client.Producer

	configs      configs
	offsets      offsets
	statuses     statuses
	unpublished  []client.Record
	statusQueued sim.Signal

	assignment assignment
	rejoinAt   time.Duration
	balance    balance.Incremental[TaskID]
	writer     configWriter
	runs       []*run
	started    map[TaskID]int

	changed  sim.Signal
	dirty    bool // something has changed since the last look
	stopping bool
}

// NewWorker returns a worker that does nothing until Run.
func NewWorker(host *client.Host, options WorkerOptions) (*Worker, error) {
	if host == nil || host.Process == nil || options.Config == nil || options.Config.key == nil || options.Config.value == nil {
		return nil, errors.New("a worker needs a Host, and a Config that ReadWorker has read without a mistake")
	}
	machine := host.Process.Machine().Name()
	options.Name = cmp.Or(options.Name, machine)
	return &Worker{
		options: options, config: options.Config, host: host, process: host.Process,
		address: netsim.Address{Host: machine, Port: cmp.Or(options.Port, DefaultPort)},
		configs: configs{connectors: map[string]*configured{}}, offsets: offsets{}, statuses: statuses{}, started: map[TaskID]int{},
		balance: balance.Incremental[TaskID]{Delay: options.Config.RebalanceDelay},
	}, nil
}

// Address is where the worker takes the requests of a Client.
func (w *Worker) Address() netsim.Address { return w.address }

// Stop has Run stop the tasks, leave the group and return. It does not block.
func (w *Worker) Stop() {
	w.stopping = true
	w.wake()
}

// Run blocks the calling task for the worker's life. It waits for brokers that
// are out of reach, and fails only if they refuse its topics or its settings are invalid.
func (w *Worker) Run() error {
	if err := w.open(); err != nil {
		return fmt.Errorf("the worker %s cannot start: %w", w.options.Name, err)
	}
	w.process.Go(w.sendStatuses)
	rpc.Serve(w.process, w.host.Network, w.address.Port, w.handle)
	for !w.stopping {
		w.dirty = false
		w.tick()
		w.process.Await(&w.changed, w.rejoinAt, func() bool { return w.dirty })
	}
	w.host.Network.StopListening(w.process, w.address.Port)
	w.stopRuns(func(*run) bool { return true })
	w.party.Close()
	w.writer.resign()
	for _, log := range []*topiclog.Log{w.configLog, w.offsetLog, w.statusLog} {
		log.Close()
	}
	w.admin.Close()
	_ = w.offsetProducer.Close(0) // the tasks have waited for their offsets
	_ = w.statusProducer.Close(w.config.shutdownTimeout)
	return nil
}

func (w *Worker) wake() {
	w.dirty = true
	w.changed.Notify()
}

func (w *Worker) open() error {
	c := w.config
	var errs [7]error
	w.admin, errs[0] = client.NewAdmin(w.host, w.producerFor("admin").Client, c.producer.RequestTimeout)
	if errs[0] != nil {
		return errs[0]
	}
	for _, topic := range []client.NewTopic{c.OffsetTopic, c.StatusTopic, c.ConfigTopic} {
		if err := w.ensure(topic); err != nil {
			return err
		}
	}
	follow := func(topic client.NewTopic, role string, apply func(client.ConsumerRecord)) (*topiclog.Log, error) {
		settings := c.consumer
		settings.ClientID = w.options.Name + "/" + role
		return topiclog.Follow(w.host, settings, topic.Name, apply)
	}
	w.offsetLog, errs[1] = follow(c.OffsetTopic, "offsets", w.offsets.apply)
	w.statusLog, errs[2] = follow(c.StatusTopic, "statuses", w.statuses.apply)
	w.configLog, errs[3] = follow(c.ConfigTopic, "configs", w.applyConfig)
	w.offsetProducer, errs[4] = client.NewProducer(w.host, w.producerFor("offsets"))
	w.statusProducer, errs[5] = client.NewProducer(w.host, w.producerFor("statuses"))
	w.party, errs[6] = client.NewParty(w.host, w.producerFor("group").Client, client.PartyOptions{
		Group: c.Group, ProtocolType: "connect", Protocol: c.protocol(), OnChange: w.wake,
		SessionTimeout: c.SessionTimeout, HeartbeatInterval: c.heartbeatInterval, RebalanceTimeout: c.rebalanceTimeout,
	})
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	for !w.stopping && w.configLog.ReadToEnd(c.syncTimeout) != nil {
		w.process.Sleep(retryPause)
	}
	return nil
}

// ensure gives up on a topic only if the brokers refuse it for long.
func (w *Worker) ensure(topic client.NewTopic) error {
	for deadline := w.process.Deadline(time.Minute); !w.stopping; w.process.Sleep(10 * retryPause) {
		err := topiclog.Ensure(w.admin, topic)
		if refusal, ok := errors.AsType[*kerr.Error](err); err == nil || ok && !refusal.Retriable && w.process.Now() >= deadline {
			return err
		}
	}
	return nil
}

func (w *Worker) producerFor(role string) config.Producer {
	settings := w.config.producer
	settings.ClientID = w.options.Name + "/" + role
	return settings
}

func (w *Worker) applyConfig(record client.ConsumerRecord) {
	w.configs.apply(record)
	w.wake()
	for _, r := range w.runs {
		r.changed.Notify()
	}
}
