package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/registry/internal/api"
	"github.com/kafsim/kafsim/node/registry/internal/format"
	"github.com/kafsim/kafsim/node/registry/internal/web"
)

// The largest body of a request, and the media type of an answer.
const (
	RequestBytesMax = web.RequestBytesMax
	ContentType     = web.ContentType
)

// ErrUnavailable means that no server gave an answer in time. A change may have been made all the same.
// It wraps client.ErrTimedOut.
var ErrUnavailable = fmt.Errorf("the schema registry is unavailable: %w", client.ErrTimedOut)

// CodeOf returns the code of the refusal that an error wraps, or zero.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return 0
}

// Client calls a registry. Its calls block, and several tasks may share it. Like
// Confluent's, it remembers for good which schema an id stands for, and which id a schema was given.
type Client struct {
	host    *client.Host
	servers []netsim.Address
	timeout time.Duration
	turn    int // of the server to ask first

	schemas    map[int32]Schema
	registered map[string]Version // by subject and schema
	referred   map[Reference]Schema
	parser     format.Cache
}

// NewClient returns a client that tries the servers in turn, for up to the timeout in each call. It does not block.
func NewClient(host *client.Host, servers []netsim.Address, timeout time.Duration) *Client {
	return &Client{
		host: host, servers: slices.Clone(servers), timeout: timeout,
		schemas: map[int32]Schema{}, registered: map[string]Version{}, referred: map[Reference]Schema{},
	}
}

// Register adds a schema to a subject, unless it is there already.
func (c *Client) Register(subject string, schema Schema) (Version, error) {
	body, err := json.Marshal(schema)
	if err != nil {
		return Version{}, err
	}
	key := subject + "\x00" + string(body)
	version, known := c.registered[key]
	if !known {
		if version, err = call[Version](c, http.MethodPost, subjectPath(subject)+"/versions", body); err == nil {
			c.registered[key] = version
		}
	}
	return version, err
}

// Lookup finds the version of a subject that has the schema.
func (c *Client) Lookup(subject string, schema Schema) (Version, error) {
	return post[Version](c, subjectPath(subject), schema)
}

// Obstacles says why Register would find the schema incompatible. It is empty if it would not.
func (c *Client) Obstacles(subject string, schema Schema) ([]string, error) {
	verdict, err := post[api.Verdict](c, "/compatibility"+subjectPath(subject)+"/versions?verbose=true", schema)
	return verdict.Messages, err
}

// Schema returns what an id stands for.
func (c *Client) Schema(id int32) (schema Schema, err error) {
	schema, known := c.schemas[id]
	if !known {
		if schema, err = call[Schema](c, http.MethodGet, fmt.Sprint("/schemas/ids/", id), nil); err == nil {
			c.schemas[id] = schema
		}
	}
	return schema, err
}

// Subjects lists those that have a version, in order.
func (c *Client) Subjects() ([]string, error) {
	return call[[]string](c, http.MethodGet, "/subjects", nil)
}

// Schemas lists all versions of all subjects, in order.
func (c *Client) Schemas() ([]Version, error) {
	return call[[]Version](c, http.MethodGet, "/schemas", nil)
}

// Versions lists the numbers of a subject's versions, in order.
func (c *Client) Versions(subject string) ([]int32, error) {
	return call[[]int32](c, http.MethodGet, subjectPath(subject)+"/versions", nil)
}

// Version finds one by its number, which may be Latest.
func (c *Client) Version(subject string, number int32) (Version, error) {
	return call[Version](c, http.MethodGet, versionPath(subject, number), nil)
}

// Deletion is how far a deletion goes.
type Deletion bool

// The kinds of deletion.
const (
	Soft      Deletion = false // the ids still resolve
	Permanent Deletion = true  // allowed only after a soft one
)

// DeleteVersion deletes one version. A retry can trip over its own success, and be refused.
func (c *Client) DeleteVersion(subject string, number int32, how Deletion) error {
	return c.delete(versionPath(subject, number), how)
}

// DeleteSubject is DeleteVersion for all of a subject's versions.
func (c *Client) DeleteSubject(subject string, how Deletion) error {
	return c.delete(subjectPath(subject), how)
}

func (c *Client) delete(path string, how Deletion) error {
	clear(c.registered)
	_, err := call[json.RawMessage](c, http.MethodDelete, fmt.Sprintf("%s?permanent=%t", path, how), nil)
	return err
}

// SetCompatibility sets a subject's level or, for the empty subject, the registry's.
func (c *Client) SetCompatibility(subject string, level Level) error {
	_, err := call[json.RawMessage](c, http.MethodPut, "/config/"+url.PathEscape(subject), api.Marshal(map[string]Level{"compatibility": level}))
	return err
}

// Call makes any call of the REST API, such as GET /mode, once and on one server. It returns the status and the body.
func Call(host *client.Host, server netsim.Address, timeout time.Duration, method, target string, body []byte) (status int, answer []byte, err error) {
	switch process := host.Process; {
	case !strings.HasPrefix(target, "/") || method == "" || strings.ContainsAny(method+target, " \r\n") || len(body) > RequestBytesMax:
		return 0, nil, fmt.Errorf("a call needs a method, an escaped path that begins with a slash, and a body of at most %d bytes", RequestBytesMax)
	case process.Alive() && !process.InTask():
		return 0, nil, client.ErrNotInTask
	}
	response, err := web.Do(host.Process, host.Network, server, web.Request{Method: method, Target: target, Body: body}, host.Process.Deadline(timeout))
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %v: %w", ErrUnavailable, server, err)
	}
	return response.Status, response.Body, nil
}

// do tries the next server after a silence, or a status of 500 or above.
func (c *Client) do(method, target string, body []byte) (status int, answer []byte, err error) {
	if len(c.servers) == 0 {
		return 0, nil, errors.New("a registry's client needs the address of a server")
	}
	process, share := c.host.Process, c.timeout/time.Duration(len(c.servers))
	for deadline := process.Deadline(c.timeout); ; process.Sleep(retryPause) {
		turn := c.turn
		status, answer, err = Call(c.host, c.servers[turn], min(share, deadline-process.Now()), method, target, body)
		if status >= http.StatusInternalServerError {
			err = fmt.Errorf("%w: %v: status %d, %s", ErrUnavailable, c.servers[turn], status, answer)
		}
		if !errors.Is(err, ErrUnavailable) {
			return status, answer, err
		}
		if c.turn = (turn + 1) % len(c.servers); process.Deadline(retryPause) >= deadline {
			return 0, nil, err
		}
	}
}

func call[Answer any](c *Client, method, target string, body []byte) (answer Answer, err error) {
	status, text, err := c.do(method, target, body)
	if err != nil {
		return answer, err
	}
	if status != http.StatusOK {
		refusal := &Error{Code: Code(status), Message: string(text)}
		_ = json.Unmarshal(text, refusal) // or else the text stands as it is
		return answer, refusal
	}
	err = json.Unmarshal(text, &answer)
	return answer, err
}

func post[Answer any](c *Client, target string, schema Schema) (answer Answer, err error) {
	body, err := json.Marshal(schema)
	if err != nil {
		return answer, err
	}
	return call[Answer](c, http.MethodPost, target, body)
}

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) }

func versionPath(subject string, number int32) string {
	return fmt.Sprint(subjectPath(subject), "/versions/", number)
}

// parse fetches what a schema refers to, and checks it.
func (c *Client) parse(schema Schema) (format.Parsed, error) {
	imports, err := format.Imports(schema, func(reference Reference) (Schema, error) {
		if known, ok := c.referred[reference]; ok {
			return known, nil
		}
		version, err := call[Version](c, http.MethodGet, versionPath(reference.Subject, reference.Version)+"?deleted=true", nil)
		if err == nil && reference.Version != Latest {
			c.referred[reference] = version.Schema
		}
		return version.Schema, err
	})
	if err != nil {
		return nil, err
	}
	return c.parser.Parse(schema.Type, schema.Text, imports)
}
