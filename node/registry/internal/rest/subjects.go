package rest

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/catalog"
)

func listSubjects(c *call) ([]string, error) {
	subjects := pluck(c.matching(c.scope()), subjectOf)
	if c.scope() == catalog.Deleted {
		subjects = slices.DeleteFunc(subjects, func(subject string) bool {
			_, err := c.Versions(subject, catalog.Live)
			return err == nil
		})
	}
	return page(c, subjects)
}

func listVersions(c *call) ([]int32, error) {
	versions, err := c.Versions(c.subject, c.scope())
	if err != nil {
		return nil, err
	}
	return page(c, pluck(versions, numberOf))
}

func getVersion(c *call) (api.Version, error) {
	return c.formatted(c.Version(c.subject, c.version, c.scope()))
}

// findByMetadata returns the latest version whose metadata has each key with its value.
func findByMetadata(c *call) (api.Version, error) {
	keys, values := c.query["key"], c.query["value"]
	if len(keys) != len(values) {
		return api.Version{}, api.Refuse(api.BadRequest, "Each key needs a value.")
	}
	versions, err := c.Versions(c.subject, c.scope())
	if err != nil {
		return api.Version{}, err
	}
	for _, version := range slices.Backward(versions) {
		var metadata struct{ Properties map[string]string }
		_ = json.Unmarshal(version.Metadata, &metadata) // or else it has no properties
		if slices.EqualFunc(keys, values, func(key, wanted string) bool {
			value, present := metadata.Properties[key]
			return present && value == wanted
		}) {
			return c.formatted(version, nil)
		}
	}
	return api.Version{}, api.Refuse(api.SchemaNotFound, "Schema not found")
}

func listReferrers(c *call) ([]int32, error) {
	version, err := c.Version(c.subject, c.version, catalog.All)
	if err != nil {
		return nil, err
	}
	ids := pluck(c.Referrers(version, catalog.Live), func(v api.Version) int32 { return v.ID })
	slices.Sort(ids)
	return page(c, slices.Compact(ids))
}

func lookUp(c *call) (api.Version, error) {
	schema, err := read[api.Schema](c)
	if err != nil {
		return api.Version{}, err
	}
	return c.formatted(c.Lookup(c.subject, schema, c.flag("normalize"), c.scope()))
}

func register(c *call) (version api.Version, err error) {
	if version, err = read[api.Version](c); err == nil {
		version.Subject = c.subject
		version, c.records, err = c.Register(version, c.flag("normalize"))
	}
	return c.formatted(version, err)
}

func deleteVersion(c *call) (int32, error) {
	version, records, err := c.DeleteVersion(c.subject, c.version, c.flag("permanent"))
	c.records = records
	return version.Version, err
}

func deleteSubject(c *call) ([]int32, error) {
	versions, records, err := c.DeleteSubject(c.subject, c.flag("permanent"))
	c.records = records
	return pluck(versions, numberOf), err
}

// testCompatibility compares with one version or, without one, with all that a registration would.
func testCompatibility(c *call) (verdict api.Verdict, err error) {
	schema, err := read[api.Schema](c)
	if err != nil {
		return verdict, err
	}
	earlier, _ := c.Versions(c.subject, catalog.Live) // anything is compatible with a new subject
	if c.version > 0 {
		version, err := c.Version(c.subject, c.version, catalog.Live)
		if err != nil {
			return verdict, api.Refuse(api.VersionNotFound, "Version %d not found.", c.version)
		}
		earlier = []api.Version{version}
	} else if c.version == api.Latest {
		earlier = earlier[max(len(earlier)-1, 0):]
	}
	obstacles, err := c.Test(c.subject, schema, c.flag("normalize"), earlier)
	if invalid, ok := errors.AsType[*api.Error](err); ok && c.flag("verbose") && invalid.Code == api.InvalidSchema {
		obstacles, err = []string{invalid.Message}, nil
	}
	if verdict.Compatible = len(obstacles) == 0; c.flag("verbose") {
		verdict.Messages = append([]string{}, obstacles...)
	}
	return verdict, err
}
