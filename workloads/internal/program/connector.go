package program

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/outside"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Courier is a Program that has records copied from one system to another.
type Courier interface {
	// Routes is for the time after the run.
	Routes() []*transfer.Route
	// Failure is the latest that ended a task or a worker, or nil.
	Failure() error
}

// Wishes is what the faults ask of the connector. The operator carries it out as
// soon as the workers allow. It implements nemesis.Connector.
type Wishes struct {
	pauses     int
	everPaused bool
	restart    bool
	tasksMax   int // zero if it is as wished
}

// Pause has the connector rest until resume is called.
func (w *Wishes) Pause() (resume func()) {
	w.pauses, w.everPaused = w.pauses+1, true
	return func() { w.pauses-- }
}

// Restart has the connector and its tasks started anew.
func (w *Wishes) Restart() { w.restart = true }

// Rescale has tasks.max changed.
func (w *Wishes) Rescale(random *sim.Rand) { w.tasksMax = 1 + random.Int(4) }

// installation is what a source and a sink have in common: workers, one connector and the outside system.
type installation struct {
	*crew
	scenario.Connect
	system  outside.System
	serving *sim.Process // the database's latest
	route   transfer.Route
	tail    *tail
	audit   *audit
}

func newInstallation(rig *Rig) *installation {
	c := rig.Scenario.Connect
	return &installation{
		crew: newCrew(rig, c.Worker), Connect: c, tail: newTail(rig, rig.Consumers), audit: newAudit(rig),
		route: transfer.Route{Name: "the connector " + c.Connector.Name, Once: rig.Scenario.Workload.Promise == scenario.Once, Ordered: !rig.Scenario.Workload.Unordered},
	}
}

func (n *installation) Routes() []*transfer.Route { return []*transfer.Route{&n.route} }

func (n *installation) Failure() error { return n.failure }

// install returns once the connector's tasks run. The database's instances do some work beside serving.
func (n *installation) install(deadline time.Duration, observe func(i *instance, task connect.TaskID, run string) connect.Observer, work func(*instance)) error {
	n.tail.start()
	n.rig.Database.launch(func(i *instance) {
		if i != i.application.current { // it became a zombie before it could begin
			return
		}
		if n.serving != nil { // a zombie keeps only the connections that it has
			i.host.Network.StopListening(n.serving, outside.Port)
		}
		n.serving = i.process
		n.system.Serve(i.process, i.host.Network)
		work(i)
		i.await(func() bool { return false })
	})
	for _, application := range n.rig.Workers {
		application.launch(func(i *instance) {
			worker, err := connect.NewWorker(i.host, connect.WorkerOptions{
				Config: n.Worker, Name: i.name, Port: portOf(i), Observe: func(task connect.TaskID, run string) connect.Observer { return observe(i, task, run) },
			})
			must(err)
			n.enlist(i, worker)
			i.onStop = worker.Stop
			n.failure = cmp.Or(worker.Run(), n.failure)
		})
	}
	if !n.rig.retry(deadline, func() bool { return n.failure != nil || n.ask(n.putAndVerify) == nil }) || n.failure != nil {
		return n.unready()
	}
	n.tend(n.grantWishes)
	return nil
}

func (n *installation) unready() error {
	return fmt.Errorf("%s did not work, even without faults: %w", n.route.Name, cmp.Or(n.failure, client.ErrTimedOut))
}

func (n *installation) putAndVerify(api connect.Client) error {
	if err := api.Put(n.ConnectorSettings()); err != nil {
		return err
	}
	status, err := api.Status(n.Connector.Name)
	if err == nil && (len(status.Tasks) == 0 || slices.ContainsFunc(status.Tasks, func(task connect.Status) bool { return task.State != connect.Running })) {
		return errors.New("some tasks do not run yet")
	}
	return err
}

func (n *installation) grantWishes() {
	w, name := &n.rig.Wishes, n.Connector.Name
	if w.restart {
		w.restart = n.ask(func(api connect.Client) error { return api.Restart(name, connect.Restart{IncludeTasks: true}) }) != nil
	}
	if count := w.tasksMax; count != 0 {
		settings := n.ConnectorSettings().With(connect.Settings{"tasks.max": strconv.Itoa(count)})
		if n.ask(func(api connect.Client) error { return api.Put(settings) }) == nil && w.tasksMax == count {
			w.tasksMax = 0
		}
	}
	if !w.everPaused {
		return
	}
	// A request that had no answer may take effect at any time, so the status is watched for good.
	_ = n.ask(func(api connect.Client) error { // what fails is tried again
		switch status, err := api.Status(name); {
		case w.pauses > 0 && status.Has(connect.Running):
			return api.Pause(name)
		case w.pauses == 0 && status.Has(connect.Paused):
			return api.Resume(name)
		default:
			return err
		}
	})
}

// finish waits until the work is done, and then stops the workers.
func (n *installation) finish(deadline time.Duration, done func() bool) {
	if deadline += n.patience(); !n.rig.retry(deadline, done) {
		n.route.StuckAt = deadline
	}
	n.rig.dismissWorkers()
}

// readTopics leaves the route stuck if it cannot get to their ends.
func (n *installation) readTopics(deadline time.Duration, wanted func(topic string) bool) []transfer.Log {
	v := newInventory(n.rig, wanted, func(_, value []byte, _ []client.Header) uint64 { return fingerprintOf(value) })
	defer v.close()
	if !v.catchUp(deadline) {
		n.route.StuckAt = deadline
	}
	return v.logs(func(client.Partition) bool { return true })
}

func (n *installation) readOutside() (logs []transfer.Log) {
	for _, stream := range n.Outside.Streams {
		log := transfer.Log{Stream: outsideStream(stream)}
		for _, row := range n.system.Rows(stream) {
			log.Entries = append(log.Entries, transfer.Entry{Position: row.Position, Fingerprint: fingerprintOf([]byte(row.Text))})
		}
		logs = append(logs, log)
	}
	return logs
}

func outsideStream(stream outside.Stream) transfer.Stream {
	if stream.IsFile {
		return transfer.Stream{Outside: "the file " + stream.Name}
	}
	return transfer.Stream{Outside: "the table " + stream.Name}
}

// numberedText makes some filler unique, and keeps its length.
func numberedText(number history.RecordID, filler []byte) []byte {
	text := append(strconv.AppendInt(append(make([]byte, 0, len(filler)), '#'), int64(number), 10), ' ')
	return append(append(text, filler[min(len(text)+1, len(filler)):]...), ';')
}

// fingerprintOf finds a numberedText in whatever a converter has wrapped it in.
func fingerprintOf(data []byte) uint64 {
	_, text, _ := bytes.Cut(data, []byte("#"))
	if text, _, whole := bytes.Cut(text, []byte(";")); whole {
		return xxhash.Sum64(text)
	}
	return xxhash.Sum64(data)
}
