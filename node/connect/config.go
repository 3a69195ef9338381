package connect

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
)

const tasksMaxLimit = 1000

// WorkerConfig is a worker's settings, read and found valid.
type WorkerConfig struct {
	Group                                 string          // group.id
	ConfigTopic, OffsetTopic, StatusTopic client.NewTopic // *.storage.*
	ExactlyOnce                           bool            // exactly.once.source.support is enabled
	FlushInterval                         time.Duration   // offset.flush.interval.ms
	RebalanceDelay                        time.Duration   // scheduled.rebalance.max.delay.ms
	SessionTimeout                        time.Duration   // session.timeout.ms

	plugins           Plugins
	key, value        Converter
	fencesLeaders     bool // the leader writes configs in transactions
	eager             bool
	createsTopics     bool
	heartbeatInterval time.Duration
	rebalanceTimeout  time.Duration
	syncTimeout       time.Duration
	flushTimeout      time.Duration
	shutdownTimeout   time.Duration

	// The clients of the internal topics, and the bases of those of tasks.
	producer                     config.Producer
	consumer                     config.Consumer
	sourceProducer, sinkConsumer Settings
}

// ReadWorker reads a worker's settings. The reader has any mistakes.
func ReadWorker(r *Reader, plugins Plugins) *WorkerConfig {
	storage := func(name string, partitions int32) client.NewTopic {
		below := r.Below(name + ".storage.")
		if partitions > 1 {
			partitions = below.partitions("partitions", partitions)
		}
		return topiclog.Compacted(below.Topic("topic", ""), partitions, below.Replicas("replication.factor", 3))
	}
	support := r.Choice("exactly.once.source.support", "disabled", "preparing", "enabled")
	c := &WorkerConfig{
		Group: r.Required("group.id"), ConfigTopic: storage("config", 1), OffsetTopic: storage("offset", 25), StatusTopic: storage("status", 5),
		ExactlyOnce: support == "enabled", fencesLeaders: support != "disabled",
		FlushInterval:  r.Millis("offset.flush.interval.ms", time.Minute, time.Millisecond),
		RebalanceDelay: r.Millis("scheduled.rebalance.max.delay.ms", 5*time.Minute, 0),
		SessionTimeout: r.Millis("session.timeout.ms", 10*time.Second, time.Millisecond),

		plugins: plugins, key: plugins.converter(r, "key.converter"), value: plugins.converter(r, "value.converter"),
		eager:             r.Choice("connect.protocol", "sessioned", "compatible", "eager") == "eager",
		createsTopics:     r.Bool("topic.creation.enable", true),
		heartbeatInterval: r.Millis("heartbeat.interval.ms", 3*time.Second, time.Millisecond),
		rebalanceTimeout:  r.Millis("rebalance.timeout.ms", time.Minute, time.Millisecond),
		syncTimeout:       r.Millis("worker.sync.timeout.ms", 3*time.Second, time.Millisecond),
		flushTimeout:      r.Millis("offset.flush.timeout.ms", 5*time.Second, time.Millisecond),
		shutdownTimeout:   r.Millis("task.shutdown.graceful.timeout.ms", 5*time.Second, 0),
	}
	r.Required("key.converter")
	r.Required("value.converter")
	if c.heartbeatInterval >= c.SessionTimeout {
		r.Refuse("heartbeat.interval.ms", "must be below session.timeout.ms")
	}
	if c.ConfigTopic.Name != "" && (c.ConfigTopic.Name == c.OffsetTopic.Name || c.ConfigTopic.Name == c.StatusTopic.Name || c.OffsetTopic.Name == c.StatusTopic.Name) {
		r.Refuse("offset.storage.topic", "must differ from config.storage.topic and status.storage.topic, and those from each other")
	}
	c.readClients(r)
	return c
}

func (c *WorkerConfig) readClients(r *Reader) {
	patient := Settings{
		"acks": "all", "enable.idempotence": "false", "max.in.flight.requests.per.connection": "1",
		"max.block.ms": strconv.FormatInt(math.MaxInt64, 10), "delivery.timeout.ms": strconv.Itoa(math.MaxInt32),
	}
	connection := r.Connection()
	c.producer, c.consumer = r.Producer(patient.With(connection)), r.Consumer(connection)
	if c.fencesLeaders {
		c.consumer.Isolation = config.ReadCommitted
	}
	c.sourceProducer = patient.With(r.settings.Below(r.prefix + "producer."))
	c.sinkConsumer = Settings{"enable.auto.commit": "false", "auto.offset.reset": "earliest"}.With(r.settings.Below(r.prefix + "consumer."))
	r.Producer(patient, "producer.")
	r.Consumer(nil, "consumer.")
}

// ConnectorConfig is a connector's settings, read and found valid.
type ConnectorConfig struct {
	Name     string
	Plugin   Plugin
	TasksMax int
	// Key and Value are the converters: its own, or else the worker's.
	Key, Value Converter
	// Topics and TopicsPattern say what a sink reads. One of them is empty.
	Topics        []string
	TopicsPattern string
	// Tolerant is errors.tolerance=all, and DeadLetters the topic for what a sink then skips, if it has a name.
	Tolerant    bool
	DeadLetters client.NewTopic
	// Producer is that of a source or of dead letters, and Consumer that of a sink.
	Producer config.Producer
	Consumer config.Consumer

	pattern          *regexp.Regexp
	contextHeaders   bool
	retryTimeout     time.Duration
	retryDelayMax    time.Duration
	boundary         string
	boundaryInterval time.Duration
	newTopic         *client.NewTopic // the shape of the topics that a source creates; nil if it creates none
}

// The values of transaction.boundary.
const (
	boundaryPoll      = "poll"
	boundaryInterval  = "interval"
	boundaryConnector = "connector"
)

// ReadConnector reads the settings of a connector for this worker. The reader has any mistakes.
func (c *WorkerConfig) ReadConnector(r *Reader) *ConnectorConfig {
	k := &ConnectorConfig{
		Name: r.Required("name"), TasksMax: int(r.Int("tasks.max", 1, 1, tasksMaxLimit)),
		Key: cmp.Or(c.plugins.converter(r, "key.converter"), c.key), Value: cmp.Or(c.plugins.converter(r, "value.converter"), c.value),
		Tolerant:      r.Choice("errors.tolerance", "none", "all") == "all",
		retryTimeout:  time.Duration(r.Int("errors.retry.timeout", 0, -1, math.MaxInt32)) * time.Millisecond,
		retryDelayMax: r.Millis("errors.retry.delay.max.ms", time.Minute, time.Millisecond),
		Producer:      r.Producer(c.sourceProducer, "producer.override."),
	}
	if len(k.Name) > 200 || strings.ContainsFunc(k.Name, unicode.IsControl) {
		r.Refuse("name", "must have at most 200 characters, and no control character")
	}
	if len(r.List("transforms", "")) > 0 {
		r.Refuse("transforms", "names transformations, which kafsim does not run")
	}
	var found bool
	if k.Plugin, found = findClass(r, "connector.class", "Connector", c.plugins.Connectors, func(p Plugin) string { return p.Class }); !found {
		return k
	}
	switch {
	case (k.Plugin.NewSource == nil) == (k.Plugin.NewSink == nil):
		r.Refuse("connector.class", "names a plugin that must have either NewSource or NewSink")
	case k.Plugin.NewSource != nil:
		c.readSource(r, k)
	default:
		c.readSink(r, k)
	}
	if k.Plugin.Check != nil {
		k.Plugin.Check(r)
	}
	return k
}

func (c *WorkerConfig) readSource(r *Reader, k *ConnectorConfig) {
	k.boundary = r.Choice("transaction.boundary", boundaryPoll, boundaryInterval, boundaryConnector)
	k.boundaryInterval = r.Millis("transaction.boundary.interval.ms", c.FlushInterval, 0)
	switch required := r.Choice("exactly.once.support", "requested", "required") == "required"; {
	case required && !c.ExactlyOnce:
		r.Refuse("exactly.once.support", "is required, but the workers' exactly.once.source.support is not enabled")
	case required && !k.Plugin.ExactlyOnce:
		r.Refuse("exactly.once.support", "is required, but this class of connector does not offer it")
	}
	if c.ExactlyOnce && (k.Producer.Acks != config.AcksAll || k.Producer.Retries == 0 || k.Producer.InFlightMax > 5) {
		r.Refuse("producer.override.*", "must allow idempotence for exactly-once: acks=all, retries, and at most 5 requests in flight")
	}
	shape := r.Below("topic.creation.default.")
	if shape.Text("replication.factor", "")+shape.Text("partitions", "") != "" && c.createsTopics {
		shape.Required("replication.factor")
		shape.Required("partitions")
		k.newTopic = &client.NewTopic{Partitions: shape.partitions("partitions", 1), ReplicationFactor: shape.Replicas("replication.factor", 1)}
	}
}

func (c *WorkerConfig) readSink(r *Reader, k *ConnectorConfig) {
	k.Topics, k.TopicsPattern = r.List("topics", ""), r.Text("topics.regex", "")
	if (len(k.Topics) == 0) == (k.TopicsPattern == "") {
		r.Refuse("topics", "or topics.regex must be set for a sink, but not both")
	}
	k.Consumer = r.Consumer(c.sinkConsumer, "consumer.override.")
	k.Consumer.GroupID = cmp.Or(k.Consumer.GroupID, "connect-"+k.Name)
	queue := r.Below("errors.deadletterqueue.")
	k.contextHeaders = queue.Bool("context.headers.enable", false)
	k.DeadLetters = client.NewTopic{Partitions: 1, ReplicationFactor: queue.Replicas("topic.replication.factor", 3)}
	if k.TopicsPattern != "" {
		var err error
		if k.pattern, err = regexp.Compile("^(?:" + k.TopicsPattern + ")$"); err != nil {
			r.Refuse("topics.regex", "must be a regular expression in RE2's syntax: "+err.Error())
		}
	}
	if queue.Text("topic.name", "") == "" {
		return
	}
	k.DeadLetters.Name = queue.Topic("topic.name", "")
	if k.Reads(k.DeadLetters.Name) {
		queue.Refuse("topic.name", "must not be a topic that the sink reads")
	}
}

// Reads reports whether a sink reads the topic.
func (k *ConnectorConfig) Reads(topic string) bool {
	return slices.Contains(k.Topics, topic) || k.pattern != nil && k.pattern.MatchString(topic)
}
