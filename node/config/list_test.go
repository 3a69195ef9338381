package config_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/internal/golden"
	"github.com/kafsim/kafsim/node/config"
)

func TestListHasEverySettingOnce(t *testing.T) {
	counts, seen := map[config.Scope]int{}, map[string]bool{}
	for _, info := range config.List() {
		name := string(info.Scope) + "." + info.Name
		require.False(t, seen[name], name)
		require.Equal(t, info.Support == config.Modelled, info.Description != "", name)
		require.False(t, info.Secret && info.Support == config.Modelled, name)
		seen[name] = true
		counts[info.Scope]++
	}
	// As many as Kafka 4.4.0 declares; the broker also has two feature levels, and six settings that left with ZooKeeper.
	require.Equal(t, map[config.Scope]int{"broker": 379 + 2 + 6, "topic": 38, "producer": 120, "consumer": 120}, counts)
}

func TestSettingsPageIsCurrent(t *testing.T) {
	const (
		path   = "../../docs/settings.md"
		marker = "<!-- The rest is generated: go test ./node/config -update -->\n"
	)
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	prose, _, found := strings.Cut(string(page), marker)
	require.True(t, found, "the page lost its marker")
	golden.Check(t, path, prose+marker+renderTables())
}

func renderTables() string {
	var page strings.Builder
	for _, scope := range []config.Scope{config.ScopeBroker, config.ScopeTopic, config.ScopeProducer, config.ScopeConsumer} {
		fmt.Fprintf(&page, "\n## %s%s settings\n\n", strings.ToUpper(string(scope[:1])), scope[1:])
		page.WriteString("| Name | Type | Default | Values | Meaning |\n|---|---|---|---|---|\n")
		others := map[config.Support][]string{}
		for _, info := range config.List() {
			if info.Scope == scope && info.Support == config.Modelled {
				page.WriteString(renderRow(info))
			} else if info.Scope == scope {
				others[info.Support] = append(others[info.Support], "`"+info.Name+"`")
			}
		}
		for _, support := range []config.Support{config.HostSpecific, config.Ignored} {
			if names := others[support]; len(names) > 0 {
				fmt.Fprintf(&page, "\n<details><summary>%d %s</summary>\n\n%s\n\n</details>\n", len(names), support, strings.Join(names, ", "))
			}
		}
	}
	return page.String()
}

func renderRow(info config.Info) string {
	name, meaning := "`"+info.Name+"`", info.Description
	if info.Safety {
		name = "**" + name + "**"
	}
	if info.ZooKeeperOnly {
		name += " ([ZooKeeper mode](zookeeper.md))"
	}
	if info.TopicName != "" {
		meaning = "Default of a topic's `" + info.TopicName + "`."
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n", name, info.Type, info.Default, info.Range, meaning)
}
