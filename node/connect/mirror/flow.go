package mirror

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
)

// HeartbeatsTopic gets a record each second from every other cluster's flow, and is mirrored like any other.
const HeartbeatsTopic = "heartbeats"

// Flow is the mirroring from one cluster to another.
type Flow struct {
	Source, Target string // aliases
	Enabled        bool
	Policy         Policy
	// Worker is nil in a flow that no Config holds.
	Worker *connect.WorkerConfig
	// Copier is the settings of its MirrorSourceConnector, and likewise.
	Copier *connect.ConnectorConfig
	// Checkpoints is on the target, and OffsetSyncs on the source unless offset-syncs.topic.location says otherwise.
	Checkpoints, OffsetSyncs client.NewTopic

	connectors                     []connect.Settings
	heartbeats                     client.NewTopic
	topics, groups                 filter
	replicas                       int16
	syncsOnTarget, syncsSettings   bool
	lagMax                         int64
	pollTimeout, adminTimeout      time.Duration
	sourceConsumer, targetConsumer config.Consumer
	syncProducer                   config.Producer

	// Each is zero if its work is turned off.
	topicsInterval, groupsInterval, heartbeatInterval, checkpointInterval, groupSyncInterval time.Duration
}

func (f *Flow) String() string { return f.Source + "->" + f.Target }

// Replication is the replication factor that a Setting gives some of a flow's topics. Zero is the broker's default.
type Replication struct {
	Topic    string // empty for the copies
	Setting  string
	Replicas int16
}

// OwnTopics tells how the topics that the flow's connectors create are replicated.
func (f *Flow) OwnTopics() []Replication {
	return []Replication{
		{"", "replication.factor", f.replicas},
		{HeartbeatsTopic, "heartbeats.topic.replication.factor", f.heartbeats.ReplicationFactor},
		{f.Checkpoints.Name, "checkpoints.topic.replication.factor", f.Checkpoints.ReplicationFactor},
		{f.OffsetSyncs.Name, "offset-syncs.topic.replication.factor", f.OffsetSyncs.ReplicationFactor},
	}
}

// CheckpointInterval is zero if the flow emits no checkpoints.
func (f *Flow) CheckpointInterval() time.Duration { return f.checkpointInterval }

type filter struct{ include, exclude *regexp.Regexp }

func (f filter) admits(name string) bool {
	return f.include.MatchString(name) && !f.exclude.MatchString(name)
}

// readFlow reads the settings that the three connectors share.
func readFlow(r *connect.Reader) *Flow {
	interval := func(name string, enabled bool, seconds int64) time.Duration {
		enabled, seconds = r.Bool(name+".enabled", enabled), r.Int(name+".interval.seconds", seconds, -1, math.MaxInt32)
		if !enabled {
			return 0
		}
		return time.Duration(max(seconds, 0)) * time.Second
	}
	f := &Flow{
		Source: r.Text("source.cluster.alias", "source"), Target: r.Text("target.cluster.alias", "target"),
		Enabled: r.Bool("enabled", false), Policy: readPolicy(r),
		topics:   filter{r.Pattern("topics", ".*"), r.Pattern("topics.exclude", `.*[\-\.]internal, .*\.replica, __.*`)},
		groups:   filter{r.Pattern("groups", ".*"), r.Pattern("groups.exclude", "console-consumer-.*, connect-.*, __.*")},
		replicas: r.Replicas("replication.factor", 2), lagMax: r.Int("offset.lag.max", 100, 0, math.MaxInt64),
		syncsOnTarget: r.Choice("offset-syncs.topic.location", "source", "target") == "target", syncsSettings: r.Bool("sync.topic.configs.enabled", true),
		pollTimeout: r.Millis("consumer.poll.timeout.ms", time.Second, time.Millisecond), adminTimeout: r.Millis("admin.timeout.ms", time.Minute, time.Millisecond),

		topicsInterval: interval("refresh.topics", true, 600), groupsInterval: interval("refresh.groups", true, 600),
		heartbeatInterval: interval("emit.heartbeats", true, 1), checkpointInterval: interval("emit.checkpoints", true, 60),
		groupSyncInterval: interval("sync.group.offsets", false, 60),
	}
	consumerOf := func(side string) config.Consumer {
		base := r.Below(side).Connection().With(connect.Settings{"auto.offset.reset": "earliest", "allow.auto.create.topics": "false"})
		settings := r.Consumer(base, "consumer.", side+"consumer.")
		settings.GroupID, settings.GroupInstanceID = "", ""
		return settings
	}
	f.sourceConsumer, f.targetConsumer = consumerOf("source."), consumerOf("target.")
	side, other := "source.", f.Target
	if f.syncsOnTarget {
		side, other = "target.", f.Source
	}
	f.syncProducer = r.Producer(r.Below(side).Connection())
	separator := f.Policy.Separator
	f.OffsetSyncs = topiclog.Compacted("mm2-offset-syncs"+separator+other+separator+"internal", 1, r.Replicas("offset-syncs.topic.replication.factor", 3))
	f.Checkpoints = topiclog.Compacted(f.Source+separator+"checkpoints"+separator+"internal", 1, r.Replicas("checkpoints.topic.replication.factor", 3))
	f.heartbeats = topiclog.Compacted(HeartbeatsTopic, 1, r.Replicas("heartbeats.topic.replication.factor", 3))
	return f
}

// Mirrors reports whether the flow copies a topic of its source. It never copies one that has been on its target.
func (f *Flow) Mirrors(topic string) bool {
	path, original := f.Policy.Trace(topic)
	internal := strings.HasPrefix(topic, "__") || strings.HasPrefix(topic, ".") ||
		strings.HasSuffix(topic, "-internal") || strings.HasSuffix(topic, ".internal") || strings.HasSuffix(topic, f.Policy.Separator+"internal")
	return f.Enabled && (f.topics.admits(topic) || original == HeartbeatsTopic) && !internal && !slices.Contains(path, f.Target)
}

// Remote is the name on the target of a topic of the source.
func (f *Flow) Remote(topic string) string {
	if _, original := f.Policy.Trace(topic); f.Policy.Identity && original != HeartbeatsTopic {
		return topic
	}
	return f.Source + f.Policy.Separator + topic
}

// Upstream undoes Remote.
func (f *Flow) Upstream(remote string) string {
	if topic := strings.TrimPrefix(remote, f.Source+f.Policy.Separator); f.Remote(topic) == remote {
		return topic
	}
	return remote
}

// Policy is how copies are named: A.orders for the topic orders of the cluster A.
type Policy struct {
	Separator string
	// Identity keeps the names instead, except those of heartbeats. Nothing then tells a copy from its original.
	Identity bool
}

var separatorPattern = regexp.MustCompile(`^[\w.-]{1,8}$`)

func readPolicy(r *connect.Reader) Policy {
	p := Policy{Separator: r.Text("replication.policy.separator", ".")}
	if !separatorPattern.MatchString(p.Separator) {
		r.Refuse("replication.policy.separator", "must be up to 8 of the characters that a topic's name may have")
	}
	switch strings.TrimPrefix(r.Text("replication.policy.class", "DefaultReplicationPolicy"), classHome) {
	case "DefaultReplicationPolicy":
	case "IdentityReplicationPolicy":
		p.Identity = true
	default:
		r.Refuse("replication.policy.class", "names a class that kafsim cannot run: there are DefaultReplicationPolicy and IdentityReplicationPolicy")
	}
	return p
}

// Trace returns the clusters that a topic's name says it has come through, the latest first, and its original name.
func (p Policy) Trace(topic string) (path []string, original string) {
	parts := strings.Split(topic, p.Separator)
	if original = parts[len(parts)-1]; p.Identity && original != HeartbeatsTopic {
		return nil, topic
	}
	return parts[:len(parts)-1], original
}
