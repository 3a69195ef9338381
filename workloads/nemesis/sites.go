package nemesis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Site is a further cluster, with the same machines as the first. A Fault names those without the site's Prefix.
type Site struct {
	Name       string
	Partitions []event.Partition
}

// Prefix comes before the names of the site's machines.
func (s Site) Prefix() string { return s.Name + "-" }

// Connector is what an operator can do to a running connector.
type Connector interface {
	Pause() (resume func())
	// Restart starts the connector and its tasks anew.
	Restart()
	// Rescale draws another tasks.max, so that the tasks share their work out anew.
	Rescale(random *sim.Rand)
}

// At returns the stage of one of Sites, and reports whether there is such a site.
func (s Stage) At(site string) (Stage, bool) {
	i := slices.IndexFunc(s.Sites, func(other Site) bool { return other.Name == site })
	if i >= 0 {
		s.Partitions = s.Sites[i].Partitions
	}
	return s, i >= 0
}

func (s Stage) offersAround(kind Kind) bool {
	switch kind {
	case CutLink, ClogLink:
		return len(s.Sites) > 0
	case PauseConnector, RestartConnector, RescaleConnector:
		return s.Connector
	default:
		return true
	}
}

func (f Fault) validateAbroad(stage Stage) error {
	abroad, known := stage.At(f.Site)
	if !known {
		return fmt.Errorf("there is no further site %.40q; a fault at the first site names none", f.Site)
	}
	f.Site = ""
	return f.Validate(abroad)
}

// drawAbroad adds a schedule of its own for each further site, and in most seeds some trouble on the link.
func (d *drawer) drawAbroad(profile Profile, seed uint64) {
	for _, site := range d.stage.Sites {
		stage, _ := d.stage.At(site.Name)
		stage.Sites = nil
		for _, fault := range Draw(profile, stage, d.duration, sim.NewRand(seed, "site "+site.Name).Uint64()) {
			fault.Site = site.Name
			d.schedule = append(d.schedule, fault)
		}
		for range d.random.Int(3) {
			if kind, ok := d.pickPermitted(CutLink, ClogLink); ok {
				d.add(Fault{At: d.between(0, d.duration-time.Millisecond), Kind: kind, For: d.span(), Site: site.Name})
			}
		}
	}
}

// Join has the nemesis of a further site play that site's faults. Its strikes are then n's too.
func (n *Nemesis) Join(site Site, abroad *Nemesis) {
	abroad.site, abroad.home = site, n
	for _, known := range append([]*Nemesis{n}, n.abroad...) {
		known.strangers, abroad.strangers = append(known.strangers, abroad.machines...), append(abroad.strangers, known.machines...)
	}
	n.abroad = append(n.abroad, abroad)
}

// Machines lists the nodes and the clients of the nemesis's own site.
func (n *Nemesis) Machines() []*sim.Machine { return n.machines }

// playAbroad returns the faults of the nemesis's own site.
func (n *Nemesis) playAbroad(schedule Schedule, duration time.Duration) Schedule {
	for _, abroad := range n.abroad {
		abroad.Play(schedule, duration)
	}
	return slices.DeleteFunc(slices.Clone(schedule), func(fault Fault) bool { return fault.Site != n.site.Name })
}

// nameOf is a machine's name within its site.
func (n *Nemesis) nameOf(m *sim.Machine) string {
	if n.home == nil {
		return m.Name()
	}
	return strings.TrimPrefix(m.Name(), n.site.Prefix())
}

// note keeps a strike, whose machines have their whole names.
func (n *Nemesis) note(strike Strike) {
	if n.home != nil {
		n.home.note(strike)
		strike.Machines = slices.Clone(strike.Machines)
		for i, name := range strike.Machines {
			strike.Machines[i] = strings.TrimPrefix(name, n.site.Prefix())
		}
	}
	n.strikes = append(n.strikes, strike)
}

func (a *action) operateAround() {
	link := netsim.Route{From: a.machines, To: a.strangers}
	switch connector := a.setting.Connector; a.fault.Kind {
	case CutLink:
		a.until(a.setting.Network.Partition(link, link.Reverse()))
	case ClogLink:
		a.until(a.setting.Network.Clog(link, link.Reverse()))
	case PauseConnector:
		a.until(connector.Pause())
	case RestartConnector:
		connector.Restart()
	case RescaleConnector:
		connector.Rescale(a.random)
	}
}
