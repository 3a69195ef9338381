package main

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kafsim/kafsim/workloads/live"
)

func TestRealClusterScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/realcluster",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			server, err := live.Start(live.Options{})
			if err == nil {
				env.Defer(func() { _ = server.Close() })
				env.Setenv("BOOTSTRAP", strings.Join(server.Bootstrap(), ","))
			}
			return err
		},
	})
}
