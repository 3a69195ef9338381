package realcluster

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/internal/kgoconfig"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/internal/franz"
	"github.com/kafsim/kafsim/workloads/live/realcluster/internal/clients"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// idLength gives 60 random bits, so a name that holds the id is this run's own.
const idLength = 12

const nameReplicas = "replication.factor"

var prefixPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)

// plan checks all that can be checked without the cluster, and chooses the names.
func plan(o Options) (*run, error) {
	s := *o.Scenario
	o.Prefix, o.FaultFor, o.FaultGap = cmp.Or(o.Prefix, DefaultPrefix), cmp.Or(o.FaultFor, DefaultFaultFor), cmp.Or(o.FaultGap, DefaultFaultGap)
	o.Patience = cmp.Or(o.Patience, time.Minute+min(s.Producer.DeliveryTimeout, time.Hour)+min(s.Consumer.SessionTimeout, time.Hour))
	switch {
	case !prefixPattern.MatchString(o.Prefix):
		return nil, fmt.Errorf("the prefix %.80q must be up to 100 letters, digits, dots, dashes and underscores, and start with a letter or digit", o.Prefix)
	case len(o.Faults) > 0 && o.FaultGap >= s.Workload.Duration:
		return nil, fmt.Errorf("the first fault would come after %v, but the traffic lasts only %v", o.FaultGap, s.Workload.Duration)
	}
	if err := admit(s.Workload); err != nil {
		return nil, err
	}
	connection, err := kgoconfig.Connection(o.Bootstrap, o.Connection)
	if err != nil {
		return nil, err
	}
	r := &run{Options: o, result: Result{ID: strings.ToLower(rand.Text()[:idLength]), Scenario: &s, Seed: o.Seed, Cluster: o.Bootstrap}}
	r.setup = clients.Setup{Scenario: &s, Seed: o.Seed, Namespace: o.Prefix + "-" + r.result.ID + "-", Connection: connection}
	s.Topics = slices.Clone(s.Topics)
	for i := range s.Topics {
		s.Topics[i].Name = r.setup.Namespace + s.Topics[i].Name
	}
	r.warnOfIgnored()
	return r, r.setup.Validate()
}

// admit refuses what needs the simulator.
func admit(w scenario.Workload) error {
	const needsCrashes = "shows its worth only when clients crash, which they do not here: simulate it, without --bootstrap-server"
	switch {
	case !slices.Contains([]scenario.Program{scenario.Queue, scenario.Group, scenario.Txn, scenario.ExactlyOnce}, w.Program):
		return fmt.Errorf("the program %s runs only in the simulator; a real cluster takes queue, group, txn and exactly-once", w.Program)
	case w.Resend:
		return errors.New("workload.resend runs only in the simulator")
	case w.Program != scenario.Group:
		return nil
	case w.Commit != scenario.CommitAfter:
		return fmt.Errorf("workload.commit=%s %s", w.Commit, needsCrashes)
	case w.Promise != scenario.AtLeastOnce:
		return fmt.Errorf("workload.promise=%s %s", w.Promise, needsCrashes)
	case w.Workers:
		return errors.New("workload.workers " + needsCrashes)
	}
	return nil
}

// Ignores reports whether a setting has no effect on a run against a real cluster.
func Ignores(setting scenario.Setting) bool {
	if setting.Name == "enable.auto.commit" {
		return setting.Value != "false"
	}
	return setting.Scope == config.ScopeBroker || setting.Scope != config.ScopeTopic && !franz.Honours(setting.Name)
}

func (r *run) warnOfIgnored() {
	var ofBrokers, ofClients []string
	for _, setting := range r.Scenario.Departures() {
		switch name := string(setting.Scope) + "." + setting.Name; {
		case setting.Scope == config.ScopeBroker:
			ofBrokers = append(ofBrokers, name)
		case Ignores(setting):
			ofClients = append(ofClients, name)
		}
	}
	if len(ofBrokers) > 0 {
		r.warn("The brokers keep their own settings, so these are not applied: %s. A topic's can be given with --set topic.KEY=VALUE.", strings.Join(ofBrokers, ", "))
	}
	if len(ofClients) > 0 {
		r.warn("These settings have no effect on a real cluster: %s.", strings.Join(ofClients, ", "))
	}
	if len(r.Scenario.Schedule) > 0 {
		r.warn("The scenario's scheduled faults strike only a simulated cluster.")
	}
}

// fitReplicas lets a small cluster run a built-in scenario, but does not overrule a user.
func (r *run) fitReplicas() error {
	s, brokers := r.setup.Scenario, r.result.Brokers
	given := slices.ContainsFunc(s.Safety, func(setting scenario.Setting) bool {
		return setting.Name == nameReplicas && setting.Source != config.Source{Origin: config.FromScenario}
	})
	lowered := false
	for i, topic := range s.Topics {
		if topic.Replicas <= brokers {
			continue
		}
		if given {
			return fmt.Errorf("the topic %s is to have %d replicas, but only %d of the cluster's brokers are up", r.Scenario.Topics[i].Name, topic.Replicas, brokers)
		}
		s.Topics[i].Replicas, lowered = brokers, true
	}
	if lowered {
		r.warn("The cluster has too few brokers for the scenario's replicas, so topic.%s is %d.", nameReplicas, brokers)
	}
	return nil
}
