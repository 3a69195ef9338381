// Package rest answers Confluent's REST API from a catalog. It does no I/O.
package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/catalog"
	"github.com/kafsim/kafsim/node/registry/internal/web"
)

// Outcome is the answer that a catalog gives to a request.
type Outcome struct {
	Response web.Response
	// Records must be stored before the response is true.
	Records []catalog.Record
	// Tentative says that only a catalog that is known to be current may give the answer:
	// it changes something, refuses a change, or says that a schema does not exist.
	Tentative bool
}

// call is one request on its way through a handler.
type call struct {
	*catalog.Catalog
	body    []byte
	query   url.Values
	subject string // catalog.Global if the path has none
	version int32
	id      string
	records []catalog.Record
}

type route struct {
	method, path string
	handle       func(*call) ([]byte, error)
}

var routes = []route{
	{"GET", "", answering(func(*call) (struct{}, error) { return struct{}{}, nil })},
	{"GET", "contexts", answering(func(c *call) ([]string, error) { return page(c, []string{"."}) })},
	{"GET", "schemas", answering(listSchemas)},
	{"GET", "schemas/types", answering(func(*call) ([]api.Type, error) { return []api.Type{api.JSONSchema, api.Protobuf, api.Avro}, nil })},
	{"GET", "schemas/ids/{id}", answering(getSchema)},
	{"GET", "schemas/ids/{id}/schema", asText(schemaByID)},
	{"GET", "schemas/ids/{id}/subjects", answering(listSubjectsOfID)},
	{"GET", "schemas/ids/{id}/versions", answering(listVersionsOfID)},
	{"GET", "schemas/guids/{id}", answering(getSchemaByGUID)},
	{"GET", "schemas/guids/{id}/ids", answering(listIDsOfGUID)},
	{"GET", "subjects", answering(listSubjects)},
	{"POST", "subjects/{subject}", answering(lookUp)},
	{"DELETE", "subjects/{subject}", answering(deleteSubject)},
	{"GET", "subjects/{subject}/metadata", answering(findByMetadata)},
	{"GET", "subjects/{subject}/versions", answering(listVersions)},
	{"POST", "subjects/{subject}/versions", answering(register)},
	{"GET", "subjects/{subject}/versions/{version}", answering(getVersion)},
	{"DELETE", "subjects/{subject}/versions/{version}", answering(deleteVersion)},
	{"GET", "subjects/{subject}/versions/{version}/schema", asText(getVersion)},
	{"GET", "subjects/{subject}/versions/{version}/referencedby", answering(listReferrers)},
	{"POST", "compatibility/subjects/{subject}/versions", answering(testCompatibility)},
	{"POST", "compatibility/subjects/{subject}/versions/{version}", answering(testCompatibility)},
	{"GET", "config", answering(getConfig)},
	{"PUT", "config", answering(putConfig)},
	{"DELETE", "config", answering(deleteConfig)},
	{"GET", "config/{subject}", answering(getConfig)},
	{"PUT", "config/{subject}", answering(putConfig)},
	{"DELETE", "config/{subject}", answering(deleteConfig)},
	{"GET", "mode", answering(getMode)},
	{"PUT", "mode", answering(putMode)},
	{"DELETE", "mode", answering(deleteMode)},
	{"GET", "mode/{subject}", answering(getMode)},
	{"PUT", "mode/{subject}", answering(putMode)},
	{"DELETE", "mode/{subject}", answering(deleteMode)},
}

func answering[T any](handle func(*call) (T, error)) func(*call) ([]byte, error) {
	return func(c *call) ([]byte, error) {
		answer, err := handle(c)
		if err != nil {
			return nil, err
		}
		return api.Marshal(answer), nil
	}
}

func asText(find func(*call) (api.Version, error)) func(*call) ([]byte, error) {
	return func(c *call) ([]byte, error) {
		version, err := find(c)
		return []byte(version.Text), err
	}
}

// Answer does not change the catalog.
func Answer(state *catalog.Catalog, request web.Request) Outcome {
	c := &call{Catalog: state, body: request.Body}
	handle, err := c.route(request)
	if err != nil {
		return Outcome{Response: Refusal(err)}
	}
	body, err := handle(c)
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		missing := api.SubjectNotFound <= refusal.Code && refusal.Code <= api.SchemaNotFound
		return Outcome{Response: Refusal(err), Tentative: missing || request.Method != http.MethodGet && refusal.Code != api.BadRequest}
	} else if err != nil {
		return Outcome{Response: Refusal(err)}
	}
	return Outcome{Response: web.Response{Status: http.StatusOK, Body: body}, Records: c.records, Tentative: len(c.records) > 0}
}

// Refusal is the response for an error. One without a code counts as a failure of the store.
func Refusal(err error) web.Response {
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok {
		refusal = &api.Error{Code: api.StoreFailed, Message: "Error in the backend data store: " + err.Error()}
	}
	return web.Response{Status: refusal.Code.Status(), Body: api.Marshal(refusal)}
}

func (c *call) route(request web.Request) (func(*call) ([]byte, error), error) {
	target, err := url.ParseRequestURI(request.Target)
	if err != nil {
		return nil, api.Refuse(api.BadRequest, "The path is not valid.")
	}
	c.query = target.Query()
	segments := strings.Split(strings.Trim(target.EscapedPath(), "/"), "/")
	err = api.Refuse(api.NoSuchPath, "HTTP 404 Not Found")
	for _, r := range routes {
		pattern := strings.Split(r.path, "/")
		if !slices.EqualFunc(pattern, segments, func(wanted, got string) bool { return wanted == got || strings.HasPrefix(wanted, "{") }) {
			continue
		}
		if r.method == request.Method {
			return r.handle, c.bind(pattern, segments)
		}
		err = api.Refuse(api.MethodNotAllowed, "HTTP 405 Method Not Allowed")
	}
	return nil, err
}

func (c *call) bind(pattern, segments []string) (err error) {
	for i := 0; i < len(pattern) && err == nil; i++ {
		switch text, _ := url.PathUnescape(segments[i]); pattern[i] {
		case "{subject}":
			c.subject, err = text, catalog.CheckSubject(text)
		case "{version}":
			c.version, err = parseVersion(text)
		case "{id}":
			c.id = text
		}
	}
	return err
}

func parseVersion(text string) (int32, error) {
	if strings.EqualFold(text, "latest") || text == "-1" {
		return api.Latest, nil
	}
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || number < 1 {
		return 0, api.Refuse(api.InvalidVersion,
			`The specified version '%.40s' is not a valid version id. Allowed values are between [1, 2^31-1] and the string "latest"`, text)
	}
	return int32(number), nil
}

// flag ignores case, since Python writes True.
func (c *call) flag(name string) bool { return strings.EqualFold(c.query.Get(name), "true") }

func (c *call) scope() catalog.Scope {
	switch {
	case c.flag("deletedOnly"):
		return catalog.Deleted
	case c.flag("deleted"):
		return catalog.All
	}
	return catalog.Live
}

func read[T any](c *call) (body T, err error) {
	err = json.Unmarshal(bytes.TrimPrefix(c.body, []byte("\ufeff")), &body) // as Windows saves the file that curl sends
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field == "" {
		return body, api.Refuse(api.BadRequest, "The body must be an object, not this %.40s.", mismatch.Value)
	} else if ok {
		return body, api.Refuse(api.BadRequest, "The body is not the expected object: %q cannot be this %.40s.",
			strings.TrimPrefix(mismatch.Field, "Schema."), mismatch.Value) // the name of an embedded struct means nothing to a client
	} else if err != nil {
		return body, api.Refuse(api.BadRequest, "The body is not JSON: %v.", err)
	}
	return body, nil
}

// page applies offset and limit. It never returns nil, which would be null.
func page[T any](c *call, items []T) ([]T, error) {
	var numbers [2]int
	for i, name := range []string{"offset", "limit"} {
		var err error
		if numbers[i], err = strconv.Atoi(c.query.Get(name)); err != nil && c.query.Has(name) {
			return nil, api.Refuse(api.BadRequest, "The %s is not a number.", name)
		}
	}
	offset, limit := numbers[0], numbers[1]
	if items = items[min(max(offset, 0), len(items)):]; limit > 0 {
		items = items[:min(limit, len(items))]
	}
	return append([]T{}, items...), nil
}

// pluck takes one value of each version, and leaves out repeats that are neighbours.
func pluck[T comparable](versions []api.Version, value func(api.Version) T) []T {
	values := make([]T, len(versions))
	for i, version := range versions {
		values[i] = value(version)
	}
	return slices.Compact(values)
}

func subjectOf(v api.Version) string { return v.Subject }
func numberOf(v api.Version) int32   { return v.Version }
