//go:build realcluster

package realcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/conformance/apache"
)

// The commands find each broker's process id in a file. They remove it to have the test start that broker again.
const (
	killLeader      = `kill -KILL $(cat $KAFSIM_BROKER.pid)`
	restartLeader   = `rm $KAFSIM_BROKER.pid; until test -s $KAFSIM_BROKER.pid; do sleep 1; done`
	pauseLeader     = `kill -STOP $(cat $KAFSIM_BROKER.pid)`
	resumeLeader    = `kill -CONT $(cat $KAFSIM_BROKER.pid)`
	pauseFollowers  = `for id in $KAFSIM_FOLLOWERS; do kill -STOP $(cat $id.pid); done`
	resumeFollowers = `for id in $KAFSIM_FOLLOWERS; do kill -CONT $(cat $id.pid); done`
)

const brokers = 3

type cluster struct {
	*apache.Cluster
	directory string // holds kafsim and the process ids
}

func start(t *testing.T) cluster {
	c := cluster{directory: t.TempDir()}
	output, err := exec.Command("go", "-C", "../..", "build", "-o", c.directory, "./cmd/kafsim").CombinedOutput()
	require.NoError(t, err, "%s", output)
	c.Cluster, err = apache.Start(t.Context(), apache.Options{Brokers: brokers, Settings: map[string]string{"min.insync.replicas": "2"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	for id := int32(1); id <= brokers; id++ {
		c.publish(t, id)
	}
	return c
}

func (c cluster) processFile(id int32) string {
	return filepath.Join(c.directory, fmt.Sprint(id, ".pid"))
}

func (c cluster) publish(t *testing.T, id int32) {
	require.NoError(t, os.WriteFile(c.processFile(id), []byte(strconv.Itoa(c.Node(id).ProcessID())), 0o600))
}

// supervise restarts the brokers whose file is gone.
func (c cluster) supervise(t *testing.T) {
	for id := int32(1); id <= brokers; id++ {
		if _, err := os.Stat(c.processFile(id)); err != nil {
			node := c.Node(id)
			require.NoError(t, errors.Join(node.Kill(), node.Start(t.Context()), node.Await(t.Context())))
			c.publish(t, id)
		}
	}
}

// verdict is what the tests read of the JSON.
type verdict struct {
	status    int
	Anomalies map[string]int `json:"anomalies"`
	Faults    map[string]int `json:"faults"`
	Acked     int            `json:"records_acked"`
	Failures  []struct {
		Findings []finding `json:"findings"`
	} `json:"failures"`
	Report string `json:"report"`

	output string
}

type finding struct {
	Kind   string   `json:"kind"`
	Cause  string   `json:"cause"`
	Advice []string `json:"advice"`
}

// run has kafsim run against the cluster, which must then be as it was.
func (c cluster) run(t *testing.T, arguments ...string) (v verdict) {
	var output strings.Builder
	kafsim := exec.CommandContext(t.Context(), "./kafsim", slices.Concat([]string{"run", "--json", "--bootstrap-server", c.Bootstrap()[0]}, arguments)...)
	kafsim.Dir, kafsim.Stdout, kafsim.Stderr = c.directory, &output, t.Output()
	require.NoError(t, kafsim.Start())
	exited := make(chan error, 1)
	go func() { exited <- kafsim.Wait() }()
	for ; len(exited) == 0; time.Sleep(100 * time.Millisecond) {
		c.supervise(t)
	}
	v.status, v.output = kafsim.ProcessState.ExitCode(), output.String()
	require.NoError(t, json.Unmarshal([]byte(v.output), &v))
	t.Logf("status %d, %d records acknowledged, faults %v, anomalies %v", v.status, v.Acked, v.Faults, v.Anomalies)
	require.FileExists(t, filepath.Join(c.directory, v.Report))
	c.requireEmpty(t)
	return v
}

func (c cluster) requireEmpty(t *testing.T) {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Bootstrap()...))
	require.NoError(t, err)
	defer client.Close()
	require.Eventually(t, func() bool {
		metadata, errTopics := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client)
		listed, errGroups := kmsg.NewPtrListGroupsRequest().RequestWith(t.Context(), client)
		return errTopics == nil && errGroups == nil && len(listed.Groups) == 0 &&
			!slices.ContainsFunc(metadata.Topics, func(topic kmsg.MetadataResponseTopic) bool { return !topic.IsInternal })
	}, time.Minute, time.Second, "a topic or a group was left behind")
}
