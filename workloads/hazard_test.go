package workloads_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const hazardSeedsMax = 200

// hazards holds what the first failing seed of each must show.
var hazards = map[string]struct {
	kind  checker.Kind
	cause workloads.Cause
}{
	"acks-one":             {checker.LostWrite, workloads.CauseSettings},
	"unclean-election":     {checker.LostWrite, workloads.CauseSettings},
	"min-isr-one":          {checker.LostWrite, workloads.CauseSettings},
	"no-idempotence":       {checker.Duplicate, workloads.CauseSettings},
	"power-cut":            {checker.LostWrite, workloads.CauseFaults},
	"no-eligible-replicas": {checker.LostWrite, workloads.CauseSettings},
	"first-batch-hole":     {checker.SequenceHole, workloads.CauseKafka},
	"application-resend":   {checker.Duplicate, workloads.CauseApplication},

	"commit-before-processing": {checker.NeverProcessed, workloads.CauseApplication},
	"repeated-effects":         {checker.ProcessedTwice, workloads.CauseApplication},
	"latest-on-new-partitions": {checker.NeverProcessed, workloads.CauseSettings},
	"expired-offsets":          {checker.NeverProcessed, workloads.CauseSettings},

	"read-uncommitted":      {checker.AbortedRead, workloads.CauseSettings},
	"abort-without-rewind":  {checker.NeverProcessed, workloads.CauseApplication},
	"transaction-version-1": {checker.OpenTransactionRead, workloads.CauseKafka},

	"zookeeper-last-replica": {checker.LostWrite, workloads.CauseSettings},

	"unfenced-registry": {checker.LostSchema, workloads.CauseSettings},

	"over-counting":     {checker.Overcount, workloads.CauseSettings},
	"source-duplicates": {checker.RepeatedCopy, workloads.CauseSettings},
	"unordered-offsets": {checker.MissingCopy, workloads.CauseApplication},

	"slow-table-scan": {checker.MissedTombstone, workloads.CauseSettings},
}

func TestHazardsFailAndTheirAdviceHelps(t *testing.T) {
	for _, twin := range scenario.Builtins() {
		name, isTwin := strings.CutSuffix(twin, "-fixed")
		if !isTwin {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, hazards, name)
			seed, findings := firstFailure(t, load(t, name))
			for _, finding := range findings {
				assert.Equal(t, hazards[name].cause, finding.Cause, finding.Witness)
			}
			i := slices.IndexFunc(findings, func(f workloads.Finding) bool { return f.Kind == string(hazards[name].kind) })
			require.GreaterOrEqual(t, i, 0, "seed %d shows only %v", seed, findings)
			assert.NotEmpty(t, findings[i].Story)

			fixed := load(t, twin)
			assert.JSONEq(t, nameless(t, load(t, name, findings[i].Advice...)), nameless(t, fixed), "the twin follows the advice")
			requireClean(t, runSeed(fixed, seed))
		})
	}
}

func firstFailure(t *testing.T, s *scenario.Scenario) (uint64, []workloads.Finding) {
	for seed := uint64(1); seed <= hazardSeedsMax; seed++ {
		if result := runSeed(s, seed); result.Failed() {
			return seed, result.Findings
		}
	}
	require.FailNow(t, "no seed fails")
	return 0, nil
}

func nameless(t *testing.T, s *scenario.Scenario) string {
	bare := *s
	bare.Name, bare.Description = "", ""
	content, err := json.Marshal(&bare)
	require.NoError(t, err)
	return string(content)
}
