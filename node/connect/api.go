package connect

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect/internal/rpc"
)

// A Client's calls may fail with these, wrapped.
var (
	// ErrNotFound means that there is no connector of that name.
	ErrNotFound = errors.New("there is no such connector")
	// ErrInvalid means that a connector's settings were refused.
	ErrInvalid = errors.New("the connector's settings are invalid")
	// ErrUnavailable means that the group is rebalancing, or that a worker or
	// Kafka is out of reach. The request may take effect all the same.
	ErrUnavailable = errors.New("the Connect cluster is unavailable")
)

type verb uint8

const (
	verbList verb = iota
	verbStatus
	verbPut
	verbDelete
	verbPause
	verbResume
	verbRestart
	verbTasks // from a connector's worker
	verbFence // from an exactly-once task's worker
)

type request struct {
	Verb      verb
	Name      string
	Settings  Settings   `json:",omitempty"`
	Tasks     []Settings `json:",omitempty"`
	Restart   Restart
	Forwarded bool
}

type response struct {
	Names   []string `json:",omitempty"`
	Status  ConnectorStatus
	Refusal int // 1 and up for the refusals; zero for success
	Reason  string
}

func refusals() []error { return []error{ErrNotFound, ErrInvalid, ErrUnavailable} }

func refuse(refusal error, reason string) response {
	return response{Refusal: 1 + slices.Index(refusals(), refusal), Reason: reason}
}

func outcome(err error) response {
	if err == nil {
		return response{}
	}
	return refuse(ErrUnavailable, err.Error())
}

func (r response) err() error {
	if r.Refusal == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", refusals()[r.Refusal-1], r.Reason)
}

// Client makes the requests of Connect's REST API to one worker. Its calls block.
type Client struct {
	host   *client.Host
	worker netsim.Address
}

// NewClient returns a client of the worker at the address, for the tasks of the host's process.
func NewClient(host *client.Host, worker netsim.Address) Client { return Client{host, worker} }

// Connectors lists the names of all connectors.
func (c Client) Connectors() ([]string, error) {
	r := c.call(request{Verb: verbList})
	return r.Names, r.err()
}

// Status is what the worker has read of a connector in the status topic.
func (c Client) Status(name string) (ConnectorStatus, error) {
	r := c.call(request{Verb: verbStatus, Name: name})
	return r.Status, r.err()
}

// Put creates the connector that the settings name, or changes it.
func (c Client) Put(settings Settings) error {
	return c.call(request{Verb: verbPut, Name: settings["name"], Settings: settings}).err()
}

// Delete removes a connector. Its offsets stay.
func (c Client) Delete(name string) error { return c.call(request{Verb: verbDelete, Name: name}).err() }

// Pause has a connector's tasks rest, soon.
func (c Client) Pause(name string) error { return c.call(request{Verb: verbPause, Name: name}).err() }

// Resume undoes Pause.
func (c Client) Resume(name string) error { return c.call(request{Verb: verbResume, Name: name}).err() }

// Restart has a connector started anew, soon. Nothing else revives one that has failed, or its tasks.
func (c Client) Restart(name string, what Restart) error {
	return c.call(request{Verb: verbRestart, Name: name, Restart: what}).err()
}

func (c Client) call(r request) response {
	if !c.host.Process.InTask() {
		return outcome(client.ErrNotInTask)
	}
	connection := rpc.Client[request, response]{Process: c.host.Process, Network: c.host.Network, Address: c.worker}
	defer connection.Close()
	answer, err := connection.Call(r, requestTimeout)
	if err != nil {
		return outcome(err)
	}
	return answer
}

// handle answers from what the worker has read, and passes all writes on to the leader.
func (w *Worker) handle(r request) response {
	connector := w.configs.of(r.Name)
	switch {
	case r.Verb == verbList:
		return response{Names: w.configs.names()}
	case r.Verb == verbStatus && connector.settings == nil:
		return refuse(ErrNotFound, r.Name)
	case r.Verb == verbStatus:
		status := ConnectorStatus{Connector: w.statuses.of(TaskID{r.Name, noTask})}
		for index := range connector.tasks {
			status.Tasks = append(status.Tasks, w.statuses.of(TaskID{r.Name, index}))
		}
		return response{Status: status}
	case r.Verb == verbPut:
		reader := r.Settings.Reader()
		if w.config.ReadConnector(reader); reader.Err() != nil {
			return refuse(ErrInvalid, reader.Err().Error())
		}
	}
	switch {
	case w.leads():
		return w.decide(r)
	case r.Forwarded || w.assignment.Leader == netsim.Address{}:
		return refuse(ErrUnavailable, "the group is rebalancing")
	}
	r.Forwarded = true
	return Client{w.host, w.assignment.Leader}.call(r)
}

// decide carries a request out as the leader, on all that the config topic holds.
func (w *Worker) decide(r request) response {
	defer w.writer.lock(w.process)()
	if err := w.claim(); err != nil {
		return outcome(err)
	}
	switch connector := w.configs.of(r.Name); {
	case r.Verb == verbPut && maps.Equal(connector.settings, r.Settings), r.Verb == verbTasks && connector.hasTasks(r.Tasks):
		return response{}
	case r.Verb == verbPut:
		return outcome(w.write(change{keyConnector + r.Name, &configValue{Properties: r.Settings}}))
	case connector.settings == nil:
		return refuse(ErrNotFound, r.Name)
	case r.Verb == verbDelete:
		return outcome(w.write(change{key: keyConnector + r.Name}, change{key: keyTarget + r.Name}))
	case r.Verb == verbPause:
		return outcome(w.write(change{keyTarget + r.Name, &configValue{State: string(Paused)}}))
	case r.Verb == verbResume:
		return outcome(w.write(change{keyTarget + r.Name, &configValue{State: "STARTED"}}))
	case r.Verb == verbRestart:
		return outcome(w.write(change{keyRestart + r.Name, &configValue{Restart: r.Restart}}))
	case r.Verb == verbTasks:
		return outcome(w.writeTasks(r.Name, r.Tasks))
	default:
		return outcome(w.fenceTasks(r.Name))
	}
}
