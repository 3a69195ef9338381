package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Dynamic holds the broker settings that were altered while the cluster ran, by their
// broker names. They are the defaults of topics, and the throttles, which have no effect.
type Dynamic struct {
	Cluster map[string]string // for all brokers
	Broker  map[string]string // for one, over those
}

func throttles() []string {
	return []string{"follower.replication.throttled.rate", "leader.replication.throttled.rate", "replica.alter.log.dirs.io.max.bytes.per.second"}
}

// topicNames maps the broker settings that are defaults of topics to those topic settings.
func topicNames() map[string]string {
	names := map[string]string{}
	for _, s := range new(Topic).settings() {
		names[s.brokerNames()[0].name] = s.name
	}
	return names
}

// IsDynamic reports whether a broker setting can be altered while the cluster runs.
func IsDynamic(name string) bool {
	return topicNames()[name] != "" || slices.Contains(throttles(), name)
}

// Apply returns the defaults of topics with the altered ones laid over them.
func (d Dynamic) Apply(defaults Topic) (Topic, error) {
	if len(d.Cluster)+len(d.Broker) == 0 {
		return defaults, nil
	}
	names, overrides := topicNames(), map[string]string{}
	for _, level := range []map[string]string{d.Cluster, d.Broker} {
		for _, name := range slices.Sorted(maps.Keys(level)) {
			rate, err := strconv.ParseInt(level[name], 10, 64)
			switch _, ownValue := d.Broker[name]; {
			case ownValue && concernsController(name):
				return Topic{}, fmt.Errorf("%s can be altered only for all brokers at once", name)
			case names[name] != "":
				overrides[names[name]] = level[name]
			case !slices.Contains(throttles(), name):
				return Topic{}, fmt.Errorf("%.128q cannot be altered while kafsim runs", name)
			case err != nil || rate < 0:
				return Topic{}, fmt.Errorf("%s must be a count of bytes per second", name)
			}
		}
	}
	return defaults.With(overrides)
}

// concernsController reports whether the controller acts on a setting, or checks it against each topic's own.
func concernsController(name string) bool {
	return name == "min.insync.replicas" || name == "unclean.leader.election.enable" || strings.HasSuffix(name, ".compaction.lag.ms")
}

// Over adds the altered levels to the settings of a broker or of a topic.
func (d Dynamic) Over(described []Description) []Description {
	if len(d.Cluster)+len(d.Broker) == 0 {
		return described
	}
	names := topicNames()
	lay := func(level Level, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			for i := range described {
				if s := &described[i]; s.Scope == ScopeBroker && s.Name == name || s.Scope == ScopeTopic && s.Name == names[name] {
					s.Layers = slices.DeleteFunc(s.Layers, func(layer Layer) bool { return layer.Level == level })
					s.Layers = append(s.Layers, Layer{name, values[name], level})
					slices.SortStableFunc(s.Layers, func(a, b Layer) int { return cmp.Compare(a.Level, b.Level) })
				}
			}
		}
	}
	lay(LevelCluster, d.Cluster)
	lay(LevelAltered, d.Broker)
	return described
}

// DescribeBroker lists a running broker's settings. A throttle is among them only once it is set.
func (d Dynamic) DescribeBroker(static *Broker) []Description {
	described := static.Describe()
	for _, name := range throttles() {
		if d.Cluster[name]+d.Broker[name] != "" && !slices.ContainsFunc(described, func(s Description) bool { return s.Name == name }) {
			described = append(described, Description{Info: Info{Scope: ScopeBroker, Name: name, Type: "long"}})
		}
	}
	return d.Over(described)
}

// DescribeCluster lists only what was altered for all brokers.
func (d Dynamic) DescribeCluster() (described []Description) {
	for _, name := range slices.Sorted(maps.Keys(d.Cluster)) {
		info, _ := lookup(ScopeBroker, name)
		info.Scope, info.Name = ScopeBroker, name
		described = append(described, Description{info, []Layer{{name, d.Cluster[name], LevelCluster}}})
	}
	return described
}
