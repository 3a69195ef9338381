package reports

import (
	"slices"
	"strings"

	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// drawnBy returns the scenarios of a sweep's first seeds, or the one that they all share.
func drawnBy(sweep *campaign.Sweep) []*scenario.Scenario {
	s := sweep.Plan.Scenario
	drawn := []*scenario.Scenario{s.ForSeed(sweep.Plan.Seed(0))}
	for i := 1; s.Varies() && i < min(sweep.Runs-sweep.Stragglers, campaign.DrawsShown); i++ {
		drawn = append(drawn, s.ForSeed(sweep.Plan.Seed(uint64(i))))
	}
	return drawn
}

// scopeOf lists what any run of a sweep was held to, and the parts of Kafka that none used.
func scopeOf(sweep *campaign.Sweep) (checked, untouched []string) {
	drawn := drawnBy(sweep)
	checked, untouched = checksOf(drawn[0].Workload)
	for _, s := range drawn[1:] {
		more, fewer := checksOf(s.Workload)
		checked = append(checked, slices.DeleteFunc(more, func(check string) bool { return slices.Contains(checked, check) })...)
		untouched = slices.DeleteFunc(untouched, func(feature string) bool { return !slices.Contains(fewer, feature) })
	}
	return checked, untouched
}

// untested says what a pass of the sweep is silent on.
func untested(sweep *campaign.Sweep, features []string) []Fact {
	var faults, marks []string
	for _, info := range nemesis.Kinds() {
		if sweep.Faults[info.Kind] == 0 && (!info.ZooKeeperOnly || sweep.Plan.Scenario.Stage().ZooKeeper) {
			faults = append(faults, string(info.Kind))
		}
	}
	for _, mark := range sweep.Unreached() {
		marks = append(marks, string(mark))
	}
	s, beyond := sweep.Plan.Scenario, ""
	if !slices.ContainsFunc(drawnBy(sweep), func(drawn *scenario.Scenario) bool { return drawn.Faults.Severity == nemesis.Harsh }) {
		beyond = "power loss of the whole cluster, several lost disks at once and large clock jumps; try --faults harsh"
	}
	return slices.DeleteFunc([]Fact{
		{"Real code", "the brokers and clients are kafsim's model of Kafka, and the application is kafsim's own"},
		{"Faults beyond Kafka's promise", beyond},
		{"Features not used", strings.Join(features, ", ")},
		{"Settings that had no effect", strings.Join(s.Ignored, ", ")},
		{"Faults that never struck", strings.Join(faults, ", ")},
		{"Situations never reached", strings.Join(marks, ", ")},
	}, func(f Fact) bool { return f.Text == "" })
}
