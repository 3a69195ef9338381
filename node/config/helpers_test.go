package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/config"
)

// file reads lines from a file named after its scope, such as "broker".
func file(t *testing.T, scope config.Scope, lines ...string) []config.Entry {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile(string(scope), []byte(strings.Join(lines, "\n")), 0o600))
	entries, err := config.ReadFile(scope, string(scope))
	require.NoError(t, err)
	return entries
}

// layer turns SCOPE.NAME=VALUE into entries.
func layer(origin config.Origin, assignments ...string) []config.Entry {
	var entries []config.Entry
	for _, assignment := range assignments {
		scope, rest, _ := strings.Cut(assignment, ".")
		name, value, _ := strings.Cut(rest, "=")
		entries = append(entries, config.Entry{Scope: config.Scope(scope), Name: name, Value: value, Source: config.Source{Origin: origin}})
	}
	return entries
}

func scenario(assignments ...string) []config.Entry {
	return layer(config.FromScenario, assignments...)
}

func set(assignments ...string) []config.Entry { return layer(config.FromSet, assignments...) }

func resolve(t *testing.T, layers ...[]config.Entry) *config.Resolved {
	t.Helper()
	var entries []config.Entry
	for _, l := range layers {
		entries = append(entries, l...)
	}
	resolved, err := config.Resolve(entries...)
	require.NoError(t, err)
	return resolved
}
