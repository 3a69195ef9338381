package program

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect/mirror"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// refreshTime allows for a copy of a copy, which waits for its flow to look for new topics.
const refreshTime = 11 * time.Minute

// mirroring runs the program group at each active site, and MirrorMaker between the
// sites. The nodes of a site run the flows to it, so they read from afar and write nearby.
type mirroring struct {
	scenario  *scenario.Scenario
	config    *mirror.Config
	sites     []*site
	crews     []*crew // by flow
	channelOf map[channelKey]*channel
	stuckAt   time.Duration
}

type site struct {
	*Rig
	group     *group // nil unless the site is active
	inventory *inventory
}

func newMirroring(home *Rig) (*mirroring, error) {
	m, clusters := &mirroring{scenario: home.Scenario, channelOf: map[channelKey]*channel{}}, mirror.Clusters{}
	for _, rig := range append([]*Rig{home}, home.Abroad...) {
		s := &site{Rig: rig}
		if rig.Scenario = m.scenario.AtSite(rig.Site); m.scenario.IsActive(rig.Site) {
			s.group = newGroup(rig)
		}
		m.sites, clusters[rig.Site] = append(m.sites, s), rig.Operator.Bootstrap
	}
	reader := m.scenario.Connect.MirrorSettings().Reader()
	m.config = mirror.ReadConfig(reader, clusters)
	for _, flow := range m.config.Flows {
		m.crews = append(m.crews, newCrew(m.site(flow.Target).Rig, flow.Worker))
	}
	return m, reader.Err()
}

func (m *mirroring) site(alias string) *site { return m.sites[slices.Index(m.config.Aliases, alias)] }

// everywhere does some work at each site, by its own operator, and waits for all.
func (m *mirroring) everywhere(work func(*site)) {
	var done sim.Signal
	left := len(m.sites)
	for _, s := range m.sites {
		s.Operator.Process.Go(func() {
			work(s)
			left--
			done.Notify()
		})
	}
	m.sites[0].Operator.Process.Await(&done, sim.Never, func() bool { return left == 0 })
}

func (m *mirroring) eachGroup(work func(*group)) {
	m.everywhere(func(s *site) {
		if s.group != nil {
			work(s.group)
		}
	})
}

func (m *mirroring) Prepare(deadline time.Duration) (err error) {
	if m.eachGroup(func(g *group) { err = errors.Join(err, g.Prepare(deadline)) }); err != nil {
		return err
	}
	for _, s := range m.sites {
		if slices.ContainsFunc(m.config.Flows, func(flow *mirror.Flow) bool { return flow.Target == s.Site }) {
			for _, application := range s.Workers {
				application.launch(func(i *instance) { m.runNode(s, i) })
			}
		}
	}
	for _, c := range m.crews {
		c.tend()
	}
	m.openInventories()
	defer m.closeInventories()
	if !m.drain(deadline, m.sites[0].hasTopic) {
		return fmt.Errorf("MirrorMaker did not work, even without faults: %w", cmp.Or(m.Failure(), client.ErrTimedOut))
	}
	return nil
}

func (m *mirroring) Offer(end time.Duration) { m.eachGroup(func(g *group) { g.Offer(end) }) }

func (m *mirroring) Settle(deadline time.Duration) {
	m.eachGroup(func(g *group) { g.Settle(deadline) })
}

func (m *mirroring) ReadAll(deadline time.Duration) {
	m.eachGroup(func(g *group) { g.ReadAll(deadline) })
	operator, checkpoints := m.sites[0].Operator.Process, time.Duration(0)
	deadline = max(deadline, operator.Now()) + refreshTime
	for i, flow := range m.config.Flows {
		deadline, checkpoints = deadline+m.crews[i].patience(), max(checkpoints, flow.CheckpointInterval())
	}
	if m.openInventories(); !m.drain(deadline, m.isData) {
		m.stuckAt = deadline
	}
	operator.Sleep(min(checkpoints, refreshTime)) // for the groups' last offsets to be translated
	m.conclude()
}

// conclude stops the workers, and reads what they have left.
func (m *mirroring) conclude() {
	m.everywhere(func(s *site) { s.dismissWorkers() })
	deadline := m.sites[0].Operator.Process.Deadline(refreshTime)
	if !m.readInventories(deadline) {
		m.stuckAt = deadline
	}
}

func (m *mirroring) runNode(s *site, i *instance) {
	node, err := m.config.NewNode(i.process, i.host.Network, mirror.NodeOptions{Name: i.name, Port: portOf(i), Targets: []string{s.Site}, Observe: m.observe})
	must(err)
	var own *crew
	for number, flow := range m.config.Flows {
		if worker := node.Worker(flow); worker != nil {
			own = m.crews[number]
			own.enlist(i, worker)
		}
	}
	i.onStop = node.Stop
	own.failure = cmp.Or(node.Run(), own.failure)
}

func (m *mirroring) Failure() (err error) {
	for _, c := range m.crews {
		err = cmp.Or(err, c.failure)
	}
	return err
}
