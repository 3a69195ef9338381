package reports_test

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// dissect returns what tshark says of a run's capture.
func dissect(t *testing.T, r *workloads.Recording, exact bool, arguments ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	capture := filepath.Join(t.TempDir(), "run.pcap")
	_, err := reports.Capture(capture, r, exact)
	require.NoError(t, err)
	tshark := exec.CommandContext(t.Context(), program(t, "tshark"), append([]string{"-n", "-r", capture, "-T", "fields"}, arguments...)...)
	tshark.Stderr = &complaints
	tshark.Env = append(tshark.Environ(), "WIRESHARK_CONFIG_DIR="+t.TempDir())
	fields, err := tshark.Output()
	require.NoError(t, err, complaints.String())
	return string(fields)
}

func TestTsharkDecodesCaptures(t *testing.T) {
	program(t, "tshark")
	for name, sets := range map[string][]string{
		"queue":        {"workload.record_size=100000", "workload.rate=3"},
		"group":        {"producer.compression.type=snappy"},
		"exactly-once": {"producer.compression.type=zstd"},
		"retention":    {"producer.compression.type=gzip"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := record(load(t, name, scenario.Overrides{Sets: sets, Duration: "5s"}), 2)
			packets := dissect(t, r, false, "-e", "_ws.malformed", "-e", "_ws.col.Info", "-e", "kafka.topic_name")
			assert.Empty(t, regexp.MustCompile(`(?im)^.*malformed.*$`).FindAllString(packets, 3))
			assert.Regexp(t, `Fetch v\d+ Response\s+`+r.Scenario.Topics[0].Name, packets)

			var log strings.Builder
			require.NoError(t, reports.Terminal{Out: &log}.Log(r, reports.LogFilter{To: history.Never, Messages: true}))
			produces := strings.Count(log.String(), ": Produce v")
			assert.Positive(t, produces)
			assert.Equal(t, produces, strings.Count(packets, "Produce v"), "each request and response is decoded")
		})
	}
}

func TestExactCaptureIsSoundTCP(t *testing.T) {
	program(t, "tshark")
	t.Parallel()
	r := record(load(t, "queue", scenario.Overrides{Duration: "2s", Faults: "none"}), 1)
	packets := dissect(t, r, true, "-o", "tcp.check_checksum:TRUE", "-e", "tcp.dstport", "-e", "tcp.checksum.status", "-e", "tcp.analysis.flags", "-e", "kafka.api_key", "-e", "kafka.api_version")
	assert.Regexp(t, "(?m)^9093\t", packets, "it has the controllers' listener")
	assert.Regexp(t, "(?m)^9092\t1\t\t0\t1[3-9]$", packets, "Produce has the version that was sent")
	assert.Empty(t, regexp.MustCompile(`(?m)^\d+\t(?:[^1]|1\t[^\t]).*`).FindAllString(packets, 3), "no bad checksum, gap or retransmission")
}
