package live

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kafsim/kafsim/internal/security"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/ksql"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/workloads/live/internal/pace"
)

// SQLSizeMax bounds the text of one request.
const SQLSizeMax = 4 << 20

const (
	// repliesBuffered is how far a query may run ahead of its reader. Then it looks for room every roomGap.
	repliesBuffered = 1024
	roomGap         = 5 * time.Millisecond
	sqlReplicasMax  = 3
)

var errSQLUnsecured = errors.New("this cluster has TLS, logins or ACLs, which statements would bypass: serve it without them to use SQL")

// SQL is statements to execute.
type SQL struct {
	Text string `json:"text"`
	// Properties are those of the latest reply that had any.
	Properties map[string]string `json:"properties,omitempty"`
}

// sqlLine is one line of the answer to POST /sql. Only the last has Done set.
type sqlLine struct {
	ksql.Reply
	Done    bool        `json:"done,omitempty"`
	Refusal *ksql.Error `json:"refusal,omitempty"`
	Error   string      `json:"error,omitempty"`
}

// sqlService is KSQL's server, which starts with the first statement.
type sqlService struct {
	forbidden bool
	used      atomic.Bool // from then on, queries may be at work that no connection shows

	// These belong to the loop.
	host   *client.Host
	server *ksql.Server
}

func isSecured(s *security.Settings) bool {
	return s.TLS != nil || len(s.Mechanisms) > 0 || s.Authorizer
}

// Execute runs statements, and gives their replies one by one. It returns when they are done, one
// of them fails, or the context ends. An error about a statement is a *ksql.Error.
func (s *Server) Execute(ctx context.Context, sql SQL, take func(ksql.Reply)) error {
	if s.sql.forbidden {
		return errSQLUnsecured
	}
	s.sql.used.Store(true)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := make(chan ksql.Reply, repliesBuffered)
	var failure error // it is set before replies closes
	s.loop.Post(func() {
		if failure = s.startSQL(); failure != nil {
			close(replies)
			return
		}
		s.sql.host.Process.Go(func() {
			failure = s.sql.server.Execute(ksql.Request{
				Text: sql.Text, Properties: sql.Properties, Cancelled: func() bool { return ctx.Err() != nil },
				Reply: func(reply ksql.Reply) { s.sql.offer(ctx, replies, reply) },
			})
			cancel() // so that nothing more is offered
			close(replies)
		})
	})
	for {
		select {
		case reply, more := <-replies:
			if !more {
				return failure
			}
			take(reply)
		case <-s.Done():
			return pace.ErrStopped
		}
	}
}

// offer blocks a task, but never the loop, until the reader has room or has gone.
func (q *sqlService) offer(ctx context.Context, replies chan<- ksql.Reply, reply ksql.Reply) {
	for ; ctx.Err() == nil; q.host.Process.Sleep(roomGap) {
		select {
		case replies <- reply:
			return
		default:
		}
	}
}

func (s *Server) startSQL() (err error) {
	q := &s.sql
	if q.server != nil {
		return nil
	}
	machine := s.run.World.NewMachine("ksql", s.run.Outside.Machine().Rack())
	q.host = &client.Host{Process: machine.Start("ksql"), Network: s.run.Network, Bootstrap: s.run.Cluster.Bootstrap()}
	var schemas *registry.Client
	if servers := s.run.Registries(); len(servers) > 0 {
		schemas = registry.NewClient(q.host, servers, registryTimeout)
	}
	server, err := ksql.NewServer(q.host, schemas, int16(min(s.options.Scenario.Cluster.Brokers, sqlReplicasMax)))
	if err == nil {
		server.OnWrite, server.Log, q.server = s.tap.Ignore, s.options.Log, server
		s.tap.Ignore(ksql.InternalPrefix + "*")
	}
	return err
}

func (q *sqlService) stop() {
	if q.host != nil {
		q.host.Process.Kill()
	}
}

// serveSQL answers with a line of JSON for each reply, for as long as the caller listens.
func (s *Server) serveSQL(w http.ResponseWriter, r *http.Request) {
	var sql SQL
	if !readBody(w, r, 8*SQLSizeMax, &sql) { // JSON may take six bytes for one
		return
	}
	// Each of these fails only if the caller has gone, and then the context ends.
	connection, encoder := http.NewResponseController(w), json.NewEncoder(w)
	_, _ = connection.SetReadDeadline(time.Time{}), connection.SetWriteDeadline(time.Time{})
	encoder.SetEscapeHTML(false)
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = connection.Flush() // a statement may take long to give its first reply
	err := s.Execute(r.Context(), sql, func(reply ksql.Reply) { _, _ = encoder.Encode(sqlLine{Reply: reply}), connection.Flush() })
	last := sqlLine{Done: true}
	if !errors.As(err, &last.Refusal) && err != nil {
		last.Error = err.Error()
	}
	_ = encoder.Encode(last)
}

// Execute is Server.Execute.
func (r Remote) Execute(ctx context.Context, sql SQL, take func(ksql.Reply)) error {
	response, err := send(ctx, r, http.MethodPost, "/sql", sql)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	for decoder := json.NewDecoder(response.Body); ; {
		var line sqlLine
		switch err := decoder.Decode(&line); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return errors.New("the answer broke off: `kafsim serve` has stopped, or is not what listens at " + string(r))
		case line.Refusal != nil:
			return line.Refusal
		case line.Error != "":
			return errors.New(line.Error)
		case line.Done:
			return nil
		}
		take(line.Reply)
	}
}
