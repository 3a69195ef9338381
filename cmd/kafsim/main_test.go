package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kafsim": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "replace": replace},
	})
}

// exits STATUS PROGRAM ARGUMENT... runs a program, which must exit with that status.
func exits(script *testscript.TestScript, _ bool, arguments []string) {
	status := 0
	err := script.Exec(arguments[1], arguments[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(status) != arguments[0] {
		script.Fatalf("exit status %d, want %s", status, arguments[0])
	}
}

// replace FILE OLD NEW edits a file, which must hold the old text.
func replace(script *testscript.TestScript, _ bool, arguments []string) {
	content := script.ReadFile(arguments[0])
	if !strings.Contains(content, arguments[1]) {
		script.Fatalf("%s does not hold %s", arguments[0], arguments[1])
	}
	script.Check(os.WriteFile(script.MkAbs(arguments[0]), []byte(strings.ReplaceAll(content, arguments[1], arguments[2])), 0o600))
}

func TestInvocationWorksWhenPasted(t *testing.T) {
	const temporary = "/tmp/go-build123/b001/exe/kafsim"
	assert.Equal(t, []string{"bin/kafsim"}, invocation("bin/kafsim"))
	assert.Equal(t, []string{"go", "run", "github.com/kafsim/kafsim/cmd/kafsim"}, invocation(temporary))
	t.Chdir("../..")
	assert.Equal(t, []string{"go", "run", "./cmd/kafsim"}, invocation(temporary))
	assert.Equal(t, []string{"go", "run", "./cmd/kafsim"}, invocation("/cache/0a/"+strings.Repeat("0a", 32)+"-d/kafsim"))
}
