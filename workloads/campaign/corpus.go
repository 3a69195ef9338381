package campaign

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrNoCases is the error of a directory without cases.
var ErrNoCases = errors.New("no cases")

// ReadCases reads case files, and all .json files below directories. Any that
// is no sound case is an error, as is a directory with none.
func ReadCases(paths ...string) ([]*Case, error) {
	var cases []*Case
	var mistakes []error
	for _, path := range paths {
		files, err := caseFiles(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			c, err := readCase(file)
			cases, mistakes = append(cases, c), append(mistakes, err)
		}
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	return cases, nil
}

func caseFiles(path string) ([]string, error) {
	if info, _ := os.Stat(path); info == nil || !info.IsDir() {
		return []string{path}, nil // reading it says what is wrong
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		// Hidden files are editors' and operating systems' own.
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.EqualFold(filepath.Ext(name), ".json") {
			files = append(files, filepath.Join(path, name))
		}
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case len(files) == 0:
		return nil, fmt.Errorf("%s: %w: there is no .json file in or below it", path, ErrNoCases)
	}
	return files, nil
}
