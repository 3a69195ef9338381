// Package outside is a system beyond Kafka that holds files and tables, and the connectors for it.
//
// It is a server on a simulated machine, so it fails as those do: it crashes,
// pauses and is cut off, and a write whose answer was lost may have been made.
package outside

import (
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/internal/rpc"
	"github.com/kafsim/kafsim/sim"
)

const (
	// Port is where the system listens.
	Port = 5432

	callTimeout = 3 * time.Second
)

// Row is a row of a table, or a line of a file.
type Row struct {
	// Position is a row's id, counted from 1, or the number of bytes up to the end of a line.
	Position int64  `json:"p,omitempty"`
	Key      string `json:"k,omitempty"` // a line has none
	Text     string `json:"t"`
	// Unique, unless empty, is a primary key. A row that has a known one is left out.
	Unique string `json:"u,omitempty"`
}

// Stream names a file or a table.
type Stream struct {
	Name   string
	IsFile bool `json:",omitempty"`
}

// System holds the durable data, which outlives the processes that serve it. The zero value is empty.
type System struct {
	// OnAppend, if set, is told of each new row.
	OnAppend func(Stream, Row)

	rows   map[Stream][]Row
	unique map[uniqueKey]bool
}

type uniqueKey struct {
	Stream
	key string
}

// Rows returns all of a stream. Do not modify it.
func (s *System) Rows(stream Stream) []Row { return s.rows[stream] }

// Append adds rows at once. In a file, a text with line breaks is several lines.
func (s *System) Append(stream Stream, rows ...Row) {
	if s.rows == nil {
		s.rows, s.unique = map[Stream][]Row{}, map[uniqueKey]bool{}
	}
	for _, row := range rows {
		switch key := (uniqueKey{stream, row.Unique}); {
		case stream.IsFile:
			for line := range strings.SplitSeq(row.Text, "\n") {
				s.add(stream, Row{Text: line}, len(line)+1)
			}
		case row.Unique == "" || !s.unique[key]:
			s.unique[key] = true
			s.add(stream, row, 1)
		}
	}
}

func (s *System) add(stream Stream, row Row, width int) {
	rows := s.rows[stream]
	if row.Position = int64(width); len(rows) > 0 {
		row.Position += rows[len(rows)-1].Position
	}
	if s.rows[stream] = append(rows, row); s.OnAppend != nil {
		s.OnAppend(stream, row)
	}
}

// request appends its Rows or, if it has a Limit, reads those after a position.
type request struct {
	Stream
	Rows  []Row `json:",omitempty"`
	After int64 `json:",omitempty"`
	Limit int   `json:",omitempty"`
}

// Serve answers requests on Port until the process dies. It does not block.
func (s *System) Serve(process *sim.Process, network *netsim.Network) {
	rpc.Serve(process, network, Port, func(r request) []Row {
		s.Append(r.Stream, r.Rows...)
		rows := s.rows[r.Stream]
		first := sort.Search(len(rows), func(i int) bool { return rows[i].Position > r.After })
		return rows[first:min(first+r.Limit, len(rows))]
	})
}

// Connection is a client of the system, for one task at a time. Its calls block,
// and their errors wrap connect.ErrRetriable.
type Connection struct{ rpc rpc.Client[request, []Row] }

// Connect returns a connection to the system on a machine, which it opens on demand.
func Connect(host *client.Host, machine string) *Connection {
	return &Connection{rpc.Client[request, []Row]{Process: host.Process, Network: host.Network, Address: netsim.Address{Host: machine, Port: Port}}}
}

// Append adds all of the rows durably, or none. After an error it may have done so, or may yet.
func (c *Connection) Append(stream Stream, rows ...Row) error {
	_, err := c.call(request{Stream: stream, Rows: rows})
	return err
}

// Read returns up to limit rows that follow a position.
func (c *Connection) Read(stream Stream, after int64, limit int) ([]Row, error) {
	return c.call(request{Stream: stream, After: after, Limit: max(limit, 0)})
}

// Close hangs up.
func (c *Connection) Close() { c.rpc.Close() }

func (c *Connection) call(r request) ([]Row, error) {
	rows, err := c.rpc.Call(r, callTimeout)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", connect.ErrRetriable, err)
	}
	return rows, nil
}
