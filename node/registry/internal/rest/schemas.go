package rest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/catalog"
	"github.com/kafsim/kafsim/node/registry/internal/format"
)

// formatted gives a Protobuf schema as a descriptor, to a client that has no parser.
func (c *call) formatted(version api.Version, err error) (api.Version, error) {
	if err != nil || version.Type != api.Protobuf || c.query.Get("format") != "serialized" {
		return version, err
	}
	parsed, err := c.Parse(version.Schema)
	if err == nil {
		version.Text, err = format.Serialized(parsed)
	}
	return version, err
}

// matching lists the versions of the subjects that begin with subjectPrefix.
func (c *call) matching(scope catalog.Scope) []api.Version {
	prefix := strings.TrimPrefix(c.query.Get("subjectPrefix"), ":*:") // which means any context
	return slices.DeleteFunc(c.Everything(scope), func(v api.Version) bool { return !strings.HasPrefix(v.Subject, prefix) })
}

func listSchemas(c *call) ([]api.Version, error) {
	versions := c.matching(c.scope())
	if c.flag("latestOnly") {
		slices.Reverse(versions)
		versions = slices.CompactFunc(versions, func(a, b api.Version) bool { return a.Subject == b.Subject })
		slices.Reverse(versions)
	}
	return page(c, versions)
}

func schemaByID(c *call) (api.Version, error) {
	id, err := strconv.ParseInt(c.id, 10, 32)
	if err != nil {
		return api.Version{}, api.Refuse(api.NoSuchPath, "HTTP 404 Not Found")
	}
	return c.formatted(c.ByID(int32(id)))
}

type schemaBody struct {
	GUID string `json:"guid"`
	api.Schema
	LastID int32 `json:"maxId,omitempty"`
}

func getSchema(c *call) (schemaBody, error) {
	version, err := schemaByID(c)
	body := schemaBody{GUID: version.GUID, Schema: version.Schema}
	if c.flag("fetchMaxId") {
		body.LastID = c.LastID()
	}
	return body, err
}

func getSchemaByGUID(c *call) (schemaBody, error) {
	version, err := c.formatted(c.ByGUID(c.id))
	return schemaBody{GUID: version.GUID, Schema: version.Schema}, err
}

type contextID struct {
	Context string `json:"context"`
	ID      int32  `json:"id"`
}

func listIDsOfGUID(c *call) ([]contextID, error) {
	version, err := c.ByGUID(c.id)
	return []contextID{{".", version.ID}}, err
}

func listUses[T comparable](c *call, value func(api.Version) T) ([]T, error) {
	version, err := schemaByID(c)
	if err != nil {
		return nil, err
	}
	return page(c, pluck(c.Uses(version.ID, c.scope()), value))
}

func listSubjectsOfID(c *call) ([]string, error) { return listUses(c, subjectOf) }

type place struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

func listVersionsOfID(c *call) ([]place, error) {
	return listUses(c, func(v api.Version) place { return place{v.Subject, v.Version} })
}
