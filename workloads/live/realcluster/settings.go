package realcluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// fromCluster is the origin of a setting that the cluster chose.
const fromCluster config.Origin = "the cluster"

// recordOverhead is more than a record takes in a log beyond its value, alone in its batch and with a marker.
const recordOverhead = 250

// learnSettings replaces the scenario's safety settings of topics and brokers with what the cluster says of the topics.
func (r *run) learnSettings(ctx context.Context) error {
	s, wanted := r.setup.Scenario, r.Scenario.Safety
	s.Safety = slices.DeleteFunc(slices.Clone(wanted), func(setting scenario.Setting) bool {
		return setting.Scope == config.ScopeTopic || Ignores(setting)
	})
	ctx, cancel := context.WithTimeout(ctx, min(r.Patience, startTimeMax))
	defer cancel()
	var learned []scenario.Setting
	for i, topic := range s.Topics {
		values, err := r.admin.describe(ctx, topic.Name)
		if err != nil {
			r.warn("The settings of %s are not known, and retention or compaction would look like loss: %v", topic.Name, err)
		}
		if err := r.checkKeepsRecords(values); err != nil {
			return err
		}
		values[nameReplicas] = strconv.Itoa(topic.Replicas)
		for _, setting := range wanted {
			value, known := values[setting.Name]
			if !known || setting.Scope != config.ScopeTopic || setting.Topics != nil && !slices.Contains(setting.Topics, r.Scenario.Topics[i].Name) {
				continue
			}
			if _, own := topic.Settings[setting.Name]; !own && (setting.Name != nameReplicas || value != setting.Value) {
				setting.Source = config.Source{Origin: fromCluster}
			}
			setting.Value, setting.Flattering, setting.Topics = value, false, []string{topic.Name}
			if same := slices.IndexFunc(learned, func(other scenario.Setting) bool { return other.Effective == setting.Effective }); same >= 0 {
				learned[same].Topics = append(learned[same].Topics, topic.Name)
			} else {
				learned = append(learned, setting)
			}
		}
	}
	for i := range learned {
		if len(learned[i].Topics) == len(s.Topics) {
			learned[i].Topics = nil
		}
	}
	s.Safety = append(s.Safety, learned...)
	return nil
}

// describe returns the settings that are in force on a topic. The map is never nil.
func (a *admin) describe(ctx context.Context, topic string) (map[string]string, error) {
	values := map[string]string{}
	return values, insist(ctx, func(ctx context.Context) error {
		resources, err := a.DescribeTopicConfigs(ctx, topic)
		for _, resource := range resources {
			for _, setting := range resource.Configs {
				if setting.Value != nil {
					values[setting.Key] = *setting.Value
				}
			}
			err = resource.Err
		}
		return err
	})
}

// checkKeepsRecords refuses a topic that may drop records during the run. Only its brokers could tell that from loss.
func (r *run) checkKeepsRecords(values map[string]string) error {
	workload := r.Scenario.Workload
	below := func(name string, needed int64) bool {
		limit, err := strconv.ParseInt(values[name], 10, 64)
		return err == nil && 0 <= limit && limit < needed
	}
	refuse := func(name, remedy string) error {
		return fmt.Errorf("with %s=%s the cluster may drop records before the final read, which would look like loss: add --set topic.%s=%s", name, values[name], name, remedy)
	}
	switch {
	case strings.Contains(values["cleanup.policy"], "compact"):
		return refuse("cleanup.policy", "delete")
	case below("retention.ms", (workload.Duration + 2*r.Patience + 3*startTimeMax).Milliseconds()):
		return refuse("retention.ms", "-1")
	case below("retention.bytes", int64(workload.Rate)*int64(workload.Duration/time.Second+1)*int64(workload.RecordSize+recordOverhead)):
		return refuse("retention.bytes", "-1")
	}
	return nil
}
