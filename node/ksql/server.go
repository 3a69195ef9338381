package ksql

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/ksql/internal/plan"
	"github.com/kafsim/kafsim/node/ksql/internal/syntax"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/sim"
)

const (
	// patience bounds each call to the cluster, and a pull query's wait for what it reads.
	patience = 30 * time.Second
	// glance is the pause between two looks at something that gives no signal.
	glance     = 20 * time.Millisecond
	queriesMax = 100 // that run at once
)

// Server runs statements one at a time, and each query as an application of its own.
// Its catalog and its stores are in memory, so they end with its process.
type Server struct {
	// OnWrite, if set, is told of a topic before the server writes to it.
	OnWrite func(topic string)
	// Log, if set, is told what a persistent query skips, and why it fails.
	Log func(line string)

	host     *client.Host
	schemas  *registry.Client
	replicas int16
	admin    *client.Admin
	producer *client.Producer
	catalog  plan.Catalog
	running  []*application
	pushed   int // push queries, ever

	busy    bool // a statement is between reading the catalog and changing it
	changed sim.Signal
}

// NewServer returns one whose topics have that many replicas, unless a statement says. The registry's client may be nil. It does not block.
func NewServer(host *client.Host, schemas *registry.Client, replicas int16) (s *Server, err error) {
	s = &Server{host: host, schemas: schemas, replicas: replicas}
	s.catalog.Partitions = s.partitions
	if schemas != nil {
		s.catalog.Schema = func(subject string) (registry.Schema, error) {
			version, err := schemas.Version(subject, registry.Latest)
			return version.Schema, err
		}
	}
	settings := config.DefaultProducer()
	settings.BlockMax, settings.Linger = patience, 0
	if s.admin, err = client.NewAdmin(host, settings.Client, patience); err == nil {
		s.producer, err = client.NewProducer(host, settings)
	}
	return s, err
}

// Request is statements to execute.
type Request struct {
	Text string
	// Properties are what earlier requests of the session have SET.
	Properties map[string]string
	// Reply is called in a task of the server's process. It may block, and so hold a query back.
	Reply func(Reply)
	// Cancelled, if set, is asked now and then. It is what ends a push query without LIMIT.
	Cancelled func() bool
}

// Reply is one piece of an answer, with one of its fields set.
type Reply struct {
	Message    string            `json:"message,omitempty"`
	Warning    string            `json:"warning,omitempty"`
	Properties map[string]string `json:"properties,omitempty"` // all of them, after SET or UNSET
	Columns    []string          `json:"columns,omitempty"`    // of the rows that follow
	Push       bool              `json:"push,omitempty"`       // goes with Columns, if the rows come as they happen
	Row        []json.RawMessage `json:"row,omitempty"`
	Deleted    []json.RawMessage `json:"deleted,omitempty"` // a row that has left a table, as it last was
}

// IsComplete reports whether a text that is being typed may be executed: it ends in a semicolon, or no more text could mend it.
func IsComplete(text string) bool { return syntax.Complete(text) }

// session is a request that is being executed.
type session struct {
	*Server
	Request
}

// Execute blocks, in a task of the host's process, until the statements are done or one fails.
// None runs unless all can be parsed. An error is an *Error. Several tasks may call it at once.
func (s *Server) Execute(request Request) (err error) {
	statements, err := syntax.Parse(request.Text)
	if err != nil {
		return err
	}
	defer syntax.Catch(&err)
	x := &session{s, request}
	if x.Cancelled == nil {
		x.Cancelled = func() bool { return false }
	}
	for _, statement := range statements {
		if x.Cancelled() {
			break
		}
		if query, isQuery := statement.Statement.(*syntax.Select); isQuery {
			x.query(query)
		} else {
			x.command(statement)
		}
	}
	return nil
}

func (x *session) command(parsed syntax.Parsed) {
	x.host.Process.Await(&x.changed, sim.Never, func() bool { return !x.busy })
	x.busy = true
	var replies []Reply
	defer func() { // a slow reader must not hold up the other sessions
		x.busy = false
		x.changed.Notify()
		for _, reply := range replies {
			x.Reply(reply)
		}
	}()
	switch statement := parsed.Statement.(type) {
	case *syntax.Create:
		replies = x.create(statement, parsed.Text)
	case *syntax.InsertSelect:
		replies = x.persist(statement.Position, nil, x.catalog.Insert(statement), parsed.Text)
	case *syntax.InsertValues:
		x.insert(statement)
	case *syntax.Drop:
		replies = x.drop(statement)
	case *syntax.Terminate:
		replies = x.terminate(statement)
	case *syntax.Show:
		replies = x.show(statement)
	case *syntax.Describe:
		replies = describe(x.catalog.Source(statement.Name))
	case *syntax.Set:
		replies = x.set(statement)
	}
}

func say(format string, arguments ...any) []Reply {
	return []Reply{{Message: fmt.Sprintf(format, arguments...)}}
}

// check ends a statement that the cluster has failed.
func check(at syntax.Position, err error) {
	if err != nil {
		at.Refuse("%v", err)
	}
}

// partitions trusts the catalog first, since a broker may not have heard of a new topic yet.
func (s *Server) partitions(topic string) (int, error) {
	if i := slices.IndexFunc(s.catalog.Sources, func(source *plan.Source) bool { return source.Topic == topic }); i >= 0 {
		return s.catalog.Sources[i].Partitions, nil
	}
	topics, err := s.admin.DescribeTopics()
	if i := slices.IndexFunc(topics, func(t client.TopicInfo) bool { return t.Name == topic }); i >= 0 {
		return len(topics[i].Partitions), nil
	}
	return 0, err
}
