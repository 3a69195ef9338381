package connect

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/client"
)

// The keys of the config topic, each followed by a connector's name.
const (
	keyConnector = "connector-"
	keyTask      = "task-" // and a dash, and the task's index
	keyCommit    = "commit-"
	keyTarget    = "target-state-"
	keyFencing   = "tasks-fencing-"
	keyRestart   = "restart-connector-"
)

// configValue is any value of the config topic.
type configValue struct {
	Properties Settings `json:"properties,omitempty"`
	Tasks      *int     `json:"tasks,omitempty"`
	State      string   `json:"state,omitempty"`
	TaskCount  *int     `json:"task-count,omitempty"`
	Restart
}

// Restart says what of a connector to restart.
type Restart struct {
	IncludeTasks bool `json:"include-tasks,omitempty"`
	OnlyFailed   bool `json:"only-failed,omitempty"`
}

// configs is what a worker has read of the config topic. A position is the offset after a record.
type configs struct {
	connectors map[string]*configured
	position   int64
	jobsAt     int64 // the position of the latest change that needs a rebalance
}

// configured is one connector. Compaction can leave its records in any order.
type configured struct {
	settings Settings // nil if it does not exist
	tasks    []Settings
	proposed map[int]Settings // tasks that await their commit
	paused   bool
	restart  Restart
	// fenced is how many tasks may have producers, as of the latest round of fencing.
	fenced int

	settingsAt, tasksAt, restartAt, fencedAt int64
}

// of never returns nil.
func (c *configs) of(name string) *configured {
	if known := c.connectors[name]; known != nil {
		return known
	}
	return &configured{proposed: map[int]Settings{}}
}

func (c *configs) names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.connectors)), func(name string) bool { return c.connectors[name].settings == nil })
}

// jobs lists the connectors, and then their tasks.
func (c *configs) jobs() []TaskID {
	var connectors, tasks []TaskID
	for _, name := range c.names() {
		connectors = append(connectors, TaskID{name, noTask})
		for index := range c.connectors[name].tasks {
			tasks = append(tasks, TaskID{name, index})
		}
	}
	return append(connectors, tasks...)
}

// job returns the settings of a connector or task, nil if there is none, and where they were written.
func (c *configs) job(id TaskID) (Settings, int64) {
	switch connector := c.of(id.Connector); {
	case id.Index == noTask || connector.settings == nil:
		return connector.settings, connector.settingsAt
	case id.Index < len(connector.tasks):
		return connector.tasks[id.Index], connector.tasksAt
	}
	return nil, 0
}

// apply passes over what it cannot read, as Kafka does.
func (c *configs) apply(record client.ConsumerRecord) {
	c.position = record.Offset + 1
	var value configValue
	if record.Value != nil && json.Unmarshal(record.Value, &value) != nil {
		return
	}
	var connector *configured
	key := string(record.Key)
	about := func(prefix string) bool {
		name, found := strings.CutPrefix(key, prefix)
		if found {
			connector = c.of(name)
			c.connectors[name] = connector
		}
		return found
	}
	index := noTask
	if dash := strings.LastIndexByte(key, '-'); strings.HasPrefix(key, keyTask) {
		index, _ = strconv.Atoi(key[dash+1:])
		key = key[:dash]
	}
	switch {
	case about(keyConnector):
		if (connector.settings == nil) != (value.Properties == nil) {
			c.jobsAt = c.position
		}
		if connector.settings, connector.settingsAt = value.Properties, c.position; value.Properties == nil {
			connector.tasks = nil
		}
	case about(keyTask):
		connector.proposed[index] = value.Properties
	case about(keyCommit) && value.Tasks != nil:
		connector.commit(*value.Tasks, c.position)
		c.jobsAt = c.position
	case about(keyTarget):
		connector.paused = value.State == string(Paused)
	case about(keyFencing) && value.TaskCount != nil:
		connector.fenced, connector.fencedAt = *value.TaskCount, c.position
	case about(keyRestart):
		connector.restart, connector.restartAt = value.Restart, c.position
	}
}

// commit adopts the proposed tasks. If some are missing there are none, until the connector proposes them again.
func (c *configured) commit(count int, position int64) {
	c.tasks, c.tasksAt = nil, position
	for index := range min(count, tasksMaxLimit) {
		if c.proposed[index] == nil {
			c.tasks = nil
			return
		}
		c.tasks = append(c.tasks, c.proposed[index])
	}
}

func (c *configured) hasTasks(tasks []Settings) bool {
	return slices.EqualFunc(c.tasks, tasks, maps.Equal)
}

// marshal is for plain data, with which it cannot fail.
func marshal[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}
