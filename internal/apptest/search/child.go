package search

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kafsim/kafsim/internal/apptest"
	"github.com/kafsim/kafsim/workloads"
)

// Under `kafsim test` the test binary starts itself once for each run, so that no
// package's state carries over. The two speak through the files of a directory.
const (
	jobVariable = "KAFSIM_JOB" // names the directory; the overlay's runtime looks at it too
	orderFile   = "order.json"
	planFile    = "plan.json"
	outcomeFile = "outcome.json"

	outputSizeMax = 64 << 10
	// signsMissedMax is in tenths of the watchdog's limit. The child's own watchdog tells more, so it goes first.
	signsMissedMax = 20
)

// order is what a child has to do.
type order struct {
	Name string
	Job  apptest.Job
}

var (
	// startDirectory is where a child begins, wherever the test has gone since.
	startDirectory, _ = os.Getwd()
	// children is shared by parallel tests, so that together they keep to -kafsim.jobs.
	children     chan struct{}
	childrenOnce sync.Once
)

// serveParent does the parent's job if it is for this call, and then ends the test.
func (s *search) serveParent(directory string) {
	var o order
	orderPath := filepath.Join(directory, orderFile)
	if err := readJSON(orderPath, &o); err != nil {
		s.t.Fatal("kafsim: ", err)
	}
	if o.Name != s.name {
		return
	}
	// If these two fail, the parent takes the child for hung, or does not shrink its crash.
	outcome := apptest.Execute(s.t, s.setup, o.Job, apptest.Watch{
		Limit:   s.flags.Watchdog,
		Alive:   func() { _ = os.Chtimes(orderPath, time.Time{}, time.Now()) },
		Planned: func(plan apptest.Plan) { _ = writeJSON(filepath.Join(directory, planFile), plan) },
	})
	if err := writeJSON(filepath.Join(directory, outcomeFile), outcome); err != nil {
		s.t.Fatal("kafsim: ", err)
	}
	s.t.SkipNow()
}

func (s *search) runChild(job apptest.Job) apptest.Outcome {
	childrenOnce.Do(func() { children = make(chan struct{}, s.flags.Jobs) })
	children <- struct{}{}
	defer func() { <-children }()
	o, err := s.spawn(job)
	if err != nil {
		return apptest.Outcome{Job: job, Misuse: fmt.Sprintf("cannot run seed %d in a process of its own: %v", job.Seed, err)}
	}
	return o
}

func (s *search) spawn(job apptest.Job) (o apptest.Outcome, err error) {
	directory, err := os.MkdirTemp("", "kafsim-job-")
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(directory)) }()
	if err := writeJSON(filepath.Join(directory, orderFile), order{s.name, job}); err != nil {
		return o, err
	}
	var output tail
	child := exec.Command(s.program, append([]string{"-test.run=" + runPattern(s.t.Name())}, inheritedFlags()...)...)
	child.Dir, child.Stdout, child.Stderr, child.WaitDelay = startDirectory, &output, &output, time.Second
	child.Env = append(os.Environ(), jobVariable+"="+directory, "GOMAXPROCS=1", "GOGC="+cmp.Or(os.Getenv("GOGC"), "400"))
	if err := child.Start(); err != nil {
		return o, err
	}
	hung, exit := s.watch(child, filepath.Join(directory, orderFile))
	switch unread := readJSON(filepath.Join(directory, outcomeFile), &o); {
	case unread == nil && (exit == nil || !o.Passed()):
		o.Output = output.String()
	case exit == nil:
		return o, fmt.Errorf("%s did not come to kafsim.Run again; its name and its way there must not vary\n%s", s.name, output.String())
	default:
		o = wreck(job, exit, hung, output.String())
		_ = readJSON(filepath.Join(directory, planFile), &o.Plan) // it may not have got that far
	}
	return o, nil
}

// watch waits for a child, and ends one that gives no sign of life.
func (s *search) watch(child *exec.Cmd, signPath string) (hung bool, exit error) {
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()
	looks := time.NewTicker(s.flags.Watchdog / 10)
	defer looks.Stop()
	var lastSign time.Time
	for missed := 0; ; missed++ {
		select {
		case exit = <-exited:
			return hung, exit
		case <-looks.C:
		}
		if info, err := os.Stat(signPath); err == nil && !hung && !info.ModTime().Equal(lastSign) {
			lastSign, missed = info.ModTime(), 0
		}
		// Go prints its stacks on SIGQUIT. Both calls fail only on a process that has ended, or on Windows.
		if missed == signsMissedMax {
			hung = true
			_ = child.Process.Signal(syscall.SIGQUIT)
		} else if missed > signsMissedMax+10 {
			_ = child.Process.Kill()
		}
	}
}

// wreck is the outcome of a child that failed outside its run, or took the run with it.
func wreck(job apptest.Job, exit error, hung bool, output string) apptest.Outcome {
	finding := workloads.Finding{Kind: apptest.Panicked, Count: 1, Cause: workloads.CauseApplication, Witness: fmt.Sprintf("The test's process ended with %v.", exit)}
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "fatal error: "} {
		if at := strings.LastIndex("\n"+output, "\n"+sign); at >= 0 {
			output = output[at:]
			line, _, _ := strings.Cut(output, "\n")
			finding.Witness += " It said: " + line
			break
		}
	}
	if hung {
		finding.Kind, finding.Witness = apptest.Hung, "The test's process gave no sign of life (-kafsim.watchdog)."
	}
	return apptest.Outcome{Job: job, Result: workloads.Result{Findings: []workloads.Finding{finding}}, Stacks: output, Frozen: hung, Exact: apptest.HasOverlay()}
}

// tail keeps the end of what is written to it.
type tail struct{ kept bytes.Buffer }

func (t *tail) String() string { return t.kept.String() }

func (t *tail) Write(data []byte) (int, error) {
	t.kept.Next(max(0, t.kept.Len()+len(data)-outputSizeMax))
	return t.kept.Write(data)
}

func writeJSON[T order | apptest.Plan | apptest.Outcome](path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}

func readJSON[T order | *apptest.Plan | apptest.Outcome](path string, value *T) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, value)
}
