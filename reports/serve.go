package reports

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// ServedVerdict sums a server's verdict up.
func ServedVerdict(v live.Verdict) campaign.Verdict {
	switch {
	case v.Failed():
		return campaign.Fail
	case v.Inconclusive != "":
		return campaign.NoVerdict
	}
	return campaign.Pass
}

// Served writes what real clients did, what went wrong, and the verdict.
func (t Terminal) Served(v live.Verdict) error {
	p := page{Terminal: t}
	if v.History != nil {
		r := v.Records
		p.heading("On the wire")
		p.field("Records", fmt.Sprintf("%s acknowledged, %s refused, %s unknown; %s read, the final read included",
			number(r.Acked), number(r.Failed), number(r.Unknown), number(r.Read)))
		p.items("Faults", tally(faultsOf(v)))
	}
	for _, finding := range v.Findings {
		p.servedFinding(finding)
	}
	if v.Stack != "" {
		p.gap()
		for line := range strings.Lines(v.Stack) {
			p.line(faint, "  "+strings.TrimSpace(line))
		}
	}
	p.verdict(ServedVerdict(v), servedSentence(v))
	p.line(plain, "Real clients ran on the wall clock, so this run cannot be replayed.")
	return p.flush()
}

func (p *page) servedFinding(f workloads.Finding) {
	p.gap()
	p.hang(red, fmt.Sprintf("%s × %s  ", f.Kind, number(f.Count)), checker.Kind(f.Kind).Meaning())
	p.field("Witness", f.Witness)
	meaning := causeMeanings[f.Cause]
	if f.Cause == workloads.CauseUnknown {
		meaning = "The brokers' events outgrew the history; raise --history."
	}
	p.field("Cause", strings.Join([]string{string(f.Cause) + ".", meaning, f.Ticket}, " "))
	for i, sentence := range f.Story {
		p.hang(faint, fmt.Sprintf("%s%d. ", label(""), i+1), sentence)
	}
	p.items("Prevent it", append([]string{}, f.Advice...))
}

func servedSentence(v live.Verdict) string {
	for _, f := range v.Findings {
		if !f.Allowed {
			return fmt.Sprintf("The history shows %s (cause: %s).", f.Kind, f.Cause)
		}
	}
	switch {
	case v.Inconclusive != "":
		return "Nothing is proven: " + v.Inconclusive + "."
	case len(v.Findings) > 0:
		return "No anomaly but those above, which are allowed."
	}
	return "No record was lost, duplicated or reordered."
}

func faultsOf(v live.Verdict) map[nemesis.Kind]int {
	counts := map[nemesis.Kind]int{}
	for _, strike := range v.Faults {
		if strike.Skipped == "" {
			counts[strike.Fault.Kind]++
		}
	}
	return counts
}

// ServedJSON writes a server's verdict as one JSON object.
func ServedJSON(out io.Writer, v live.Verdict) error {
	anomalies := map[string]int{}
	for _, f := range v.Findings {
		if !f.Allowed {
			anomalies[f.Kind] += f.Count
		}
	}
	verdict, r := ServedVerdict(v), v.Records
	return JSON(out, struct {
		Format         int                  `json:"format"`
		Valid          bool                 `json:"valid"`
		Verdict        campaign.Verdict     `json:"verdict"`
		Replayable     bool                 `json:"replayable"`
		Anomalies      map[string]int       `json:"anomalies"`
		Faults         map[nemesis.Kind]int `json:"faults"`
		RecordsAcked   int                  `json:"records_acked"`
		RecordsFailed  int                  `json:"records_failed"`
		RecordsUnknown int                  `json:"records_unknown"`
		RecordsRead    int                  `json:"records_read"`
		Findings       []workloads.Finding  `json:"findings,omitempty"`
		Reason         string               `json:"reason,omitempty"`
		Stack          string               `json:"stack,omitempty"`
	}{
		1, verdict == campaign.Pass, verdict, false, anomalies, faultsOf(v),
		r.Acked, r.Failed, r.Unknown, r.Read, v.Findings, v.Inconclusive, v.Stack,
	})
}

// ServerStatus writes a running cluster's nodes, faults and partitions. It leaves
// out the partitions of internal topics while they are whole.
func (t Terminal) ServerStatus(status live.Status) error {
	p := page{Terminal: t}
	var nodes, partitions [][]string
	for _, n := range status.Nodes {
		role := ""
		switch {
		case n.ID == status.Controller && n.State != live.NodeDown && n.State != live.NodeOff:
			role = "active controller"
		case n.Voter && status.ZooKeeper:
			role = "ZooKeeper server"
		case n.Voter:
			role = "standby controller"
		}
		nodes = append(nodes, []string{nodeNames(n.ID), string(n.State), n.Address, role})
	}
	for _, r := range status.Registries {
		role := "schema registry"
		if r.Leader && r.State != live.NodeDown {
			role += " leader"
		}
		nodes = append(nodes, []string{r.Machine, string(r.State), r.URL, role})
	}
	p.heading("Nodes")
	p.table(nodes)
	for _, s := range status.Partitions {
		if name := (event.Partition{Topic: s.Topic, Index: s.Partition}); !name.IsInternal() || len(s.ISR) < len(s.Replicas) {
			partitions = append(partitions, []string{name.String(), "leader " + nodeNames(s.Leader), "ISR " + nodeNames(s.ISR...)})
		}
	}
	const partitionsMax = 40
	if len(partitions) > partitionsMax {
		partitions = append(partitions[:partitionsMax], []string{"...", number(len(partitions)-partitionsMax) + " more", "see --json"})
	}
	if len(partitions) > 0 {
		p.heading("Partitions")
		p.table(partitions)
	}
	p.gap()
	p.field("Data", fmt.Sprintf("%s of %s MiB", number(int(status.DataBytes>>20)), number(int(status.DataBytesMax>>20))))
	var faults []string
	for _, effect := range status.Faults {
		faults = append(faults, effect.String())
	}
	p.field("Faults", cmp.Or(strings.Join(faults, "; "), "none"))
	return p.flush()
}

func nodeNames(ids ...int32) string {
	var names []string
	for _, id := range ids {
		if id != event.NoLeader {
			names = append(names, "node-"+strconv.Itoa(int(id)))
		}
	}
	return cmp.Or(strings.Join(names, ","), "none")
}
