package reports_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// explain returns the story on one line.
func explain(t *testing.T, r *workloads.Recording, record history.RecordID) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, reports.Terminal{Out: &out}.Explain(r, record))
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestExplainShowsTheMechanismOfEachHazard(t *testing.T) {
	for name, steps := range map[string][]string{
		"acks-one":                 {`Produce record \d+ to \S+ acks=1`, `acknowledged: the batch`, `leads .* without record \d+`, `The logs of`, `did not find record \d+\.`},
		"unclean-election":         {`as replicated; in sync \(ISR\)`, `FAULT`, `\(unclean election\)`, `without record \d+`, `its copy of record \d+ is gone`},
		"power-cut":                {`as replicated`, `FAULT power-loss`, `without record \d+`},
		"no-idempotence":           {`Produce record`, `Produce record`, `appends record`},
		"application-resend":       {`is left unsure of record`, `sends record \d+ again`, `and at offset`},
		"read-uncommitted":         {`sends record \d+ in transaction`, `reads record \d+ at offset \d+, as read_uncommitted`},
		"abort-without-rewind":     {`reads record`, `sends its output`, `has aborted transaction|is left unsure of transaction`, `asks to commit offset`},
		"commit-before-processing": {`reads record`, `asks to commit offset`, `with the record unprocessed`},
		"expired-offsets":          {`whose offsets have expired`, `moves to offset`},
		"transaction-version-1":    {`EndTxn: \w+, for an earlier transaction`, `only now receives the EndTxn`, `marker at offset`},
		"slow-table-scan":          {`a tombstone that deletes its key`, `expired tombstones`, `finishes the scan`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdict, story, _ := strings.Cut(explain(t, firstFailure(t, name), history.NoRecord), "Step by step")
			assert.Contains(t, verdict, " Why ")
			assert.Regexp(t, "(?:"+strings.Join(steps, ").*(?:")+")", story)
		})
	}
}

func TestExplainAgreesWithTheHistory(t *testing.T) {
	r := firstFailure(t, "acks-one")
	h := r.History
	kept := h.Reads[len(h.Reads)-1] // by the final read
	story := explain(t, r, kept.Record)
	assert.Contains(t, story, fmt.Sprintf("%s sends record %d", r.MachineOf(h.Clients[h.Ops[h.Send(kept.Record).Op].Process].Name), kept.Record))
	assert.Contains(t, story, fmt.Sprintf("appends record %d at offset %d,", kept.Record, kept.Offset))
	assert.Contains(t, story, fmt.Sprintf("found record %d at offset %d of %v.", kept.Record, kept.Offset, h.Partitions[kept.Partition]))
	assert.NotContains(t, story, "without record")

	assert.ErrorContains(t, reports.Terminal{}.Explain(r, history.RecordID(len(h.Sends)+1)), "there is no record")
}

func TestLogIsInOrderAndFiltered(t *testing.T) {
	r := firstFailure(t, "read-uncommitted")
	lines := func(filter reports.LogFilter) []string {
		var out strings.Builder
		require.NoError(t, reports.Terminal{Out: &out}.Log(r, filter))
		return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")[1:]
	}
	var wanted []string
	var stepBefore int
	linePattern := regexp.MustCompile(`^ *(\d+) +(\d+\.\d{6})  (\S+) +\S`)
	for _, line := range lines(reports.LogFilter{To: history.Never}) {
		fields := linePattern.FindStringSubmatch(line)
		require.NotNil(t, fields, line)
		step, _ := strconv.Atoi(fields[1])
		require.GreaterOrEqual(t, step, stepBefore, line)
		stepBefore = step
		if at, _ := strconv.ParseFloat(fields[2], 64); fields[3] == "node-2" && at >= 2.0001 && at <= 9.9999 {
			wanted = append(wanted, line)
		}
	}
	filter := reports.LogFilter{Machines: []string{"node-2"}, From: 2000100 * time.Microsecond, To: 9999900 * time.Microsecond}
	assert.NotEmpty(t, wanted)
	assert.Equal(t, wanted, lines(filter))
	filter.Messages = true
	more := lines(filter)
	assert.Subset(t, more, wanted)
	assert.Contains(t, strings.Join(more, "\n"), ": Fetch v")
}

func TestLogHasTheFurtherSites(t *testing.T) {
	s, err := scenario.Load("failover", scenario.Overrides{Sets: []string{"workload.duration=3s", "workload.rate=10", "workload.failover_delay=1s"}})
	require.NoError(t, err)
	var out strings.Builder
	filter := reports.LogFilter{Machines: []string{"B-node-1", "B-consumer-1"}, To: history.Never}
	require.NoError(t, reports.Terminal{Out: &out}.Log(workloads.Record(s, 1, nil), filter))
	assert.Regexp(t, `B-node-1 +(appends|copies) offset 0 of A\.orders-0`, out.String())
	assert.Regexp(t, `B-consumer-1 assigned: A\.orders`, out.String())
}
