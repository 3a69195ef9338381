package stored

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatIsTooLargeIsRefused(t *testing.T) {
	sparse, err := os.Create(filepath.Join(t.TempDir(), "history.edn"))
	require.NoError(t, err)
	defer func() { require.NoError(t, sparse.Close()) }()

	require.NoError(t, sparse.Truncate(sizeMax+1))
	_, err = Read(sparse)
	require.ErrorIs(t, err, errTooLarge)

	require.NoError(t, sparse.Truncate(sizeMax))
	_, err = Read(sparse)
	require.ErrorContains(t, err, "line 1: longer than 64 MiB")

	_, err = io.ReadAll(&bounded{strings.NewReader("1234"), 3})
	require.ErrorIs(t, err, errTooLarge)
}
