package kafsim

import (
	"bytes"
	"context"
	"net"
	"time"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// T is one run of a test, and its cluster. It is a testing.TB whose failures kafsim
// catches, so that it can shrink them, and whose logs go to the run's journal.
//
// Any goroutine of the run may call its methods. Those that act on the cluster
// wait for the simulation, so tasks and the functions that kafsim calls back must not.
type T struct {
	*assertions
	trial *apptest.Trial
}

func newT(trial *apptest.Trial) *T { return &T{newAssertions(trial), trial} }

func (t *T) run(test func(*T)) {
	defer t.cleanUp()
	test(t)
	t.Finish()
}

// Seed is the run's seed. Draw the test's own data from it.
func (t *T) Seed() uint64 { return t.trial.Seed }

// Brokers lists the addresses to bootstrap from. Only kafsim's dialers reach them.
func (t *T) Brokers() []string { return t.trial.Brokers() }

// DialContext connects from the test's own machine, "client", which faults can cut off or pause but never crash.
func (t *T) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return t.trial.DialContext(ctx, network, address)
}

// Dial is DialContext without a context, as sarama wants it.
func (t *T) Dial(network, address string) (net.Conn, error) {
	return t.DialContext(context.Background(), network, address)
}

// Start runs an application on a machine of that name, under a supervisor. Its context
// ends when it must shut down, or has crashed. The supervisor starts it again after
// a fault, and a second after it returns an error. If it returns nil unasked, it is done.
func (t *T) Start(name string, main func(ctx context.Context, p *Process) error) {
	t.trial.Start(name, apptest.Code{Goroutine: func(ctx context.Context, p *apptest.Process) error { return main(ctx, &Process{p}) }})
}

// StartTask is Start for an application on kafsim's own clients, which it gives the host.
// The function is a task of the simulation: it starts no goroutine, and blocks only in those
// clients, in its Process, in an Effect and in host.Process.Sleep.
func (t *T) StartTask(name string, main func(ctx context.Context, p *Process, host *client.Host) error) {
	t.trial.Start(name, apptest.Code{Task: func(ctx context.Context, p *apptest.Process, host *client.Host) error {
		return main(ctx, &Process{p}, host)
	}})
}

// Produce hands a record to a producer that retries it through any fault, and writes it once. It does not wait for that.
func (t *T) Produce(topic string, key, value []byte) {
	t.trial.Produce(client.Record{Topic: topic, Key: bytes.Clone(key), Value: bytes.Clone(value)})
}

// Consume waits for what Produce was given, and returns the committed records of a topic, partition by partition.
func (t *T) Consume(topic string) []client.ConsumerRecord { return t.trial.Consume(topic) }

// Unleash lets the seed's faults strike from now on, for Options.Duration, and returns
// at once. Call it once the applications have been started and the effects declared.
func (t *T) Unleash() { t.trial.Unleash() }

// Fault is one fault, in the words of docs/faults.md.
type Fault struct {
	// Kind is what happens, such as "crash", "partition" or "zombie".
	Kind string
	// Target is to whom: an application, "node-2", "controller", "leader of orders-0" and so on.
	Target string
	// For is how long it lasts. Zero is until the next healing.
	For time.Duration

	// Some kinds take these too.
	Peers, Listener, Disk, Request, Path string
	Skew, Hold                           time.Duration
	DriftPPM                             int64
}

// Inject strikes now, even if that is more than Kafka promises to survive.
func (t *T) Inject(fault Fault) {
	t.trial.Inject(nemesis.Fault{
		Kind: nemesis.Kind(fault.Kind), Target: nemesis.Target(fault.Target), For: nemesis.Duration(fault.For),
		Peers: nemesis.Target(fault.Peers), Listener: fault.Listener, Disk: fault.Disk, Request: fault.Request, Path: fault.Path,
		Skew: nemesis.Duration(fault.Skew), Hold: nemesis.Duration(fault.Hold), DriftPPM: fault.DriftPPM,
	})
}

// Heal ends the faults that are in effect. Whatever they held down starts again.
func (t *T) Heal() { t.trial.Heal() }

// Await blocks until the condition holds. If it does not within Options.Patience after the
// seed's faults, the run fails: "waited in vain until", and then what. The condition runs in
// the outside world, so it may read what the applications change through Process.Outside.
func (t *T) Await(what string, condition func() bool) { t.trial.Await(what, condition) }

// Finish unleashes the faults if the test has not, waits for their end and heals everything.
// Then it waits for the expected effects and one quiet minute, and shuts the applications down.
// It follows the test function by itself. Call it to assert something about the end.
func (t *T) Finish() { t.trial.Finish() }
