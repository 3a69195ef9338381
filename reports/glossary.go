package reports

import (
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// term is a word of Kafka's that a page explains. Without a pattern, it is too common to mark.
type term struct{ Name, pattern, Text string }

var terms = []term{
	{"Partition", "", "One log of records, such as orders-0. Several brokers, its replicas, each keep a copy."},
	{"Offset", `offsets?`, "A record's place in its partition. A group of consumers saves its position as an offset."},
	{"Leader", "", "The one replica that takes a partition's writes. The others, its followers, fetch from it."},
	{"Epoch", `epoch`, "A number that rises with each new leader. Producers have epochs of their own."},
	{"Acknowledged", `acknowledged`, "The producer was told that its write had succeeded."},
	{"ISR", `ISR`, "The in-sync replicas: those that keep up with the leader. With acks=all, a write waits for all of them."},
	{"ELR", `ELR|eligible election`, "The eligible leader replicas: out of the ISR, but known to hold all that consumers could see, and so fit to lead."},
	{"Unsafe election", `(?:unclean|last-known-leader) election`, "An unclean or last-known-leader election picks a broker that may lack records. What it lacks is lost."},
	{"High watermark", `high watermark`, "How far the whole ISR has a partition's log. Consumers see only what lies below it."},
	{"Truncation", `truncat(?:es|ed|ion)`, "A replica cuts off the end of its log, to match a new leader."},
	{"Controller", "", "The node that elects leaders and keeps the ISRs."},
	{"Coordinator", `coordinator`, "The broker that keeps a group's members and positions, or a producer's transactions."},
	{"Marker", `marker`, "A special record that ends a transaction in a partition, as committed or as aborted."},
	{"Tombstone", `tombstones?`, "A record without a value, which deletes its key from a compacted topic."},
	{"Final read", `final read`, "After the faults have ended, a fresh consumer reads every partition from start to end."},
}

// glosses has the terms to mark, and the faults whose names are no ordinary words.
var glosses, glossPattern = func() ([]term, *regexp.Regexp) {
	marked := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.pattern == "" })
	for _, kind := range []nemesis.Kind{nemesis.Clog, nemesis.Swizzle, nemesis.HalfOpen, nemesis.Bridge, nemesis.Zombie, nemesis.OneWay, nemesis.ResetOneEnd} {
		marked = append(marked, term{pattern: string(kind), Text: journal.Effect(kind)})
	}
	patterns := make([]string, len(marked))
	for i, t := range marked {
		patterns[i] = "(" + t.pattern + ")"
	}
	return marked, regexp.MustCompile(`\b(?:` + strings.Join(patterns, "|") + `)\b`)
}()

// gloss escapes a text, and gives the first use of each term its explanation.
func gloss(text string) template.HTML {
	var html strings.Builder
	done, told := 0, map[int]bool{}
	for _, match := range glossPattern.FindAllStringSubmatchIndex(text, -1) {
		if which := slices.Index(match[2:], match[0]) / 2; !told[which] {
			fmt.Fprintf(&html, `%s<abbr title="%s">%s</abbr>`,
				unbroken(text[done:match[0]]), template.HTMLEscapeString(glosses[which].Text), text[match[0]:match[1]])
			done, told[which] = match[1], true
		}
	}
	return template.HTML(html.String()) + unbroken(text[done:])
}

var numberedNamePattern = regexp.MustCompile(`\b[a-z]{1,16}-\d{1,6}\b`)

// unbroken escapes a text, and keeps names such as node-1 on one line.
func unbroken(text string) template.HTML {
	return template.HTML(numberedNamePattern.ReplaceAllString(template.HTMLEscapeString(text), `<span class="name">$0</span>`))
}

// breakable escapes a setting's name, and lets it break after its dots.
func breakable(name string) template.HTML {
	return template.HTML(strings.ReplaceAll(template.HTMLEscapeString(name), ".", ".<wbr>"))
}
