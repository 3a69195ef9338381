package scenario

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/internal/text"
)

// Reference is the name of the built-in scenario that fills in what others omit.
const Reference = "queue"

const fileSizeMax = 1 << 20

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// Builtins returns the names of the built-in scenarios, sorted.
func Builtins() []string {
	files, _ := builtinFiles.ReadDir("builtin") // the compiler has checked that it exists
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// Load resolves a built-in scenario, or else a YAML file, with overrides layered on it.
func Load(nameOrPath string, overrides Overrides) (*Scenario, error) {
	d, err := readDraft(nameOrPath)
	if err != nil {
		return nil, err
	}
	return d.resolve(overrides)
}

// Parse resolves a scenario in YAML or JSON, such as MarshalJSON writes.
// Messages and the sources of settings name path.
func Parse(path, content string) (*Scenario, error) {
	d, err := parseDraft(path, content)
	if err != nil {
		return nil, err
	}
	return d.resolve(Overrides{})
}

// ParseJSON is Parse for text that is known to be valid JSON.
func ParseJSON(path string, valid []byte) (*Scenario, error) { return Parse(path, asYAML(valid)) }

var jsonStringPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// asYAML spells valid JSON's strings anew, since YAML lacks its surrogate pairs and takes fewer raw characters.
func asYAML(valid []byte) string {
	return jsonStringPattern.ReplaceAllStringFunc(string(valid), func(quoted string) string {
		var decoded string
		if err := json.Unmarshal([]byte(quoted), &decoded); err != nil {
			return quoted
		}
		return strconv.Quote(decoded)
	})
}

// Amend resolves a scenario that does not vary again, with overrides. It drops
// the hand-written faults that these leave no room for.
func (s *Scenario) Amend(overrides Overrides) (*Scenario, error) {
	written := s.document()
	written.Name, written.Description, written.Schedule = Reference, "", nil
	content, err := json.Marshal(written)
	if err != nil {
		return nil, err
	}
	d, err := parseDraft("", string(content))
	if err != nil {
		return nil, err
	}
	d.name, d.description = s.Name, s.Description
	amended, err := d.resolve(overrides)
	if err == nil {
		amended.Schedule = amended.Playable(s.Schedule)
	}
	return amended, err
}

func readDraft(nameOrPath string) (*draft, error) {
	if content, err := builtinFiles.ReadFile("builtin/" + nameOrPath + ".yaml"); err == nil {
		return parseDraft("", string(content))
	}
	extension := filepath.Ext(nameOrPath)
	if extension == ".properties" {
		return nil, fmt.Errorf("%s is not a scenario: give it with --broker, --producer or --consumer", nameOrPath)
	}
	content, err := text.ReadFile(nameOrPath, fileSizeMax)
	switch {
	case errors.Is(err, fs.ErrNotExist) && extension == "":
		return nil, fmt.Errorf("%q is neither a file nor a built-in scenario%s", nameOrPath, suggest(nameOrPath, Builtins()))
	case err != nil:
		return nil, err
	}
	// Text copied from a web page is indented with no-break spaces.
	return parseDraft(nameOrPath, strings.ReplaceAll(content, "\u00a0", " "))
}
