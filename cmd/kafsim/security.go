package main

import (
	"slices"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// asServed returns the scenario without the claim that its security settings are ignored.
func asServed(s scenario.Scenario) *scenario.Scenario {
	if settings, _ := security.Read(s.SecuritySettings()); settings != nil { // the server names any mistake
		s.Ignored = slices.DeleteFunc(slices.Clone(s.Ignored), func(name string) bool { return slices.Contains(settings.Used, name) })
	}
	return &s
}
