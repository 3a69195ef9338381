//go:build unix

package main

import (
	"bufio"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"
)

var runDocs = flag.Bool("docs", false, "run the commands of the docs, which need the ports 9092 to 9094, curl and keytool")

const repository = "../.."

// TestTheCommandsOfTheDocsWork types each page's commands, in order, as a user with the files of testdata/docs would.
func TestTheCommandsOfTheDocsWork(t *testing.T) {
	if !*runDocs {
		t.Skip("`make docs` runs it")
	}
	pages, err := filepath.Glob(repository + "/docs/*.md")
	require.NoError(t, err)
	for _, path := range append(pages, repository+"/README.md") {
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		commands := commandsOf(string(page))
		if len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			d := newDesk(t, filepath.Base(path))
			for _, file := range fileBlock.FindAllStringSubmatch(string(page), -1) {
				d.write(file[1], []byte(file[2]))
			}
			for _, command := range commands {
				d.enter(command)
			}
		})
	}
}

var (
	shellBlock = regexp.MustCompile("(?ms)^ *```(sh|console)\n(.*?)^ *```")
	fileBlock  = regexp.MustCompile("(?ms)^```\\w+\n(?:#|--) ([\\w-]+\\.\\w+)\n(.*?)^```") // which begins with its name
	comment    = regexp.MustCompile(`\s+# .*`)
	assignment = regexp.MustCompile(`^\w+='[^']*'$`)
)

func commandsOf(page string) (commands []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", "")) {
			command, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
			if (prompted || block[1] == "sh") && command != "" && !strings.HasPrefix(command, "#") {
				commands = append(commands, command)
			}
		}
	}
	return commands
}

// shortcuts keep a command that must pass brief. The first that matches sets its flags.
var shortcuts = []struct{ pattern, flags string }{
	{`^make `, "--dry-run"},        // CI runs the targets itself
	{`^go .* -bench `, "-list ^$"}, // so this only compiles
	{`^go run \./cmd/kafsim run`, `--out "$DESK/out"`},
	{`^kafsim bench .*--bootstrap-server`, "--window 2s --seeds 1 --set workload.producers=1 --set producer.buffer.memory=16384"},
	{`^kafsim bench .*(--goal|hardware.yaml)`, "--window 100ms --seeds 1 --fault-seeds 1 --fault-rate 10"},
	{`^kafsim bench`, "--window 100ms --seeds 1"},
	{`^kafsim run .*--bootstrap-server`, "--duration 7s"},
	{`^kafsim run .*--shard`, ""},
	{`^kafsim run`, "--budget 500ms"},
}

// desk is a user's directory and shell, with at most one server in the background.
type desk struct {
	t           *testing.T
	directory   string
	assignments string
	server      *exec.Cmd
}

func newDesk(t *testing.T, page string) *desk {
	d := &desk{t: t, directory: t.TempDir()}
	t.Cleanup(d.stopServer)
	for _, name := range []string{"all", strings.TrimSuffix(page, ".md")} {
		files, err := txtar.ParseFile("testdata/docs/" + name + ".txtar")
		if os.IsNotExist(err) {
			continue
		}
		require.NoError(t, err)
		for _, file := range files.Files {
			d.write(file.Name, file.Data)
		}
		for _, command := range commandsOf(string(files.Comment)) {
			d.enter(command)
		}
	}
	return d
}

func (d *desk) write(name string, content []byte) {
	path := filepath.Join(d.directory, name)
	require.NoError(d.t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(d.t, os.WriteFile(path, content, 0o777))
}

// enter runs a command, which must exit with 0, or with 1 if its comment begins with "fails".
func (d *desk) enter(line string) {
	command, status := comment.ReplaceAllString(line, ""), exitPass
	switch {
	case assignment.MatchString(command):
		d.assignments += command + "\n"
		return
	case strings.HasPrefix(command, "kafsim serve"):
		d.serve(command)
		return
	case strings.Contains(line, "# fails"):
		status = exitFail
	default:
		command = shortened(command)
	}
	shell := d.shell(command)
	output, _ := shell.CombinedOutput()
	require.Equal(d.t, status, shell.ProcessState.ExitCode(), "%s\n%s", command, output)
}

func shortened(command string) string {
	for _, shortcut := range shortcuts {
		if regexp.MustCompile(shortcut.pattern).MatchString(command) {
			for _, name := range regexp.MustCompile(`--[\w-]+ `).FindAllString(shortcut.flags, -1) {
				command = regexp.MustCompile(name+`\S+`).ReplaceAllString(command, "")
			}
			return command + " " + shortcut.flags
		}
	}
	return command
}

func (d *desk) shell(command string) *exec.Cmd {
	root, err := filepath.Abs(repository)
	require.NoError(d.t, err)
	shell := exec.Command("bash", "-o", "pipefail", "-c", d.assignments+command)
	shell.Dir = d.directory
	if strings.HasPrefix(command, "go ") || strings.HasPrefix(command, "make ") {
		shell.Dir = root
	}
	bin := filepath.Join(d.directory, "bin")
	shell.Env = append(os.Environ(), "DESK="+d.directory, "REPOSITORY="+root, "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"))
	return shell
}

// serve returns once the server has its ports, so that no later command can reach another's.
func (d *desk) serve(command string) {
	d.stopServer()
	server := d.shell("exec " + strings.TrimSuffix(command, "&"))
	server.Stderr = d.t.Output()
	output, err := server.StdoutPipe()
	require.NoError(d.t, err)
	require.NoError(d.t, server.Start())
	d.server = server
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "control: ") {
			return
		}
	}
	d.t.Fatalf("%s did not start", command)
}

func (d *desk) stopServer() {
	if d.server != nil {
		_ = d.server.Process.Signal(syscall.SIGINT)
		_ = d.server.Wait()
		d.server = nil
	}
}
