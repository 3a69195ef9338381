package mirror

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
)

const (
	classHome       = "org.apache.kafka.connect.mirror."
	sourceClass     = classHome + SourceConnector
	checkpointClass = classHome + CheckpointConnector
	heartbeatClass  = classHome + HeartbeatConnector

	assignedPartitions = "task.assigned.partitions"
	assignedGroups     = "task.assigned.groups"
)

// The names of a flow's connectors.
const (
	SourceConnector     = "MirrorSourceConnector"
	CheckpointConnector = "MirrorCheckpointConnector"
	HeartbeatConnector  = "MirrorHeartbeatConnector"
)

// Plugins returns MirrorMaker's connectors, which find the clusters by source.cluster.alias and target.cluster.alias.
func Plugins(clusters Clusters) []connect.Plugin {
	plugin := func(class string, refresh func(*Flow) time.Duration, plan func(*link, int) ([]connect.Settings, error),
		newTask func(*link, *connect.SourceContext) (connect.SourceTask, error),
	) connect.Plugin {
		return connect.Plugin{
			Class: class, Check: func(r *connect.Reader) { readFlow(r) }, ExactlyOnce: class == sourceClass,
			NewConnector: func(context *connect.Context) (connect.Connector, error) {
				l, err := newLink(context, clusters)
				if err != nil {
					return nil, err
				}
				l.every(refresh(l.Flow), context.Reconfigure)
				return connector{l, plan}, nil
			},
			NewSource: func(context *connect.SourceContext) (connect.SourceTask, error) {
				l, err := newLink(context.Context, clusters)
				if err != nil {
					return nil, err
				}
				task, err := newTask(l, context)
				if err != nil {
					l.Stop()
				}
				return task, err
			},
		}
	}
	return []connect.Plugin{
		plugin(sourceClass, func(f *Flow) time.Duration { return f.topicsInterval }, (*link).planTopics, newCopier),
		plugin(checkpointClass, func(f *Flow) time.Duration { return f.groupsInterval }, (*link).planGroups, newCheckpointer),
		plugin(heartbeatClass, func(*Flow) time.Duration { return 0 }, (*link).planHeartbeats, newHeart),
	}
}

// link is what a connector or a task has of both clusters.
type link struct {
	*Flow
	context        *connect.Context
	source, target side
	hangUps        []func()
	stopped        bool
}

// side is one of the clusters.
type side struct {
	host     *client.Host
	consumer config.Consumer
}

func newLink(context *connect.Context, clusters Clusters) (*link, error) {
	l := &link{Flow: readFlow(context.Settings.Reader()), context: context}
	if len(clusters[l.Source]) == 0 || len(clusters[l.Target]) == 0 {
		return nil, fmt.Errorf("the flow %v names a cluster that the simulation does not have", l.Flow)
	}
	toward := func(alias string) *client.Host {
		return &client.Host{Process: context.Host.Process, Network: context.Host.Network, Bootstrap: clusters[alias]}
	}
	l.source = side{toward(l.Source), l.sourceConsumer}
	l.target = side{toward(l.Target), l.targetConsumer}
	return l, nil
}

// Stop closes the link's clients.
func (l *link) Stop() {
	l.stopped = true
	for _, hangUp := range l.hangUps {
		hangUp()
	}
}

// every does some work in the background after each interval, unless that is zero.
func (l *link) every(interval time.Duration, work func()) {
	l.context.Host.Process.Go(func() {
		for interval > 0 && l.context.Sleep(interval) && !l.stopped {
			work()
		}
	})
}

// administer lends out an admin client of one cluster.
func (l *link) administer(s side, work func(*client.Admin) error) error {
	admin, err := client.NewAdmin(s.host, s.consumer.Client, l.adminTimeout)
	if err != nil {
		return err
	}
	defer admin.Close()
	return work(admin)
}

func (l *link) ensure(s side, topic client.NewTopic) error {
	return l.administer(s, func(admin *client.Admin) error { return topiclog.Ensure(admin, topic) })
}

func (l *link) syncsSide() side {
	if l.syncsOnTarget {
		return l.target
	}
	return l.source
}

// connector looks at the clusters each time that it is asked for its tasks.
type connector struct {
	*link
	plan func(*link, int) ([]connect.Settings, error)
}

func (c connector) Tasks(tasksMax int) ([]connect.Settings, error) { return c.plan(c.link, tasksMax) }
