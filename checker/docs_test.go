package checker_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
)

func TestEveryKindIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/anomalies.md")
	require.NoError(t, err)
	for _, kind := range checker.Kinds() {
		assert.Contains(t, string(page), "| `"+string(kind)+"` |")
	}
	assert.Empty(t, checker.Kind("lost-writes").Meaning())
}
