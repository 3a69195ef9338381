package kafsim_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim"
)

const subjectVariable = "SUBJECT"

// TestSubject is a user's test, which the others here start in a directory of their own.
func TestSubject(t *testing.T) {
	subject := os.Getenv(subjectVariable)
	if subject == "" {
		t.Skip("only another test starts it")
	}
	outside := make(chan error)
	kafsim.Run(t, brief("default"), func(t *kafsim.T) {
		charges := t.Effect("charge", kafsim.ExactlyOnce)
		switch subject {
		case "faulty":
			startTask(t, false, charges.Do)
		case "fixed":
			startTask(t, false, charges.DoOnce)
		case "frozen":
			t.Start("billing", func(context.Context, *kafsim.Process) error { return <-outside })
		case "restless":
			runs++
			t.Produce("orders", nil, []byte{runs})
			return
		case "marked up":
			t.Fatal("<script>\x1b[2J")
		}
		t.Unleash()
		order(t, charges)
	})
}

var runs byte

// runSubject returns what TestSubject printed.
func runSubject(t *testing.T, directory, subject string, passes bool, flags ...string) string {
	t.Helper()
	program, err := os.Executable()
	require.NoError(t, err)
	command := exec.Command(program, append([]string{"-test.run", "^TestSubject$", "-test.v"}, flags...)...)
	command.Dir, command.Env = directory, append(os.Environ(), subjectVariable+"="+subject)
	output, err := command.CombinedOutput()
	require.Equal(t, passes, err == nil, "%v\n%s", err, output)
	return string(output)
}

// field is what follows a label at the end of a failure.
func field(t *testing.T, label, output string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^ +` + label + `  +(.+)$`).FindStringSubmatch(output)
	require.NotNil(t, match, output)
	return match[1]
}

func TestAFailureIsShrunkSavedAndReplayedFirst(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	found := runSubject(t, directory, "faulty", false, "-kafsim.seeds=50")
	assert.Regexp(t, `(?s)done-twice.*Shrunk from \d+ faults in 10s to [12] fault`, found)
	saved := field(t, "Case", found)
	assert.FileExists(t, filepath.Join(directory, saved))
	assert.FileExists(t, field(t, "Report", found))
	assert.Regexp(t, `^go test github.com/kafsim/kafsim -run '\^TestSubject\$' (-\S+ )*-kafsim.case `+regexp.QuoteMeta(saved)+`$`, field(t, "Replay", found))

	for _, flags := range [][]string{{"-kafsim.case", saved}, {"-kafsim.seeds=1"}} {
		again := runSubject(t, directory, "faulty", false, flags...)
		assert.Equal(t, saved, field(t, "Case", again))
		assert.Equal(t, field(t, "Witness", found), field(t, "Witness", again))
		assert.NotContains(t, again, "The trace is")
	}
	assert.Regexp(t, `(?s)passes. The trace is.*2 runs passed`, runSubject(t, directory, "fixed", true, "-kafsim.seeds=1"))
	assert.Regexp(t, `(?s)seed 77:.*billing\S* +did charge.*1 run passed`, runSubject(t, directory, "fixed", true, "-kafsim.seed=77"))
}

const frozenCase = "testdata/case-1.json"

func TestACaseOfTheFirstFormatStillReplays(t *testing.T) {
	t.Parallel()
	path, err := filepath.Abs(frozenCase)
	require.NoError(t, err)
	assert.Contains(t, runSubject(t, t.TempDir(), "faulty", false, "-kafsim.case", path), "done-twice")
}

func TestADamagedCaseIsNamed(t *testing.T) {
	t.Parallel()
	sound, err := os.ReadFile(frozenCase)
	require.NoError(t, err)
	edited := func(from, to string) string { return strings.Replace(string(sound), from, to, 1) }
	for want, content := range map[string]string{
		"not a case, or a damaged one": string(sound[:len(sound)/2]),
		"not the case of a Go test":    `{"format": 1, "seed": 1}`,
		"upgrade kafsim":               edited(`"format": 1`, `"format": 2`),
		`unknown field "fauls"`:        edited(`"faults"`, `"fauls"`),
		"does not fit this test":       edited(`"target": "billing"`, `"target": "gone"`),
	} {
		directory := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(directory, "case.json"), []byte(content), 0o666))
		assert.Regexp(t, "case.json: .*"+want, runSubject(t, directory, "fixed", false, "-kafsim.case=case.json"))
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	t.Parallel()
	for want, flags := range map[string]string{
		"must be from 1":          "-kafsim.seeds=-1",
		"goes past the last seed": "-kafsim.seed=18446744073709551615 -kafsim.seeds=2",
		"must be at least 1":      "-kafsim.jobs=0",
		"at least 100ms":          "-kafsim.watchdog=0",
		"has its own seed":        "-kafsim.case=a -kafsim.seed=1",
		"absent.json":             "-kafsim.case=absent.json",
	} {
		assert.Contains(t, runSubject(t, t.TempDir(), "fixed", false, strings.Fields(flags)...), want)
	}
}

func TestTheWatchdogEndsARunWhoseClockStands(t *testing.T) {
	t.Parallel()
	output := runSubject(t, t.TempDir(), "frozen", false, "-kafsim.watchdog=500ms")
	assert.Regexp(t, `(?s)hung.*stood still for 500ms.*billing, 1 goroutine.*search_test.go`, output)
}

func TestARunThatDoesNotRepeatIsReported(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, `(?s)unrepeatable.*The first run had trace`, runSubject(t, t.TempDir(), "restless", false, "-kafsim.twice"))
}

func TestATestsWordsStayText(t *testing.T) {
	t.Parallel()
	output := runSubject(t, t.TempDir(), "marked up", false)
	assert.Contains(t, output, `<script>\x1b[2J`)
	page, err := os.ReadFile(field(t, "Report", output))
	require.NoError(t, err)
	assert.Contains(t, string(page), "&lt;script&gt;")
	assert.NotContains(t, string(page), "<script>")
}

func TestAFailureThatCannotBeSavedStillNamesItsSeed(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "testdata"), nil, 0o666))
	output := runSubject(t, directory, "marked up", false, "-kafsim.seed=9", "-kafsim.out=testdata")
	assert.Regexp(t, `(?s)case could not be saved.*report could not be written.*-kafsim.seed 9`, output)
}
