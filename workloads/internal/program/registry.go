package program

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/registry"
)

// Registry is the schema registry's servers, each under a supervisor. It may have none.
type Registry struct {
	Servers []*Application
	// Writes lists the versions that leaders have tried to store, for explaining anomalies.
	Writes []SchemaWrite

	rig     *Rig
	leader  string // the machine that took over last
	failure error  // the latest that ended a server
}

// SchemaWrite is one attempt to store a version.
type SchemaWrite struct {
	registry.Version
	Time   time.Duration
	Server string // an instance, such as "registry-2#3"
}

// NewRegistry gives each of the scenario's servers a machine. None runs yet.
func NewRegistry(rig *Rig) *Registry {
	r, stage, host := &Registry{rig: rig}, rig.Scenario.Stage(), rig.Operator
	for i, name := range stage.Registries {
		machine := host.Process.World().NewMachine(name, stage.Racks[i%len(stage.Racks)])
		r.Servers = append(r.Servers, NewApplication(rig, machine, host.Network, host.Bootstrap))
	}
	return r
}

// Addresses lists where the servers listen.
func (r *Registry) Addresses() (addresses []netsim.Address) {
	for _, server := range r.Servers {
		addresses = append(addresses, netsim.Address{Host: server.machine.Name(), Port: registry.Port})
	}
	return addresses
}

// Leader is the machine that took over last, which may have died since.
func (r *Registry) Leader() string { return r.leader }

// Runs reports whether a server has a process.
func (r *Registry) Runs(index int) bool { return r.Servers[index].current != nil }

// Start blocks the operator until a leader is elected and every server answers.
func (r *Registry) Start(deadline time.Duration) error {
	for _, server := range r.Servers {
		server.launch(r.serve)
	}
	operator := r.rig.Operator.Process
	for _, address := range r.Addresses() {
		r.rig.await(operator, deadline, func() bool { return r.leader != "" || r.failure != nil })
		err := r.failure
		if err == nil { // only the leader may deny a subject, so the answer shows that the server knows it
			_, err = registry.NewClient(r.rig.Operator, []netsim.Address{address}, deadline-operator.Now()).Versions("none")
		}
		if registry.CodeOf(err) != registry.SubjectNotFound {
			return fmt.Errorf("the schema registry did not come up, even without faults: %w", err)
		}
	}
	return nil
}

func (r *Registry) serve(i *instance) {
	settings := r.rig.Scenario.RegistrySettings()
	settings.Client.ClientID = i.name
	server, err := registry.NewServer(i.host, settings)
	must(err)
	server.OnWrite = func(v registry.Version) { r.Writes = append(r.Writes, SchemaWrite{v, i.process.Now(), i.name}) }
	server.OnLead = func() {
		r.leader = i.application.machine.Name()
		r.rig.announce()
	}
	i.onStop = server.Stop
	if err := server.Run(); err != nil {
		r.failure = err
	}
}

// restart kills every server, so that each has only the topic to go by.
func (r *Registry) restart() {
	for _, server := range r.Servers {
		server.Crash()()
	}
}

// client tries the servers in turn, from one that the instance draws.
func (r *Registry) client(i *instance) *registry.Client {
	addresses, settings := r.Addresses(), r.rig.Scenario.RegistrySettings()
	first := i.process.Rand(i.name + " registry").Int(len(addresses))
	return registry.NewClient(i.host, slices.Concat(addresses[first:], addresses[:first]), settings.Timeout*time.Duration(len(addresses)))
}
