package workloads

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/internal/program"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// stepsAtOneInstantMax is far more events than any real instant holds.
const stepsAtOneInstantMax = 1 << 22

// trial is one run in progress.
type trial struct {
	scenario    *scenario.Scenario
	world       *sim.World
	network     *netsim.Network
	cluster     *node.Cluster
	nemesis     *nemesis.Nemesis
	operator    *operator
	program     program.Program
	rig         *program.Rig
	recorder    *history.Recorder
	replication *checker.Replication
	chronicle   *chronicle
	abroad      []*trial // the further sites, at the first
	afterStep   func()   // nil unless the run is being recorded

	unhealed []event.PartitionChanged // partitions whose ISR was not whole in time
}

func newTrial(s *scenario.Scenario, stage nemesis.Stage, seed uint64) (*trial, error) {
	world := sim.NewWorld(seed)
	if s.Defect != "" {
		world.Switch(s.Defect)
	}
	t, err := newSite(s, stage, seed, netsim.New(world, netsim.Datacenter()), world, "")
	if err == nil {
		err = t.openSites(stage, seed)
	}
	if err == nil {
		t.program, err = program.New(t.rig)
	}
	return t, err
}

// newSite builds a cluster and its clients' machines, whose names all have the prefix.
func newSite(s *scenario.Scenario, stage nemesis.Stage, seed uint64, network *netsim.Network, world *sim.World, prefix string) (*trial, error) {
	t := &trial{
		scenario: s, world: world, network: network, recorder: history.NewRecorder(world.Now),
		replication: checker.NewReplication(), chronicle: newChronicle(s.Topics),
	}
	var err error
	t.cluster, err = node.NewCluster(world, network, node.Options{
		Brokers: s.Cluster.Brokers, Controllers: s.Cluster.Controllers, Dedicated: s.Cluster.Dedicated, Racks: s.Cluster.Racks,
		Prefix: prefix, Config: s.Broker, Events: t.observe,
	})
	if err != nil {
		return nil, err
	}
	bootstrap := t.cluster.Bootstrap()
	host := &client.Host{Process: world.NewMachine(prefix+"operator", stage.Racks[0]).Start("operator"), Network: network, Bootstrap: bootstrap}
	if t.operator, err = newOperator(host); err != nil {
		return nil, err
	}
	rig := &program.Rig{
		Scenario: s, Consumer: s.ConsumerFor(seed), Recorder: t.recorder, Operator: host,
		Partitions: func() []event.Partition { return t.chronicle.userPartitions },
	}
	setting := nemesis.Setting{Stage: stage, Network: network, Cluster: t.cluster, Operator: t.operator, Connector: &rig.Wishes, Severity: s.Faults.Severity}
	for i, name := range stage.Clients {
		application := program.NewApplication(rig, world.NewMachine(prefix+name, stage.Racks[i%len(stage.Racks)]), network, bootstrap)
		setting.Clients = append(setting.Clients, application)
		rig.Cast(name, application)
	}
	t.rig = rig
	t.nemesis = nemesis.New(world, t.withRegistry(setting))
	return t, nil
}

func (t *trial) observe(entry event.Entry) {
	t.replication.Observe(entry)
	t.nemesis.Observe(entry)
	t.chronicle.observe(entry)
	t.rig.ObserveGroups(entry)
	if compaction, ok := entry.Event.(event.LogCompacted); ok {
		t.rig.ObserveCompaction(compaction)
	}
	if trim, ok := entry.Event.(event.LogTrimmed); ok {
		t.recorder.Trimmed(entry.Node, trim)
	}
}

// play runs the world until the operator has led it through all phases.
func (t *trial) play(schedule nemesis.Schedule) (err error) {
	done := false
	for _, site := range t.sites() {
		site.cluster.Start()
	}
	t.operator.process.Go(func() {
		err = t.direct(schedule)
		done = true
	})
	for instant, steps := t.world.Now(), 0; !done; steps++ {
		sim.Assert(t.world.Step(), "the operator waits only with a deadline")
		if t.afterStep != nil {
			t.afterStep()
		}
		if t.world.Now() > instant {
			instant, steps = t.world.Now(), 0
		}
		if steps >= stepsAtOneInstantMax {
			panic(fmt.Sprintf("a livelock: the clock stands at %v", instant))
		}
	}
	return err
}

func (t *trial) direct(schedule nemesis.Schedule) error {
	if err := t.setUp(t.deadline()); err != nil {
		return err
	}
	duration := t.scenario.Workload.Duration
	t.nemesis.Play(schedule, duration)
	t.program.Offer(t.world.Deadline(duration))

	deadline := t.deadline()
	for _, site := range t.sites() {
		site.recorder.Heal(deadline)
	}
	t.atEachSite(func(site *trial) { site.operator.finish(deadline) })
	t.program.Settle(deadline)
	t.atEachSite(func(site *trial) {
		site.await(deadline, func() bool { return len(site.chronicle.underReplicated()) == 0 })
		site.unhealed = site.chronicle.underReplicated()
	})
	t.program.ReadAll(t.deadline())
	return nil
}

func (t *trial) setUp(deadline time.Duration) (err error) {
	if t.atEachSite(func(site *trial) { err = errors.Join(err, site.boot(deadline)) }); err != nil {
		return err
	}
	return t.program.Prepare(deadline)
}

// boot waits for a site's brokers, and creates its topics.
func (t *trial) boot(deadline time.Duration) error {
	if !t.await(deadline, func() bool { return t.chronicle.unfenced == t.scenario.Cluster.Brokers }) {
		return errors.New("the brokers did not come up, even without faults")
	}
	if !t.isActive() {
		return nil
	}
	for _, topic := range t.scenario.Topics {
		err := t.operator.admin.CreateTopics(client.NewTopic{
			Name: topic.Name, Partitions: int32(topic.Partitions), ReplicationFactor: int16(topic.Replicas), Settings: topic.Settings,
		})
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("the topic could not be created: %w", err)
		}
	}
	return t.rig.Registry.Start(deadline)
}

// withRegistry adds the machines of the schema registry, if there is one.
func (t *trial) withRegistry(setting nemesis.Setting) nemesis.Setting {
	t.rig.Registry = program.NewRegistry(t.rig)
	setting.RegistryLeader = t.rig.Registry.Leader
	for _, server := range t.rig.Registry.Servers {
		setting.Clients = append(setting.Clients, server)
	}
	return setting
}

// await blocks the operator until the cluster's state satisfies the condition, and reports whether it does.
func (t *trial) await(deadline time.Duration, condition func() bool) bool {
	return t.operator.process.Await(&t.chronicle.changed, deadline, condition)
}

// deadline bounds a phase without faults. It outlasts every timeout that may
// still be running, but counts one that means "forever" as an hour.
func (t *trial) deadline() time.Duration {
	s, bound := t.scenario, 5*time.Minute
	for _, timeout := range []time.Duration{
		s.Producer.DeliveryTimeout, s.Consumer.RequestTimeout,
		s.Broker.SilenceMax(), s.Broker.ReplicaSocketTimeout, s.Broker.ReplicaLagTimeMax, s.Broker.ReplicaFetchBackoff,
	} {
		bound += min(timeout, program.WaitMax)
	}
	return t.world.Deadline(bound)
}
