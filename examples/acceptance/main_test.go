//go:build acceptance

// Package acceptance runs the examples through the real `kafsim test`, as a user does.
// With -short it tries fewer seeds, and leaves out what needs a build of its own.
package acceptance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// checkout is kafsim's. The commands run in workspace, a copy of the examples, since failures save cases.
var checkout, workspace string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "kafsim-acceptance-")
	if err == nil {
		if err = prepare(directory); err == nil {
			m.Run()
		}
		err = errors.Join(err, os.RemoveAll(directory))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func prepare(directory string) (err error) {
	if checkout, err = filepath.Abs("../.."); err != nil {
		return err
	}
	workspace = filepath.Join(directory, "examples")
	if err := os.CopyFS(workspace, os.DirFS("..")); err != nil {
		return err
	}
	for _, arguments := range [][]string{
		{"-C", checkout, "build", "-o", directory, "./cmd/kafsim"},
		{"-C", workspace, "mod", "edit", "-replace", "github.com/kafsim/kafsim=" + checkout},
		{"-C", workspace, "work", "edit", "-dropuse", "..", "-use", checkout},
	} {
		if output, err := exec.Command("go", arguments...).CombinedOutput(); err != nil {
			return fmt.Errorf("go %v: %w\n%s", arguments, err, output)
		}
	}
	return os.Setenv("PATH", directory+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// shell runs a line that must exit with that status, and returns all that it printed.
func shell(t *testing.T, directory string, status int, line string) string {
	t.Helper()
	command := exec.Command("sh", "-c", line)
	command.Dir = directory
	output, err := command.CombinedOutput()
	require.Equal(t, status, command.ProcessState.ExitCode(), "%s: %v\n%s", line, err, output)
	t.Logf("%.1f CPU s: %s", (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), line)
	return string(output)
}

// find returns the first group of a pattern that must match.
func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(t, match, "no %s in\n%s", pattern, text)
	return match[1]
}

// commandsUnder returns the first commands under a heading of docs/testing.md.
func commandsUnder(t *testing.T, heading string) string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(checkout, "docs", "testing.md"))
	require.NoError(t, err)
	return find(t, "(?s)## "+heading+"\n.*?```shell\n(.*?)\n```", string(manual))
}

func seeds(short, full int) int {
	if testing.Short() {
		return short
	}
	return full
}
