// Package catalog is a registry's state, and the rules for changing it. It does no
// I/O: a decision returns records, which take effect when they are read back from the topic.
package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/format"
)

// Global is the subject whose configuration and mode hold where a subject has none.
const Global = ""

// Catalog is what the topic says, up to some offset.
type Catalog struct {
	subjects map[string][]api.Version // by rising version; none is empty
	byID     map[int32][]api.Version  // in the order of their records; none is empty
	byGUID   map[string]int32
	configs  map[string]Config
	modes    map[string]Mode
	lastID   int32
	leader   netsim.Address

	level  api.Level // where nothing is configured
	parser format.Cache
}

// New returns an empty catalog.
func New(level api.Level) *Catalog {
	return &Catalog{
		subjects: map[string][]api.Version{}, byID: map[int32][]api.Version{}, byGUID: map[string]int32{},
		configs: map[string]Config{}, modes: map[string]Mode{}, level: level,
	}
}

// Leader is the server that announced itself last. It is zero if none has.
func (c *Catalog) Leader() netsim.Address { return c.leader }

// LastID is the highest id that was ever given out.
func (c *Catalog) LastID() int32 { return c.lastID }

// Scope chooses among versions by whether they are softly deleted.
type Scope int8

// The scopes.
const (
	Live Scope = iota
	All
	Deleted
)

func (s Scope) of(versions []api.Version) []api.Version {
	return slices.DeleteFunc(slices.Clone(versions), func(v api.Version) bool { return s != All && v.Deleted != (s == Deleted) })
}

// Everything lists the versions of all subjects, in order.
func (c *Catalog) Everything(scope Scope) (versions []api.Version) {
	for _, subject := range slices.Sorted(maps.Keys(c.subjects)) {
		versions = append(versions, scope.of(c.subjects[subject])...)
	}
	return versions
}

// Versions lists those of a subject, of which there is at least one.
func (c *Catalog) Versions(subject string, scope Scope) ([]api.Version, error) {
	versions := scope.of(c.subjects[subject])
	if len(versions) == 0 {
		return nil, api.Refuse(api.SubjectNotFound, "Subject '%s' not found.", subject)
	}
	return versions, nil
}

// Version finds one by its number, which may be api.Latest.
func (c *Catalog) Version(subject string, number int32, scope Scope) (api.Version, error) {
	versions, err := c.Versions(subject, scope)
	if err != nil {
		return api.Version{}, err
	}
	if number == api.Latest {
		return versions[len(versions)-1], nil
	}
	if i, found := search(versions, number); found {
		return versions[i], nil
	}
	return api.Version{}, api.Refuse(api.VersionNotFound, "Version %d not found.", number)
}

func search(versions []api.Version, number int32) (int, bool) {
	return slices.BinarySearchFunc(versions, number, func(v api.Version, number int32) int { return cmp.Compare(v.Version, number) })
}

// ByID finds a schema for as long as any version has it, even a softly deleted one.
func (c *Catalog) ByID(id int32) (api.Version, error) {
	uses := c.byID[id]
	if len(uses) == 0 {
		return api.Version{}, api.Refuse(api.SchemaNotFound, "Schema %d not found", id)
	}
	return uses[len(uses)-1], nil
}

// ByGUID is like ByID.
func (c *Catalog) ByGUID(guid string) (api.Version, error) {
	id, known := c.byGUID[guid]
	if !known {
		return api.Version{}, api.Refuse(api.SchemaNotFound, "Schema %s not found", guid)
	}
	return c.ByID(id)
}

// Uses lists the versions that have an id, in order.
func (c *Catalog) Uses(id int32, scope Scope) []api.Version {
	return slices.SortedFunc(slices.Values(scope.of(c.byID[id])), func(a, b api.Version) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
	})
}

// Referrers lists the versions that refer to one.
func (c *Catalog) Referrers(target api.Version, scope Scope) []api.Version {
	return slices.DeleteFunc(c.Everything(scope), func(v api.Version) bool {
		return !slices.ContainsFunc(v.References, func(r api.Reference) bool { return r.Subject == target.Subject && r.Version == target.Version })
	})
}

// Parse resolves a schema's references and checks it.
func (c *Catalog) Parse(schema api.Schema) (format.Parsed, error) {
	imports, err := format.Imports(schema, func(reference api.Reference) (api.Schema, error) {
		version, err := c.Version(reference.Subject, reference.Version, All)
		return version.Schema, err
	})
	var parsed format.Parsed
	if err == nil {
		parsed, err = c.parser.Parse(schema.Type, schema.Text, imports)
	}
	if err != nil {
		return nil, api.Refuse(api.InvalidSchema, "Invalid schema of type %.40s: %.2000v", schema.Type.OrAvro(), err)
	}
	return parsed, nil
}
