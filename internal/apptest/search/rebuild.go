package search

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kafsim/kafsim/internal/apptest"
)

// rebuildForFranz builds the test again with the tag that franz-go needs, and has children of that build do the runs.
func (s *search) rebuildForFranz() error {
	s.log("kafsim: building the test again for franz-go; `go test -tags " + apptest.FranzTag + "` saves that, and keeps the runs in this process")
	program := filepath.Join(s.t.TempDir(), "tagged.test.exe")
	tags := strings.TrimPrefix(apptest.BuildSetting("-tags")+","+apptest.FranzTag, ",")
	arguments := []string{"test", "-c", "-vet=off", "-o=" + program, "-tags=" + tags}
	if apptest.BuildSetting("-race") == "true" {
		arguments = append(arguments, "-race")
	}
	build := exec.Command("go", arguments...)
	build.Dir = startDirectory
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w, and building it so failed: %w\n%s", apptest.ErrNeedsTag, err, output)
	}
	s.program, s.jobs = program, s.flags.Jobs
	return nil
}
