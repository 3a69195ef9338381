package connect

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

// run is one life of a connector or a task on a worker.
type run struct {
	Context
	worker   *Worker
	config   *ConnectorConfig
	name     string
	observer Observer
	random   *sim.Rand

	settingsAt int64 // where in the config topic its settings were written
	restartAt  int64 // and the latest request to restart that it has outlived
	state      State
	trace      string
	ended      bool
	abandoned  bool     // it did not stop in time
	hangUps    []func() // close its clients at once
}

func (w *Worker) start(id TaskID) {
	settings, at := w.configs.job(id)
	if settings == nil {
		return
	}
	r := &run{
		Context: Context{ID: id, Settings: settings, Host: w.host}, worker: w, observer: NoObserver{}, state: Unassigned,
		name: w.options.Name + "/" + id.String(), settingsAt: at, restartAt: w.configs.of(id.Connector).restartAt,
	}
	if w.started[id]++; w.started[id] > 1 {
		r.name += "#" + strconv.Itoa(w.started[id])
	}
	r.random = w.process.Rand(r.name)
	w.runs = append(w.runs, r)
	w.process.Go(func() { r.end(r.live()) })
}

func (r *run) live() error {
	w, reader := r.worker, r.Settings.Reader()
	if r.config = w.config.ReadConnector(reader); reader.Err() != nil {
		return reader.Err()
	}
	if r.ID.Index == noTask {
		return r.runConnector()
	}
	if w.options.Observe != nil {
		r.observer = w.options.Observe(r.ID, r.name)
	}
	if r.config.Plugin.NewSink != nil {
		return r.runSink()
	}
	return r.runSource()
}

func (r *run) end(err error) {
	r.hangUp()
	r.observer.Ended(err)
	if err != nil && !r.stopping {
		r.trace = err.Error()
		r.report(Failed)
	}
	r.ended = true
	r.worker.wake()
}

func (r *run) hangUp() {
	for _, hangUp := range r.hangUps {
		hangUp()
	}
	r.hangUps = nil
}

func (r *run) report(state State) {
	if state != r.state && !r.abandoned {
		r.state = state
		r.worker.publish(r.ID, state, r.trace)
	}
}

func (r *run) paused() bool { return r.worker.configs.of(r.ID.Connector).paused }

// reportTarget says that the run does as it is told, and returns whether that is to pause.
func (r *run) reportTarget() (paused bool) {
	if paused = r.paused(); paused {
		r.report(Paused)
	} else {
		r.report(Running)
	}
	return paused
}

// outdated reports whether the run has to stop: it is another's now, has new settings, or is to restart.
func (r *run) outdated() bool {
	w := r.worker
	connector := w.configs.of(r.ID.Connector)
	asked := connector.restartAt != r.restartAt && (r.ID.Index == noTask || connector.restart.IncludeTasks) &&
		(r.state == Failed || !connector.restart.OnlyFailed)
	r.restartAt = connector.restartAt
	settings, at := w.configs.job(r.ID)
	return asked || settings == nil || at != r.settingsAt || !slices.Contains(w.assignment.Jobs, r.ID)
}

// stopRuns gives some runs task.shutdown.graceful.timeout.ms to stop, and then closes their clients.
func (w *Worker) stopRuns(chosen func(*run) bool) {
	var stopping []*run
	w.runs = slices.DeleteFunc(w.runs, func(r *run) bool {
		if r.stopping = chosen(r); r.stopping {
			stopping = append(stopping, r)
			r.changed.Notify()
		}
		return r.stopping
	})
	w.process.Await(&w.changed, w.process.Deadline(w.config.shutdownTimeout), func() bool {
		return !slices.ContainsFunc(stopping, func(r *run) bool { return !r.ended })
	})
	for _, r := range stopping {
		r.abandoned = true
		r.hangUp()
		if known := w.statuses.of(r.ID); known.Worker == w.address.String() || known.Generation < w.party.Generation() {
			w.publish(r.ID, Unassigned, "")
		}
	}
}

// newProducer returns the producer of a task, which is closed when that ends or is abandoned.
func (r *run) newProducer(transactionalID string) (*client.Producer, error) {
	if r.abandoned {
		return nil, client.ErrClosed
	}
	settings := r.config.Producer
	settings.ClientID, settings.TransactionalID = r.name, transactionalID
	settings.Idempotence = settings.Idempotence || transactionalID != ""
	producer, err := client.NewProducer(r.Host, settings)
	if err == nil {
		r.hangUps = append(r.hangUps, func() { _ = producer.Close(0) }) // each send is told its outcome
	}
	return producer, err
}

// convert repeats a conversion that fails with ErrRetriable, for errors.retry.timeout.
func (r *run) convert(attempt func() error) error {
	const delayFirst = 300 * time.Millisecond
	began, backoff := r.worker.process.Now(), wire.Backoff{First: min(delayFirst, r.config.retryDelayMax), Max: r.config.retryDelayMax}
	for failures := 0; ; failures++ {
		err := attempt()
		spent := r.config.retryTimeout >= 0 && r.worker.process.Now()-began >= r.config.retryTimeout
		if err == nil || !errors.Is(err, ErrRetriable) || spent {
			return err
		}
		if !r.Sleep(backoff.After(failures, r.random)) {
			return errStopped
		}
	}
}

// errStopped ends the work of a run that has been told to stop.
var errStopped = errors.New("the task was stopped")

// runConnector keeps the tasks in the config topic as the connector wants them.
func (r *run) runConnector() (err error) {
	var connector Connector = evenSplit{}
	if create := r.config.Plugin.NewConnector; create != nil {
		if connector, err = create(&r.Context); err != nil {
			return err
		}
	}
	defer connector.Stop()
	for !r.stopping {
		paused := r.reportTarget()
		r.reconfigure = false
		tasks, err := connector.Tasks(r.config.TasksMax)
		if len(tasks) > r.config.TasksMax {
			return errors.New("the connector has made more tasks than tasks.max")
		}
		tasks = slices.Clone(tasks)
		for i := range tasks {
			tasks[i] = r.Settings.With(tasks[i])
		}
		settled := func() bool { return r.worker.configs.of(r.ID.Connector).hasTasks(tasks) }
		if err == nil && !settled() {
			err = r.worker.handle(request{Verb: verbTasks, Name: r.ID.Connector, Tasks: tasks}).err()
		}
		if err != nil || !settled() {
			r.Sleep(10 * retryPause)
			continue
		}
		r.await(sim.Never, func() bool { return r.stopping || r.reconfigure || paused != r.paused() || !settled() })
	}
	return nil
}

// evenSplit is the Connector of a plugin that has none.
type evenSplit struct{}

func (evenSplit) Tasks(tasksMax int) ([]Settings, error) { return make([]Settings, tasksMax), nil }

func (evenSplit) Stop() {}
