//go:build realcluster

package realcluster

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAgainstApacheKafka(t *testing.T) {
	c := start(t)
	for i, workload := range [][]string{
		{"queue"},
		{"group", "--set", "consumer.group.protocol=classic"},
		{"group", "--set", "consumer.group.protocol=consumer"},
		{"txn"},
		{"exactly-once", "--set", "consumer.group.protocol=classic"},
		{"exactly-once", "--set", "consumer.group.protocol=consumer"},
	} {
		t.Run("safe "+strings.Join(workload, " "), func(t *testing.T) {
			v := c.run(t, append(workload, "--seed", strconv.Itoa(i+1), "--duration", "75s", "--fault-for", "12s", "--fault-gap", "3s",
				"--fault-command", "pause="+pauseLeader, "--heal-command", "pause="+resumeLeader,
				"--fault-command", "kill="+killLeader, "--heal-command", "kill="+restartLeader)...)
			require.Zero(t, v.status, v.output)
			assert.Positive(t, v.Faults["kill"])
		})
	}

	// The brokers stay frozen until the members have given up saying goodbye.
	for _, protocol := range []string{"classic", "consumer"} {
		t.Run("Ctrl-C leaves nothing behind under "+protocol, func(t *testing.T) {
			v := c.run(t, "exactly-once", "--set", "consumer.group.protocol="+protocol, "--duration", "1h",
				"--fault-command", "freeze=kill -STOP $(cat *.pid); kill -INT $PPID",
				"--heal-command", "freeze=(sleep 5; kill -CONT $(cat *.pid)) &")
			require.Equal(t, 3, v.status, v.output)
		})
	}

	// The leader alone has what it takes in the last two seconds.
	strand := []string{
		"--duration", "30s", "--fault-command", "strand=" + strings.Join([]string{pauseFollowers, "sleep 2", killLeader, resumeFollowers}, "; "),
		"--heal-command", "strand=" + restartLeader,
	}
	t.Run("acks=1 loses what stopped followers missed", func(t *testing.T) {
		v := c.run(t, append(strand, "acks-one")...)
		require.Equal(t, 1, v.status, v.output)
		assert.Contains(t, v.Failures[0].Findings, finding{"lost-write", "settings", []string{"producer.acks=all"}}, v.output)
	})
	t.Run("acks=all survives the same", func(t *testing.T) {
		v := c.run(t, append(strand, "acks-one-fixed")...)
		require.Zero(t, v.status, v.output)
	})
}
