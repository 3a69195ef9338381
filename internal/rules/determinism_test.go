package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// isPartOfARun reports whether a folder's code can affect what a seed does.
func isPartOfARun(folder string) bool {
	return within(folder, "sim", "netsim", "disk", "node", "checker", "internal", "workloads") &&
		folder != "workloads/bench" && !within(folder, "workloads/bench/internal/actual", "workloads/bench/internal/fit", "workloads/internal/parallel") &&
		!within(folder, "internal/text", "internal/rules", "internal/golden", "internal/keystore", "internal/kgoconfig", "workloads/campaign", "workloads/live") &&
		!within(folder, "internal/tap", "internal/apptest", "internal/overlay")
}

func TestCodeOfARunIsDeterministic(t *testing.T) {
	inspected := 0
	for _, p := range load(t, withTypes, "./...") {
		if folder, _ := folderOf(p.PkgPath); isPartOfARun(folder) {
			inspected++
			for _, v := range inspect(p) {
				// SQL has a DOUBLE. Its package says why that is the same on every CPU.
				if v.rule != ruleFloat || folder != "node/ksql/internal/value" {
					t.Errorf("%s: %s", v.position, v.rule)
				}
			}
		}
	}
	assert.Positive(t, inspected)
}

// The sample marks each line that must be rejected. Its other lines are near misses.
func TestEachRuleRejectsItsSample(t *testing.T) {
	sample := load(t, withTypes, "./internal/rules/testdata/sample")[0]
	var want, got []string
	for _, group := range sample.Syntax[0].Comments {
		for _, comment := range group.List {
			if rule, ok := strings.CutPrefix(comment.Text, "// rejected: "); ok {
				want = append(want, fmt.Sprint(sample.Fset.Position(comment.Pos()).Line, " ", rule))
			}
		}
	}
	for _, v := range inspect(sample) {
		name, _, _ := strings.Cut(v.rule, ":")
		got = append(got, fmt.Sprint(v.position.Line, " ", name))
	}
	assert.NotEmpty(t, want)
	assert.ElementsMatch(t, want, got)
}
