package nemesis

import (
	"fmt"
	"slices"
	"strings"
)

// Severity is how far a profile's faults go.
type Severity string

// The severities.
const (
	// None draws no faults.
	None Severity = "none"
	// Default draws what a well-configured cluster must survive, and skips any
	// fault that would go beyond that when it is due.
	Default Severity = "default"
	// Frantic keeps to the same promise as Default. Its faults are short, come in
	// bursts and aim at single requests, which suits a cluster with short timeouts.
	Frantic Severity = "frantic"
	// Harsh goes beyond Kafka's promise, and skips nothing.
	Harsh Severity = "harsh"
)

// Profile says which faults a seed may draw. It is written SEVERITY[:KIND,...],
// where a kind after a minus sign is left out.
type Profile struct {
	Severity Severity
	Kinds    []Kind // if empty, all that the severity has
	Except   []Kind
}

// ParseProfile reads a profile such as "default" or "harsh:power-loss,crash".
func ParseProfile(text string) (Profile, error) {
	name, list, narrowed := strings.Cut(text, ":")
	profile := Profile{Severity: Severity(strings.TrimSpace(name))}
	switch {
	case !slices.Contains([]Severity{None, Default, Frantic, Harsh}, profile.Severity):
		if _, isKind := Kind(name).info(); isKind {
			return Profile{}, fmt.Errorf("%q is a kind of fault, not a profile: write default:%[1]s or harsh:%[1]s", name)
		}
		return Profile{}, fmt.Errorf("unknown fault profile %q: use none, default, frantic or harsh", name)
	case !narrowed:
		return profile, nil
	case profile.Severity == None:
		return Profile{}, fmt.Errorf("the profile none takes no kinds of fault, but got %q", list)
	}
	for word := range strings.SplitSeq(list, ",") {
		name, excepted := strings.CutPrefix(strings.TrimSpace(word), "-")
		kind := Kind(name)
		switch info, known := kind.info(); {
		case !known:
			return Profile{}, unknownKind(kind)
		case excepted:
			profile.Except = append(profile.Except, kind)
		case info.HarshOnly && profile.Severity != Harsh:
			return Profile{}, fmt.Errorf("%s is beyond the default profile: write harsh:%[1]s", kind)
		case !slices.Contains(profile.Kinds, kind):
			profile.Kinds = append(profile.Kinds, kind)
		}
	}
	return profile, nil
}

func (p Profile) String() string {
	words := slices.Clone(p.Kinds)
	for _, kind := range p.Except {
		words = append(words, "-"+kind)
	}
	if len(words) == 0 {
		return string(p.Severity)
	}
	return string(p.Severity) + ":" + join(words, ",")
}

// MarshalText implements encoding.TextMarshaler.
func (p Profile) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Profile) UnmarshalText(text []byte) (err error) {
	*p, err = ParseProfile(string(text))
	return err
}

func (p Profile) permitted() []Kind {
	return slices.DeleteFunc(slices.Clone(p.named()), func(kind Kind) bool { return slices.Contains(p.Except, kind) })
}

func (p Profile) named() []Kind {
	if len(p.Kinds) > 0 || p.Severity == None {
		return p.Kinds
	}
	var permitted []Kind
	for _, info := range kinds {
		if (p.Severity == Harsh || !info.HarshOnly) && (p.Severity == Frantic || !info.FranticOnly) {
			permitted = append(permitted, info.Kind)
		}
	}
	return permitted
}

func unknownKind(kind Kind) error {
	all := make([]Kind, len(kinds))
	for i, info := range kinds {
		all[i] = info.Kind
	}
	return fmt.Errorf("unknown kind of fault %q: use one of %s", kind, join(all, ", "))
}

func join[S ~string](words []S, separator string) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, separator)
}
