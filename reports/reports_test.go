package reports_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/internal/golden"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

var lostWrite = workloads.Finding{
	Kind: "lost-write", Count: 1204, Cause: workloads.CauseSettings, Advice: []string{"producer.acks=all"},
	Witness: "producer-1 was told at 12.4s that its record 41 is at offset 17 of orders-0, but the log holds another record there.",
	Story:   []string{"node-1 acknowledged it before any follower had it.", "node-1 crashed, and node-2 was elected."},
}

// runner returns one that finds the finding in each third seed from 3 on.
func runner(finding workloads.Finding) campaign.Runner {
	crash := nemesis.Fault{Kind: nemesis.Crash, Target: "node-1"}
	return campaign.Runner{
		Version:  "v1.0.0",
		Schedule: func(*scenario.Scenario, uint64) nemesis.Schedule { return nemesis.Schedule{crash} },
		Run: func(_ *scenario.Scenario, seed uint64, _ nemesis.Schedule) workloads.Result {
			result := workloads.Result{
				Trace: seed, Simulated: 75500 * time.Millisecond, Records: workloads.Records{Acked: 6000, Unknown: 1, Read: 18000},
				Faults: []nemesis.Strike{{Fault: crash}, {Fault: crash}, {Fault: nemesis.Fault{Kind: nemesis.PowerLoss}, Skipped: "overlap"}},
				Marks:  map[workloads.Mark]int{workloads.MarkTruncation: int(seed % 2), workloads.MarkLeaderChange: 1},
			}
			switch {
			case seed%3 == 0:
				result.Findings = []workloads.Finding{finding}
			case seed == 7:
				result.Inconclusive, result.Stack = "kafsim panicked: index out of range", "broker.append()\n\tappend.go:12\n"
			}
			return result
		},
	}
}

func sweep(t *testing.T, finding workloads.Finding, plan campaign.Plan, sets ...string) *campaign.Sweep {
	t.Helper()
	var err error
	plan.Scenario, err = scenario.Load(scenario.Reference, scenario.Overrides{Sets: sets})
	require.NoError(t, err)
	return runner(finding).Sweep(t.Context(), plan)
}

func TestTranscripts(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	var out strings.Builder
	terminal := reports.Terminal{Out: &out, Command: []string{"kafsim"}}
	compare := func(name string, err error) {
		require.NoError(t, err)
		golden.Check(t, filepath.Join(testdata, name), out.String())
		out.Reset()
	}
	compare("pass.txt", terminal.Sweep(sweep(t, lostWrite, campaign.Plan{First: 1, Count: 2})))
	failed := sweep(t, lostWrite, campaign.Plan{First: 1, Count: 20, Out: "out"}, "producer.acks=1")
	compare("fail.txt", terminal.Sweep(failed))
	compare("fail.json", reports.SweepJSON(&out, failed))
	compare("keep-going.txt", terminal.Sweep(sweep(t, lostWrite, campaign.Plan{First: 1, Count: 7, KeepGoing: true, Out: "out"})))
	cases, err := campaign.ReadCases("out")
	require.NoError(t, err)
	cases[1].Expect = campaign.Fail
	compare("replay.txt", terminal.Replay(runner(lostWrite).Replay(t.Context(), cases, 0)))
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = "a\x1b[2J\r\u009b\u202e\U000e0001b"
	finding := workloads.Finding{Kind: hostile, Witness: hostile, Story: []string{hostile}, Advice: []string{hostile}, Ticket: hostile}
	failed := sweep(t, finding, campaign.Plan{First: 3, Count: 1, Out: t.TempDir()})
	var text, data strings.Builder
	require.NoError(t, reports.Terminal{Out: &text}.Sweep(failed))
	require.NoError(t, reports.SweepJSON(&data, failed))
	assert.Negative(t, strings.IndexFunc(text.String()+data.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }))

	var decoded struct{ Anomalies map[string]int }
	require.NoError(t, json.Unmarshal([]byte(data.String()), &decoded))
	assert.Contains(t, decoded.Anomalies, hostile)
}

func TestReplayLineSurvivesAShell(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	t.Chdir(t.TempDir())
	for _, directory := range []string{"it's $HOME *", "~", "two\nlines' é"} {
		var out strings.Builder
		failed := sweep(t, lostWrite, campaign.Plan{First: 3, Count: 1, Out: directory})
		require.NoError(t, reports.Terminal{Out: &out, Command: []string{"echo"}}.Sweep(failed))
		_, line, _ := strings.Cut(out.String(), "Replay seed 3 with:\n")
		echoed, err := exec.Command("bash", "-c", line).Output()
		require.NoError(t, err)
		assert.Equal(t, "replay "+failed.Failures[0].Case+"\n", string(echoed))
	}
}

func TestColourOnlyWhenAsked(t *testing.T) {
	var out strings.Builder
	require.NoError(t, reports.Terminal{Out: &out, Colour: true}.Sweep(sweep(t, lostWrite, campaign.Plan{First: 1, Count: 1})))
	assert.Contains(t, out.String(), "\x1b[1;32mPASS")
}
