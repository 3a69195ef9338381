// Package golden compares what a test has made with a committed file.
package golden

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Check fails unless the file holds the text. Under `go test -update` it writes the file instead.
func Check(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(committed), text, "%s is out of date; -update rewrites it", path)
}

var update = flag.Bool("update", false, "rewrite the files that tests compare with")
