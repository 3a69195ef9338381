package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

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

// CauseUnknown is the cause of an anomaly in an OpenRun that outlived its memory of events.
const CauseUnknown Cause = "unknown"

// outsideName is the machine that all outside clients connect from.
const outsideName = "client"

// OpenRun is a run without client programs: its owner drives the clock, and
// brings requests in from outside. Package live and the root package are built on it.
type OpenRun struct {
	World   *sim.World
	Network *netsim.Network
	Cluster *node.Cluster
	Nemesis *nemesis.Nemesis
	Outside *sim.Process // stands for all clients

	trial      *trial
	eventsLeft int
	requests   int32
}

// OpenOptions describe an OpenRun.
type OpenOptions struct {
	Seed    uint64
	Network netsim.Profile
	Hosting node.Hosting // zero if the clients use the simulated addresses
	Events  event.Sink
	// EventsMax bounds the events that are kept to judge replication and to explain anomalies.
	EventsMax int
}

// outside is the clients' machine. Faults can cut it off or pause it, but not end a real process.
type outside struct{ machine *sim.Machine }

func (o outside) Machine() *sim.Machine { return o.machine }
func (o outside) Crash() func()         { return func() {} }
func (o outside) Stop() func()          { return func() {} }
func (o outside) Duplicate() func()     { return func() {} }

// Open builds a scenario's cluster, which does not run yet.
func Open(s *scenario.Scenario, options OpenOptions) (*OpenRun, error) {
	world := sim.NewWorld(options.Seed)
	t := &trial{scenario: s, world: world, replication: checker.NewReplication(), chronicle: newChronicle(s.Topics)}
	r := &OpenRun{World: world, Network: netsim.New(world, options.Network), trial: t, eventsLeft: options.EventsMax}
	var hosting *node.Hosting
	if len(options.Hosting.Advertised) > 0 {
		hosting = &options.Hosting
		hosting.Gateway = outsideName
	}
	if s.Defect != "" {
		world.Switch(s.Defect)
	}
	var err error
	r.Cluster, err = node.NewCluster(world, r.Network, node.Options{
		Brokers: s.Cluster.Brokers, Controllers: s.Cluster.Controllers, Dedicated: s.Cluster.Dedicated, Racks: s.Cluster.Racks,
		Config: s.Broker, Hosting: hosting,
		Events: func(entry event.Entry) {
			r.observe(entry)
			options.Events(entry)
		},
	})
	if err != nil {
		return nil, err
	}
	stage := r.emptyStage()
	r.Outside = world.NewMachine(outsideName, stage.Racks[0]).Start("bridge")
	operator := world.NewMachine("operator", stage.Racks[0]).Start("operator")
	t.rig = &program.Rig{Scenario: s, Operator: &client.Host{Process: operator, Network: r.Network, Bootstrap: r.Cluster.Bootstrap()}}
	t.operator, err = newOperator(t.rig.Operator)
	r.Nemesis = nemesis.New(world, t.withRegistry(nemesis.Setting{
		Stage: stage, Network: r.Network, Cluster: r.Cluster, Operator: t.operator, Severity: s.Faults.Severity,
		Clients: []nemesis.Client{outside{machine: r.Outside.Machine()}},
	}))
	t.cluster, t.nemesis = r.Cluster, r.Nemesis
	return r, err
}

func (r *OpenRun) observe(entry event.Entry) {
	t := r.trial
	if r.eventsLeft > 0 {
		r.eventsLeft--
		// Causes rely on ids that rise across connections, but many real clients count afresh on each.
		if produced, ok := entry.Event.(event.Produced); ok {
			r.requests++
			produced.CorrelationID = r.requests
			entry.Event = produced
		}
		t.replication.Observe(entry)
		t.nemesis.Observe(entry)
		t.chronicle.observe(entry)
		return
	}
	t.nemesis.Observe(entry)
	switch entry.Event.(type) {
	case event.PartitionChanged, event.BrokerUnfenced, event.TopicDeleted:
		kept := len(t.chronicle.entries)
		t.chronicle.observe(entry)
		t.chronicle.entries = t.chronicle.entries[:kept]
	}
}

func (r *OpenRun) emptyStage() nemesis.Stage {
	stage := r.trial.scenario.Stage()
	stage.Clients, stage.Growable, stage.Groups, stage.Transactions = []string{outsideName}, "", true, true
	stage.Partitions, stage.Connector, stage.Sites = nil, false, nil
	return stage
}

// Stage is what faults can aim at now.
func (r *OpenRun) Stage() nemesis.Stage {
	stage := r.emptyStage()
	for _, state := range r.Partitions() {
		stage.Partitions = append(stage.Partitions, state.Partition)
	}
	return stage
}

// Partitions lists the state of each partition as the controller has decided it.
func (r *OpenRun) Partitions() []event.PartitionChanged { return r.Nemesis.Partitions() }

// Perform runs the world, as fast as it goes, until the task has returned. It may block on its process.
func (r *OpenRun) Perform(task func(*sim.Process)) {
	done, process := false, r.trial.operator.process
	process.Go(func() {
		task(process)
		done = true
	})
	for !done {
		sim.Assert(r.World.Step(), "a task waits only with a deadline")
	}
}

// Registries lists the addresses of the schema registry's servers, if there are any.
func (r *OpenRun) Registries() []netsim.Address { return r.trial.rig.Registry.Addresses() }

// RegistryLeader is the machine of the server that took over last.
func (r *OpenRun) RegistryLeader() string { return r.trial.rig.Registry.Leader() }

// RegistryRuns reports whether one of Registries has a process.
func (r *OpenRun) RegistryRuns(index int) bool { return r.trial.rig.Registry.Runs(index) }

// Boot starts the cluster and its schema registry, and creates the scenario's topics.
func (r *OpenRun) Boot() (err error) {
	r.Cluster.Start()
	r.Perform(func(*sim.Process) { err = r.createTopics() })
	r.World.RunFor(time.Second) // for every broker to hear of them
	return err
}

func (r *OpenRun) createTopics() error {
	t := r.trial
	if !t.await(t.deadline(), r.isWhole) {
		return errors.New("the brokers did not come up")
	}
	for _, topic := range t.scenario.Topics {
		if err := t.operator.admin.CreateTopics(client.NewTopic{
			Name: topic.Name, Partitions: int32(topic.Partitions), ReplicationFactor: int16(topic.Replicas), Settings: topic.Settings,
		}); err != nil {
			return fmt.Errorf("topic %s could not be created: %w", topic.Name, err)
		}
	}
	return t.rig.Registry.Start(t.deadline())
}

// isWhole reports whether every broker serves and every replica is in sync.
func (r *OpenRun) isWhole() bool {
	return !slices.ContainsFunc(r.Cluster.Nodes(), func(n *node.Node) bool { return n.IsBroker() && !r.Nemesis.Serving(n.ID()) }) &&
		!slices.ContainsFunc(r.Partitions(), isUnderReplicated)
}

func isUnderReplicated(p event.PartitionChanged) bool {
	return p.Leader == event.NoLeader || len(p.ISR) < len(p.Replicas)
}

// Settle heals every fault, and runs the world until the cluster is whole or clearly will not be.
func (r *OpenRun) Settle() {
	t := r.trial
	r.Nemesis.Heal()
	r.Perform(func(operator *sim.Process) {
		if len(r.Nemesis.Strikes()) > 0 { // a fault that has just struck does not show yet
			operator.Sleep(min(t.scenario.Broker.SilenceMax(), time.Hour) + time.Second)
		}
		operator.Sleep(time.Second)
		deadline := t.deadline()
		t.operator.finish(deadline)
		t.await(deadline, r.isWhole)
	})
	t.unhealed = slices.DeleteFunc(r.Partitions(), func(p event.PartitionChanged) bool { return !isUnderReplicated(p) })
}

// Judge checks what the recorder holds, and all that the brokers did. Nothing may be recorded afterwards.
func (r *OpenRun) Judge(recorder *history.Recorder) Result {
	t := r.trial
	t.recorder = recorder
	verdict := checker.Check(recorder.Finish())
	counts := verdict.Counts
	notes := noteUncommittedReads(verdict.Anomalies)
	verdict.Anomalies = slices.DeleteFunc(verdict.Anomalies, isUncommittedRead)
	findings := append(t.findings(slices.Concat(verdict.Anomalies, t.replication.Anomalies())), notes...)
	result := Result{
		Records:      Records{Acked: counts.SendsOK, Failed: counts.SendsFail, Unknown: counts.SendsInfo, Read: counts.RecordsRead},
		Inconclusive: cmp.Or(verdict.Inconclusive, t.replication.Inconclusive()),
		Findings:     findings,
		Simulated:    r.World.Now(), Faults: r.Nemesis.Strikes(), Marks: t.chronicle.marks,
	}
	for i := range result.Findings {
		if finding := &result.Findings[i]; finding.Cause == CauseBug && r.eventsLeft == 0 {
			finding.Cause = CauseUnknown
		}
	}
	return result
}

// isUncommittedRead reports whether only read_uncommitted consumers saw an aborted record.
func isUncommittedRead(a checker.Anomaly) bool {
	return a.Kind == checker.AbortedRead && a.Witness[0].Isolation == history.ReadUncommitted && a.Witness[1].Outcome != history.Fail
}

// noteUncommittedReads tells of those without failing the run: on the wire, an
// application's mistake looks the same as a person's look at the whole log.
func noteUncommittedReads(anomalies []checker.Anomaly) []Finding {
	reads := slices.DeleteFunc(slices.Clone(anomalies), func(a checker.Anomaly) bool { return !isUncommittedRead(a) })
	if len(reads) == 0 {
		return nil
	}
	return []Finding{{
		Kind: string(checker.AbortedRead), Count: len(reads), Cause: CauseSettings, Witness: reads[0].String(),
		Advice: []string{"consumer.isolation.level=read_committed"}, Allowed: true,
	}}
}
