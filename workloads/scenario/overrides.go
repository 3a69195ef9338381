package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
)

// Overrides is what a user lays over a scenario. A later field wins, and an empty one is not given.
type Overrides struct {
	// BrokerFile, ProducerFile and ConsumerFile are paths of .properties files.
	BrokerFile, ProducerFile, ConsumerFile string
	// ConnectFile, ConnectorFile and MirrorFile are too. Each replaces its section of the scenario.
	ConnectFile, ConnectorFile, MirrorFile string
	// Sets holds assignments of the form SCOPE.KEY=VALUE.
	Sets []string
	// Duration replaces the workload's, and Faults the profile.
	Duration, Faults string
	// Defect is the ID of one of Defects, or NoDefect.
	Defect string
}

// The scopes that are kafsim's own.
const (
	scopeCluster  config.Scope = "cluster"
	scopeWorkload config.Scope = "workload"
)

var scopes = []config.Scope{scopeCluster, config.ScopeBroker, config.ScopeTopic, config.ScopeProducer, config.ScopeConsumer, scopeWorkload, scopeConnect, scopeConnector, scopeMirror}

func (o Overrides) entries() ([]config.Entry, error) {
	var entries []config.Entry
	for _, file := range []struct {
		scope config.Scope
		path  string
	}{
		{config.ScopeBroker, o.BrokerFile}, {config.ScopeProducer, o.ProducerFile}, {config.ScopeConsumer, o.ConsumerFile},
		{scopeConnect, o.ConnectFile}, {scopeConnector, o.ConnectorFile}, {scopeMirror, o.MirrorFile},
	} {
		if file.path == "" {
			continue
		}
		read, err := config.ReadFile(file.scope, file.path)
		if err != nil {
			return nil, err
		}
		entries = append(entries, read...)
	}
	if o.ConsumerFile != "" { // what a user's own file leaves out is Kafka's default, not ours to draw
		entries = append(entries, config.Entry{Scope: scopeWorkload, Name: nameVaryProtocol, Value: "false"})
	}
	for _, assignment := range o.Sets {
		entry, err := parseSet(assignment)
		if err == nil {
			entry, err = readScriptFile(entry, ".")
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	if o.Duration != "" {
		entries = append(entries, config.Entry{Scope: scopeWorkload, Name: "duration", Value: o.Duration, Source: config.Source{Origin: "--duration"}})
	}
	return entries, nil
}

// parseSet never repeats the value in an error, since it may be a password.
func parseSet(assignment string) (config.Entry, error) {
	key, value, assigned := strings.Cut(assignment, "=")
	key = strings.TrimSpace(key)
	if !assigned {
		return config.Entry{}, errors.New("--set takes SCOPE.KEY=VALUE, such as producer.acks=1, but one has no =")
	}
	scope, name, _ := strings.Cut(key, ".")
	entry := config.Entry{Scope: config.Scope(scope), Name: name, Value: value, Source: config.Source{Origin: config.FromSet}}
	// Some of Kafka's names start like a scope, as broker.session.timeout.ms does.
	meant := keysMeant(key)
	if slices.Contains(scopes, entry.Scope) && (len(meant) == 0 || slices.Contains(keysMeant(name), key)) {
		return entry, nil
	}
	if len(meant) > 0 {
		return config.Entry{}, fmt.Errorf("--set %s needs a scope: did you mean %s?", key, strings.Join(meant, " or "))
	}
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return config.Entry{}, fmt.Errorf("--set %.80q does not start with a scope%s", key, suggest(scope, names))
}

// keysMeant returns the name with each scope that has it.
func keysMeant(name string) []string {
	var keys []string
	for _, k := range slices.Concat(new(Scenario).knobs(), new(Topic).knobs()) {
		if k.name == name {
			keys = append(keys, string(k.scope)+"."+name)
		}
	}
	for _, info := range config.List() {
		if info.Name == name {
			keys = append(keys, string(info.Scope)+"."+name)
		}
	}
	return keys
}
