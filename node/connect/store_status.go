package connect

import (
	"encoding/json"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

// State is what a connector or a task is doing.
type State string

// The states.
const (
	Unassigned State = "UNASSIGNED"
	Running    State = "RUNNING"
	Paused     State = "PAUSED"
	Failed     State = "FAILED"
)

// Status is the latest word of a worker on a connector or a task. It outlives that worker.
type Status struct {
	State      State  `json:"state"`
	Trace      string `json:"trace,omitempty"` // why it failed
	Worker     string `json:"worker_id"`
	Generation int32  `json:"generation"`
}

// ConnectorStatus is the status of a Connector, and of each of its Tasks.
type ConnectorStatus struct {
	Connector Status
	Tasks     []Status
}

// Has reports whether the connector or any of its tasks is in the state.
func (c ConnectorStatus) Has(state State) bool {
	for _, task := range c.Tasks {
		if task.State == state {
			return true
		}
	}
	return c.Connector.State == state
}

// statuses is what a worker has read of the status topic, by key.
type statuses map[string]Status

func statusKey(id TaskID) string {
	if id.Index == noTask {
		return "status-connector-" + id.Connector
	}
	return "status-task-" + id.String()
}

// apply passes over the late word of an earlier owner.
func (s statuses) apply(record client.ConsumerRecord) {
	var status Status
	if record.Value == nil {
		delete(s, string(record.Key))
	} else if json.Unmarshal(record.Value, &status) == nil && status.Generation >= s[string(record.Key)].Generation {
		s[string(record.Key)] = status
	}
}

func (s statuses) of(id TaskID) Status {
	if status, known := s[statusKey(id)]; known {
		return status
	}
	return Status{State: Unassigned}
}

// publish queues a status. A task of its own sends it, since sending can block.
func (w *Worker) publish(id TaskID, state State, trace string) {
	status := Status{state, trace, w.address.String(), w.party.Generation()}
	w.unpublished = append(w.unpublished, client.Record{Topic: w.config.StatusTopic.Name, Key: []byte(statusKey(id)), Value: marshal(status)})
	w.statusQueued.Notify()
}

func (w *Worker) sendStatuses() {
	for w.process.Await(&w.statusQueued, sim.Never, func() bool { return len(w.unpublished) > 0 }) {
		_ = w.statusProducer.Send(w.unpublished[0], nil) // it gives up only once closed
		w.unpublished = w.unpublished[1:]
	}
}
