package scenario

import (
	"encoding/json"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// document is a resolved scenario in the layout of a scenario file.
type document struct {
	Version     int               `json:"version"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Cluster     Cluster           `json:"cluster"`
	Topics      []Topic           `json:"topics"`
	Broker      map[string]string `json:"broker,omitempty"`
	Producer    map[string]string `json:"producer,omitempty"`
	Consumer    map[string]string `json:"consumer,omitempty"`
	Connect     map[string]string `json:"connect,omitempty"`
	Connector   map[string]string `json:"connector,omitempty"`
	Mirror      map[string]string `json:"mirror,omitempty"`
	Workload    workloadDocument  `json:"workload"`
	Faults      nemesis.Profile   `json:"faults"`
	Schedule    nemesis.Schedule  `json:"schedule,omitempty"`
	Allow       []string          `json:"allow,omitempty"`
	Defect      string            `json:"defect,omitempty"`
}

type workloadDocument struct {
	Producers  int              `json:"producers"`
	Consumers  int              `json:"consumers"`
	Rate       int              `json:"rate"`
	RecordSize int              `json:"record_size"`
	Keys       int              `json:"keys"`
	Duration   nemesis.Duration `json:"duration"`
	Application
}

func (s *Scenario) document() document {
	w := s.Workload
	return document{
		Version: version, Name: s.Name, Description: s.Description, Cluster: s.Cluster, Topics: s.Topics,
		Broker: s.values[config.ScopeBroker], Producer: s.values[config.ScopeProducer], Consumer: s.values[config.ScopeConsumer],
		Connect: s.Connect.settings[scopeConnect], Connector: s.Connect.settings[scopeConnector], Mirror: s.Connect.settings[scopeMirror],
		Workload: workloadDocument{w.Producers, w.Consumers, w.Rate, w.RecordSize, w.Keys, nemesis.Duration(w.Duration), w.Application},
		Faults:   s.Faults, Schedule: s.Schedule, Allow: s.Allow, Defect: s.Defect,
	}
}

// MarshalJSON writes a scenario that Load or Parse returned, with nothing
// omitted and without secrets or host-specific keys. Parse reads it back.
func (s *Scenario) MarshalJSON() ([]byte, error) { return json.Marshal(s.document()) }
