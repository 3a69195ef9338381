package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/mirror"
	"github.com/kafsim/kafsim/node/connect/outside"
)

// The scopes of Kafka Connect's workers, of their connector, and of MirrorMaker.
const (
	scopeConnect   config.Scope = "connect"
	scopeConnector config.Scope = "connector"
	scopeMirror    config.Scope = "mirror"
)

// Database is the machine of the outside system, with its files and tables.
const Database = "database"

const workersMax = 20

// Connect is what runs on the workers. A program that has none leaves it empty.
type Connect struct {
	// Worker, Connector and Outside are those of a source or a sink.
	Worker    *connect.WorkerConfig
	Connector *connect.ConnectorConfig
	Outside   outside.Config
	// Mirror is that of MirrorMaker, without the clusters' addresses.
	Mirror *mirror.Config

	settings map[config.Scope]connect.Settings // only those that have an effect, so no secret
}

// ConnectorSettings is what Connector was read from. Do not modify it.
func (c Connect) ConnectorSettings() connect.Settings { return c.settings[scopeConnector] }

// MirrorSettings is what Mirror was read from. Do not modify it.
func (c Connect) MirrorSettings() connect.Settings { return c.settings[scopeMirror] }

// usesConnector reports whether the program runs a source or a sink.
func (p Program) usesConnector() bool { return p == ConnectSource || p == ConnectSink }

// UsesMirror reports whether the program runs MirrorMaker between several sites.
func (p Program) UsesMirror() bool { return p == Mirror || p == Failover }

func isAround(entry config.Entry) bool {
	return entry.Scope == scopeConnect || entry.Scope == scopeConnector || entry.Scope == scopeMirror
}

// resolveConnect takes its scopes out of the entries. It returns the topics, which a connector may rename.
func (s *Scenario) resolveConnect(topics []topicDraft, own, above *[]config.Entry) ([]topicDraft, error) {
	program, entries := s.Workload.Program, slices.Concat(*own, *above)
	for _, entry := range *above {
		switch {
		case entry.Scope == scopeMirror && !program.UsesMirror():
			return nil, fmt.Errorf("%s: the program %s runs no MirrorMaker: use the scenario mirror or failover", entry.Source, program)
		case entry.Scope != scopeMirror && isAround(entry) && !program.usesConnector():
			return nil, fmt.Errorf("%s: the program %s runs no connector: use the scenario connect-source or connect-sink", entry.Source, program)
		}
	}
	*own, *above = slices.DeleteFunc(*own, isAround), slices.DeleteFunc(*above, isAround)
	if !program.UsesMirror() {
		s.Cluster.LinkLatency, s.Cluster.LinkBandwidth, s.Workload.FailoverDelay = 0, 0, 0
	}
	if !program.UsesMirror() && !program.usesConnector() {
		s.Cluster.Workers = 0
		return topics, nil
	}
	s.Cluster.Workers = cmp.Or(s.Cluster.Workers, 2)
	s.Connect.settings = map[config.Scope]connect.Settings{}
	if program.UsesMirror() {
		return topics, s.readAround(scopeMirror, entries, func(r *connect.Reader) { s.readMirror(r, topics) })
	}
	c := &s.Connect
	err := s.readAround(scopeConnect, entries, func(r *connect.Reader) {
		c.Worker = connect.ReadWorker(r, connect.Plugins{Connectors: outside.Plugins(Database)})
		s.checkStorage(r, "", c.Worker)
	})
	if err == nil {
		err = s.readAround(scopeConnector, entries, s.readConnector)
	}
	if err != nil {
		return nil, err
	}
	return s.connectorTopics(topics)
}

// readAround has a scope's settings read, and says where each mistake stands.
// A .properties file is whole, so it replaces what the scenario has.
func (s *Scenario) readAround(scope config.Scope, entries []config.Entry, read func(*connect.Reader)) error {
	settings, sources, file := connect.Settings{}, map[string]config.Source{}, config.Source{Origin: config.FromScenario}
	for _, entry := range entries {
		if entry.Scope != scope {
			continue
		}
		if entry.Source.Origin == config.FromFile && file.File == "" {
			settings, sources, file = connect.Settings{}, map[string]config.Source{}, config.Source{Origin: config.FromFile, File: entry.Source.File}
		}
		if scope == scopeConnector && entry.Name == "class" {
			entry.Name = "connector.class"
		}
		if entry.Name != "" {
			settings[entry.Name], sources[entry.Name] = entry.Value, entry.Source
		}
	}
	reader := settings.Reader()
	read(reader)
	var mistakes []error
	for _, mistake := range reader.Mistakes() {
		mistakes = append(mistakes, fmt.Errorf("%s: the %s setting %w", cmp.Or(sources[mistake.Name], file), scope, mistake))
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch {
		case slices.Contains(reader.Asked(), name):
			s.noteAround(scope, name, settings[name], sources[name])
		case sources[name].Origin == config.FromSet && len(reader.Mistakes()) == 0:
			mistakes = append(mistakes, fmt.Errorf("--set: the %s setting %.80q has no effect here%s", scope, name, suggest(name, slices.Compact(slices.Sorted(slices.Values(reader.Asked()))))))
		default:
			s.Ignored = appendNew(s.Ignored, name)
			delete(settings, name)
		}
	}
	s.Connect.settings[scope] = settings
	return errors.Join(mistakes...)
}

// noteAround lists a setting among the safety settings if it decides whether records are lost or repeated.
func (s *Scenario) noteAround(scope config.Scope, name, value string, source config.Source) {
	for _, decisive := range [][2]string{
		{"exactly.once.source.support", "disabled"}, {"offset.flush.interval.ms", "60000"}, {"storage.replication.factor", "3"},
		{"errors.tolerance", "none"}, {"errors.deadletterqueue.topic.name", ""}, {"insert.mode", "insert"}, {"order.by", "id"},
		{"acks", "all"}, {"enable.idempotence", "false"}, {"topic.replication.factor", "3"}, {"replication.factor", "2"}, {"offset.lag.max", "100"},
	} {
		if strings.HasSuffix(name, decisive[0]) {
			s.Safety = append(s.Safety, Setting{Effective: config.Effective{Scope: scope, Name: name, Value: strings.TrimSpace(value), Default: decisive[1], Source: source}})
			return
		}
	}
}

// arrangeSafety leaves out the settings of producers if a source connector's is the only one.
func (s *Scenario) arrangeSafety() {
	if s.Workload.Program == ConnectSource {
		s.Safety = slices.DeleteFunc(s.Safety, func(setting Setting) bool { return setting.Scope == config.ScopeProducer })
	}
}

// checkReplicas refuses a topic that the brokers would.
func (s *Scenario) checkReplicas(r *connect.Reader, setting string, replicas int16) {
	if int(replicas) > s.Cluster.Brokers {
		r.Refuse(setting, fmt.Sprintf("is %d, but cluster.brokers is %d", replicas, s.Cluster.Brokers))
	}
}

func (s *Scenario) checkStorage(r *connect.Reader, prefix string, worker *connect.WorkerConfig) {
	s.checkReplicas(r, prefix+"config.storage.replication.factor", worker.ConfigTopic.ReplicationFactor)
	s.checkReplicas(r, prefix+"offset.storage.replication.factor", worker.OffsetTopic.ReplicationFactor)
	s.checkReplicas(r, prefix+"status.storage.replication.factor", worker.StatusTopic.ReplicationFactor)
}

func (s *Scenario) readConnector(r *connect.Reader) {
	c := &s.Connect
	if c.Connector = c.Worker.ReadConnector(r); r.Err() != nil {
		return
	}
	c.Outside = outside.Read(c.Connector.Plugin.Class, r)
	switch isSink := c.Connector.Plugin.NewSink != nil; {
	case isSink && s.Workload.Program == ConnectSource:
		r.Refuse("connector.class", "names a sink: use the scenario connect-sink")
	case !isSink && s.Workload.Program == ConnectSink:
		r.Refuse("connector.class", "names a source: use the scenario connect-source")
	case c.workersOwn(c.Connector.DeadLetters.Name):
		r.Refuse("errors.deadletterqueue.topic.name", "is one of the workers' own topics")
	case c.Connector.DeadLetters.Name != "":
		s.checkReplicas(r, "errors.deadletterqueue.topic.replication.factor", c.Connector.DeadLetters.ReplicationFactor)
	}
}

func (c Connect) workersOwn(topic string) bool {
	return slices.Contains([]string{c.Worker.ConfigTopic.Name, c.Worker.OffsetTopic.Name, c.Worker.StatusTopic.Name}, topic)
}

// connectorTopics gives the scenario just the topics of its connector. One that it lacks is shaped like its first.
func (s *Scenario) connectorTopics(topics []topicDraft) ([]topicDraft, error) {
	c := &s.Connect
	names := c.Connector.Topics
	if s.Workload.Program == ConnectSource {
		names = []string{c.Outside.Topic}
	}
	for _, topic := range topics {
		if c.Connector.TopicsPattern != "" && c.Connector.Reads(topic.name) {
			names = append(names, topic.name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the connector setting topics.regex matches none of the scenario's topics, such as %s", topics[0].name)
	}
	named := &draft{}
	for _, name := range names {
		if err := named.checkTopicName(name); err != nil {
			return nil, fmt.Errorf("the connector's topic: %w", err)
		}
		if c.workersOwn(name) {
			return nil, fmt.Errorf("the connector's topic %s is one of the workers' own", name)
		}
		like := topics[max(0, slices.IndexFunc(topics, func(t topicDraft) bool { return t.name == name }))]
		named.topics = append(named.topics, topicDraft{name, like.entries})
	}
	return named.topics, nil
}

// sourceIsUnordered holds for rows without keys too: one that is sent again may go to another partition, which has later ones.
func (s *Scenario) sourceIsUnordered() bool {
	if s.Workload.Program != ConnectSource {
		return false
	}
	keyless := s.Workload.Keys == 0 || s.Connect.Outside.Streams[0].IsFile
	return !s.Connect.Outside.Ordered || keyless && s.Topics[0].Partitions > 1
}

// hasExactlyOnceWorkers reports whether any worker runs its sources in transactions.
func (c Connect) hasExactlyOnceWorkers() bool {
	return c.Worker != nil && c.Worker.ExactlyOnce || c.Mirror != nil && slices.ContainsFunc(c.Mirror.Flows, func(f *mirror.Flow) bool { return f.Worker.ExactlyOnce })
}

// checkConnect refuses a scenario whose copies could not be judged.
func (s *Scenario) checkConnect() error {
	w, brokers := s.Workload, s.Cluster.Brokers
	if s.Cluster.Workers == 0 {
		return nil
	}
	compacts := slices.ContainsFunc(s.Topics, func(topic Topic) bool {
		settings, _ := s.Broker.Topic.With(topic.Settings) // they have been resolved
		return settings.CleanupPolicy.Compact
	})
	switch {
	case int(s.Broker.Groups.TopicReplicationFactor) > brokers:
		return fmt.Errorf("workers need broker.offsets.topic.replication.factor to be at most the %d brokers", brokers)
	case s.Connect.hasExactlyOnceWorkers() && int(s.Broker.Transactions.TopicReplicationFactor) > brokers:
		return fmt.Errorf("exactly-once sources need broker.transaction.state.log.replication.factor to be at most the %d brokers", brokers)
	case compacts || w.Grow:
		return fmt.Errorf("the program %s compares whole partitions, so it takes neither a compacted topic nor workload.grow", w.Program)
	case w.Promise == AtMostOnce:
		return fmt.Errorf("the program %s promises at-least-once or once, but workload.promise is %s", w.Program, w.Promise)
	case w.Program.UsesMirror() && w.Commit != CommitAfter:
		return fmt.Errorf("the program %s needs workload.commit=after", w.Program)
	case w.Program.UsesMirror() && s.Cluster.Registries > 0:
		return errors.New("a schema registry cannot run beside several sites: set cluster.registries=0")
	case w.Program == Failover && w.Groups != 1:
		return errors.New("the program failover moves one group: set workload.groups=1")
	}
	return nil
}

// ReplicationSetting is the key of --set that replicates a topic which Connect or MirrorMaker creates. It is empty for any other.
func (s *Scenario) ReplicationSetting(topic string) string {
	storage := func(worker *connect.WorkerConfig) string {
		return map[string]string{worker.ConfigTopic.Name: "config", worker.OffsetTopic.Name: "offset", worker.StatusTopic.Name: "status"}[topic]
	}
	c := s.Connect
	switch {
	case c.Worker != nil && storage(c.Worker) != "":
		return "connect." + storage(c.Worker) + ".storage.replication.factor"
	case c.Connector != nil && topic == c.Connector.DeadLetters.Name:
		return "connector.errors.deadletterqueue.topic.replication.factor"
	case c.Mirror == nil:
		return ""
	}
	for _, flow := range c.Mirror.Flows {
		if name := storage(flow.Worker); name != "" {
			return "mirror." + name + ".storage.replication.factor"
		}
		if i := slices.IndexFunc(flow.OwnTopics(), func(own mirror.Replication) bool { return own.Topic == topic }); i >= 0 {
			return "mirror." + flow.OwnTopics()[i].Setting
		}
	}
	if slices.ContainsFunc(c.Mirror.Flows, func(f *mirror.Flow) bool { return strings.HasPrefix(topic, f.Source+f.Policy.Separator) }) {
		return "mirror.replication.factor"
	}
	return ""
}
