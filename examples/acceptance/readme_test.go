//go:build acceptance

package acceptance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheREADMEsExampleNeedsNoBuildTag(t *testing.T) {
	directory := filepath.Join(workspace, "billing")
	copyExample(t, directory)
	assert.Regexp(t, `(?s)building the test again for franz-go.*2 runs passed`, shell(t, directory, 0, "go test -v -kafsim.seeds 2"))
}

// The module takes the checkout's latest commit, and not its files.
func TestAModuleElsewhereRunsTheREADMEsExample(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles kafsim again")
	}
	module := t.TempDir()
	copyExample(t, module)
	t.Setenv("CLONE", checkout)
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	shell(t, module, 0, "set -e; go mod init example.com/billing\n"+commandsUnder(t, "Install"))
	assert.NotContains(t, shell(t, module, 0, "cat go.mod"), "replace")

	assert.Contains(t, shell(t, module, 0, "go test -v"), "20 runs passed")
	assert.Contains(t, shell(t, module, 0, "kafsim test -v"), "20 runs passed")
	shell(t, module, 0, "sed -i.old s/charges.DoOnce/charges.Do/ billing_test.go")
	assert.Contains(t, shell(t, module, 1, "kafsim test"), "done-twice")
}

func copyExample(t *testing.T, directory string) {
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	require.NoError(t, err)
	example := find(t, "(?s)```go\n(package billing.*?)```", string(readme))
	require.NoError(t, os.MkdirAll(directory, 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "billing_test.go"), []byte(example), 0o666))
}
