package search

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/internal/text"
	"github.com/kafsim/kafsim/sim"
)

const (
	caseFormat  = 1
	caseSizeMax = 16 << 20
	module      = "github.com/kafsim/kafsim"
)

// savedCase is a run that once failed. The test's code supplies the rest of it.
type savedCase struct {
	path    string
	Format  int    `json:"format"`
	Version string `json:"kafsim"`
	Test    string `json:"test"`
	Seed    uint64 `json:"seed"`
	// Trace is empty if the run could not be expected to repeat.
	Trace     string   `json:"trace,omitempty"`
	Anomalies []string `json:"anomalies"`
	Witness   string   `json:"witness"`
	// Faults is nil if the run ended before it had drawn them.
	Faults *apptest.Plan `json:"faults,omitempty"`
}

func (c *savedCase) job() apptest.Job { return apptest.Job{Seed: c.Seed, Plan: c.Faults} }

func (c *savedCase) remarksOn(o apptest.Outcome) []string {
	switch trace := traceOf(o); {
	case c.Trace == "" || c.Trace == trace || o.Misuse != "":
		return nil
	case trace == "":
		return []string{"The case replays exactly only under `kafsim test`."}
	default:
		return []string{fmt.Sprintf("The trace is %s, and the case recorded %s: the code, the build or the kind of CPU has changed since.", trace, c.Trace)}
	}
}

func traceOf(o apptest.Outcome) string {
	if !o.Exact || o.Trace == 0 {
		return ""
	}
	return fmt.Sprintf("%016x", o.Trace)
}

func (s *search) caseDirectory() string { return filepath.Join("testdata", "kafsim", fileName(s.name)) }

func (s *search) saveCase(o apptest.Outcome) (path string, err error) {
	c := savedCase{Format: caseFormat, Version: version(), Test: s.name, Seed: o.Seed, Trace: traceOf(o), Witness: o.Failures()[0].Witness, Faults: o.Plan}
	for _, finding := range o.Failures() {
		c.Anomalies = append(c.Anomalies, finding.Kind)
	}
	content, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(s.caseDirectory(), 0o777); err != nil {
		return "", err
	}
	// An older case of the seed guards against an older bug, so it stays.
	path = filepath.Join(s.caseDirectory(), fmt.Sprintf("seed-%d.json", o.Seed))
	for number := 2; holdsOther(path, content); number++ {
		path = filepath.Join(s.caseDirectory(), fmt.Sprintf("seed-%d-%d.json", o.Seed, number))
	}
	if err := maybe.WriteFile(path, append(content, '\n'), 0o666); err != nil {
		return "", err
	}
	return path, nil
}

func holdsOther(path string, content []byte) bool {
	existing, err := os.ReadFile(path)
	return err == nil && string(existing) != string(content)+"\n"
}

// savedCases reads the cases that this search replays.
func (s *search) savedCases() (cases []*savedCase, err error) {
	if s.flags.Case != "" {
		c, err := readCase(s.flags.Case)
		if err != nil || c.Test == s.name {
			return []*savedCase{c}, err
		}
		owner, _, _ := strings.Cut(c.Test, "+")
		if !hasTest(owner) {
			return nil, fmt.Errorf("%s is a case of %s, and this package has no such test", c.path, c.Test)
		}
		if !strings.HasPrefix(owner, s.t.Name()) {
			s.t.Skipf("kafsim: %s is a case of %s", c.path, c.Test)
		}
		return nil, nil
	}
	entries, err := os.ReadDir(s.caseDirectory())
	if s.flags.Seed != nil || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(name, ".") {
			c, mistake := readCase(filepath.Join(s.caseDirectory(), name))
			cases, err = append(cases, c), errors.Join(err, mistake)
		}
	}
	return cases, err
}

// hasTest asks the test program itself, so that a case of a renamed test does not pass by being skipped everywhere.
func hasTest(name string) bool {
	function, _, _ := strings.Cut(name, "/")
	program, err := os.Executable()
	if err != nil {
		return true
	}
	listed, err := exec.Command(program, "-test.list", "^"+regexp.QuoteMeta(function)+"$").Output()
	return err != nil || slices.Contains(strings.Fields(string(listed)), function)
}

func readCase(path string) (*savedCase, error) {
	content, err := text.ReadFile(path, caseSizeMax)
	if err != nil {
		return nil, err
	}
	c := &savedCase{path: path}
	if err := c.decode(content); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *savedCase) decode(content string) error {
	var head struct {
		Format int
		Test   string
		Seed   *uint64
	}
	switch err := json.Unmarshal([]byte(content), &head); {
	case err != nil:
		return fmt.Errorf("not a case, or a damaged one: %.200w", err)
	case head.Format > caseFormat:
		return fmt.Errorf("format %d is newer than this kafsim, which reads format %d: upgrade kafsim", head.Format, caseFormat)
	case head.Format < 1 || head.Test == "" || head.Seed == nil:
		return errors.New(`not the case of a Go test, which has "format", "test" and "seed"`)
	}
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(c); err != nil {
		return fmt.Errorf("damaged case: %.200w", err)
	}
	if c.Faults == nil {
		return nil
	}
	if duration := time.Duration(c.Faults.Duration); duration <= 0 || duration > 24*time.Hour {
		return errors.New("damaged case: the duration of its faults must be above 0 and at most 24h")
	}
	for i, fault := range c.Faults.Schedule {
		if fault.At >= c.Faults.Duration {
			return fmt.Errorf("damaged case: fault %d is at %v, when the faults have ended", i+1, fault.At)
		}
	}
	return nil
}

var unsafePattern = regexp.MustCompile(`[^A-Za-z0-9_+-]`)

// fileName spells a test's name so that any file system takes it, and no other test has it.
func fileName(test string) string {
	const lengthMax = 100
	name := unsafePattern.ReplaceAllString(test, "_")
	if name == test && len(name) <= lengthMax {
		return name
	}
	return fmt.Sprintf("%.*s-%06x", lengthMax, name, sim.Place(test)>>40)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path == module && dependency.Replace == nil {
				return dependency.Version
			}
		}
	}
	return "devel"
}
