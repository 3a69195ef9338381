package reports_test

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/verdict"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// markup is text that would do harm in a page, in Markdown or on a terminal.
const markup = `</title></style></svg>"'><script>top.hacked=1</script><img src=//a.invalid onerror=top.hacked=1>` + "[a](b) | `c` @d\n# e\x1b[2J\u202e"

func load(t testing.TB, name string, overrides scenario.Overrides) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Load(name, overrides)
	require.NoError(t, err)
	return s
}

func record(s *scenario.Scenario, seed uint64) *workloads.Recording {
	return workloads.Record(s, seed, workloads.Schedule(s, seed))
}

var failures sync.Map // of the functions that find each hazard's, by its name

// firstFailure records the first seed of a built-in hazard that fails.
func firstFailure(t *testing.T, name string) *workloads.Recording {
	t.Helper()
	s := load(t, name, scenario.Overrides{})
	search, _ := failures.LoadOrStore(name, sync.OnceValue(func() *workloads.Recording {
		for seed := range uint64(200) {
			if r := record(s, seed+1); r.Failed() {
				return r
			}
		}
		return nil
	}))
	r := search.(func() *workloads.Recording)()
	require.NotNil(t, r, "no seed of %s fails", name)
	return r
}

func writeRun(t testing.TB, r *workloads.Recording, directory string) string {
	t.Helper()
	page, err := reports.Run{Recording: r, Case: "out/case.json", Command: []string{"kafsim"}}.Write(directory)
	require.NoError(t, err)
	return page
}

func read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// observedLoss is a history in which the second of three records is overwritten, with a text wherever a user can put one.
func observedLoss(text string) reports.Observed {
	var now time.Duration
	r := history.NewRecorder(func() time.Duration { now += time.Second; return now })
	producer, consumer, partition := r.Process("p"+text), r.Process("c"+text), r.Partition(event.Partition{Topic: text})
	r.Member(consumer, r.Group(text, history.AtLeastOnce), "")
	r.Assign(consumer, partition)
	for _, offset := range []int64{0, 1, 1} {
		r.SendOK(r.Send(producer, partition, 0, history.AcksLeader), partition, offset)
	}
	failed := r.Send(producer, partition, 0, history.AcksLeader)
	r.SendFail(failed, partition, text)
	r.Poll(consumer, r.Now(), []history.Read{{Offset: 0, Record: 1}, {Offset: 1, Record: 3}, {Offset: 2, Record: failed}})
	h := r.Finish()
	return reports.Observed{
		Subject: text, History: h, Judgement: verdict.Of(checker.Check(h)), Warnings: []string{text}, Setup: []reports.Fact{{Name: text, Text: text}},
		Faults: []history.Fault{{Kind: text, Target: text, Start: 2 * time.Second, End: history.Never}},
	}
}

// program finds the first of some programs. Without one the test is skipped, unless that is forbidden.
func program(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	message := fmt.Sprintf("needs one of %q", names)
	require.Empty(t, os.Getenv("KAFSIM_REQUIRE_TOOLS"), message)
	t.Skip(message)
	return ""
}
