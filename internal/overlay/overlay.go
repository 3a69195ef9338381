// Package overlay makes goroutines deterministic, through `go build -overlay`.
//
// It reads a few files of the user's own Go, changes single lines, and puts the
// results into a cache together with the files under _added. The Go install stays as it is.
package overlay

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"go/version"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// testedRelease covers its patch releases, in which the anchors guard against change.
const testedRelease = "go1.26"

const (
	addedRoot   = "_added"
	alternative = "Plain `go test` needs no overlay: it runs kafsim's own clients with exact replay, and franz-go under the same faults"
)

//go:embed _added
var added embed.FS

// Toolchain is what `go env -json` says of a Go install.
type Toolchain struct {
	Root        string `json:"GOROOT"`
	Version     string `json:"GOVERSION"`
	ModuleCache string `json:"GOMODCACHE"`
}

// Generate writes a toolchain's overlay below a cache directory, and returns the argument of -overlay.
func Generate(toolchain Toolchain, cache string) (string, error) {
	if err := toolchain.check(); err != nil {
		return "", fmt.Errorf("%w. %s", err, alternative)
	}
	sources, err := patch(toolchain.Root)
	if err != nil {
		return "", fmt.Errorf("the overlay does not fit %s in %s: %w. Use an unmodified Go %s, or a newer kafsim. %s",
			toolchain.Version, toolchain.Root, err, testedRelease[2:], alternative)
	}
	path, err := store(toolchain.Root, sources, cache)
	if err != nil {
		return "", fmt.Errorf("cannot write the overlay: %w", err)
	}
	return path, nil
}

func (t Toolchain) check() error {
	release, _, _ := strings.Cut(t.Version, " ") // experiments may follow
	if version.Lang(release) != testedRelease {
		return fmt.Errorf("kafsim test has been tested with Go %s, and this is %s: put a Go %[1]s first in PATH, or use a newer kafsim", testedRelease[2:], t.Version)
	}
	if below, err := filepath.Rel(t.ModuleCache, t.Root); err == nil && filepath.IsLocal(below) {
		return fmt.Errorf("the go command has downloaded %s into its module cache (%s), where it allows no overlay: "+
			"install that Go from https://go.dev/dl and put it first in PATH", t.Version, t.Root)
	}
	return nil
}

// patch returns the files that differ from a GOROOT's, by their paths below its src.
func patch(root string) (map[string]string, error) {
	sources := map[string]string{}
	for _, e := range edits {
		source, read := sources[e.file]
		if !read {
			content, err := os.ReadFile(filepath.Join(root, "src", e.file))
			if err != nil {
				return nil, err
			}
			source = string(content)
		}
		var err error
		if sources[e.file], err = e.apply(source); err != nil {
			return nil, err
		}
	}
	return sources, fs.WalkDir(added, addedRoot, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := added.ReadFile(name)
		sources[strings.TrimPrefix(name, addedRoot+"/")] = string(content)
		return err
	})
}

// store names the directory by its content, so that several commands can write it at once.
func store(root string, sources map[string]string, cache string) (string, error) {
	names, digest := slices.Sorted(maps.Keys(sources)), sha256.New()
	for _, name := range names {
		fmt.Fprintln(digest, root, name, sources[name])
	}
	directory := filepath.Join(cache, "overlay", hex.EncodeToString(digest.Sum(nil)[:8]))
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return "", err
	}
	replace := map[string]string{}
	for _, name := range names {
		stored := filepath.Join(directory, strings.ReplaceAll(name, "/", "_"))
		if err := maybe.WriteFile(stored, []byte(sources[name]), 0o666); err != nil {
			return "", err
		}
		replace[filepath.Join(root, "src", name)] = stored
	}
	index, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(directory, "overlay.json")
	return path, maybe.WriteFile(path, index, 0o666)
}
