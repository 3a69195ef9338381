package rest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/catalog"
)

func getConfig(c *call) (catalog.Config, error) {
	if c.flag("defaultToGlobal") {
		return c.ConfigInForce(c.subject), nil
	}
	return c.Config(c.subject)
}

// configChange spells the level otherwise than catalog.Config does, as Confluent's API has it.
type configChange struct {
	Normalize *bool     `json:"normalize,omitempty"`
	Level     api.Level `json:"compatibility,omitempty"`
}

func putConfig(c *call) (change configChange, err error) {
	given, _ := read[map[string]json.RawMessage](c)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if name != "compatibility" && name != "normalize" && string(given[name]) != "null" {
			return change, api.Refuse(api.NotPermitted, "This registry has no setting %.60q: it has compatibility and normalize.", name)
		}
	}
	if change, err = read[configChange](c); err == nil {
		change.Level = api.Level(strings.ToUpper(string(change.Level)))
		c.records, err = c.SetConfig(c.subject, catalog.Config(change))
	}
	return change, err
}

func deleteConfig(c *call) (config catalog.Config, err error) {
	config, c.records, err = c.DeleteConfig(c.subject)
	return config, err
}

func getMode(c *call) (catalog.Mode, error) {
	if c.flag("defaultToGlobal") {
		return c.ModeInForce(c.subject), nil
	}
	return c.Mode(c.subject)
}

func putMode(c *call) (mode catalog.Mode, err error) {
	if mode, err = read[catalog.Mode](c); err == nil {
		mode.Mode = strings.ToUpper(mode.Mode)
		c.records, err = c.SetMode(c.subject, mode, c.flag("force"))
	}
	return mode, err
}

func deleteMode(c *call) (mode catalog.Mode, err error) {
	mode, c.records, err = c.DeleteMode(c.subject)
	return mode, err
}
