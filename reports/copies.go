package reports

import (
	"fmt"
	"strings"
	"time"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// copyFacts says what connectors or mirrors did, if there were any.
func copyFacts(c workloads.Copies) (facts []Fact) {
	if c.Copied > 0 {
		text := fmt.Sprintf("%s, and %s more as repeats", count(c.Copied, "record"), number(c.Repeated))
		if c.Translations > 0 {
			text += "; " + count(c.Translations, "offset") + " translated"
		}
		facts = append(facts, Fact{"Copied", text})
	}
	if c.Failovers == 0 {
		return facts
	}
	text := fmt.Sprintf("%s lost, %s processed again, %v to recover", count(c.Lost, "record"), number(c.ProcessedAgain), roundedTime(c.Recovery/time.Duration(c.Failovers)))
	if c.Failovers > 1 {
		text = fmt.Sprintf("in %s, %s on average and %v at most", count(c.Failovers, "failover"), text, roundedTime(c.RecoveryMax))
	}
	return append(facts, Fact{"Failover", text})
}

func roundedTime(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }

// copyFigures are the same for the head of a page.
func copyFigures(c workloads.Copies) (figures []Fact) {
	if c.Copied > 0 {
		figures = append(figures, Fact{"copied", number(c.Copied)})
	}
	if c.Failovers > 0 {
		figures = append(figures, Fact{"lost with a site", number(c.Lost)}, Fact{"processed again", number(c.ProcessedAgain)},
			Fact{"to recover, at most", roundedTime(c.RecoveryMax).String()})
	}
	return figures
}

// workersOf describes the workers and what they run, if there are any.
func workersOf(s *scenario.Scenario) []Fact {
	c, cluster := s.Connect, s.Cluster
	if c.Connector != nil {
		class := c.Connector.Plugin.Class
		return []Fact{{"Connect", fmt.Sprintf("%s run %s, a %s with at most %s",
			count(cluster.Workers, "worker"), c.Connector.Name, class[strings.LastIndexByte(class, '.')+1:], count(c.Connector.TasksMax, "task"))}}
	}
	if c.Mirror == nil {
		return nil
	}
	var flows []string
	for _, flow := range c.Mirror.Flows {
		if flow.Enabled {
			flows = append(flows, flow.String())
		}
	}
	return []Fact{{"Sites", fmt.Sprintf("%s, each with such a cluster and %s, mirror %s over links of %v and %s a second",
		strings.Join(c.Mirror.Aliases, ", "), count(cluster.Workers, "worker"), strings.Join(flows, ", "), cluster.LinkLatency, count(int(cluster.LinkBandwidth), "byte"))}}
}

// copyTraffic, copyPromise and copyChecks are for the programs that have records copied.
func copyTraffic(w scenario.Workload, clients, load string) string {
	switch w.Program {
	case scenario.ConnectSource:
		return fmt.Sprintf("%s; a database gets %s", count(w.Consumers, "consumer"), load)
	case scenario.ConnectSink:
		return fmt.Sprintf("%s, %s; %d%% are not in the connector's format", clients, load, w.Poison)
	case scenario.Failover:
		return fmt.Sprintf("%s, %s; the first site is lost, and %v later its group moves to the second", clients, load, w.FailoverDelay)
	default:
		return fmt.Sprintf("%s in a group at each active site, %s in all", clients, load)
	}
}

func copyPromise(w scenario.Workload) string {
	if w.Program == scenario.Failover {
		return "The group moved to the second site, and skipped nothing that had been mirrored"
	}
	return "Each record was copied " + howCopied(w) + ", and no offset passed one that was not"
}

func howCopied(w scenario.Workload) string {
	if w.Unordered {
		return howOften(w)
	}
	return howOften(w) + " and in order"
}

func copyChecks(w scenario.Workload) []string {
	checks := []string{"Each record is copied " + howCopied(w) + ".", "No stored offset passes a record whose copy has not been acknowledged."}
	if w.Program.UsesMirror() {
		checks = append(checks, "No record is mirrored back to its origin, and no translated offset skips an unread record.")
	}
	return checks
}
