package workloads

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// sites lists the trial and those of its further sites, each of which has a cluster, a nemesis and a history of its own.
func (t *trial) sites() []*trial { return append([]*trial{t}, t.abroad...) }

// atEachSite does some work that may block, site by site, each time in a task of that site's operator.
func (t *trial) atEachSite(work func(site *trial)) {
	work(t)
	for _, site := range t.abroad {
		var done sim.Signal
		site.operator.process.Go(func() {
			work(site)
			done.Notify()
		})
		t.operator.process.Wait(&done, sim.Never)
	}
}

// openSites adds the further sites, with a link between each two.
func (t *trial) openSites(stage nemesis.Stage, seed uint64) error {
	if len(stage.Sites) == 0 {
		return nil
	}
	s := t.scenario
	latency := time.Duration(s.Cluster.LinkLatency)
	var strangers []*sim.Machine
	for _, site := range stage.Sites {
		local, _ := stage.At(site.Name)
		abroad, err := newSite(s.AtSite(site.Name), local, seed, t.network, t.world, site.Prefix())
		if err != nil {
			return err
		}
		for _, known := range t.sites() {
			t.network.Separate(known.nemesis.Machines(), abroad.nemesis.Machines(),
				sim.Latency{Base: latency, Jitter: latency / 10, Tail: latency}, sim.Bandwidth(s.Cluster.LinkBandwidth))
		}
		abroad.rig.Site, strangers = site.Name, append(strangers, abroad.nemesis.Machines()...)
		t.nemesis.Join(site, abroad.nemesis)
		t.abroad, t.rig.Abroad = append(t.abroad, abroad), append(t.rig.Abroad, abroad.rig)
	}
	t.rig.Site = s.Connect.Mirror.Aliases[0]
	t.rig.CutOff = func() {
		link := netsim.Route{From: t.nemesis.Machines(), To: strangers}
		t.network.Partition(link, link.Reverse())
	}
	return nil
}

// site returns the trial of a site by its name.
func (t *trial) site(name string) *trial {
	return t.sites()[max(0, slices.IndexFunc(t.sites(), func(site *trial) bool { return site.rig.Site == name }))]
}

// isActive reports whether the site's own clients write to its topics.
func (t *trial) isActive() bool { return t.rig.Site == "" || t.scenario.IsActive(t.rig.Site) }

// judgeAbroad adds what the checkers find at the further sites.
func (t *trial) judgeAbroad(result *Result) {
	for _, site := range t.abroad {
		var verdict checker.Result
		if site.isActive() {
			verdict = checker.Check(site.recorder.Finish())
		}
		result.Records.add(verdict.Counts)
		site.chronicle.anomalies = slices.Concat(verdict.Anomalies, site.replication.Anomalies())
		result.Inconclusive = cmp.Or(result.Inconclusive, verdict.Inconclusive, site.replication.Inconclusive())
		for _, finding := range site.findings(site.chronicle.anomalies) {
			finding.Witness = "At the site " + site.rig.Site + ": " + finding.Witness
			result.Findings = merged(result.Findings, finding)
		}
		result.Trace += site.recorder.Digest()
		// unordered: it adds up
		for mark, count := range site.chronicle.marks {
			result.Marks[mark] += count
		}
	}
}

func (r *Records) add(counts checker.Counts) {
	r.Acked, r.Failed, r.Unknown, r.Read = r.Acked+counts.SendsOK, r.Failed+counts.SendsFail, r.Unknown+counts.SendsInfo, r.Read+counts.RecordsRead
}

// merged adds a finding to the one of its kind and cause, or else behind all that are as grave.
func merged(findings []Finding, f Finding) []Finding {
	i := slices.IndexFunc(findings, func(known Finding) bool { return known.Kind == f.Kind && known.Cause == f.Cause })
	if i < 0 {
		return byGravity(append(findings, f))
	}
	findings[i].Count, findings[i].Advice = findings[i].Count+f.Count, appendNew(findings[i].Advice, f.Advice...)
	return findings
}
