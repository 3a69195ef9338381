package workloads_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// TestMain keeps property tests short, since each check here is a whole run.
func TestMain(m *testing.M) {
	if os.Getenv("RAPID_CHECKS") == "" {
		if err := flag.Set("rapid.checks", "12"); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// load resolves a built-in scenario with arguments of --set.
func load(t require.TestingT, name string, sets ...string) *scenario.Scenario {
	s, err := scenario.Load(name, scenario.Overrides{Sets: sets})
	require.NoError(t, err)
	return s
}

func runSeed(s *scenario.Scenario, seed uint64) workloads.Result {
	s = s.ForSeed(seed)
	return workloads.Run(s, seed, workloads.Schedule(s, seed))
}

func requireClean(t require.TestingT, result workloads.Result) {
	require.Empty(t, result.Inconclusive, result.Stack)
	require.Empty(t, result.Findings, result.Stack)
	require.Positive(t, result.Records.Acked)
}

func kindsOf(findings []workloads.Finding) (kinds []checker.Kind) {
	for _, finding := range findings {
		kinds = append(kinds, checker.Kind(finding.Kind))
	}
	return kinds
}
