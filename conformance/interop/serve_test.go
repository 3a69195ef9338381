//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds each program. No test measures time.
const patience = 10 * time.Minute

// kafsim is the path of the binary under test.
var kafsim string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "kafsim-interop-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(directory) //nolint:errcheck // it is temporary
	kafsim = filepath.Join(directory, "kafsim")
	if output, err := exec.Command("go", "-C", "../..", "build", "-o", kafsim, "./cmd/kafsim").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build kafsim: %v\n%s", err, output))
	}
	m.Run()
}

// server is a `kafsim serve` process.
type server struct {
	tb        testing.TB
	process   *exec.Cmd
	stdout    *bufio.Reader
	stderr    bytes.Buffer
	bootstrap string
	control   string
}

// verdict is what the server writes at its end.
type verdict struct {
	Valid  bool           `json:"valid"`
	Acked  int            `json:"records_acked"`
	Faults map[string]int `json:"faults"`
}

func serve(tb testing.TB, flags ...string) *server {
	s := &server{tb: tb, process: exec.CommandContext(tb.Context(), kafsim, append([]string{"serve", "--listen", "127.0.0.1:0", "--json"}, flags...)...)}
	stdout, err := s.process.StdoutPipe()
	require.NoError(tb, err)
	s.stdout, s.process.Stderr = bufio.NewReader(stdout), &s.stderr
	require.NoError(tb, s.process.Start())
	tb.Cleanup(func() {
		_ = s.process.Wait() // it has given its verdict, or the test's context has killed it
		if tb.Failed() {
			tb.Logf("kafsim serve wrote:\n%s", &s.stderr)
		}
	})
	_, err = fmt.Fscanf(s.stdout, "bootstrap: %s\ncontrol: %s\n", &s.bootstrap, &s.control)
	require.NoError(tb, err)
	return s
}

// quickGroups spares each new classic group its three seconds of waiting.
var quickGroups = []string{"--set", "broker.group.initial.rebalance.delay.ms=0"}

func (s *server) brokers() []string { return strings.Split(s.bootstrap, ",") }

func (s *server) fault(words ...string) {
	run(s.tb, "", kafsim, slices.Concat([]string{"fault", "--control", s.control}, words)...)
}

// passes interrupts the server, which must find nothing wrong in what crossed the wire.
func (s *server) passes() (v verdict) {
	s.tb.Helper()
	require.NoError(s.tb, s.process.Process.Signal(os.Interrupt))
	text, err := io.ReadAll(s.stdout)
	require.NoError(s.tb, err)
	require.NoError(s.tb, s.process.Wait(), "%s", text)
	require.NoError(s.tb, json.Unmarshal(text, &v))
	require.True(s.tb, v.Valid, "%s", text)
	return v
}

func bounded(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	tb.Cleanup(cancel)
	return ctx
}

// run returns the standard output of a program, which must succeed.
func run(tb testing.TB, input, program string, arguments ...string) string {
	tb.Helper()
	return output(tb, input, exec.CommandContext(bounded(tb), program, arguments...))
}

func output(tb testing.TB, input string, command *exec.Cmd) string {
	tb.Helper()
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	stdout, err := command.Output()
	require.NoError(tb, err, "%s\n%s\n%s", command, stdout, &stderr)
	return string(stdout)
}

func sortedLines(text string) []string {
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(text), "\n")))
}
