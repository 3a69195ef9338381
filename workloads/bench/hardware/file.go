package hardware

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kafsim/kafsim/internal/text"
)

// The built-in profiles that have a role.
const (
	// Default is used unless another is named, and fills in what a file omits.
	Default = "three-zone"
	// Calibrated is fitted to Apache Kafka on one computer. Its Accuracy is the model's.
	Calibrated = "loopback"
)

const fileSizeMax = 64 << 10

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// Builtins returns the names of the built-in profiles, sorted.
func Builtins() []string {
	files, _ := builtinFiles.ReadDir("builtin") // the compiler has checked that it exists
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// Load reads a built-in profile, or else a YAML file.
func Load(nameOrPath string) (Profile, error) {
	if content, err := builtinFiles.ReadFile("builtin/" + nameOrPath + ".yaml"); err == nil {
		return Parse(nameOrPath, string(content))
	}
	content, err := text.ReadFile(nameOrPath, fileSizeMax)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Ext(nameOrPath) == "":
		return Profile{}, fmt.Errorf("%q is neither a file nor a built-in hardware profile: use one of %s", nameOrPath, strings.Join(Builtins(), ", "))
	case err != nil:
		return Profile{}, err
	}
	// Text copied from a web page is indented with no-break spaces.
	return Parse(nameOrPath, strings.ReplaceAll(content, "\u00a0", " "))
}

// Parse reads a profile in YAML or JSON. The path is for messages, and names a profile that has no name.
func Parse(path, content string) (Profile, error) {
	var p Profile
	defaults, _ := builtinFiles.ReadFile("builtin/" + Default + ".yaml") // it is embedded
	if err := yaml.Unmarshal(defaults, &p); err != nil {
		return Profile{}, err
	}
	p.Name, p.Description = "", ""
	if err := cmp.Or(checkVersion(content), decode(content, &p), p.validate()); err != nil {
		return Profile{}, fmt.Errorf("%s: %s", path, inPlainWords(err))
	}
	p.Name = cmp.Or(p.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return p, nil
}

// checkVersion comes first, since a later format may have keys that this one lacks.
func checkVersion(content string) error {
	var head struct {
		Version *int `yaml:"version"`
	}
	switch err := yaml.Unmarshal([]byte(content), &head); {
	case err != nil:
		return err
	case head.Version == nil:
		return fmt.Errorf("a hardware profile begins with version: %d", Version)
	case *head.Version != Version:
		return fmt.Errorf("it has version %d, but this kafsim reads version %d", *head.Version, Version)
	}
	return nil
}

func decode(content string, p *Profile) error {
	decoder := yaml.NewDecoder(strings.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(p); err != nil {
		return err
	}
	var more *struct{}
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return errors.New("a file holds one profile")
	}
	return nil
}

var (
	unknownKeyPattern = regexp.MustCompile(`field (.*) not found in type .*`)
	wrongKindPattern  = regexp.MustCompile(`cannot unmarshal .* into (int|bool|string)?.*`)
)

// inPlainWords keeps Go's types, and the values of a file that is something else, out of a message.
func inPlainWords(err error) string {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = mismatch.Errors[0]
	}
	if kind := wrongKindPattern.FindStringSubmatch(message); kind != nil {
		wanted := map[string]string{"int": "a whole number", "bool": "true or false", "string": "text", "": "a map of keys and values"}
		return strings.Replace(message, kind[0], "this must be "+wanted[kind[1]], 1)
	}
	return unknownKeyPattern.ReplaceAllString(message, "unknown key $1")
}

func (p *Profile) validate() error {
	const coresMax, bufferMin, bufferMax, recordCostLeast = 1024, 1 << 10, 1 << 30, 10 * time.Nanosecond
	switch {
	case p.CPU.Cores < 1 || p.CPU.Cores > coresMax:
		return fmt.Errorf("cpu.cores must be from 1 to %d", coresMax)
	case p.Network.SocketBuffer < bufferMin || p.Network.SocketBuffer > bufferMax:
		return errors.New("network.socket_buffer must be from 1KiB to 1GiB")
	case time.Duration(p.CPU.Client.Record) < recordCostLeast:
		return fmt.Errorf("cpu.client.record must be at least %v, or a producer would have no highest rate", recordCostLeast)
	case p.Network.WithinRack.Base == 0 || p.Network.AcrossRacks.Base == 0:
		return errors.New("the base of a network's delay must be above zero")
	}
	return nil
}

// YAML writes the profile in full, so that it depends on no default.
func (p Profile) YAML() ([]byte, error) {
	var content bytes.Buffer
	encoder := yaml.NewEncoder(&content)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(p), encoder.Close())
	return content.Bytes(), err
}
