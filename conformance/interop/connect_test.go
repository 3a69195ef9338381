//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/conformance/apache"
)

const linesScenario = `version: 1
name: lines
topics:
  - {name: lines, partitions: 1, replicas: 3}
broker:
  min.insync.replicas: 2
  broker.session.timeout.ms: 4000
  group.initial.rebalance.delay.ms: 0
`

const workerProperties = `bootstrap.servers=%s
listeners=http://%s
exactly.once.source.support=%s
group.id=pipes
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
config.storage.topic=pipes-configs
offset.storage.topic=pipes-offsets
status.storage.topic=pipes-status
offset.flush.interval.ms=1000
scheduled.rebalance.max.delay.ms=0
consumer.isolation.level=read_committed
plugin.discovery=service_load
`

// pipeline is a real Connect worker that copies one file to another, through a topic.
type pipeline struct {
	*daemon
	address, properties string
	in, out             string
	written             []string
}

// TestConnectCopiesAFile does so through a broker's crash, a pause, and the replacement of the worker.
func TestConnectCopiesAFile(t *testing.T) {
	t.Parallel()
	for _, support := range []string{"disabled", "enabled"} {
		t.Run("exactly-once-"+support, func(t *testing.T) {
			t.Parallel()
			s, directory := serve(t, file(t, linesScenario)), t.TempDir()
			p := &pipeline{address: freeAddress(t), in: filepath.Join(directory, "in.txt"), out: filepath.Join(directory, "out.txt")}
			p.properties = file(t, fmt.Sprintf(workerProperties, s.bootstrap, p.address, support))
			p.start(t)
			p.put("in/config", map[string]string{"connector.class": "FileStreamSource", "file": p.in, "topic": "lines"})
			p.put("out/config", map[string]string{"connector.class": "FileStreamSink", "file": p.out, "topics": "lines"})
			p.copyMore()

			p.put("in/pause", nil)
			p.await("the source paused", func() bool { return p.shows("in/status", `"id":0,"state":"PAUSED"`) })
			p.put("in/resume", nil)
			p.copyMore()

			position := fmt.Sprintf(`"position":%d}`, must(os.Stat(p.in)).Size())
			p.await("the source's offset was stored", func() bool { return p.shows("in/offsets", position) })
			p.end(syscall.SIGTERM)
			p.start(t)
			p.copyMore()
			require.Equal(t, p.written, p.copied(), "the next worker has the configs and the offsets, so it repeats nothing")

			s.fault("crash", "leader", "of", "lines-0")
			p.copyMore()
			s.fault("restart")
			p.copyMore()
			p.end(syscall.SIGTERM)
			assert.Equal(t, p.written, firstOccurrences(p.copied()))
			assert.Equal(t, map[string]int{"crash": 1}, s.passes().Faults)
		})
	}
}

func freeAddress(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func firstOccurrences(lines []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(lines, func(line string) bool {
		defer func() { seen[line] = true }()
		return seen[line]
	})
}

func (p *pipeline) start(t *testing.T) {
	p.daemon = startDaemon(t, apache.ConnectWorker, p.properties)
}

// request returns the body of the answer, and whether the request succeeded.
func (p *pipeline) request(method, path string, body []byte) (string, bool) {
	request := must(http.NewRequestWithContext(bounded(p.t), method, "http://"+p.address+"/connectors/"+path, bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", false
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	answer, err := io.ReadAll(response.Body)
	require.NotEqual(p.t, http.StatusBadRequest, response.StatusCode, "%s", answer)
	if response.StatusCode == http.StatusInternalServerError {
		p.t.Logf("%s %s: %s", method, path, answer)
	}
	return string(answer), err == nil && response.StatusCode < http.StatusMultipleChoices
}

func (p *pipeline) put(path string, settings map[string]string) {
	p.await("the worker took "+path, func() bool {
		_, done := p.request(http.MethodPut, path, must(json.Marshal(settings)))
		return done
	})
}

func (p *pipeline) shows(path, text string) bool {
	answer, _ := p.request(http.MethodGet, path, nil)
	return strings.Contains(answer, text)
}

// copyMore appends lines to the one file, and waits for the last in the other.
func (p *pipeline) copyMore() {
	in := must(os.OpenFile(p.in, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	for range 100 {
		p.written = append(p.written, fmt.Sprint("line-", len(p.written)))
		must(fmt.Fprintln(in, p.written[len(p.written)-1]))
	}
	require.NoError(p.t, in.Close())
	p.await(fmt.Sprint(len(p.written), " lines had come through"), func() bool { return slices.Contains(p.copied(), p.written[len(p.written)-1]) })
}

func (p *pipeline) copied() []string {
	text, _ := os.ReadFile(p.out) // it is empty until the sink has created it
	return strings.Fields(string(text))
}
