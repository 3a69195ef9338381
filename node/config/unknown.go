package config

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kafsim/kafsim/node/config/internal/catalog"
)

// admitUnknown decides what becomes of a name that its scope does not have.
func (r *resolver) admitUnknown(entry Entry) {
	if entry.Name == "" && entry.Source.Origin == FromFile && entry.Source.Line == 0 {
		return // an empty file
	}
	if meant := settingsMeant(entry); len(meant) > 0 {
		r.admitMisplaced(entry, meant)
		return
	}
	if name, missed := missedZooKeeperSetting(entry); missed {
		r.refuse(entry.Source, fmt.Sprintf("unknown %s setting %q: did you mean %s?", entry.Scope, entry.Name, name))
		return
	}
	if !catalog.IsForeign(entry.Name) {
		if nearest, ok := nearestSetting(entry); ok {
			r.refuse(entry.Source, fmt.Sprintf("unknown %s setting %q: did you mean %s?", entry.Scope, entry.Name, nearest.relativeTo(entry.Scope)))
			return
		}
		// Only a file is shared with an application and its plugins.
		if entry.Source.Origin != FromFile {
			r.refuse(entry.Source, fmt.Sprintf("unknown %s setting %.80q: `kafsim list settings` shows them all", entry.Scope, entry.Name))
			return
		}
	}
	r.Ignored = append(r.Ignored, printableName(entry))
}

// settingsMeant returns the real settings that an entry names exactly, but in
// another scope or by an alias. The likeliest comes first.
func settingsMeant(entry Entry) []Info {
	name := entry.Name
	if kafkaName, ok := catalog.Alias(name); ok {
		name = kafkaName
	}
	if s, ok := find(new(Topic).settings(), name); ok && entry.Scope == ScopeBroker {
		name = s.brokerNames()[0].name
	}
	if info, _ := lookup(ScopeBroker, name); info.TopicName != "" && entry.Scope == ScopeTopic {
		name = info.TopicName
	}
	if info, ok := lookup(entry.Scope, name); ok {
		return []Info{info}
	}
	var meant []Info
	for _, scope := range scopes {
		if info, ok := lookup(scope, name); ok {
			meant = append(meant, info)
		}
	}
	return meant
}

// admitMisplaced ignores a misplaced setting, as Kafka does, unless its author
// would then trust a verdict on settings that were never in force.
func (r *resolver) admitMisplaced(entry Entry, meant []Info) {
	inFile, info := entry.Source.Origin == FromFile, meant[0]
	sharedByClients := entry.Scope.isClient() && slices.ContainsFunc(meant, func(other Info) bool {
		return other.Scope.isClient() && other.Scope != entry.Scope
	})
	advice := fmt.Sprintf("it belongs to the %s", info.Scope)
	if info.Name != entry.Name {
		advice = "the name for it is " + info.relativeTo(entry.Scope)
	}
	switch {
	case inFile && (sharedByClients || (info.Support != Modelled && info.Scope != entry.Scope)):
	case inFile && !info.Safety:
		r.warn(entry.Source, fmt.Sprintf("%s is not a %s setting, so Kafka and kafsim ignore it: %s", entry.Name, entry.Scope, advice))
	default:
		r.refuse(entry.Source, fmt.Sprintf("%s is not a %s setting, so Kafka would ignore it: %s", entry.Name, entry.Scope, advice))
		return
	}
	r.Ignored = append(r.Ignored, entry.Name)
}

func (s Scope) isClient() bool { return s == ScopeProducer || s == ScopeConsumer }

// relativeTo names a setting, with its scope if that is another.
func (i Info) relativeTo(scope Scope) string {
	if i.Scope == scope {
		return i.Name
	}
	return fmt.Sprintf("the %s setting %s", i.Scope, i.Name)
}

// nearestSetting finds the target of a near miss: any setting of the entry's
// scope, or a safety setting of another. A miss of a secret's name does not
// count, since the rest of the name may be the secret.
func nearestSetting(entry Entry) (Info, bool) {
	var own, others []Info
	for _, info := range infos {
		switch {
		case info.Scope == entry.Scope && !info.Secret:
			own = append(own, info)
		case info.Safety:
			others = append(others, info)
		}
	}
	candidates := slices.Concat(own, others)
	names := make([]string, len(candidates))
	for i, info := range candidates {
		names[i] = info.Name
	}
	name, ok := catalog.Nearest(entry.Name, names)
	if !ok {
		return Info{}, false
	}
	return candidates[slices.Index(names, name)], true
}

var plainNamePattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,40}(\.[\w-]{1,40}){1,12}$`)

// printableName hides a name that does not look like a setting's. When a JAAS
// line or a PEM key lacks a backslash, its next line is read as a name.
func printableName(entry Entry) string {
	if entry.Value != "" && (plainNamePattern.MatchString(entry.Name) || entry.Name == "port") {
		return entry.Name
	}
	return entry.Source.String()
}

// warnOfAlienFiles points out each file of which no line is for its scope.
func (r *resolver) warnOfAlienFiles(entries []Entry) {
	type file struct {
		scope Scope
		path  string
	}
	var files []file
	recognized := map[file]bool{}
	for _, entry := range entries {
		if entry.Source.Origin != FromFile {
			continue
		}
		f := file{entry.Scope, entry.Source.File}
		if !slices.Contains(files, f) {
			files = append(files, f)
		}
		if _, known := lookup(entry.Scope, entry.Name); known {
			recognized[f] = true
		}
	}
	for _, f := range files {
		if !recognized[f] {
			r.warn(Source{Origin: FromFile, File: f.path}, fmt.Sprintf("holds no %s setting; is it the right file?", f.scope))
		}
	}
}
