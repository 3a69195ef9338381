package campaign_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
)

// savedCase returns the path of a case of seed 2, with each pair of texts replaced.
func savedCase(t *testing.T, replacements ...string) string {
	t.Helper()
	path := failingAt(2).Sweep(t.Context(), plan(t, 2)).Failures[0].Case
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotContains(t, string(content), "hunter2")
	require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(string(content))), 0o600))
	return path
}

func replay(t *testing.T, r campaign.Runner, path string, searchMax uint64) *campaign.Replay {
	t.Helper()
	cases, err := campaign.ReadCases(path)
	require.NoError(t, err)
	return r.Replay(t.Context(), cases, searchMax)
}

func TestExpectations(t *testing.T) {
	bug := workloads.Finding{Kind: "lost-write", Cause: workloads.CauseBug}
	other := workloads.Finding{Kind: "duplicate", Cause: workloads.CauseSettings}
	for _, c := range []struct {
		expect       string
		findings     []workloads.Finding
		drift        uint64
		inconclusive string
		status       campaign.Status
		verdict      campaign.Verdict
	}{
		{"pass", []workloads.Finding{lostWrite}, 0, "", campaign.Broken, campaign.Fail},
		{"pass", nil, 1, "", campaign.Held, campaign.Pass},
		{"pass", nil, 1, "panic", campaign.Undecided, campaign.NoVerdict},
		{"fail", []workloads.Finding{lostWrite}, 0, "", campaign.Held, campaign.Pass},
		{"fail", []workloads.Finding{lostWrite, other}, 1, "", campaign.Held, campaign.Pass},
		{"fail", []workloads.Finding{bug, lostWrite}, 1, "", campaign.Broken, campaign.Fail},
		{"fail", nil, 0, "", campaign.Broken, campaign.Fail},
		{"fail", nil, 1, "", campaign.Stale, campaign.NoVerdict},
		{"fail", []workloads.Finding{other}, 1, "", campaign.Stale, campaign.NoVerdict},
	} {
		got := replay(t, runner(func(_ uint64, result *workloads.Result) {
			result.Findings, result.Inconclusive = c.findings, c.inconclusive
			result.Trace += c.drift
		}), savedCase(t, `"pass"`, `"`+c.expect+`"`), 0)
		assert.Equal(t, c.status, got.Cases[0].Status, c)
		assert.Equal(t, c.verdict, got.Verdict(), c)
		assert.Equal(t, c.drift == 0, got.Cases[0].SameTrace(), c)
	}
}

func TestReplayUsesTheStoredSchedule(t *testing.T) {
	got := replay(t, failingAt(2), savedCase(t, `"choice": 2`, `"choice": 9`), 0)
	assert.Equal(t, "0000000200000009", got.Cases[0].Outcome.Trace)
}

func TestCaseReadsHoweverItsJSONIsSpelled(t *testing.T) {
	got := replay(t, failingAt(2), savedCase(t, "  ", "\t", "\n", "\r\n", "../my", `\ud83d\ude00\/`+"\x7f"), 0)
	assert.Equal(t, "😀/\x7f orders", got.Cases[0].Case.Scenario.Name)
}

func TestUpdateSearchesForAStaleFailure(t *testing.T) {
	path := savedCase(t, `"pass"`, `"fail"`, `"trace": "0`, `"trace": "f`)
	assert.Equal(t, campaign.Stale, replay(t, failingAt(30), path, 10).Cases[0].Status)
	assert.True(t, replay(t, failingAt(30), path, 50).Cases[0].Updated)

	after := replay(t, failingAt(30), path, 0).Cases[0]
	assert.Equal(t, campaign.Held, after.Status)
	assert.Equal(t, campaign.Fail, after.Case.Expect)
	assert.EqualValues(t, 30, after.Case.Seed)
	assert.True(t, after.SameTrace())
}

func TestDirectories(t *testing.T) {
	p := plan(t, 9)
	_, err := campaign.ReadCases(p.Out)
	assert.ErrorContains(t, err, "no cases")

	p.KeepGoing = true
	failingAt(2, 5).Sweep(t.Context(), p)
	got := replay(t, failingAt(5), p.Out, 0)
	assert.Equal(t, []int{1, 1}, []int{got.Count(campaign.Held), got.Count(campaign.Broken)})

	require.NoError(t, os.WriteFile(filepath.Join(p.Out, "cut.json"), []byte(`{"format": 1,`), 0o600))
	_, err = campaign.ReadCases(p.Out)
	assert.ErrorContains(t, err, "cut.json: not a case, or a damaged one: line 1")
}

func TestDamagedCases(t *testing.T) {
	for _, c := range [][3]string{
		{`"format": 1`, `"format": 2, "defects": []`, "format 2 is newer"},
		{`"format": 1,`, ``, `no "format"`},
		{`"seed": 2,`, ``, `no "seed"`},
		{`"seed": 2`, `"seed": -2`, "line 5: unexpected number -2"},
		{`"cause"`, `"couse"`, `unknown field "couse"`},
		{`"pass"`, `"maybe"`, "not pass or fail"},
		{`"trace": "0`, `"trace": "`, "16 hexadecimal digits"},
		{`"node-2"`, `"node-9"`, "fault 2 of the schedule"},
		{`"at": "0s"`, `"at": "soon"`, "not a duration"},
		{`"brokers": 3`, `"brokers": 3000`, "case.json:16: cluster.brokers must be"},
	} {
		_, err := campaign.ReadCases(savedCase(t, c[0], c[1]))
		assert.ErrorContains(t, err, c[2])
	}
}
