package reports

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/campaign"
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

func scenarioView(s *scenario.Scenario, draws ...*scenario.Scenario) setupView {
	return newSetupView(s.Description, setupOf(s, draws...), settingsOf(s))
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

// safetyOf returns the safety settings that a sweep ran with. One that its seeds drew has all their values.
func safetyOf(sweep *campaign.Sweep) []scenario.Setting {
	if s := sweep.Plan.Scenario; !s.Varies() {
		return s.Safety
	}
	var merged []scenario.Setting
	values := map[string][]string{}
	for _, s := range drawnBy(sweep) {
		for _, setting := range s.Safety {
			name := nameOf(setting)
			if values[name] == nil {
				merged = append(merged, scenario.Setting{Effective: setting.Effective})
			}
			if value := settingValue(setting.Value); !slices.Contains(values[name], value) {
				values[name] = append(values[name], value)
			}
		}
	}
	for i, setting := range merged {
		if drawn := values[nameOf(setting)]; len(drawn) > 1 {
			merged[i].Value, merged[i].Source = strings.Join(slices.Sorted(slices.Values(drawn)), " or "), config.Source{Origin: "drawn"}
		}
	}
	return merged
}
