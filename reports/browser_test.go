package reports_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/campaign"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// measurement is what testdata/probe.js finds of one page at one width.
type measurement struct {
	Path               string
	Width              int
	Problems           []string
	FirstScreen        string
	Charts, Porcupines int
}

func TestPagesInABrowser(t *testing.T) {
	browser, root := program(t, "chromium", "chromium-browser", "google-chrome"), t.TempDir()
	t.Parallel()
	for _, name := range []string{"acks-one", "unclean-election", "read-uncommitted"} {
		writeRun(t, firstFailure(t, name), filepath.Join(root, name))
	}
	plan := campaign.Plan{Scenario: load(t, scenario.Reference, scenario.Overrides{Duration: "10s"}), First: 1, Count: 2, Out: filepath.Join(root, "clean")}
	writeSweep(t, campaign.Runner{Run: workloads.Run, Schedule: workloads.Schedule}.Sweep(t.Context(), plan))
	_, err := observedLoss(markup).Write(filepath.Join(root, "markup"))
	require.NoError(t, err)

	firstScreens := map[string][]string{
		"acks-one":         {"acknowledged record", "Settings.", "producer.acks=all", "kafsim replay"},
		"unclean-election": {"Settings.", "unclean.leader.election.enable=false", "kafsim replay"},
		"read-uncommitted": {"aborted", "isolation.level=read_committed", "kafsim replay"},
		"clean":            {"No record was lost"},
		"markup":           {"was lost"},
	}
	query := url.Values{}
	for name := range firstScreens {
		query.Add("page", name+"/")
	}
	measurements := browse(t, browser, root, query)
	require.Len(t, measurements, 2*len(firstScreens))
	for _, m := range measurements {
		name := strings.TrimSuffix(m.Path, "/")
		assert.Empty(t, m.Problems, "%s at %d pixels", name, m.Width)
		for _, news := range firstScreens[name] {
			assert.Contains(t, m.FirstScreen, news, "%s at %d pixels", name, m.Width)
		}
		if name != "clean" {
			assert.Equal(t, 5, m.Charts, name)
			assert.Positive(t, m.Porcupines, name)
		}
	}
}

// browse has the browser run the probe on the reports below a directory.
func browse(t *testing.T, browser, root string, query url.Values) (measurements []measurement) {
	posted, routes := make(chan []byte, 1), http.NewServeMux()
	routes.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><script src="probe.js"></script>`)
	})
	routes.HandleFunc("/probe.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "testdata/probe.js") })
	routes.HandleFunc("/{name}/{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, os.DirFS(root), r.PathValue("name")+"/report.html")
	})
	routes.HandleFunc("POST /results", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what is cut off does not parse
		posted <- body
	})
	server := httptest.NewServer(routes)
	defer server.Close()

	// The browser's children may write here until just after it has gone.
	profile, err := os.MkdirTemp("", "kafsim-browser")
	require.NoError(t, err)
	defer func() { _ = os.RemoveAll(profile) }()
	arguments := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1300,1000", "--user-data-dir=" + profile,
		"--remote-debugging-port=0", // without this, some versions exit once the page has loaded
	}
	if os.Geteuid() == 0 {
		arguments = append(arguments, "--no-sandbox")
	}
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	var output strings.Builder
	command := exec.CommandContext(ctx, browser, append(arguments, server.URL+"/?"+query.Encode())...)
	command.Stderr, command.WaitDelay = &output, 10*time.Second
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	exited := make(chan error)
	go func() { exited <- command.Run() }()
	select {
	case body := <-posted:
		stop()
		t.Log("the browser has stopped:", <-exited)
		require.NoError(t, json.Unmarshal(body, &measurements))
	case err := <-exited:
		require.FailNow(t, "the browser gave no results", "%v\n%s", err, output.String())
	}
	return measurements
}
