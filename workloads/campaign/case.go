package campaign

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/kafsim/kafsim/internal/text"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/nemesis"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	caseFormat  = 1
	caseSizeMax = 16 << 20
)

// Case is all that it takes to do one run again, and what that run showed.
type Case struct {
	Path    string `json:"-"`
	Format  int    `json:"format"`
	Version string `json:"kafsim"` // that wrote it
	// Expect is Pass for a bug that should get fixed, and Fail for a known hazard.
	Expect Verdict `json:"expect"`
	Seed   uint64  `json:"seed"`
	Trace  string  `json:"trace"`
	// Anomalies are the kinds seen, the gravest first. Cause and Witness are
	// those of the gravest. There are none in the case of a panic.
	Anomalies []string        `json:"anomalies"`
	Cause     workloads.Cause `json:"cause,omitempty"`
	Witness   string          `json:"witness,omitempty"`

	Scenario *scenario.Scenario `json:"scenario"`
	// Schedule holds every fault of the run, the scenario's own included.
	Schedule nemesis.Schedule `json:"schedule"`
}

func newCase(t trial, version string) *Case {
	outcome := t.outcome("")
	c := &Case{
		Format: caseFormat, Version: version, Expect: Pass, Seed: t.seed, Trace: outcome.Trace,
		Anomalies: outcome.Kinds(), Witness: t.Inconclusive, Scenario: t.scenario, Schedule: append(nemesis.Schedule{}, t.schedule...),
	}
	if len(outcome.Findings) > 0 {
		c.Cause, c.Witness = outcome.Findings[0].Cause, outcome.Findings[0].Witness
	}
	return c
}

// write replaces the file whole or not at all.
func (c *Case) write() error {
	content, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o777); err != nil {
		return err
	}
	return maybe.WriteFile(c.Path, append(content, '\n'), 0o666)
}

func readCase(path string) (*Case, error) {
	content, err := text.ReadFile(path, caseSizeMax)
	if err != nil {
		return nil, err
	}
	c := &Case{Path: path}
	rawScenario, err := c.decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Blank lines make the line numbers of the scenario those of the file.
	before, _, _ := strings.Cut(content, string(rawScenario))
	if c.Scenario, err = scenario.ParseJSON(path, append(bytes.Repeat([]byte{'\n'}, strings.Count(before, "\n")), rawScenario...)); err != nil {
		return nil, err
	}
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("%s: damaged case: %w", path, err)
	}
	return c, nil
}

// decode fills in all but the scenario, which it returns as written.
func (c *Case) decode(content string) (json.RawMessage, error) {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal([]byte(content), &keys); err != nil {
		return nil, fmt.Errorf("not a case, or a damaged one: %s", explainJSON(err, content))
	}
	if err := json.Unmarshal(keys["format"], &c.Format); err != nil || c.Format < 1 {
		return nil, errors.New(`not a case: it has no "format" number`)
	}
	if c.Format > caseFormat {
		return nil, fmt.Errorf("format %d is newer than this kafsim, which reads format %d: upgrade kafsim", c.Format, caseFormat)
	}
	for _, key := range []string{"expect", "seed", "trace", "scenario", "schedule"} {
		if value, ok := keys[key]; !ok || string(value) == "null" {
			return nil, fmt.Errorf("not a case, or a damaged one: it has no %q", key)
		}
	}
	file := struct {
		*Case
		Scenario json.RawMessage `json:"scenario"`
	}{Case: c}
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return nil, fmt.Errorf("damaged case: %s", explainJSON(err, content))
	}
	return file.Scenario, nil
}

func explainJSON(err error, content string) string {
	lineAt := func(offset int64) int { return 1 + strings.Count(content[:min(int(offset), len(content))], "\n") }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", lineAt(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("line %d: unexpected %.40s", lineAt(mismatch.Offset), mismatch.Value)
	}
	return fmt.Sprintf("%.200s", strings.TrimPrefix(err.Error(), "json: "))
}

var tracePattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

func (c *Case) validate() error {
	switch {
	case c.Expect != Pass && c.Expect != Fail:
		return fmt.Errorf("expect is %.40q, not %s or %s", c.Expect, Pass, Fail)
	case c.Expect == Fail && (len(c.Anomalies) == 0 || c.Cause == ""):
		return errors.New("it expects a failure, but names no anomaly and cause")
	case !tracePattern.MatchString(c.Trace):
		return errors.New("trace is not 16 hexadecimal digits")
	}
	stage := c.Scenario.Stage()
	for i, fault := range c.Schedule {
		if err := fault.Validate(stage); err != nil {
			return fmt.Errorf("fault %d of the schedule: %w", i+1, err)
		}
		if duration := c.Scenario.Workload.Duration; time.Duration(fault.At) >= duration {
			return fmt.Errorf("fault %d of the schedule would never strike, since it is at %v and the workload's duration is %v", i+1, fault.At, duration)
		}
	}
	return nil
}
