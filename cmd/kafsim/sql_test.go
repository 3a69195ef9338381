package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// Each script has a server of its own.
func TestSQLScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/sql",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			s, err := scenario.Load(scenario.Reference, scenario.Overrides{Sets: []string{"broker.group.initial.rebalance.delay.ms=0"}})
			if err != nil {
				return err
			}
			server, err := live.Start(live.Options{Scenario: s})
			if err != nil {
				return err
			}
			env.Defer(func() { _ = server.Close() })
			control, err := server.Control("127.0.0.1:0")
			env.Setenv("KAFSIM_CONTROL", control)
			return err
		},
	})
}
