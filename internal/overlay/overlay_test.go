package overlay

import (
	"encoding/json"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeToolchain has each anchor as often as it should, and nothing else.
func fakeToolchain(t *testing.T) Toolchain {
	toolchain := Toolchain{Root: t.TempDir(), Version: "go1.26.3 X:nodwarf5", ModuleCache: t.TempDir()}
	for _, e := range edits {
		path := filepath.Join(toolchain.Root, "src", e.file)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		before, _ := os.ReadFile(path)
		require.NoError(t, os.WriteFile(path, append(before, strings.Repeat(e.anchor+"\n", e.matches)...), 0o666))
	}
	return toolchain
}

func TestTheOverlayOfThisGoParsesAndKeepsItsLines(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	toolchain, cache := Toolchain{Root: strings.TrimSpace(string(root)), Version: runtime.Version()}, t.TempDir()
	if err := toolchain.check(); err != nil {
		t.Skip(err)
	}
	path, err := Generate(toolchain, cache)
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	var index struct{ Replace map[string]string }
	require.NoError(t, json.Unmarshal(content, &index))
	require.NotEmpty(t, index.Replace)
	for original, replacement := range index.Replace {
		require.True(t, strings.HasPrefix(replacement, cache), replacement)
		after, err := os.ReadFile(replacement)
		require.NoError(t, err)
		_, err = parser.ParseFile(token.NewFileSet(), replacement, after, parser.SkipObjectResolution)
		require.NoError(t, err)
		if before, err := os.ReadFile(original); err == nil {
			assert.NotEqual(t, before, after, original)
			assert.Equal(t, strings.Count(string(before), "\n"), strings.Count(string(after), "\n"), original)
		}
	}
}

func TestTheCacheIsNamedByItsContent(t *testing.T) {
	toolchain, cache := fakeToolchain(t), t.TempDir()
	generate := func(toolchain Toolchain) string {
		path, err := Generate(toolchain, cache)
		require.NoError(t, err)
		return path
	}
	assert.Equal(t, generate(toolchain), generate(toolchain))
	assert.NotEqual(t, generate(toolchain), generate(fakeToolchain(t)))
}

func TestAnUnfitToolchainIsRefusedWithTheAlternative(t *testing.T) {
	for want, spoil := range map[string]func(*Toolchain){
		"this is go1.27.0":      func(tc *Toolchain) { tc.Version = "go1.27.0" },
		"this is devel":         func(tc *Toolchain) { tc.Version = "devel go1.26-abcdef" },
		"into its module cache": func(tc *Toolchain) { tc.ModuleCache = filepath.Dir(tc.Root) },
		"mgc.go":                func(tc *Toolchain) { require.NoError(t, os.Remove(filepath.Join(tc.Root, "src/runtime/mgc.go"))) },
		`src/runtime/rand.go has "func rand() uint64 {" 0 times`: func(tc *Toolchain) {
			require.NoError(t, os.WriteFile(filepath.Join(tc.Root, "src/runtime/rand.go"), nil, 0o666))
		},
	} {
		toolchain := fakeToolchain(t)
		spoil(&toolchain)
		_, err := Generate(toolchain, t.TempDir())
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "Plain `go test`")
	}
}
