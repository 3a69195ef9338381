// Package program holds the applications that run against a simulated cluster,
// and record what they do in a history.
package program

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// retryPause is how long an application waits before it tries a failed call again.
const retryPause = 100 * time.Millisecond

// WaitMax is the most that a deadline allows for any one timeout, since some mean "forever".
const WaitMax = time.Hour

// Program leads the clients through a run. Its methods block, in a task of the operator.
type Program interface {
	// Prepare starts the clients, and returns when they are ready for faults.
	Prepare(deadline time.Duration) error
	// Offer runs the traffic, and returns at the end.
	Offer(end time.Duration)
	// Settle follows the healing: it lets open work end, and has the cluster show progress.
	Settle(deadline time.Duration)
	// ReadAll is the final read.
	ReadAll(deadline time.Duration)
}

// New returns the program that the rig's scenario names.
func New(rig *Rig) (Program, error) {
	switch program := rig.Scenario.Workload.Program; program {
	case scenario.Queue:
		return newQueue(rig), nil
	case scenario.Group:
		return newGroup(rig), nil
	case scenario.Txn, scenario.ExactlyOnce, scenario.Bank:
		return newTransactional(rig), nil
	case scenario.Compaction, scenario.Retention:
		return newLifecycle(rig), nil
	case scenario.Streams:
		return newForum(rig), nil
	case scenario.KSQL:
		return newScripted(rig)
	case scenario.SchemaRegistry:
		return newEvolution(rig), nil
	case scenario.ConnectSource:
		return newSource(rig), nil
	case scenario.ConnectSink:
		return newSink(rig), nil
	case scenario.Mirror:
		return newMirroring(rig)
	case scenario.Failover:
		return newFailover(rig)
	default:
		return nil, fmt.Errorf("there is no program %q", program)
	}
}

// Rig is what a program runs on.
type Rig struct {
	Scenario *scenario.Scenario
	// Consumer is the scenario's, with what this seed drew.
	Consumer config.Consumer
	Recorder *history.Recorder
	// Producers and Consumers are the client machines' applications. A program gives each its code.
	Producers, Consumers []*Application
	// Operator is out of the faults' reach.
	Operator *client.Host
	// Partitions lists those of the scenario's topics that exist now, oldest first. Do not modify it.
	Partitions func() []client.Partition
	Registry   *Registry
	// Workers run Kafka Connect or MirrorMaker, Database the outside system, and Wishes is what faults ask of the connector.
	Workers  []*Application
	Database *Application
	Wishes   Wishes
	// Site names the cluster if there are several. The first has the others Abroad, and can CutOff itself from them for good.
	Site   string
	Abroad []*Rig
	CutOff func()
	// Anomalies are those that the program's own checkers have found.
	Anomalies []checker.Anomaly
	// Doubt says why the run proves nothing, if the program knows of a reason.
	Doubt string
	// Trail is nil unless the program is a stream processor.
	Trail *Trail

	polled   func(*reader, []client.ConsumerRecord) // if set, it is shown every poll, and may block
	archive  *archive                               // nil unless the program is a stream processor
	frame    framing                                // if set, it shapes each record that a producer makes
	progress sim.Signal
	cohorts  []*cohort // the consumer groups
}

// await blocks a task until the condition holds or the deadline passes, and
// reports whether it holds. Whoever changes what it looks at must call announce.
func (r *Rig) await(process *sim.Process, deadline time.Duration, condition func() bool) bool {
	return process.Await(&r.progress, deadline, condition)
}

// Cast gives an application the part that its machine's name says.
func (r *Rig) Cast(name string, application *Application) {
	switch role, _, _ := strings.Cut(name, "-"); role {
	case "producer":
		r.Producers = append(r.Producers, application)
	case "worker":
		r.Workers = append(r.Workers, application)
	case scenario.Database:
		r.Database = application
	default:
		r.Consumers = append(r.Consumers, application)
	}
}

func (r *Rig) hasTopic(name string) bool {
	return slices.ContainsFunc(r.Scenario.Topics, func(topic scenario.Topic) bool { return topic.Name == name })
}

// Report adds anomalies to the verdict.
func (r *Rig) Report(anomalies ...checker.Anomaly) { r.Anomalies = append(r.Anomalies, anomalies...) }

func (r *Rig) doubt(format string, details ...any) {
	r.Doubt = cmp.Or(r.Doubt, fmt.Sprintf(format, details...))
}

func (r *Rig) announce() { r.progress.Notify() }

// must is for the calls that fail only if the program misuses a client.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
