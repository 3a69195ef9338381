package connect

import (
	"cmp"
	"errors"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

// configWriter is the leader's hold on the config topic.
type configWriter struct {
	producer *client.Producer // nil until it is claimed, and after any failure
	busy     bool
	freed    sim.Signal
}

// lock lets one request at a time read and write.
func (c *configWriter) lock(process *sim.Process) (unlock func()) {
	process.Await(&c.freed, sim.Never, func() bool { return !c.busy })
	c.busy = true
	return func() {
		c.busy = false
		c.freed.Notify()
	}
}

func (c *configWriter) resign() {
	if producer := c.producer; producer != nil {
		c.producer = nil
		_ = producer.Close(0) // whoever writes is told
	}
}

// change is a record for the config topic. Without a value it is a tombstone.
type change struct {
	key   string
	value *configValue
}

// takeOffice fences the previous leader, whose transaction may block all readers, and configures the fixed connectors.
func (w *Worker) takeOffice() {
	for w.leads() && !w.stopping {
		unlock := w.writer.lock(w.process)
		err := w.claim()
		unlock()
		for _, settings := range w.options.Connectors {
			if err == nil {
				err = w.decide(request{Verb: verbPut, Name: settings["name"], Settings: settings}).err()
			}
		}
		if err == nil {
			return
		}
		w.process.Sleep(10 * retryPause)
	}
}

// claim gives the leader a producer, and has it catch up. With exactly-once that
// producer fences every earlier leader (KIP-618).
func (w *Worker) claim() (err error) {
	if !w.leads() || w.stopping || w.party.Silence() > w.config.SessionTimeout {
		return errors.New("the worker no longer leads")
	}
	if w.writer.producer == nil {
		id := ""
		if w.config.fencesLeaders {
			id = "connect-cluster-" + w.config.Group
		}
		producer, err := w.takeOver(id)
		if err != nil {
			return err
		}
		w.writer.producer = producer
	}
	return w.configLog.ReadToEnd(w.config.syncTimeout)
}

// takeOver returns a producer that soon gives up. If it has a transactional id, it has fenced all others with that.
func (w *Worker) takeOver(transactionalID string) (*client.Producer, error) {
	settings := w.producerFor("leader")
	settings.TransactionalID, settings.Idempotence = transactionalID, transactionalID != ""
	settings.BlockMax = min(requestTimeout, 2*settings.RequestTimeout)
	settings.DeliveryTimeout = settings.Linger + 2*settings.RequestTimeout
	producer, err := client.NewProducer(w.host, settings)
	if err == nil && transactionalID != "" {
		if err = producer.InitTransactions(); err != nil {
			_ = producer.Close(0)
		}
	}
	return producer, err
}

// write returns once the leader has read the changes back.
func (w *Worker) write(changes ...change) (err error) {
	producer := w.writer.producer
	if producer == nil {
		return errors.New("the worker no longer leads")
	}
	finish := producer.Flush
	if w.config.fencesLeaders {
		err, finish = producer.BeginTransaction(), producer.CommitTransaction
	}
	var failure error
	for _, c := range changes {
		record := client.Record{Topic: w.config.ConfigTopic.Name, Key: []byte(c.key)}
		if c.value != nil {
			record.Value = marshal(c.value)
		}
		if err == nil {
			err = producer.Send(record, func(_ client.Receipt, err error) { failure = cmp.Or(failure, err) })
		}
	}
	if err == nil {
		err = finish()
	}
	if err = cmp.Or(err, failure); err != nil {
		w.writer.resign()
		w.process.Go(w.takeOffice)
		return err
	}
	return w.configLog.ReadToEnd(w.config.syncTimeout)
}

// writeTasks proposes the tasks, and then commits them all at once.
func (w *Worker) writeTasks(connector string, tasks []Settings) error {
	changes := make([]change, len(tasks))
	for index, settings := range tasks {
		changes[index] = change{keyTask + TaskID{connector, index}.String(), &configValue{Properties: settings}}
	}
	if err := w.write(changes...); err != nil {
		return err
	}
	return w.write(change{keyCommit + connector, &configValue{Tasks: new(len(tasks))}})
}

// fenceTasks fences the producers of a connector's previous tasks, whose sources
// the new ones may share out differently. The record that it writes lets those start.
func (w *Worker) fenceTasks(name string) error {
	connector := w.configs.of(name)
	tasksAt, count := connector.tasksAt, len(connector.tasks)
	if connector.fencedAt > tasksAt {
		return nil
	}
	if connector.fenced != 1 || count != 1 { // a lone task fences its predecessor itself
		for index := range min(connector.fenced, tasksMaxLimit) {
			producer, err := w.takeOver(w.config.TransactionalID(TaskID{name, index}))
			if err != nil {
				return err
			}
			_ = producer.Close(0) // it has sent nothing
		}
	}
	if err := w.configLog.ReadToEnd(w.config.syncTimeout); err != nil || connector.tasksAt != tasksAt {
		return cmp.Or(err, errors.New("the tasks have changed again"))
	}
	return w.write(change{keyFencing + name, &configValue{TaskCount: &count}})
}

// TransactionalID is that of an exactly-once source task.
func (c *WorkerConfig) TransactionalID(task TaskID) string { return c.Group + "-" + task.String() }
