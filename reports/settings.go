package reports

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/workloads/scenario"
)

// setupView is what was run.
type setupView struct {
	Description string
	Facts       []Fact
	// Changed are the settings that differ from Kafka's defaults, and Kept the other safety settings.
	Changed, Kept []settingView
}

type settingView struct{ Name, Value, Default, Topics string }

func newSetupView(description string, facts []Fact, settings []scenario.Setting) setupView {
	view := setupView{Description: description, Facts: facts}
	for _, setting := range settings {
		row := settingView{nameOf(setting), settingValue(setting.Value), cmp.Or(settingValue(setting.Default), "none"), topicsOf(setting, "for ")}
		if setting.Value == setting.Default {
			view.Kept = append(view.Kept, row)
		} else {
			view.Changed = append(view.Changed, row)
		}
	}
	return view
}

func scenarioView(s *scenario.Scenario) setupView {
	return newSetupView(s.Description, setupOf(s), settingsOf(s))
}

// settingsOf returns the safety settings, and the others that differ from Kafka's defaults.
// A scenario that varies has none that hold for every seed.
func settingsOf(s *scenario.Scenario) []scenario.Setting {
	if s.Varies() {
		return nil
	}
	return slices.Concat(s.Safety, slices.DeleteFunc(s.Departures(), func(setting scenario.Setting) bool {
		return slices.ContainsFunc(s.Safety, func(safety scenario.Setting) bool {
			return safety.Name == setting.Name && safety.Value == setting.Value
		})
	}))
}
