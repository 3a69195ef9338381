package reports_test

import (
	"html"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/stored"
	"github.com/kafsim/kafsim/checker/verdict"
	"github.com/kafsim/kafsim/internal/golden"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

var tagPattern = regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`)

// textOf returns what a reader sees of a page.
func textOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tagPattern.ReplaceAllString(page, ""))), " ")
}

func TestReportOfALoss(t *testing.T) {
	t.Parallel()
	r, directory := firstFailure(t, "acks-one"), t.TempDir()
	page := read(t, writeRun(t, r, directory))

	header, rest, _ := strings.Cut(page, "</header>")
	for _, news := range []string{"FAIL", "acknowledged record", r.Findings[0].Witness, "Here acks is 1.", "--set producer.acks=all", "kafsim replay out/case.json"} {
		assert.Contains(t, textOf(header), news)
	}
	for _, part := range []string{"Where the logs diverge", "Step by step", "Porcupine's view", "Unseen records", "Consumer lag", "high watermark", "producer.retries"} {
		assert.Contains(t, textOf(rest), part)
	}
	assert.NotContains(t, page, `\t`, "the page's own white space is not spelled out")
	assert.Contains(t, page, "new ResizeObserver", "porcupine's page still has the call that is replaced")
	for _, link := range regexp.MustCompile(`(?:href|src)="([^#"][^"]*)"`).FindAllStringSubmatch(page, -1) {
		assert.FileExists(t, filepath.Join(directory, link[1]))
	}

	for _, name := range []string{"history.jsonl", "history.edn"} {
		file, err := stored.Read(strings.NewReader(read(t, filepath.Join(directory, name))))
		require.NoError(t, err)
		assert.Equal(t, r.Records.Acked, file.Check().Counts.SendsOK, name)
		assert.True(t, file.Check().Failed(), name)
	}
	assert.Contains(t, read(t, filepath.Join(directory, "results.edn")), ":lost-write")
	for _, name := range []string{"latency-raw.png", "latency-quantiles.png", "rate.png"} {
		_, err := png.Decode(strings.NewReader(read(t, filepath.Join(directory, name))))
		assert.NoError(t, err, name)
	}
}

func TestReportOfABareHistory(t *testing.T) {
	t.Parallel()
	observed := observedLoss("orders")
	path, err := observed.Write(t.TempDir())
	require.NoError(t, err)
	text := textOf(read(t, path))
	for _, part := range []string{"One acknowledged record was lost", "Not known.", "finds record 3 at offset 1, in place of record 2", "Porcupine's view"} {
		assert.Contains(t, text, part)
	}
	assert.NotContains(t, text, "Replay it")

	observed.Findings = []workloads.Finding{lostWrite}
	path, err = observed.Write(t.TempDir())
	require.NoError(t, err)
	assert.Regexp(t, `1,204 acknowledged records were lost.*Settings\..*--set producer.acks=all`, textOf(read(t, path)))
}

func TestNothingIsNoPass(t *testing.T) {
	t.Parallel()
	empty := history.NewRecorder(func() time.Duration { return 0 }).Finish()
	path, err := reports.Observed{History: empty, Judgement: verdict.Of(checker.Check(empty))}.Write(t.TempDir())
	require.NoError(t, err)
	assert.Regexp(t, `^NO VERDICT.*This history proves nothing`, textOf(read(t, path)))
}

func writeSweep(t *testing.T, s *campaign.Sweep) (page, summary string) {
	t.Helper()
	path, err := reports.Overview{Command: []string{"kafsim"}}.WriteSweep(s)
	require.NoError(t, err)
	return read(t, path), read(t, filepath.Join(s.Plan.Out, "summary.md"))
}

func TestReportsOfSweeps(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	page, summary := writeSweep(t, sweep(t, lostWrite, campaign.Plan{First: 1, Count: 7, KeepGoing: true, Out: "out"}, "producer.acks=1"))
	assert.Regexp(t, `2,408 acknowledged records were lost.*× 2,408 in 2 of 7 runs.*A run proved nothing`, textOf(page))
	assert.Contains(t, page, `href="./queue-6/case.json"`)
	assert.NotContains(t, page, `class="checks held"`)
	// What a sweep has not reached grows with the simulator.
	summary, _, _ = strings.Cut(summary, "Not tested:")
	golden.Check(t, filepath.Join(testdata, "summary.md"), summary)

	page, _ = writeSweep(t, sweep(t, lostWrite, campaign.Plan{First: 1, Count: 2, Out: "out"}))
	assert.Contains(t, page, `class="checks held"`)
	_, untested, _ := strings.Cut(textOf(page), "What was not tested")
	untested, _, _ = strings.Cut(untested, "Faults tried")
	assert.Regexp(t, `transactions.*power-loss.*unclean-election`, untested, "a fault that was only skipped has not been tested")
	assert.NotRegexp(t, ` (crash|truncation)[,.]`, untested)
}

func TestSweepThatVariesClaimsAllItsWorkloads(t *testing.T) {
	t.Parallel()
	plan := campaign.Plan{Scenario: load(t, "torture", scenario.Overrides{}), First: 8, Count: 40, Out: t.TempDir(), KeepGoing: true}
	_, summary := writeSweep(t, runner(lostWrite).Sweep(t.Context(), plan))
	assert.Contains(t, summary, "Transactions are atomic")
	assert.NotRegexp(t, "Features not used.*(groups|transactions)|Here acks is", summary)
}

func TestAxisBeginsWithTheHistory(t *testing.T) {
	t.Parallel()
	observed := observedLoss("orders")
	for i := range observed.History.Ops {
		op := &observed.History.Ops[i]
		op.Invoked.Time, op.Completed.Time = op.Invoked.Time+1000*time.Second, op.Completed.Time+1000*time.Second
	}
	observed.History.End += 1000 * time.Second
	path, err := observed.Write(t.TempDir())
	require.NoError(t, err)
	assert.Regexp(t, `>1004s<.*>1006s<`, read(t, path))

	for i := range observed.History.Ops {
		observed.History.Ops[i].Invoked.Time, observed.History.End = math.MaxInt64, math.MaxInt64
	}
	_, err = observed.Write(t.TempDir())
	assert.NoError(t, err, "a file can give any time")
}

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	path, err := observedLoss(markup).Write(t.TempDir())
	require.NoError(t, err)
	finding := workloads.Finding{Kind: markup, Cause: markup, Witness: markup, Story: []string{markup}, Advice: []string{markup}, Ticket: markup}
	failed := sweep(t, finding, campaign.Plan{First: 3, Count: 1, Out: t.TempDir()})
	failed.Plan.Scenario.Name, failed.Plan.Scenario.Description, failed.Plan.Scenario.Warnings = markup, markup, []string{markup}
	overview, summary := writeSweep(t, failed)

	for _, page := range []string{read(t, path), overview} {
		assert.NotRegexp(t, `<script|<img`, page)
		assert.Contains(t, textOf(page), "<script>top.hacked=1</script>")
	}
	for line := range strings.Lines(summary) {
		if isCode := strings.HasPrefix(line, "    "); !isCode && !strings.Contains(line, "details>") {
			assert.NotRegexp(t, "(^|[^\\\\])[<`@\\[]|^# e", line)
		}
	}
	assert.Contains(t, summary, `\<script\>`)
	assert.Negative(t, strings.IndexFunc(read(t, path)+overview+summary, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }))
}

// BenchmarkReport does all that `kafsim report` does, for a run of over 100,000 operations that loses records.
func BenchmarkReport(b *testing.B) {
	s := load(b, "acks-one", scenario.Overrides{Sets: []string{"workload.rate=1450"}})
	for b.Loop() {
		r := record(s, 1)
		require.True(b, r.Failed())
		page, err := os.Stat(writeRun(b, r, b.TempDir()))
		require.NoError(b, err)
		b.ReportMetric(float64(len(r.History.Ops)), "operations")
		b.ReportMetric(float64(page.Size()), "page-bytes")
	}
}
