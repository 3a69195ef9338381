//go:build interop

package interop

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// daemon is a Java program that runs until it is told to stop.
type daemon struct {
	t       *testing.T
	process *exec.Cmd
	ended   chan struct{}
}

func startDaemon(t *testing.T, prepare func(context.Context, string) (*exec.Cmd, error), properties string) *daemon {
	process, err := prepare(bounded(t), properties)
	require.NoError(t, err)
	d := &daemon{t: t, process: process, ended: make(chan struct{})}
	var logged strings.Builder
	d.process.Stdout, d.process.Stderr = &logged, &logged
	require.NoError(t, d.process.Start())
	go func() {
		_ = d.process.Wait() // a signal ends it
		close(d.ended)
	}()
	t.Cleanup(func() {
		if <-d.ended; t.Failed() {
			t.Logf("the program wrote:\n%s", &logged)
		}
	})
	return d
}

// await fails if the program ends, or runs out of patience, before the condition holds.
func (d *daemon) await(what string, condition func() bool) {
	d.t.Helper()
	for !condition() {
		select {
		case <-d.ended:
			require.FailNow(d.t, "the program ended before "+what)
		case <-time.After(100 * time.Millisecond):
		}
	}
	d.t.Log(what)
}

func (d *daemon) end(signal os.Signal) {
	require.NoError(d.t, d.process.Process.Signal(signal))
	<-d.ended
}
