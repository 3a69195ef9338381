package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const onlyWithZooKeeper = " Only in ZooKeeper mode."

func newListCommand() *cobra.Command {
	var asJSON bool
	subjects := []string{"scenarios", "faults", "triggers", "defects", "settings", "anomalies"}
	lists := map[string]func(asJSON bool) error{
		"scenarios": listScenarios, "faults": listFaults, "triggers": listTriggers, "defects": listDefects,
		"settings": listSettings, "anomalies": listAnomalies,
	}
	command := &cobra.Command{
		Use:       "list " + strings.Join(subjects, "|"),
		Short:     "List what kafsim knows",
		ValidArgs: subjects,
		RunE: func(_ *cobra.Command, arguments []string) error {
			if len(arguments) != 1 || lists[arguments[0]] == nil {
				return errors.New("list takes one of " + strings.Join(subjects, ", "))
			}
			return lists[arguments[0]](asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "write the list as a JSON array")
	return command
}

// entry is an item that has no more to it than a name and a description.
type entry struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

func (e entry) row() []string { return []string{e.ID, e.Description} }

func writeList[T any](asJSON bool, heading string, items []T, row func(T) []string) error {
	if asJSON {
		return reports.JSON(os.Stdout, items)
	}
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return terminal(os.Stdout).Table(heading, rows)
}

func listScenarios(asJSON bool) error {
	var entries []entry
	for _, name := range scenario.Builtins() {
		s, err := scenario.Load(name, scenario.Overrides{})
		if err != nil {
			return err
		}
		entries = append(entries, entry{name, s.Description})
	}
	return writeList(asJSON, "Built-in scenarios", entries, entry.row)
}

func listFaults(asJSON bool) error {
	return writeList(asJSON, "Kinds of fault", nemesis.Kinds(), func(info nemesis.KindInfo) []string {
		if info.HarshOnly {
			info.About += " Only the profile harsh draws it."
		}
		if info.FranticOnly {
			info.About += " Only the profile frantic draws it."
		}
		if info.ZooKeeperOnly {
			info.About += onlyWithZooKeeper
		}
		return []string{string(info.Kind), info.About}
	})
}

func listTriggers(asJSON bool) error {
	return writeList(asJSON, "Moments that a fault can wait for", nemesis.Triggers(), func(info nemesis.TriggerInfo) []string {
		return []string{string(info.Trigger), info.About}
	})
}

func listDefects(asJSON bool) error {
	return writeList(asJSON, "Bugs from Kafka's history, for --defect", scenario.Defects(), func(info scenario.DefectInfo) []string {
		return []string{info.ID, info.Description + " (" + info.Reference + ")"}
	})
}

func listAnomalies(asJSON bool) error {
	var entries []entry
	for _, kind := range checker.Kinds() {
		entries = append(entries, entry{string(kind), kind.Meaning()})
	}
	entries = append(entries, entry{"assertion", "a node broke one of its own invariants; this cannot be allowed"})
	return writeList(asJSON, "Kinds of anomaly", entries, entry.row)
}

// listSettings leaves out of the text the hundreds of settings that have no effect.
func listSettings(asJSON bool) error {
	type setting struct {
		ID string `json:"id"`
		config.Info
	}
	var settings []setting
	for _, info := range config.List() {
		if asJSON || info.Support == config.Modelled {
			settings = append(settings, setting{string(info.Scope) + "." + info.Name, info})
		}
	}
	heading := "Modelled settings [and their defaults]; --json adds those that are accepted and ignored"
	return writeList(asJSON, heading, settings, func(s setting) []string {
		if s.ZooKeeperOnly && s.Name != config.NameZooKeeperConnect {
			s.Description += onlyWithZooKeeper
		}
		return []string{s.ID, fmt.Sprintf("%s [%s]", s.Description, cmp.Or(s.Default, "unset"))}
	})
}
