package ksql

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/registry"
)

// In a transcript, "> " begins a line of statements, and the lines up to the next one are its answer.
// A push query without LIMIT is cancelled after ten seconds.
func TestSessions(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.session")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			visit(t, func(host *client.Host, schemas *registry.Client) {
				assert.Equal(t, string(want), replay(t, host, schemas, string(want)))
			})
		})
	}
}

func replay(t *testing.T, host *client.Host, schemas *registry.Client, transcript string) (got string) {
	server, err := NewServer(host, schemas, 1)
	require.NoError(t, err)
	server.Log = func(line string) { got += "log: " + line + "\n" }
	var properties map[string]string
	show := func(prefix string, cells []json.RawMessage) {
		for _, cell := range cells {
			got, prefix = got+prefix+string(cell), " "
		}
		got += "\n"
	}
	for line := range strings.Lines(transcript) {
		text, isStatement := strings.CutPrefix(line, "> ")
		if !isStatement {
			continue
		}
		got += line
		deadline := host.Process.Deadline(10 * time.Second)
		err := server.Execute(Request{
			Text: text, Properties: properties,
			Cancelled: func() bool { return strings.Contains(text, "EMIT") && host.Process.Now() > deadline },
			Reply: func(reply Reply) {
				switch {
				case reply.Properties != nil:
					properties = reply.Properties
				case reply.Columns != nil:
					got += strings.Join(reply.Columns, " ") + "\n"
				case reply.Row != nil:
					show("", reply.Row)
				case reply.Deleted != nil:
					show("deleted: ", reply.Deleted)
				default:
					got += reply.Message + reply.Warning + "\n"
				}
			},
		})
		if err != nil {
			got += "error: " + err.Error() + "\n"
		}
	}
	return got
}
