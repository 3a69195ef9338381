//go:build acceptance

package acceptance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The commands take the checkout's latest commit, and not its files.
func TestAModuleElsewhereRunsTheExampleOfTheREADME(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles kafsim again")
	}
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	require.NoError(t, err)
	module := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(module, "billing_test.go"), []byte(find(t, "(?s)```go\n(package billing.*?)```", string(readme))), 0o666))
	t.Setenv("CLONE", checkout)
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	shell(t, module, 0, "set -e; go mod init example.com/billing\n"+commandsUnder(t, "Install"))
	assert.NotContains(t, shell(t, module, 0, "cat go.mod"), "replace")

	assert.Contains(t, shell(t, module, 0, "go test -v"), "20 runs passed")
	assert.Contains(t, shell(t, module, 0, "kafsim test -v"), "20 runs passed")
	shell(t, module, 0, "sed -i.old s/charges.DoOnce/charges.Do/ billing_test.go")
	assert.Contains(t, shell(t, module, 1, "kafsim test"), "done-twice")
}
