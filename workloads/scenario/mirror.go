package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/mirror"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// The link between two sites, unless the scenario says otherwise, and how long it takes to decide on a failover.
const (
	usualLinkLatency   = nemesis.Duration(40 * time.Millisecond)
	usualLinkBandwidth = 12_500_000
	usualFailoverDelay = nemesis.Duration(10 * time.Second)
)

func (s *Scenario) connectKnobs() []knob {
	return []knob{
		{scopeCluster, "workers", setNumber(&s.Cluster.Workers, 1, workersMax)},
		{scopeCluster, "link_latency", setSpan(&s.Cluster.LinkLatency, time.Microsecond, 2*time.Second)},
		{scopeCluster, "link_bandwidth", setNumber(&s.Cluster.LinkBandwidth, 1000, 100_000_000_000)},
		{scopeWorkload, "poison", setNumber(&s.Workload.Poison, 0, 50)},
		{scopeWorkload, "failover_delay", setSpan(&s.Workload.FailoverDelay, time.Millisecond, time.Hour)},
	}
}

func (s *Scenario) readMirror(r *connect.Reader, topics []topicDraft) {
	s.Cluster.LinkLatency, s.Cluster.LinkBandwidth = cmp.Or(s.Cluster.LinkLatency, usualLinkLatency), cmp.Or(s.Cluster.LinkBandwidth, usualLinkBandwidth)
	if s.Workload.Program == Failover {
		s.Workload.FailoverDelay = cmp.Or(s.Workload.FailoverDelay, usualFailoverDelay)
	}
	c := mirror.ReadConfig(r, nil)
	if s.Connect.Mirror = c; r.Err() != nil {
		return
	}
	enabled := slices.DeleteFunc(slices.Clone(c.Flows), func(f *mirror.Flow) bool { return !f.Enabled })
	for _, flow := range c.Flows {
		s.checkStorage(r, "", flow.Worker)
		for _, topic := range flow.OwnTopics() {
			s.checkReplicas(r, topic.Setting, topic.Replicas)
		}
		if flow.Enabled && flow.Policy.Identity && len(enabled) > 1 {
			r.Refuse("replication.policy.class", "keeps the topics' names, so with several flows copies could mix with originals, or go round for ever: enable one flow")
		}
	}
	checkTraceable(r, enabled)
	switch flow := c.Flow(c.Aliases[0], c.Aliases[1]); {
	case !slices.ContainsFunc(enabled, func(f *mirror.Flow) bool { return f.Source == c.Aliases[0] }):
		r.Refuse("clusters", "must begin with a cluster that is the source of an enabled flow")
	case s.Workload.Program == Failover && (flow == nil || slices.ContainsFunc(topics, func(t topicDraft) bool { return !flow.Mirrors(t.name) })):
		r.Refuse(c.Aliases[0]+"->"+c.Aliases[1]+".topics", "must cover the scenario's topics, in a flow that is enabled, for the first cluster to fail over to the second")
	case !slices.ContainsFunc(enabled, func(f *mirror.Flow) bool {
		return slices.ContainsFunc(topics, func(t topicDraft) bool { return f.Mirrors(t.name) })
	}):
		r.Refuse(enabled[0].String()+".topics", "matches none of the scenario's topics, such as "+topics[0].name)
	}
}

// checkTraceable refuses names from which the next flow cannot tell where a copy has been. Topics would multiply without end.
func checkTraceable(r *connect.Reader, enabled []*mirror.Flow) {
	for _, flow := range enabled {
		for _, next := range enabled {
			remote := flow.Remote("orders")
			if path, _ := next.Policy.Trace(remote); next.Source == flow.Target && !flow.Policy.Identity && !slices.Contains(path, flow.Source) {
				r.Refuse("replication.policy.separator", fmt.Sprintf(
					"must be the same in all flows and part of no alias: %v cannot tell that %s came from %s, so copies could go round for ever", next, remote, flow.Source))
			}
		}
	}
}

// IsActive reports whether a site has topics and traffic of its own. In a failover only the first has.
func (s *Scenario) IsActive(site string) bool {
	c := s.Connect.Mirror
	return site == c.Aliases[0] ||
		s.Workload.Program == Mirror && slices.ContainsFunc(c.Flows, func(f *mirror.Flow) bool { return f.Enabled && f.Source == site })
}

// AtSite returns what one site runs. An active one has its share of the traffic, and
// the topics of any other are its copies of the first site's.
func (s *Scenario) AtSite(site string) *Scenario {
	local, c := *s, s.Connect.Mirror
	if s.IsActive(site) {
		active := slices.DeleteFunc(slices.Clone(c.Aliases), func(alias string) bool { return !s.IsActive(alias) })
		local.Workload.Rate, local.Workload.Promise = max(1, s.Workload.Rate/len(active)), AtLeastOnce
		return &local
	}
	local.Topics = slices.Clone(s.Topics)
	if flow := c.Flow(c.Aliases[0], site); flow != nil {
		for i := range local.Topics {
			local.Topics[i].Name = flow.Remote(local.Topics[i].Name)
		}
	}
	return &local
}

// stageAround adds the workers, the outside system and the further sites.
func (s *Scenario) stageAround(stage *nemesis.Stage) {
	if s.Cluster.Workers == 0 {
		return
	}
	stage.Clients = append(stage.Clients, numbered("worker", 1, s.Cluster.Workers)...)
	stage.Groups, stage.Transactions = true, s.Connect.hasExactlyOnceWorkers()
	if stage.Connector = s.Workload.Program.usesConnector(); stage.Connector {
		if stage.Clients = append(stage.Clients, Database); s.Workload.Program == ConnectSource {
			stage.Clients = stage.Clients[s.Workload.Producers:] // the database's own application writes
		}
		return
	}
	for _, alias := range s.Connect.Mirror.Aliases[1:] {
		stage.Sites = append(stage.Sites, nemesis.Site{Name: alias, Partitions: partitionsOf(s.AtSite(alias).Topics)})
	}
}
