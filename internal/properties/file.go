package properties

import (
	"fmt"
	"strings"

	"github.com/kafsim/kafsim/internal/text"
)

const (
	fileSizeMax    = 1 << 20
	fileEntriesMax = 5000
)

// ReadFile parses a file. An error starts with the path and never quotes the content.
func ReadFile(path string) ([]Property, error) {
	content, err := text.ReadFile(path, fileSizeMax)
	if err != nil {
		return nil, err
	}
	parsed, err := Parse(content)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s:%w", path, err)
	case len(parsed) > fileEntriesMax:
		return nil, fmt.Errorf("%s: too many settings: the limit is %d", path, fileEntriesMax)
	}
	return parsed, nil
}

// ReadMap returns the last value of each key in a file, trimmed as Kafka trims it.
func ReadMap(path string) (map[string]string, error) {
	parsed, err := ReadFile(path)
	values := make(map[string]string, len(parsed))
	for _, p := range parsed {
		values[p.Key] = strings.TrimSpace(p.Value)
	}
	return values, err
}
