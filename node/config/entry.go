package config

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kafsim/kafsim/internal/properties"
)

// Entry is one setting as somebody gave it. Its value may be a password, so
// print and store only what [Resolve] returns.
type Entry struct {
	Scope  Scope
	Name   string
	Value  string
	Source Source
}

// Origin is the kind of place that a value comes from.
type Origin string

// The origins, in the order in which the command line layers them.
const (
	FromDefault  Origin = "Kafka default"
	FromScenario Origin = "scenario"
	FromFile     Origin = "file"
	FromSet      Origin = "--set"
)

// Source is where a value comes from. Entries with equal Origin and File make one layer.
type Source struct {
	Origin Origin `json:"origin"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// String gives "file:line" if there is a file, and otherwise the origin.
func (s Source) String() string {
	switch {
	case s.File == "":
		return string(s.Origin)
	case s.Line == 0:
		return s.File
	}
	return s.File + ":" + strconv.Itoa(s.Line)
}

func (s Source) sameLayer(other Source) bool {
	return s.Origin == other.Origin && s.File == other.File
}

// Values holds settings by scope and name.
type Values map[Scope]map[string]string

// Entries returns the values as one layer, in a fixed order.
func (v Values) Entries(source Source) []Entry {
	var entries []Entry
	for _, scope := range slices.Sorted(maps.Keys(v)) {
		for _, name := range slices.Sorted(maps.Keys(v[scope])) {
			entries = append(entries, Entry{scope, name, v[scope][name], source})
		}
	}
	return entries
}

// ReadFile reads a .properties file of settings for one scope. For a file that
// sets nothing it returns one entry with no name or line, from which [Resolve]
// learns that its owner relies on Kafka's defaults.
func ReadFile(scope Scope, path string) ([]Entry, error) {
	parsed, err := properties.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(parsed) == 0 {
		parsed = []properties.Property{{}}
	}
	entries := make([]Entry, len(parsed))
	for i, p := range parsed {
		entries[i] = Entry{scope, p.Key, p.Value, Source{FromFile, path, p.Line}}
	}
	return entries, nil
}
