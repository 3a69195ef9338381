package main

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/scenario"
)

func TestTools(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/tools",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "serve": serveInProcess},
	})
}

// serve [FILE] starts a cluster with those broker settings, and puts its address in $SERVERS.
func serveInProcess(script *testscript.TestScript, _ bool, arguments []string) {
	overrides := scenario.Overrides{Sets: []string{"broker.group.initial.rebalance.delay.ms=0", "broker.offsets.topic.num.partitions=3"}}
	if len(arguments) > 0 {
		overrides.BrokerFile = script.MkAbs(arguments[0])
	}
	s, err := scenario.Load(scenario.Reference, overrides)
	script.Check(err)
	server, err := live.Start(live.Options{Scenario: s})
	script.Check(err)
	script.Defer(func() { script.Check(server.Close()) })
	script.Setenv("SERVERS", strings.Join(server.Bootstrap(), ","))
}
