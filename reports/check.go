package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/kafsim/kafsim/checker/jepsen"
	"github.com/kafsim/kafsim/checker/stored"
	"github.com/kafsim/kafsim/checker/verdict"
	"github.com/kafsim/kafsim/workloads/campaign"
)

// Checked is a stored history and its judgement.
type Checked struct {
	Name string // of the file
	File *stored.File
	// Jepsen holds the options of Jepsen's rules. It is nil under kafsim's.
	Jepsen    *jepsen.Options
	Judgement verdict.Verdict
	Warnings  []string
	// Report is the path of its page, if one has been written.
	Report string
}

// Verdict sums the judgement up.
func (c *Checked) Verdict() campaign.Verdict {
	switch {
	case c.Judgement.Valid():
		return campaign.Pass
	case c.Judgement.Failed():
		return campaign.Fail
	}
	return campaign.NoVerdict
}

func (c *Checked) subscribeVia() string {
	if c.Jepsen.Subscribe {
		return "subscribe"
	}
	return "assign"
}

func (c *Checked) format() string {
	return map[stored.Format]string{stored.EDN: "Jepsen EDN", stored.JSONL: "kafsim JSONL"}[c.File.Format] + ", " + count(c.File.Operations, "operation")
}

func (c *Checked) rules() string {
	if c.Jepsen == nil {
		return "kafsim's"
	}
	return fmt.Sprintf("Jepsen's, with --sub-via %s --ww-deps=%t", c.subscribeVia(), c.Jepsen.WriteDependencies)
}

// Check writes what a stored history holds, its anomalies, and last the verdict.
func (t Terminal) Check(c *Checked) error {
	p := page{Terminal: t}
	p.heading("History " + c.Name)
	p.field("Format", c.format())
	counts := c.Judgement.Counts
	p.field("Records", fmt.Sprintf("%s acknowledged, %s failed, %s of unknown fate, %s read",
		number(counts.SendsOK), number(counts.SendsFail), number(counts.SendsInfo), number(counts.RecordsRead)))
	p.items("Faults", tally(faultsByKind(c.File)))
	p.field("Rules", c.rules())
	// What is allowed goes first, so that what is not stays in view.
	var allowed, forbidden []string
	for _, f := range c.Judgement.Findings {
		if f.Allowed {
			allowed = append(allowed, string(f.Kind))
			p.witnesses(yellow, " (allowed)", f, 1)
		}
	}
	for _, f := range c.Judgement.Findings {
		if !f.Allowed {
			forbidden = append(forbidden, string(f.Kind))
			p.witnesses(red, "", f, 3)
		}
	}
	p.verdict(c.Verdict(), checkSentence(c, allowed, forbidden))
	if c.Report != "" {
		p.reportLine(c.Report)
	} else if len(forbidden) > 0 {
		p.line(faint, "With --out DIR, check writes a report with charts.")
	}
	return p.flush()
}

func (p *page) witnesses(s style, remark string, f verdict.Finding, examplesMax int) {
	p.gap()
	p.hang(s, fmt.Sprintf("%s × %s%s  ", f.Kind, number(f.Count), remark), f.Meaning)
	for _, example := range f.Examples[:min(len(f.Examples), examplesMax)] {
		p.field("Witness", example.Witness)
	}
}

func checkSentence(c *Checked, allowed, forbidden []string) string {
	subject := "The history"
	if c.File.CutAt > 0 {
		subject = fmt.Sprintf("Up to line %d, where it is cut off, the history", c.File.CutAt)
	}
	switch {
	case len(forbidden) > 0:
		return fmt.Sprintf("%s shows %s.", subject, strings.Join(forbidden, ", "))
	case c.Judgement.Inconclusive != "":
		return fmt.Sprintf("%s proves nothing: %s.", subject, c.Judgement.Inconclusive)
	case len(allowed) > 0:
		return fmt.Sprintf("%s shows only what these rules allow: %s.", subject, strings.Join(allowed, ", "))
	}
	return subject + " shows no anomaly."
}

func faultsByKind(file *stored.File) map[string]int {
	counts := map[string]int{}
	for _, fault := range file.Faults {
		counts[fault.Kind]++
	}
	return counts
}

// checkedJSON is a contract: keys may be added, but never renamed.
type checkedJSON struct {
	Format         int               `json:"format"`
	Valid          bool              `json:"valid"`
	Verdict        campaign.Verdict  `json:"verdict"`
	Reason         string            `json:"reason,omitempty"`
	Anomalies      map[string]int    `json:"anomalies"`
	Allowed        map[string]int    `json:"allowed_anomalies"`
	Rules          string            `json:"rules"`
	SubscribeVia   string            `json:"sub_via,omitempty"`
	WriteDeps      *bool             `json:"ww_deps,omitempty"`
	History        string            `json:"history"`
	HistoryFormat  stored.Format     `json:"history_format"`
	CutAt          int               `json:"cut_at_line,omitempty"`
	Operations     int               `json:"operations"`
	Faults         map[string]int    `json:"faults"`
	RecordsAcked   int               `json:"records_acked"`
	RecordsFailed  int               `json:"records_failed"`
	RecordsUnknown int               `json:"records_unknown"`
	RecordsRead    int               `json:"records_read"`
	Findings       []verdict.Finding `json:"findings"`
	Warnings       []string          `json:"warnings"`
	Report         string            `json:"report,omitempty"`
}

// CheckJSON writes the judgement of a stored history as one JSON object.
func CheckJSON(out io.Writer, c *Checked) error {
	v := c.Judgement
	object := checkedJSON{
		Format: 1, Valid: v.Valid(), Verdict: c.Verdict(), Reason: v.Inconclusive, Anomalies: map[string]int{}, Allowed: map[string]int{},
		Rules: "kafsim", History: c.Name, HistoryFormat: c.File.Format, CutAt: c.File.CutAt, Operations: c.File.Operations, Faults: faultsByKind(c.File),
		RecordsAcked: v.Counts.SendsOK, RecordsFailed: v.Counts.SendsFail, RecordsUnknown: v.Counts.SendsInfo, RecordsRead: v.Counts.RecordsRead,
		Findings: append([]verdict.Finding{}, v.Findings...), Warnings: append([]string{}, c.Warnings...), Report: c.Report,
	}
	if c.Jepsen != nil {
		object.Rules, object.SubscribeVia, object.WriteDeps = "jepsen", c.subscribeVia(), &c.Jepsen.WriteDependencies
	}
	for _, f := range v.Findings {
		if object.Anomalies[string(f.Kind)] = f.Count; f.Allowed {
			object.Allowed[string(f.Kind)] = f.Count
		}
	}
	return JSON(out, object)
}
