package catalog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/format"
)

const (
	// recordBytesMax leaves a record room within Kafka's default of 1 MiB for a request.
	recordBytesMax  = 1_000_000
	subjectBytesMax = 1000
)

// CheckSubject refuses a name that no subject can have.
func CheckSubject(subject string) error {
	switch {
	case subject == "" || len(subject) > subjectBytesMax || !utf8.ValidString(subject) || strings.ContainsFunc(subject, unicode.IsControl):
		return api.Refuse(api.InvalidSubject, "The subject %.100q is not valid: it must be text of 1 to %d bytes without control characters.", subject, subjectBytesMax)
	case strings.HasPrefix(subject, ":."):
		return api.Refuse(api.InvalidSubject, "The subject %q names a context, and this registry has only the default one.", subject)
	}
	return nil
}

func guidOf(schema api.Schema) string {
	schema.Type = schema.Type.OrAvro()
	sum := sha256.Sum256(api.Marshal(schema))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// candidate is a schema that a client has sent, in the form in which it would be stored.
type candidate struct {
	api.Schema
	guid   string
	parsed format.Parsed
}

func (c *Catalog) prepare(subject string, schema api.Schema, normalize bool) (ready candidate, err error) {
	if size := len(api.Marshal(schema)); size > recordBytesMax {
		return ready, api.Refuse(api.SchemaTooLarge, "The schema has %d bytes, and the limit is %d.", size, recordBytesMax)
	}
	normalize = normalize || c.ConfigInForce(subject).normalizes()
	if schema.References, err = c.pin(schema.References, normalize); err != nil {
		return ready, err
	}
	if ready.parsed, err = c.Parse(schema); err != nil {
		return ready, err
	}
	var badMetadata, badRules error
	schema.Metadata, badMetadata = format.SortedJSON(schema.Metadata)
	schema.RuleSet, badRules = format.SortedJSON(schema.RuleSet)
	if err := cmp.Or(badMetadata, badRules); err != nil {
		return ready, api.Refuse(api.InvalidSchema, "Invalid metadata or rule set: %v", err)
	}
	if schema.Text = ready.parsed.Canonical(normalize); schema.Type == api.Avro {
		schema.Type = "" // older clients know no other type
	}
	ready.Schema, ready.guid = schema, guidOf(schema)
	return ready, nil
}

// pin gives each reference the number of its version, so that the schema's meaning cannot move.
func (c *Catalog) pin(references []api.Reference, normalize bool) ([]api.Reference, error) {
	references = slices.Clone(references)
	for i, reference := range references {
		version, err := c.Version(reference.Subject, reference.Version, Live)
		if err != nil || reference.Name == "" {
			return nil, api.Refuse(api.InvalidSchema, "Invalid schema: the reference %.200q needs a name, and version %d of the subject %.200q to exist.",
				reference.Name, reference.Version, reference.Subject)
		}
		references[i].Version = version.Version
	}
	if normalize {
		slices.SortStableFunc(references, func(a, b api.Reference) int { return cmp.Compare(a.Name, b.Name) })
	}
	return references, nil
}

func (s candidate) among(versions []api.Version) (api.Version, bool) {
	for _, version := range slices.Backward(versions) {
		if version.GUID == s.guid {
			return version, true
		}
	}
	return api.Version{}, false
}

// Lookup finds the version of a subject that has the schema.
func (c *Catalog) Lookup(subject string, schema api.Schema, normalize bool, scope Scope) (api.Version, error) {
	versions, err := c.Versions(subject, scope)
	if err != nil {
		return api.Version{}, err
	}
	wanted, err := c.prepare(subject, schema, normalize)
	if err != nil {
		return api.Version{}, err
	}
	if version, found := wanted.among(versions); found {
		return version, nil
	}
	return api.Version{}, api.Refuse(api.SchemaNotFound, "Schema not found")
}

// Register makes a schema the next version of its subject. If the subject has it already, there are
// no records. The request's version and id are zero or negative unless the client chooses them.
func (c *Catalog) Register(request api.Version, normalize bool) (api.Version, []Record, error) {
	subject := request.Subject
	schema, err := c.prepare(subject, request.Schema, normalize)
	if err != nil {
		return request, nil, err
	}
	live := Live.of(c.subjects[subject])
	if known, found := schema.among(live); found && (request.ID <= 0 || request.ID == known.ID) && (request.Version <= 0 || request.Version == known.Version) {
		return known, nil, nil
	}
	importing := c.ModeInForce(subject).Mode == modeImport
	switch err := c.checkWritable(subject); {
	case err != nil:
		return request, nil, err
	case importing && request.ID <= 0:
		return request, nil, api.Refuse(api.NotPermitted, "Subject %s is not in read-write mode", subject)
	case !importing && request.ID > 0:
		return request, nil, api.Refuse(api.NotPermitted, "Subject %s is not in import mode", subject)
	case !importing:
		if obstacles := c.obstacles(schema.parsed, subject, live); len(obstacles) > 0 {
			return request, nil, api.Refuse(api.Incompatible, "Schema being registered is incompatible with an earlier schema for subject %q, details: [%s]",
				subject, strings.Join(obstacles, ", "))
		}
	}
	added := api.Version{Subject: subject, GUID: schema.guid, Schema: schema.Schema}
	if added.Version, err = c.chooseVersion(request, importing); err != nil {
		return request, nil, err
	}
	if added.ID, err = c.chooseID(request.ID, schema.guid); err != nil {
		return request, nil, err
	}
	record := put(keyOf(added), added)
	if record.Adds = &added; len(record.Value) > recordBytesMax {
		return request, nil, api.Refuse(api.SchemaTooLarge, "The schema takes %d bytes to store, and the limit is %d.", len(record.Value), recordBytesMax)
	}
	return added, append([]Record{record}, c.supersede(added)...), nil
}

// supersede drops the softly deleted versions of a schema that has been registered again.
func (c *Catalog) supersede(added api.Version) (records []Record) {
	for _, old := range c.Uses(added.ID, Deleted) {
		if old.Subject == added.Subject && len(c.Referrers(old, All)) == 0 {
			records = append(records, tombstone(keyOf(old)))
		}
	}
	return records
}

func (c *Catalog) chooseVersion(request api.Version, importing bool) (int32, error) {
	last, _ := c.Version(request.Subject, api.Latest, All) // zero for a new subject
	_, taken := search(c.subjects[request.Subject], request.Version)
	switch {
	case importing && taken:
		return 0, api.Refuse(api.NotPermitted, "Version %d of subject %s has another schema or id.", request.Version, request.Subject)
	case importing && request.Version > 0:
		return request.Version, nil
	case last.Version == math.MaxInt32:
		return 0, api.Refuse(api.NotPermitted, "Subject %s has used up its versions.", request.Subject)
	case request.Version > 0 && request.Version != last.Version+1:
		return 0, api.Refuse(api.InvalidSchema, "Version is not one more than previous version")
	}
	return last.Version + 1, nil
}

// chooseID gives a schema the id that it has under any other subject, or else a new one.
func (c *Catalog) chooseID(wanted int32, guid string) (int32, error) {
	id, known := c.byGUID[guid]
	switch holder, err := c.ByID(wanted); {
	case err == nil && holder.GUID != guid:
		return 0, api.Refuse(api.NotPermitted, "Overwrite new schema with id %d is not permitted.", wanted)
	case wanted > 0:
		return wanted, nil
	case known:
		return id, nil
	case c.lastID == math.MaxInt32:
		return 0, api.Refuse(api.NotPermitted, "The registry has used up its ids.")
	}
	return c.lastID + 1, nil
}

// Test lists the obstacles to registering a schema after these versions, under the subject's level.
func (c *Catalog) Test(subject string, schema api.Schema, normalize bool, earlier []api.Version) ([]string, error) {
	ready, err := c.prepare(subject, schema, normalize)
	if err != nil {
		return nil, err
	}
	return c.obstacles(ready.parsed, subject, earlier), nil
}

func (c *Catalog) obstacles(schema format.Parsed, subject string, earlier []api.Version) (found []string) {
	level := c.ConfigInForce(subject).Level
	backward, forward, transitive := level.Demands()
	if !backward && !forward {
		return nil
	}
	for _, version := range slices.Backward(earlier) {
		switch old, err := c.Parse(version.Schema); {
		case err != nil:
			found = []string{err.Error()}
		case old.Type() != schema.Type():
			found = []string{"Incompatible because of different schema type"}
		default:
			if backward {
				found = explain(schema.Obstacles(old), "new", "old")
			}
			if forward {
				found = append(found, explain(old.Obstacles(schema), "old", "new")...)
			}
		}
		if len(found) > 0 {
			return append(found, fmt.Sprintf("{oldSchemaVersion: %d}", version.Version), fmt.Sprintf("{compatibility: '%s'}", level))
		}
		if !transitive {
			break
		}
	}
	return nil
}

func explain(obstacles []string, reader, writer string) []string {
	if len(obstacles) == 0 {
		return nil
	}
	return append(obstacles, fmt.Sprintf("{reader: 'the %s schema', writer: 'the %s schema'}", reader, writer))
}
