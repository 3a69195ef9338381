package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node/registry/internal/api"
)

// Config is how a subject's schemas are compared. An absent value is inherited.
type Config struct {
	Normalize *bool     `json:"normalize,omitempty"`
	Level     api.Level `json:"compatibilityLevel,omitempty"`
}

func (c Config) normalizes() bool { return c.Normalize != nil && *c.Normalize }

func (c Config) over(under Config) Config {
	return Config{cmp.Or(c.Normalize, under.Normalize), cmp.Or(c.Level, under.Level)}
}

// ConfigInForce fills in what a subject inherits.
func (c *Catalog) ConfigInForce(subject string) Config {
	return c.configs[subject].over(c.configs[Global]).over(Config{Level: c.level})
}

// Config is a subject's own.
func (c *Catalog) Config(subject string) (Config, error) {
	config, own := c.configs[subject]
	switch {
	case subject == Global:
		return c.ConfigInForce(Global), nil
	case !own:
		return config, api.Refuse(api.LevelNotConfigured, "Subject '%s' does not have subject-level compatibility configured", subject)
	}
	return config, nil
}

// SetConfig changes the values that are present.
func (c *Catalog) SetConfig(subject string, change Config) ([]Record, error) {
	if change == (Config{}) || change.Level != "" && !slices.Contains(api.Levels(), change.Level) {
		return nil, api.Refuse(api.InvalidLevel,
			"Invalid compatibility level. Valid values are none, backward, forward, full, backward_transitive, forward_transitive, and full_transitive")
	}
	return []Record{put(key{Type: keyConfig, Subject: subject}, change.over(c.configs[subject]))}, c.checkWritable(subject)
}

// DeleteConfig returns what it deletes.
func (c *Catalog) DeleteConfig(subject string) (Config, []Record, error) {
	config, err := c.Config(subject)
	if err != nil {
		return config, nil, api.Refuse(api.SubjectNotFound, "Subject '%s' not found.", subject)
	}
	return config, []Record{tombstone(key{Type: keyConfig, Subject: subject})}, c.checkWritable(subject)
}

// Mode is which changes a subject takes.
type Mode struct {
	Mode string `json:"mode"`
}

const (
	modeReadWrite = "READWRITE"
	modeReadOnly  = "READONLY"
	modeOverride  = "READONLY_OVERRIDE" // globally, it beats the subjects' own
	modeImport    = "IMPORT"            // clients choose ids and versions, and nothing is compared
)

// ModeInForce is a subject's own mode, or the one that it inherits.
func (c *Catalog) ModeInForce(subject string) Mode {
	if global := c.modes[Global]; global.Mode == modeOverride {
		return global
	}
	return cmp.Or(c.modes[subject], c.modes[Global], Mode{modeReadWrite})
}

// Mode is a subject's own.
func (c *Catalog) Mode(subject string) (Mode, error) {
	mode, own := c.modes[subject]
	switch {
	case subject == Global:
		return c.ModeInForce(Global), nil
	case !own:
		return mode, api.Refuse(api.ModeNotConfigured, "Subject '%s' does not have subject-level mode configured", subject)
	}
	return mode, nil
}

// SetMode begins an import only where there are no schemas, unless it is forced.
func (c *Catalog) SetMode(subject string, mode Mode, force bool) ([]Record, error) {
	if !slices.Contains([]string{modeReadWrite, modeReadOnly, modeOverride, modeImport}, mode.Mode) {
		return nil, api.Refuse(api.InvalidMode, "Invalid mode. Valid values are READWRITE, READONLY, READONLY_OVERRIDE and IMPORT.")
	}
	if mode.Mode == modeImport && !force && c.ModeInForce(subject) != mode &&
		slices.ContainsFunc(c.Everything(Live), func(v api.Version) bool { return subject == Global || v.Subject == subject }) {
		return nil, api.Refuse(api.NotPermitted, "Cannot import since found existing subjects")
	}
	return []Record{put(key{Type: keyMode, Subject: subject}, mode)}, nil
}

// DeleteMode returns what it deletes.
func (c *Catalog) DeleteMode(subject string) (Mode, []Record, error) {
	mode, err := c.Mode(subject)
	if err != nil {
		return mode, nil, api.Refuse(api.SubjectNotFound, "Subject '%s' not found.", subject)
	}
	return mode, []Record{tombstone(key{Type: keyMode, Subject: subject})}, nil
}

func (c *Catalog) checkWritable(subject string) error {
	if strings.HasPrefix(c.ModeInForce(subject).Mode, modeReadOnly) {
		return api.Refuse(api.NotPermitted, "Subject %s is in read-only mode", cmp.Or(subject, "null"))
	}
	return nil
}
