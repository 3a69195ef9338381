package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestServeTakesFaultsAndGivesAVerdictOnInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("one process cannot interrupt another")
	}
	t.Parallel()
	logs, report := filepath.Join(t.TempDir(), "logs"), t.TempDir()
	server := exec.CommandContext(t.Context(), "kafsim", "serve", "--listen", "127.0.0.1:0", "--export-logs", logs, "--out", report)
	pipe, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	stdout := bufio.NewReader(pipe)
	var bootstrap, control string
	_, err = fmt.Fscanf(stdout, "bootstrap: %s\ncontrol: %s\n", &bootstrap, &control)
	require.NoError(t, err)
	fault := func(line string) string {
		output, _ := exec.Command("kafsim", append([]string{"fault", "--control", control}, strings.Fields(line)...)...).CombinedOutput()
		return string(output)
	}

	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(bootstrap, ",")...), kgo.DefaultProduceTopic("orders"))
	require.NoError(t, err)
	require.NoError(t, client.ProduceSync(t.Context(), kgo.StringRecord("one")).FirstErr())
	client.Close()

	assert.Equal(t, "struck: power-loss node-2\n", fault("power-off 2"))
	assert.Regexp(t, `(?s)node-2 +off .*Faults +power-loss node-2`, fault("status"))
	assert.Equal(t, "restarting: node-2\n", fault("restart"))
	assert.Regexp(t, `^struck: pause node-\d\n$`, fault("pause controller"))
	assert.Regexp(t, `^healed: pause node-\d\n$`, fault("heal"))
	assert.Equal(t, "struck: detour\n", fault("detour --path early-roll"))
	assert.Equal(t, "struck: slow-requests node-1\n", fault("slow-requests 1 --request Fetch --hold 1ms"))
	assert.Equal(t, "struck: clock-skew node-1\n", fault("clock-skew 1 --drift-ppm 10"))
	assert.Contains(t, fault("crash 7"), "node-7")
	assert.Contains(t, fault("explode 1"), `unknown kind of fault "explode"`)

	require.NoError(t, server.Process.Signal(os.Interrupt))
	verdict, err := io.ReadAll(stdout)
	require.NoError(t, err)
	require.NoError(t, server.Wait(), "%s", verdict)
	assert.Regexp(t, `(?s)1 acknowledged.*PASS.*cannot be replayed.*report\.html`, string(verdict))
	assert.FileExists(t, filepath.Join(report, "history.jsonl"))
	assert.FileExists(t, filepath.Join(logs, "node-3", "orders-5", "00000000000000000000.log"))
}
