package conformance

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/conformance/internal/script"
	"github.com/kafsim/kafsim/conformance/internal/testbed"
)

// suite is a folder of testdata, and the cluster that its cases begin with.
type suite struct {
	folder  string
	setup   testbed.Setup
	stopped int32 // a broker that is down, if any
}

var (
	healthy  = suite{folder: "healthy", setup: testbed.Setup{Brokers: 3}}
	degraded = suite{folder: "degraded", setup: healthy.setup, stopped: 3}
	stories  = suite{folder: "stories", setup: healthy.setup}
	secured  = suite{folder: "secured", setup: testbed.Setup{Brokers: 1, Secured: true}}
)

// eachFile runs a subtest for each file of the suite.
func (s suite) eachFile(t *testing.T, run func(name string, test func(*testing.T)), test func(t *testing.T, path string, file *script.File)) {
	paths, err := filepath.Glob(filepath.Join("testdata", s.folder, "*.txt"))
	require.NoError(t, err)
	for _, path := range paths {
		run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			file, err := script.ReadFile(path)
			require.NoError(t, err)
			test(t, path, file)
		})
	}
}

func (s suite) simulate(t require.TestingT, seed uint64) *testbed.Simulated {
	cluster, err := testbed.Simulate(s.setup, seed)
	require.NoError(t, err)
	if s.stopped != 0 {
		require.NoError(t, cluster.Strike(script.Stop, s.stopped))
		require.NoError(t, cluster.Settle())
	}
	return cluster
}

// play returns the case's text with the cluster's answers in it.
func play(t *testing.T, cluster script.Cluster, serial uint32, c script.Case) string {
	session := script.NewSession(cluster, serial)
	defer session.Close()
	_, err := session.Play(c.Text)
	assert.NoError(t, err, session.Transcript())
	return session.Transcript()
}

// agree shows each line that differs under the step that it answers.
func agree(t *testing.T, recorded, played, who string) {
	t.Helper()
	want, got := strings.Split(recorded, "\n"), strings.Split(played, "\n")
	for i := 1; i < min(len(want), len(got)); i++ {
		if want[i] != got[i] {
			t.Errorf("step %d\n         %s\nrecorded %s\n%8s %s", i, want[i-1], want[i], who, got[i])
		}
		if strings.HasPrefix(want[i], "<") != strings.HasPrefix(got[i], "<") {
			return // the rest is out of step
		}
	}
	assert.Equal(t, len(want), len(got), "lines in the transcript")
}

func TestSimulationGivesTheRecordedAnswers(t *testing.T) {
	for _, s := range []suite{healthy, degraded, stories, secured} {
		t.Run(s.folder, func(t *testing.T) {
			s.eachFile(t, func(name string, test func(*testing.T)) { t.Run(name, test) }, func(t *testing.T, _ string, file *script.File) {
				for i, c := range file.Cases {
					t.Run(c.Title, func(t *testing.T) {
						t.Parallel()
						cluster := s.simulate(t, *firstSeed+uint64(i))
						defer cluster.Close()
						agree(t, c.InKafsim(), play(t, cluster, 1, c), "kafsim")
					})
				}
			})
		})
	}
}
