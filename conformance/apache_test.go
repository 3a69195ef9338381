package conformance

import (
	"flag"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/conformance/internal/script"
	"github.com/kafsim/kafsim/conformance/internal/testbed"
)

var (
	withApache = flag.Bool("apache", false, "also test against the real Apache Kafka, which needs Java and Maven")
	update     = flag.Bool("update", false, "with -apache, record the real answers in testdata")
	firstSeed  = flag.Uint64("seed", 1, "of the simulated clusters")
)

// casesAtOnce share the real cluster. They mostly wait.
const casesAtOnce = 12

func needApache(t *testing.T) {
	if !*withApache {
		t.Skip("needs -apache")
	}
	t.Parallel()
}

func launch(t *testing.T, setup testbed.Setup) *testbed.Real {
	cluster, err := testbed.Launch(setup)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Close()) })
	return cluster
}

// replay holds the real cluster to a suite's answers, or records them.
func (s suite) replay(t *testing.T, cluster *testbed.Real, atOnce int, before func() error) {
	var files sync.WaitGroup
	defer files.Wait()
	turns := make(chan struct{}, atOnce)
	s.eachFile(t, func(name string, test func(*testing.T)) { files.Go(func() { t.Run(name, test) }) }, func(t *testing.T, path string, file *script.File) {
		var cases sync.WaitGroup
		for i, c := range file.Cases {
			turns <- struct{}{}
			cases.Go(func() {
				defer func() { <-turns }()
				t.Run(c.Title, func(t *testing.T) {
					require.NoError(t, before())
					if played := play(t, cluster, rand.Uint32(), c); !*update {
						agree(t, c.Text, played, "Kafka")
					} else if !t.Failed() {
						file.Cases[i].Text = played
					}
				})
			})
		}
		if cases.Wait(); *update {
			require.NoError(t, os.WriteFile(path, []byte(file.String()), 0o644))
		}
	})
}

func nothing() error { return nil }

func TestApache(t *testing.T) {
	needApache(t)
	cluster := launch(t, healthy.setup)
	t.Run(healthy.folder, func(t *testing.T) { healthy.replay(t, cluster, casesAtOnce, nothing) })
	t.Run("random", func(t *testing.T) { compareAtRandom(t, cluster) })
	t.Run(stories.folder, func(t *testing.T) { stories.replay(t, cluster, 1, cluster.Heal) })
	t.Run(degraded.folder, func(t *testing.T) {
		require.NoError(t, cluster.Heal())
		require.NoError(t, cluster.Strike(script.Stop, degraded.stopped))
		require.NoError(t, cluster.Settle())
		degraded.replay(t, cluster, casesAtOnce, nothing)
	})
}

func TestApacheSecured(t *testing.T) {
	needApache(t)
	secured.replay(t, launch(t, secured.setup), casesAtOnce, nothing)
}
