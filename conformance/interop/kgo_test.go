//go:build interop

package interop

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const kgoPackage = "github.com/twmb/franz-go/pkg/kgo"

// TestFranzGoSuite runs those of franz-go's own tests that use a broker. KGO_TEST_RECORDS scales them.
func TestFranzGoSuite(t *testing.T) {
	t.Parallel()
	s := serve(t, "--memory", "8GiB", "--history", "30000000")
	suite := exec.CommandContext(bounded(t), "go", "test", "-count=1", "-v", "-parallel=8", "-run", "^("+strings.Join(kgoBrokerTests(t), "|")+")$", kgoPackage)
	suite.Env = append(os.Environ(), "KGO_SEEDS="+s.bootstrap, "KGO_LOG_LEVEL=none", "KGO_TEST_RECORDS="+cmp.Or(os.Getenv("KGO_TEST_RECORDS"), "20000"))
	secured := serve(t, "--broker", file(t, scramBroker))
	suite.Env = append(suite.Env, "KGO_TEST_SCRAM_SEEDS="+secured.bootstrap, "KGO_TEST_SCRAM=admin:admin-secret")
	results := output(t, "", suite)
	var skipped []string
	for _, match := range regexp.MustCompile(`--- SKIP: (\S+)`).FindAllStringSubmatch(results, -1) {
		skipped = append(skipped, match[1])
	}
	assert.ElementsMatch(t, []string{
		"TestShareGroup", "TestShareGroupETL", "TestShareGroupAckOnClose", "TestShareGroupOffsetsAdmin", "TestConsumeRegexShareSkipsInternal",
		"TestOAuthAuth",
		"TestIssueProduceBrokerTooOldFailsRecords", // it skips wherever Produce is advertised from version 0, as by Kafka
	}, skipped)
	t.Logf("%d tests and subtests passed, with %d records", strings.Count(results, "--- PASS"), s.passes().Acked)
}

// kgoBrokerTests finds the tests that reach for the seeds. The rest would tell nothing of a broker.
func kgoBrokerTests(t *testing.T) (names []string) {
	function := regexp.MustCompile(`(?ms)^func (Test\w+)\(.*?^}`)
	usesSeeds := regexp.MustCompile(`newTestClient|testClientOpts|getSeedBrokers|adm\(\)|tmp\w*Topic|scramSeeds|oauthSeeds`)
	directory := strings.TrimSpace(run(t, "", "go", "list", "-f", "{{.Dir}}", kgoPackage))
	for _, path := range must(filepath.Glob(filepath.Join(directory, "*_test.go"))) {
		for _, match := range function.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
			if usesSeeds.MatchString(match[0]) {
				names = append(names, match[1])
			}
		}
	}
	require.True(t, slices.Contains(names, "TestTxnEtl"), "the suite has changed its ways")
	return names
}
